"""The bitcode reader's table of metadata, and the references in it that are still unresolved.

The reader's classes are local to their files, so all this goes by layout. It counts only if every
ID in the set of forward references has a temporary node in the table.
"""

from __future__ import annotations

from typing import NamedTuple

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.integers import U32, WORD, high_half, low_half
from lldb_helpers.llvm.adt.container_scan import HEADER, is_small_vector
from lldb_helpers.llvm.adt.containers import DenseTable, Element, Field
from lldb_helpers.process.memory import Memory
from lldb_helpers.subjects.ir.objects import IR, IRObject, ObjectKind

_READER_WORDS = 256  # a BitcodeReader has its loader, and its list of blocks, within these
_LOADER_WORDS = 48  # the loader starts with the table, and has the Module within these

# The table starts with a SmallVector<TrackingMDRef, 1> and a SmallDenseSet<unsigned, 1>.
_INLINE_ELEMENTS = 1
_SET_OFFSETS = (HEADER + WORD, HEADER + 2 * WORD)  # ABI-breaking checks put an epoch first
_ID = Element(size=U32, width=U32)

# The first word of a metadata node is {kind: 8, storage: 7, flag: 1, 16 bits, 32 bits}. In a
# DILocation the last two are the column and the line.
_STORAGE_SHIFT = 8
_STORAGE_MASK = 0x7F
_TEMPORARY = 2
_COLUMN_SHIFT = 16

# A node's operands lie in front of it. LLVM 15 moved their count out of the node, into a header.
_OLD_OPERAND_COUNT = WORD
_NODE_HEADER_BYTES = 2 * WORD
_OPERAND_COUNT_SHIFT = 6
_OPERAND_COUNT_MASK = 0xF
_LOCATION_OPERANDS = ("scope", "inlinedAt")
_LOCATION_OPERAND_COUNTS = (1, 2)


class MetadataTable(NamedTuple):
    """A BitcodeReaderMetadataList that has unresolved references."""

    address: int
    holders: list[int]  # where pointers to the table are; one is a member of the reader
    placeholders: dict[int, int]  # the temporary node of each ID


class LocationUse(NamedTuple):
    """An instruction's debug location, as a user of some metadata node."""

    instruction: int
    role: str
    line: int
    column: int


def _is_temporary(memory: Memory, node: int) -> bool:
    return (memory.word_or_zero(node) >> _STORAGE_SHIFT) & _STORAGE_MASK == _TEMPORARY


def _forward_ids(memory: Memory, start: int) -> list[int]:
    """Return the contents of the SmallDenseSet at `start`; nothing unless its count agrees."""
    is_small = Field(start, U32, first_bit=0, bits=1)
    entries = Field(start, U32, first_bit=1, bits=31)
    buckets = Field(start + WORD)
    bucket_count = Field(start + 2 * WORD, U32)
    table = DenseTable(_ID, buckets, bucket_count, entries, is_small, _INLINE_ELEMENTS)
    try:
        ids = table.values(memory.read)
        return sorted(ids) if len(ids) == len(set(ids)) == entries.get(memory.read) else []
    except HelperError:
        return []


def _placeholders(memory: Memory, table: int) -> dict[int, int]:
    nodes = memory.word_or_zero(table)
    size = memory.u32_or_zero(table + WORD)
    for offset in _SET_OFFSETS:
        ids = _forward_ids(memory, table + offset)
        if not ids or max(ids) >= size:
            continue
        placeholders = {number: memory.word_or_zero(nodes + number * WORD) for number in ids}
        if all(_is_temporary(memory, node) for node in placeholders.values()):
            return placeholders
    return {}


def find_table(memory: Memory, held: list[int]) -> MetadataTable | None:
    """Return the table of a reader among `held`, if it has unresolved references."""
    readers = (pointer for pointer in memory.pointers(held) if not memory.in_module(pointer))
    members = {
        reader + index * WORD: word
        for reader in readers
        for index, word in enumerate(memory.words(reader, _READER_WORDS))
    }
    for table in memory.pointers(list(members.values())):
        if not is_small_vector(memory, table, _INLINE_ELEMENTS):
            continue
        if placeholders := _placeholders(memory, table):
            holders = [address for address, word in members.items() if word == table]
            return MetadataTable(table, holders, placeholders)
    return None


def module_being_read(ir: IR, table: MetadataTable) -> int | None:
    """Return the Module that the table's loader fills."""
    return next(filter(ir.is_module, ir.memory.words(table.address, _LOADER_WORDS)), None)


def _owner_of_blocks(ir: IR, begin: int, end: int) -> IRObject | None:
    """Return the function whose blocks are all that a std::vector holds."""
    first = ir.identify(ir.memory.word_or_zero(begin))
    function = ir.function_of(first) if first and first.kind is ObjectKind.BLOCK else None
    if not function:
        return None
    blocks = ir.blocks(function.address).positions
    count = (end - begin) // WORD
    is_its_own = 0 < count <= len(blocks) and blocks.keys() >= set(ir.memory.words(begin, count))
    return function if is_its_own else None


def function_being_read(ir: IR, table: MetadataTable) -> IRObject | None:
    """Return the function whose blocks the reader has in a vector, which it empties afterwards."""
    words = [word for holder in table.holders for word in ir.memory.words(holder, _READER_WORDS)]
    for begin, end, capacity in zip(words, words[1:], words[2:]):
        if 0 < begin < end <= capacity and (function := _owner_of_blocks(ir, begin, end)):
            return function
    return None


def _location_operands(memory: Memory, location: int) -> tuple[int, ...]:
    end = location
    count = memory.u32_or_zero(location + _OLD_OPERAND_COUNT)
    if count not in _LOCATION_OPERAND_COUNTS:
        end = location - _NODE_HEADER_BYTES
        count = (memory.word_or_zero(end) >> _OPERAND_COUNT_SHIFT) & _OPERAND_COUNT_MASK
    return memory.words(end - count * WORD, count) if count in _LOCATION_OPERAND_COUNTS else ()


def location_uses(ir: IR, function: IRObject) -> dict[int, LocationUse]:
    """Return each node that the function's debug locations refer to, with its first use."""
    uses: dict[int, LocationUse] = {}
    for instruction in ir.body(function.address):
        location = ir.debug_location(instruction)
        head = ir.memory.word_or_zero(location)
        line, column = high_half(head), low_half(head) >> _COLUMN_SHIFT
        for node, role in zip(_location_operands(ir.memory, location), _LOCATION_OPERANDS):
            uses.setdefault(node, LocationUse(instruction, role, line, column))
    return uses

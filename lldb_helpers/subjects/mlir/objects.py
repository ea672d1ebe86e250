"""Recognises and walks MLIR's operations, by plain reads.

An operation is in a block, a block is in a region, and a region lies inside its own operation. An
operation is validated when every one of those lists has it, out to a root that is in no block.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from lldb_helpers.base.integers import WORD, high_half
from lldb_helpers.llvm.adt import ilist
from lldb_helpers.llvm.twine import read_string_ref
from lldb_helpers.process.memory import Memory

# An Operation starts with its node in the block's list.
_BLOCK = 16
LOCATION = 24
_SUCCESSOR_COUNT = 40
_BIT_FIELDS = 44
_NAME = 48
_ATTRIBUTES = 56
_OPERATION_BYTES = 64
# After it come its OperandStorage if it has one, its properties, its successors and its regions.
_REGION_COUNT_MASK = (1 << 23) - 1
_HAS_OPERANDS = 1 << 23
_PROPERTY_WORDS_SHIFT = 24
_OPERAND_STORAGE_BYTES = 16

# An OperationName points to a record with a vtable and a StringAttr.
_NAME_ATTRIBUTE = 8
_ATTRIBUTE_TEXT = 16
_OPERATION_NAME = re.compile(r"[\w$-]+\.[\w$.-]{1,200}", re.ASCII)

_BLOCK_NODE = 8  # in its region's list
_BLOCK_REGION = 24
_BLOCK_OPERATIONS = range(32, 80, WORD)  # where their sentinel may be; a Block has gained members
_OWNER = 16  # in a Region, after the sentinel of its blocks, and in an OpOperand
_REGION_BYTES = 24
POINTER_FLAGS = 7  # the low bits of a PointerIntPair

# An OpOperand, or a BlockOperand, starts with its link to the value's next use.
USE_VALUE = 24
_USE_BYTES = 32

_MAX_DEPTH = 200
_MAX_ATTRIBUTES = 1000
_MAX_REGIONS = 100_000
_MAX_OPERANDS = 1_000_000
_MAX_USES = 1_000_000
_MAX_OPERATIONS = 2_000_000


class Operation(NamedTuple):
    """A validated operation."""

    address: int
    name: str  # such as `arith.addi`
    parent: Operation | None

    @property
    def outwards(self) -> list[Operation]:
        """This operation, and then each that it is nested in."""
        return [self, *self.parent.outwards] if self.parent else [self]

    @property
    def root(self) -> Operation:
        """The outermost operation around this one."""
        return self.outwards[-1]

    def is_within(self, other: Operation) -> bool:
        """Return whether this is `other`, or is nested in it."""
        return any(each.address == other.address for each in self.outwards)


class Operations:
    """The reader of one stop's operations."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._known: dict[int, Operation | None] = {}
        self._names: dict[int, str | None] = {}
        self._lists: dict[int, dict[int, None]] = {}
        self._uses: dict[int, set[int]] = {}

    def name_at(self, record: int) -> str | None:
        """Return the text of the OperationName that points to `record`."""
        if record not in self._names:
            attribute = self._memory.word_or_zero(record + _NAME_ATTRIBUTE)
            text = read_string_ref(self._memory, attribute + _ATTRIBUTE_TEXT) if attribute else None
            self._names[record] = text if text and _OPERATION_NAME.fullmatch(text) else None
        return self._names[record]

    def _nodes(self, sentinel: int) -> dict[int, None]:
        """Return a list's nodes, as the keys, in order."""
        if sentinel not in self._lists:
            self._lists[sentinel] = dict.fromkeys(ilist.walk(self._memory, sentinel).nodes)
        return self._lists[sentinel]

    def _listed_in(self, block: int) -> dict[int, None]:
        """Return a block's operations. Their list is the member that leads to one of them."""
        memory = self._memory
        for offset in _BLOCK_OPERATIONS:
            sentinel = block + offset
            first = ilist.first_node(memory, sentinel)
            if first and memory.word_or_zero(first + _BLOCK) == block:
                return self._nodes(sentinel)
        return {}

    def _owned(self, owner: int, first: int, count: int, size: int) -> list[int]:
        """Return an array's regions or operands, as far as they point back to their operation."""
        array = range(first, first + count * size, size)
        return list(takewhile(lambda at: self._memory.word_or_zero(at + _OWNER) == owner, array))

    def _regions(self, address: int) -> list[int]:
        memory = self._memory
        bits = memory.u32_or_zero(address + _BIT_FIELDS)
        first = address + _OPERATION_BYTES
        first += _OPERAND_STORAGE_BYTES if bits & _HAS_OPERANDS else 0
        first += (bits >> _PROPERTY_WORDS_SHIFT) * WORD
        first += memory.u32_or_zero(address + _SUCCESSOR_COUNT) * _USE_BYTES
        count = min(bits & _REGION_COUNT_MASK, _MAX_REGIONS)
        return self._owned(address, first, count, _REGION_BYTES)

    def _parent(self, address: int, block: int, depth: int) -> Operation | None:
        """Return the operation around one that claims to be in `block`, if the lists agree."""
        region = self._memory.word_or_zero(block + _BLOCK_REGION) & ~POINTER_FLAGS
        owner = self._memory.word_or_zero(region + _OWNER)
        parent = self._identify(owner, depth + 1)
        is_listed = (
            parent is not None
            and region in self._regions(owner)
            and block + _BLOCK_NODE in self._nodes(region)
            and address in self._listed_in(block)
        )
        return parent if is_listed else None

    def _read(self, address: int, depth: int) -> Operation | None:
        memory = self._memory
        name = self.name_at(memory.word_or_zero(address + _NAME))
        if not name:
            return None
        if block := memory.word_or_zero(address + _BLOCK):
            parent = self._parent(address, block, depth)
            return Operation(address, name, parent) if parent else None
        # Freeing an operation overwrites its first words, and leaves its regions empty.
        has_no_links = memory.words(address, ilist.NODE_BYTES // WORD) == (0, 0)
        has_blocks = any(ilist.first_node(memory, region) for region in self._regions(address))
        return Operation(address, name, None) if has_no_links and has_blocks else None

    def _identify(self, address: int, depth: int) -> Operation | None:
        if address not in self._known:
            is_possible = depth < _MAX_DEPTH and self._memory.is_pointer(address)
            self._known[address] = self._read(address, depth) if is_possible else None
        return self._known[address]

    def identify(self, address: int) -> Operation | None:
        """Return the operation at `address`, if there is a validated one."""
        return self._identify(address, 0)

    def is_other_function(self, address: int, name: str) -> bool:
        """Return whether the operation at `address` is plainly a function, with no such name.

        Nothing is validated, since this is for a hot breakpoint. The name would be a property, or
        in the dictionary of attributes.
        """
        memory = self._memory
        if not (self.name_at(memory.word_or_zero(address + _NAME)) or "").endswith(".func"):
            return False
        bits = memory.u32_or_zero(address + _BIT_FIELDS)
        count = _OPERAND_STORAGE_BYTES // WORD + (bits >> _PROPERTY_WORDS_SHIFT)
        dictionary = memory.word_or_zero(address + _ATTRIBUTES)
        entries, size = (memory.word_or_zero(dictionary + at) for at in (WORD, 2 * WORD))
        attributes = [
            *memory.words(address + _OPERATION_BYTES, count),
            *memory.words(entries, 2 * min(size, _MAX_ATTRIBUTES)),
        ]
        return all(
            read_string_ref(memory, each + _ATTRIBUTE_TEXT) != name for each in attributes if each
        )

    def has_regions(self, operation: Operation) -> bool:
        """Return whether it has a region, even an empty one."""
        return bool(self._regions(operation.address))

    def children(self, operation: Operation) -> list[Operation]:
        """Return the operations directly inside one, in order."""
        listed = (
            self.identify(address)
            for region in self._regions(operation.address)
            for node in self._nodes(region)
            for address in self._listed_in(node - _BLOCK_NODE)
        )
        return [child for child in listed if child and child.parent is operation]

    def walk(self, operation: Operation) -> Iterator[Operation]:
        """Yield an operation and all that are nested in it, in the order that they are printed."""
        pending = [operation]
        for _ in range(_MAX_OPERATIONS):
            if not pending:
                return
            current = pending.pop()
            yield current
            pending += reversed(self.children(current))

    def operands(self, operation: Operation) -> list[int]:
        """Return the addresses of its OpOperands."""
        memory, address = self._memory, operation.address
        if not memory.u32_or_zero(address + _BIT_FIELDS) & _HAS_OPERANDS:
            return []
        count = high_half(memory.word_or_zero(address + _OPERATION_BYTES))
        first = memory.word_or_zero(address + _OPERATION_BYTES + WORD)
        return self._owned(address, first, min(count, _MAX_OPERANDS), _USE_BYTES)

    def uses_of(self, value: int) -> set[int]:
        """Return the operands that a value lists as its uses. Its first word leads to them."""
        if value not in self._uses:
            uses: set[int] = set()
            use = self._memory.word_or_zero(value)
            while use and use not in uses and len(uses) < _MAX_USES:
                uses.add(use)
                use = self._memory.word_or_zero(use)
            self._uses[value] = uses
        return self._uses[value]

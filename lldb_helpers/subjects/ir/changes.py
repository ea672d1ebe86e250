"""Which words of an instruction to watch, and how a write to one reads in terms of the IR.

A watchpoint stops just after the write, in the middle of one of LLVM's operations, so the lists
may be half linked. Nothing here walks them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lldb_helpers.base.enums import TextEnum
from lldb_helpers.llvm.adt.ilist import next_node, previous_node, without_flags
from lldb_helpers.subjects.ir.objects import IR
from lldb_helpers.subjects.ir.operands import (
    all_operand_slots,
    count_in,
    has_hung_off_operands,
    incoming_block_slots,
)

# In the header: SubclassOptionalData (nsw, fast-math) and SubclassData (predicate, alignment).
_FLAG_BITS = 0xFFFF_FE00

_CONSTRUCTOR = re.compile(r"llvm::Instruction::Instruction\(")
_DESTROYS = re.compile(
    r"llvm::(Instruction::eraseFromParent|Value::deleteValue|User::operator delete"
    r"|BasicBlock::(~BasicBlock|erase)|iplist_impl<.*>::(erase|clear|pop_back|pop_front))\("
)


class Role(TextEnum):
    """What one word of an instruction holds."""

    PARENT = "block"
    PREVIOUS = "place in its block"
    OPERAND = "operand"
    INCOMING_BLOCK = "incoming block"
    HEADER = "flags"  # and the number of operands
    TYPE = "type"
    DEBUG_LOCATION = "debug location"


class Word(NamedTuple):
    """Eight aligned bytes, which one hardware watchpoint covers."""

    address: int
    role: Role
    number: int = 0  # of the operand or the incoming block

    @property
    def label(self) -> str:
        """What it holds, for a user: `operand 1`."""
        is_numbered = self.role in (Role.OPERAND, Role.INCOMING_BLOCK)
        return f"{self.role} {self.number}" if is_numbered else str(self.role)


class ChangeKind(TextEnum):
    """What was done to an instruction."""

    CREATED = "created"
    INSERTED = "inserted"
    MOVED = "moved"  # to another block
    REORDERED = "reordered"  # within its block; a move to another block ends with one too
    REMOVED = "removed"  # from its block, and perhaps to be inserted again
    ERASED = "erased"
    OPERAND_CHANGED = "operand changed"  # or an incoming block
    OPERANDS_RESIZED = "operands resized"
    OTHER_CHANGED = "changed"  # its flags, its type or its debug location


class Change(NamedTuple):
    """One write that means something. `old` and `new` are the word's values."""

    kind: ChangeKind
    word: Word
    old: int
    new: int


def words_of(ir: IR, instruction: int) -> list[Word]:
    """Return the instruction's words, with those that tell the most first.

    Hung-off operands move when their number changes, so ask again after that.
    """
    offsets = ir.layout.instruction
    header = Word(instruction + ir.layout.header, Role.HEADER)
    slots = enumerate(all_operand_slots(ir, instruction))
    blocks = enumerate(incoming_block_slots(ir, instruction))
    is_hung_off = has_hung_off_operands(ir, instruction)
    return [
        Word(instruction + offsets.parent, Role.PARENT),
        *([header] if is_hung_off else []),
        *(Word(slot, Role.OPERAND, number) for number, slot in slots),
        Word(instruction + offsets.node, Role.PREVIOUS),
        *(Word(slot, Role.INCOMING_BLOCK, number) for number, slot in blocks),
        *([] if is_hung_off else [header]),
        Word(instruction + ir.layout.value_type, Role.TYPE),
        Word(instruction + ir.layout.debug_location, Role.DEBUG_LOCATION),
    ]


def _any_is(pattern: re.Pattern[str], callers: Sequence[str]) -> bool:
    return any(map(pattern.match, callers))


def is_constructing(callers: Sequence[str]) -> bool:
    """Return whether the frames with those demangled names are making an instruction."""
    return _any_is(_CONSTRUCTOR, callers)


def _of_parent(old: int, new: int, callers: Sequence[str]) -> ChangeKind | None:
    if not new and is_constructing(callers):
        return ChangeKind.CREATED
    if new == old:
        return None
    if new:
        return ChangeKind.MOVED if old else ChangeKind.INSERTED
    return ChangeKind.ERASED if _any_is(_DESTROYS, callers) else ChangeKind.REMOVED


def _is_being_spliced(ir: IR, node: int, old: int, new: int) -> bool:
    """Return whether the node's `prev` was written because it moves, and not its neighbour.

    A splice writes it after the old successor's `prev`, and before the new successor's. So only
    then does the successor not link back.
    """
    is_linked = without_flags(old) and without_flags(new)
    return bool(is_linked) and previous_node(ir.memory, next_node(ir.memory, node)) != node


def _of_header(old: int, new: int) -> ChangeKind | None:
    if count_in(old) != count_in(new):
        return ChangeKind.OPERANDS_RESIZED
    return ChangeKind.OTHER_CHANGED if (old ^ new) & _FLAG_BITS else None


def _kind(
    ir: IR, instruction: int, word: Word, old: int, new: int, callers: Sequence[str]
) -> ChangeKind | None:
    if word.role is Role.PARENT:
        return _of_parent(old, new, callers)
    if new == old:
        return None
    if word.role is Role.PREVIOUS:
        return ChangeKind.REORDERED if _is_being_spliced(ir, word.address, old, new) else None
    if word.role is Role.HEADER:
        return _of_header(old, new)
    if word.role in (Role.OPERAND, Role.INCOMING_BLOCK):
        # An array that has been outgrown is freed, and malloc writes to it.
        return ChangeKind.OPERAND_CHANGED if word in words_of(ir, instruction) else None
    return ChangeKind.OTHER_CHANGED


def read_write(
    ir: IR, instruction: int, word: Word, old: int, callers: Sequence[str]
) -> Change | None:
    """Return what the write just made to `word` did; None if it left the instruction as it was.

    `old` is what the word held before, and `callers` are the demangled names of the innermost
    frames. Before CREATED and after ERASED the memory is another object's, and reads as nonsense.
    """
    new = ir.memory.word_or_zero(word.address)
    kind = _kind(ir, instruction, word, old, new, callers)
    return Change(kind, word, old, new) if kind else None


def describe(change: Change, name_of: Callable[[int], str]) -> str:
    """Return the change as a phrase whose subject is the code that made it: `inserted it in %exit`.

    `name_of` gives a Value as an operand is written, such as `%sum` or `1`.
    """
    kind, word, old, new = change
    if kind is ChangeKind.INSERTED:
        return f"inserted it in {name_of(new)}"
    if kind is ChangeKind.MOVED:
        return f"moved it from {name_of(old)} to {name_of(new)}"
    if kind is ChangeKind.REORDERED:
        return "moved it within its block"
    if kind is ChangeKind.REMOVED:
        return f"removed it from {name_of(old)}"
    if kind is ChangeKind.OPERANDS_RESIZED:
        return f"changed its number of operands from {count_in(old)} to {count_in(new)}"
    if kind is ChangeKind.OTHER_CHANGED:
        return f"changed its {word.label}"
    if kind is not ChangeKind.OPERAND_CHANGED:
        return f"{kind} it"
    if not old:
        return f"set its {word.label} to {name_of(new)}"
    if not new:
        return f"dropped its {word.label}, {name_of(old)}"
    return f"changed its {word.label} from {name_of(old)} to {name_of(new)}"

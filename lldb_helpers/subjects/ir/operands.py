"""An instruction's operands by plain reads, whether they lie in front of it or are hung off."""

from __future__ import annotations

from lldb_helpers.base.integers import WORD
from lldb_helpers.subjects.ir.objects import IR, MAX_USES, USE_BYTES

_COUNT_SHIFT = 32  # of Value::NumUserOperands, in the header
_COUNT_MASK = (1 << 27) - 1


def count_in(header: int) -> int:
    """Return the number of operands that a Value's header gives."""
    return header >> _COUNT_SHIFT & _COUNT_MASK


def _count(ir: IR, instruction: int) -> int:
    return count_in(ir.memory.word_or_zero(instruction + ir.layout.header))


def _reserved_slots(ir: IR, instruction: int) -> list[int]:
    """Return the array of Uses that a phi or a switch points to from the word in front of it."""
    slots: list[int] = []
    slot = ir.memory.word_or_zero(instruction - WORD)
    while ir.user_of(slot) == instruction and len(slots) < MAX_USES:
        slots.append(slot)
        slot += USE_BYTES
    return slots


def has_hung_off_operands(ir: IR, instruction: int) -> bool:
    """Return whether its operands are in an array of their own, which moves when it grows."""
    return not ir.operand_slots(instruction) and bool(_reserved_slots(ir, instruction))


def all_operand_slots(ir: IR, instruction: int) -> list[int]:
    """Return the Use of each operand, in order. Before LLVM 11, none can be recognised."""
    in_front = ir.operand_slots(instruction)
    return in_front or _reserved_slots(ir, instruction)[: _count(ir, instruction)]


def operands(ir: IR, instruction: int) -> list[int]:
    """Return the Value of each operand, in order."""
    return [ir.memory.word_or_zero(slot) for slot in all_operand_slots(ir, instruction)]


def incoming_block_slots(ir: IR, instruction: int) -> list[int]:
    """Return where a phi keeps each incoming block: after its Uses. Others have none."""
    if not has_hung_off_operands(ir, instruction):
        return []
    first = _reserved_slots(ir, instruction)[-1] + USE_BYTES
    own_type = ir.type_of(instruction)
    # A switch's or a landingpad's array is followed by whatever malloc left there.
    has_operand_of_own_type = own_type in map(ir.type_of, operands(ir, instruction))
    first_block = ir.memory.word_or_zero(first)
    is_followed_by_value = ir.context_of(first_block) == ir.context_of(instruction)
    if not (has_operand_of_own_type and is_followed_by_value):
        return []
    return [first + index * WORD for index in range(min(_count(ir, instruction), MAX_USES))]

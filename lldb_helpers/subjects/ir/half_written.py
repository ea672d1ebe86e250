"""The words to change in a copy, for the IR to be as just before or after a write to an operand.

`Use::set` takes the Use off its old value's list, writes the new value, and then adds it to the
new one's list. A watchpoint stops in between. The verifier reads only the lists of blocks, which
are their predecessors, and follows only their `next`.
"""

from __future__ import annotations

from lldb_helpers.subjects.ir.objects import IR, USE_NEXT, ObjectKind
from lldb_helpers.subjects.ir.operands import all_operand_slots


def _added_to_uses(ir: IR, slot: int, value: int) -> dict[int, int]:
    user = ir.user_of(slot)
    if not ir.first_of_kind([user], ObjectKind.INSTRUCTION):
        return {}
    is_use = slot in all_operand_slots(ir, user)
    if not is_use or not ir.first_of_kind([value], ObjectKind.BLOCK) or slot in ir.uses(value):
        return {}
    return {slot + USE_NEXT: ir.first_use(value), value + ir.layout.use_list: slot}


def use_lists_as_after(ir: IR, word: int) -> dict[int, int]:
    """Return the words that finish the write to `word`."""
    return _added_to_uses(ir, word, ir.memory.word_or_zero(word))


def words_as_before(ir: IR, word: int, old: int) -> dict[int, int]:
    """Return the words that undo the write to `word`."""
    return {word: old, **_added_to_uses(ir, word, old)}

"""What uses a value, from its use list."""

from __future__ import annotations

from typing import NamedTuple

from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.report.text.words import at_name
from lldb_helpers.subjects.ir.local_values import texts_by_instruction
from lldb_helpers.subjects.ir.objects import IR, IRObject, ObjectKind
from lldb_helpers.subjects.ir.operands import all_operand_slots
from lldb_helpers.subjects.ir.printing import operand_text, print_value
from lldb_helpers.subjects.ir.values import ContextValues

MAX_SHOWN = 200
_MAX_FUNCTIONS_PRINTED = 20  # beyond that, printing the users alone is quicker


class UseRow(NamedTuple):
    """One use."""

    function: str | None
    block: str | None
    operand: int | None
    user: str


class Uses(NamedTuple):
    """The first of a value's uses, in the order of the module's text."""

    rows: list[UseRow]
    total: int


def _position(ir: IR, user: IRObject | None) -> tuple[int, ...]:
    """Return a key that sorts instructions as they are printed, and then all other users."""
    if not user or not user.function or not user.block:
        return (1,)
    return (
        0,
        ir.functions(user.module).positions[user.function],
        ir.blocks(user.function).positions[user.block],
        ir.instructions(user.block).positions[user.address],
    )


def _first_line(text: str) -> str:
    first, _, rest = text.strip().partition("\n")
    return f"{first} ..." if rest else first


def _alone(compiler: Compiler, user: int, module: int) -> str:
    printed = print_value(compiler, user, module)
    return _first_line(printed.text) if printed.returned else f"{user:#x}"


def _other_user(compiler: Compiler, ir: IR, user: int, module: int) -> str:
    values = ContextValues(ir, module)
    if ir.first_of_kind([user], ObjectKind.FUNCTION):  # as its personality, for one
        return operand_text(compiler, user, module)
    if values.needs_no_parent(user):
        return _alone(compiler, user, module)
    if values.was_instruction(user):
        return f"{_alone(compiler, user, module)}  ; in no function"
    return "; a user that was not recognised"


def uses_of(compiler: Compiler, ir: IR, value: IRObject) -> Uses:
    """Return the value's uses."""
    users = {use: ir.user_of(use) for use in ir.uses(value.address)}
    listed = {use: ir.first_of_kind([user], ObjectKind.INSTRUCTION) for use, user in users.items()}
    shown = sorted(users, key=lambda use: (_position(ir, listed[use]), use))[:MAX_SHOWN]
    functions = {user.function for use in shown if (user := listed[use])}
    rows = []
    for use in shown:
        user = listed[use]
        slots = all_operand_slots(ir, users[use])
        operand = slots.index(use) if use in slots else None
        if not user or not user.function or not user.block:
            text = _other_user(compiler, ir, users[use], value.module)
            rows.append(UseRow(None, None, operand, text))
            continue
        function = ir.function_at(user.module, user.function)
        is_few = len(functions) <= _MAX_FUNCTIONS_PRINTED
        texts = texts_by_instruction(compiler, ir, function) if is_few else {}
        text = _first_line(texts.get(user.address) or _alone(compiler, user.address, user.module))
        block = operand_text(compiler, user.block, user.module)
        rows.append(UseRow(at_name(ir.name(function)), block, operand, text))
    return Uses(rows, len(users))

"""Picks the changes of one step that are worth telling, and names the values in them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.subjects.ir.changes import Change, ChangeKind
from lldb_helpers.subjects.ir.objects import IR, ObjectKind
from lldb_helpers.subjects.ir.printing import as_operand, print_value

_Instruction = TypeVar("_Instruction")

# What each of these kinds of change brings with it, and so makes needless to tell.
_IMPLIED = {
    ChangeKind.CREATED: set(ChangeKind) - {ChangeKind.CREATED, ChangeKind.INSERTED},
    ChangeKind.INSERTED: {ChangeKind.REORDERED},
    ChangeKind.MOVED: {ChangeKind.REORDERED},
    ChangeKind.ERASED: set(ChangeKind) - {ChangeKind.ERASED},
}


def without_detail(
    changes: list[tuple[_Instruction, Change]],
) -> Iterator[tuple[_Instruction, Change]]:
    """Yield the changes, with their instructions, that no other one among them implies."""
    implied = {(at, kind) for at, change in changes for kind in _IMPLIED.get(change.kind, ())}
    for instruction, change in dict.fromkeys(changes):
        if (instruction, change.kind) not in implied:
            yield instruction, change


def name_of(compiler: Compiler, ir: IR, module: int, value: int) -> str:
    """Return a value as an operand is written, if it still is one."""
    if ir.context_of(value) != ir.module_context(module):
        return f"{value:#x}"
    if printed := as_operand(compiler, value, module):
        return printed
    return "a block" if ir.first_of_kind([value], ObjectKind.BLOCK) else "an unnamed value"


def first_line_of(compiler: Compiler, ir: IR, instruction: int) -> str | None:
    """Return an instruction's text, if it is in a function and is whole enough to print."""
    found = ir.first_of_kind([instruction], ObjectKind.INSTRUCTION)
    printed = print_value(compiler, instruction, found.module) if found else None
    return printed.text.strip().partition("\n")[0] if printed and printed.returned else None

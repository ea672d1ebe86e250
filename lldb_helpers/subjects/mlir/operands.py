"""Finds the operands whose values are gone, as when a pass erases an operation that has uses."""

from __future__ import annotations

from typing import NamedTuple

from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.subjects.mlir.find import operations
from lldb_helpers.subjects.mlir.objects import USE_VALUE, Operation


class LostOperand(NamedTuple):
    """An operand that is null, or whose value doesn't list it as a use."""

    user: Operation
    position: int
    address: int  # of the OpOperand
    is_null: bool

    @property
    def message(self) -> str:
        """What is wrong, as MLIR's verifier would begin to say it."""
        fault = "is null" if self.is_null else "is a value that has been erased"
        return f"'{self.user.name}' op operand #{self.position} {fault}"


def _lost_operands(compiler: Compiler, outer: Operation) -> list[LostOperand]:
    reader, memory = operations(compiler), compiler.memory
    lost = []
    for user in reader.walk(outer):
        for position, use in enumerate(reader.operands(user)):
            value = memory.word_or_zero(use + USE_VALUE)
            if use not in reader.uses_of(value) and not memory.lacks(value):
                lost.append(LostOperand(user, position, use, is_null=not value))
    return lost


def lost_operands(compiler: Compiler, outer: Operation) -> list[LostOperand]:
    """Return the lost operands of an operation, and of all that are nested in it."""
    return compiler.once(_lost_operands, outer)

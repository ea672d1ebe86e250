"""The rewrite pattern that is running."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lldb_helpers.base.integers import WORD
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.passes.objects import printable_name, type_name
from lldb_helpers.process.stack import Frame, values_by_frame
from lldb_helpers.subjects.mlir.find import operations
from lldb_helpers.subjects.mlir.objects import Operation
from lldb_helpers.subjects.mlir.passes import runs_method_of

_APPLIES_PATTERN = "mlir::PatternApplicator::matchAndRewrite("
# A RewritePattern has its vtable, and then the Pattern that the applicator points to.
_PATTERN = WORD
_ROOT_NAME = _PATTERN  # the OperationName that it matches, unless it matches any or an interface
_DEBUG_NAME = 64


class RunningPattern(NamedTuple):
    """A pattern that has been given an operation."""

    name: str | None
    operation: Operation | None  # None if the pattern has erased it


def _debug_name(compiler: Compiler, pattern: int) -> str | None:
    memory = compiler.memory
    start, length = (memory.word_or_zero(pattern + _DEBUG_NAME + at) for at in (0, WORD))
    return printable_name(memory, start, length) or type_name(compiler, pattern)


def _matched_operation(compiler: Compiler, pattern: int, applicator: Frame) -> Operation | None:
    reader = operations(compiler)
    root_name = reader.name_at(compiler.memory.word_or_zero(pattern + _ROOT_NAME))
    held = filter(None, map(reader.identify, values_by_frame([applicator])))
    matching = {operation for operation in held if operation.name == root_name}
    return matching.pop() if len(matching) == 1 else None


def running_pattern(compiler: Compiler, frames: Sequence[Frame]) -> RunningPattern | None:
    """Return the innermost pattern among a pass's frames.

    The applicator's frame has others that it has tried, so one counts only if it is running a
    method, and more of them than any other: patterns share those of their base classes.
    """
    memory = compiler.memory
    at = next((i for i, each in enumerate(frames) if each.symbol.startswith(_APPLIES_PATTERN)), 0)
    if not at:  # there is no applicator, or it has called nothing
        return None
    held = memory.pointers(values_by_frame([frames[at]]))
    objects = {address - offset for address in held for offset in (_PATTERN, 0)}
    scores = {
        pattern: runs_method_of(compiler, pattern, frames[:at])
        for pattern in filter(memory.vtable, objects)
        if not compiler.stack.holds(pattern)  # as the rewriter is
    }
    best = [pattern for pattern, score in scores.items() if 0 < score == max(scores.values())]
    if len(best) != 1:
        return None
    operation = _matched_operation(compiler, best[0], frames[at])
    return RunningPattern(_debug_name(compiler, best[0]), operation)

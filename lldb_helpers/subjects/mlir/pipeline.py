"""The pipeline that is running, as `--pass-pipeline` takes it."""

from __future__ import annotations

from lldb_helpers.base.integers import WORD
from lldb_helpers.engines.protocol import STREAM
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.subjects.mlir.context import call
from lldb_helpers.subjects.mlir.manager_frames import RUNS_MANAGER, frames_of, held_by
from lldb_helpers.subjects.mlir.passes import ActivePass
from lldb_helpers.subjects.mlir.routines import PRINT_PIPELINE

_ANY_OPERATION = "any"
_MEMBER_WORDS = 16  # of OpPassManagerImpl: its anchor's name as a std::string, and then its passes
_MAX_VECTOR_BYTES = 100_000


def _lists_pass(compiler: Compiler, members: int, active: ActivePass) -> bool:
    """Return whether one of the members is a std::vector that has the pass."""
    memory = compiler.memory
    words = memory.words(members, _MEMBER_WORDS)
    return any(
        active.address in memory.words(begin, (end - begin) // WORD)
        for begin, end in zip(words, words[1:])
        if 0 < end - begin <= _MAX_VECTOR_BYTES and memory.is_pointer(begin)
    )


def _manager_of(compiler: Compiler, active: ActivePass) -> int | None:
    """Return the OpPassManager that has the pass. The frames that called the pass hold it."""
    memory = compiler.memory
    callers = [frame for frame in frames_of(active.stack) if frame.sp > active.frame.sp]
    managers = [at for at, frame in enumerate(callers) if frame.symbol.startswith(RUNS_MANAGER)]
    if not managers:
        return None
    caller_of_manager = managers[0] + 1
    held = [value for frame in callers[: caller_of_manager + 1] for value in held_by(frame)]
    for manager in memory.pointers(held):
        members = memory.word_or_zero(manager)
        anchor = compiler.platform.cxx.read_string(memory, members)
        is_anchored = anchor in (active.operation.name, _ANY_OPERATION, "")
        if is_anchored and _lists_pass(compiler, members, active):
            return manager
    return None


def print_pipeline(compiler: Compiler, outermost: ActivePass) -> str | None:
    """Return the pipeline that has the pass, with every option, anchored on the root."""
    manager = _manager_of(compiler, outermost)
    printed = call(compiler, PRINT_PIPELINE, manager, STREAM) if manager else None
    if not printed or not printed.returned:
        return None
    anchor, *around = outermost.operation.outwards
    pipeline = f"{anchor.name}({printed.text.strip().partition('(')[2]}"
    for operation in around:
        pipeline = f"{operation.name}({pipeline})"
    return pipeline

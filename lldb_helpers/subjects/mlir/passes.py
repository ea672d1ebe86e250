"""The passes that MLIR's pass manager is running, on this thread and on those that wait for it.

While a pass runs, its state has its operation, and a callback that lies in the frame of
OpToOpPassAdaptor::run. That tells a Pass from any other object, without RTTI.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lldb_helpers.base.integers import WORD
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.passes.objects import returned_name, type_name, virtual_method
from lldb_helpers.process.stack import Frame, Stack
from lldb_helpers.subjects.mlir.find import operations
from lldb_helpers.subjects.mlir.manager_frames import (
    RUNS_PASS,
    AnyFrame,
    frames_of,
    held_by,
    is_worker,
)
from lldb_helpers.subjects.mlir.objects import POINTER_FLAGS, Operation

_CURRENT_OPERATION = 40
_STATE_WORDS = 16  # from there to the callback, past the analyses that are preserved
_CLASS_SLOT = 2  # getName
_ARGUMENT_SLOT = 4  # getArgument
_RUN_SLOT = 7  # runOnOperation
_ADAPTOR = "OpToOpPassAdaptor"  # the pass that runs a nested pipeline
_MAX_METHODS = 24
_MAX_THREADS = 512


class ActivePass(NamedTuple):
    """A pass that has started and not ended. It may be an adaptor."""

    address: int
    operation: Operation
    frame: AnyFrame  # of OpToOpPassAdaptor::run
    stack: Stack


class PassName(NamedTuple):
    """What a pass is called."""

    argument: str  # as a pipeline spells it; its class, if it has no such name
    class_name: str | None


def runs_method_of(compiler: Compiler, instance: int, frames: Sequence[Frame]) -> int:
    """Return how many of the frames are in one of the object's virtual methods."""
    methods = set()
    for slot in range(_MAX_METHODS):
        method = virtual_method(compiler, instance, slot)
        if not compiler.memory.is_code(method):
            break
        methods.add(method)
    return sum(frame.location.start in methods for frame in frames)


def _pass_of_frame(compiler: Compiler, stack: Stack, frame: AnyFrame) -> ActivePass | None:
    memory, reader = compiler.memory, operations(compiler)
    slots = frame.slots
    in_frame = range(frame.sp, frame.sp + len(slots) * WORD)
    candidates = []
    for address in filter(memory.vtable, memory.pointers(held_by(frame))):
        current, *state = memory.words(address + _CURRENT_OPERATION, _STATE_WORDS) or (0,)
        operation = reader.identify(current & ~POINTER_FLAGS)
        if operation and any(word in in_frame for word in state):
            candidates.append(ActivePass(address, operation, frame, stack))
    if len(candidates) < 2:
        return candidates[0] if candidates else None
    # A pass that has ended keeps its state. The frame's PipelineParentInfo has the running one.
    after_thread_id = {
        second for first, second in zip(slots, slots[1:]) if first == stack.thread_id
    }
    callees = stack.callees(frame) if isinstance(frame, Frame) else []
    running = [each for each in candidates if each.address in after_thread_id] or [
        each for each in candidates if runs_method_of(compiler, each.address, callees)
    ]
    return running[0] if len(running) == 1 else None


def _passes_of_thread(compiler: Compiler, stack: Stack) -> list[ActivePass]:
    frames = [frame for frame in frames_of(stack) if frame.symbol.startswith(RUNS_PASS)]
    passes = (_pass_of_frame(compiler, stack, frame) for frame in frames)
    return [each for each in passes if each]


def own_passes(compiler: Compiler) -> list[ActivePass]:
    """Return the passes on the compiler's own thread, innermost first."""
    return compiler.once(_passes_of_thread, compiler.stack)


def _depth(active: ActivePass) -> int:
    return len(active.operation.outwards)


def passes_around(compiler: Compiler, operation: Operation | None) -> list[ActivePass]:
    """Return the thread's passes and then those that it works for, innermost first.

    `operation` is one that the thread is on, in case it has no pass of its own. Passes that run
    side by side are on separate operations, so one on an operation around ours is waiting for us.
    """
    own = own_passes(compiler)
    inner = own[-1].operation if own else operation
    if not inner or not is_worker(compiler.stack):
        return own
    others = [
        active
        for stack in compiler.snapshot.stacks(first=compiler.stack)[1:_MAX_THREADS]
        for active in compiler.once(_passes_of_thread, stack)
        if inner.is_within(active.operation)
    ]
    return own + sorted(others, key=_depth, reverse=True)


def _pass_name(compiler: Compiler, address: int) -> PassName | None:
    class_name = returned_name(compiler, address, _CLASS_SLOT) or type_name(compiler, address)
    name = returned_name(compiler, address, _ARGUMENT_SLOT) or class_name
    return PassName(name, class_name) if name and not name.endswith(_ADAPTOR) else None


def pass_name(compiler: Compiler, address: int) -> PassName | None:
    """Return the names of the Pass at `address`; None for an adaptor, or if it can't be asked."""
    return compiler.once(_pass_name, address)


def pass_names(compiler: Compiler, passes: Sequence[ActivePass]) -> list[PassName]:
    """Return the names of those that are not adaptors."""
    return [name for active in passes if (name := pass_name(compiler, active.address))]


def run_method(compiler: Compiler, address: int) -> int:
    """Return the `runOnOperation` of the Pass at `address`."""
    return virtual_method(compiler, address, _RUN_SLOT)

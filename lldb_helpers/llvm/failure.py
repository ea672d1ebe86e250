"""What kind of failure a thread is in, and where in its stack that began."""

from __future__ import annotations

import itertools
import re
from typing import NamedTuple

from lldb_helpers.base.integers import WORD
from lldb_helpers.engines.image import ThreadImage
from lldb_helpers.llvm.sanitizers import reporting_frames
from lldb_helpers.llvm.stripped_sinks import name_sinks
from lldb_helpers.platforms.protocol import Signal
from lldb_helpers.platforms.signals import FATAL_SIGNALS, MEMORY_FAULTS, OTHER_CORE_SIGNALS
from lldb_helpers.process.signals import stop_signal
from lldb_helpers.process.snapshot import Snapshot
from lldb_helpers.process.stack import Frame, Stack, values_by_frame
from lldb_helpers.report.kinds import Kind
from lldb_helpers.stripped.file import ERROR_BANNER

# A sink is a function through which a compiler announces its end.
_FATAL_ERROR = re.compile(r"llvm::(report_fatal_error|reportFatal\w+Error)\(")
_FAILED_ALLOCATION = re.compile(
    r"llvm::report_bad_alloc_error\(|(\(anonymous namespace\)::)?out_of_memory_new_handler\("
    r"|std::alloc::rust_oom|alloc::(alloc::handle_alloc_error|raw_vec::handle_error)"
)
_UNREACHABLE = re.compile(r"llvm::llvm_unreachable_internal\(")
_FAILED_CHECK = re.compile(r"(void )?llvm::VerifierSupport::(DebugInfo)?CheckFailed\b")
_ASSERTION_MESSAGE = re.compile(r": Assertion `.*' failed\.$", re.DOTALL)
_SINK_DEPTH = 48  # a front end's handler for fatal errors can be this deep by the time it aborts

# report_fatal_error puts its text together in a SmallVector<char, 64>.
BANNER_HEADER = 3 * WORD  # {begin, size, capacity}; the inline storage follows
_BANNER_CAPACITIES = range(64, 1 << 32)

_BAD_ALLOC_TYPE = "_ZTISt9bad_alloc"

_GUARD_DISTANCE = 64 << 10  # the fault of an overflow is this near the stack pointer
_DEEP_STACK_BYTES = 256 << 10
_DEEP_STACK_FRAMES = 1000
_MAX_THREADS = 512  # unwinding each takes a few milliseconds
_WAITING_DEPTH = 4  # the call that blocks is among the C library's innermost few frames


class Failure(NamedTuple):
    """A thread's failure, as its frames and its signal show it."""

    kind: Kind  # before the message refines it
    signal: Signal | None
    first: int  # the innermost frame that isn't a crash handler's
    sinks: list[Frame]  # innermost first
    origin: int  # the frame that failed, or that called the sink


NO_FAILURE = Failure(Kind.NONE, None, 0, [], 0)


def banner_vector(stack: Stack, frame: Frame) -> int | None:
    """Return where report_fatal_error's vector is, which gives that away in stripped code."""
    inline_storage = stack.memory.read_some(frame.sp, len(frame.slots) * WORD).find(ERROR_BANNER)
    if inline_storage < BANNER_HEADER or inline_storage % WORD:
        return None
    vector = frame.sp + inline_storage - BANNER_HEADER
    _, size, capacity = stack.memory.words(vector, BANNER_HEADER // WORD)
    is_vector = len(ERROR_BANNER) < size <= capacity and capacity in _BANNER_CAPACITIES
    return vector if is_vector else None


def _outside_c_library(frames: list[Frame]) -> Frame | None:
    return next((frame for frame in frames if not frame.in_c_library), None)


def _innermost_in_c_library(frames: list[Frame]) -> list[Frame]:
    return list(itertools.takewhile(lambda frame: frame.in_c_library, frames))


def _sink_kind(stack: Stack, frame: Frame) -> Kind | None:
    if _FATAL_ERROR.match(frame.symbol):
        return Kind.FATAL_ERROR
    if _FAILED_ALLOCATION.match(frame.symbol):
        return Kind.OUT_OF_MEMORY
    if _UNREACHABLE.match(frame.symbol):
        return Kind.UNREACHABLE
    if stack.platform.system.is_assertion(frame.symbol):
        return Kind.ASSERTION
    return None


def _throwing_bad_alloc(stack: Stack, frames: list[Frame]) -> list[Frame]:
    """Return the C++ runtime's frames, if they are ending the process for a std::bad_alloc."""
    throw = next((frame for frame in frames if frame.symbol == "__cxa_throw"), None)
    if not throw:
        return []
    # The handler for an uncaught exception has looked up its type, to print it.
    handler = frames[: frames.index(throw) + 1]
    types = {symbol.address for symbol in stack.symbols.definitions(_BAD_ALLOC_TYPE)}
    is_bad_alloc = types & set(values_by_frame(handler))
    return max(_innermost_in_c_library(frames), handler, key=len) if is_bad_alloc else []


def _failing_assertion(stack: Stack, frames: list[Frame]) -> list[Frame]:
    """Return the C library's frames, if they abort for an assertion. They may have no names."""
    message = stack.platform.system.abort_message(stack.memory, stack.symbols.address)
    return _innermost_in_c_library(frames) if _ASSERTION_MESSAGE.search(message or "") else []


def _sinks(stack: Stack, frames: list[Frame], aborted: bool) -> tuple[Kind, list[Frame]] | None:
    # A failure inside the handler of another is only a consequence, so the outermost counts.
    for outermost in reversed(frames):
        if kind := _sink_kind(stack, outermost):
            return kind, [frame for frame in frames if _sink_kind(stack, frame) == kind]
    if runtime := reporting_frames(frames, aborted):
        return Kind.SANITIZER, runtime
    if aborted and (runtime := _throwing_bad_alloc(stack, frames)):
        return Kind.OUT_OF_MEMORY, runtime
    caller = _outside_c_library(frames)
    if aborted and caller and not caller.symbol and banner_vector(stack, caller):
        return Kind.FATAL_ERROR, [caller]
    if aborted and (library := _failing_assertion(stack, frames)):
        return Kind.ASSERTION, library
    return None


def _is_overflow(stack: Stack, signal: Signal) -> bool:
    sp = stack.frames[signal.frame].sp
    at_edge = not all(stack.memory.read_some(at, 1) for at in (sp - _GUARD_DISTANCE, sp))
    is_deep = stack.frames[-1].sp - sp > _DEEP_STACK_BYTES or len(stack.frames) > _DEEP_STACK_FRAMES
    if signal.address is None:
        return signal.name == "SIGSEGV" and at_edge and is_deep
    return abs(signal.address - sp) < _GUARD_DISTANCE and (at_edge or is_deep)


def _fatal_signal(snapshot: Snapshot, stack: Stack) -> Signal | None:
    signal = stop_signal(snapshot, stack)
    if not signal:
        return None
    dumped_core = snapshot.is_core and signal.name in OTHER_CORE_SIGNALS
    return signal if signal.name in FATAL_SIGNALS or dumped_core else None


def classify(snapshot: Snapshot, stack: Stack) -> Failure:
    """Return the failure that the thread is in. Its kind is `none` for a healthy thread."""
    if not stack.frames:
        return NO_FAILURE
    signal = _fatal_signal(snapshot, stack)
    first = signal.frame if signal else 0
    frames = stack.frames[first : first + _SINK_DEPTH]
    name_sinks(snapshot, stack, frames)
    if announced := _sinks(stack, frames, aborted=signal is not None and signal.name == "SIGABRT"):
        kind, sinks = announced
        # A runtime's own frames are as little use as a crash handler's.
        if kind in (Kind.SANITIZER, Kind.OUT_OF_MEMORY):
            first = sinks[-1].index
        return Failure(kind, signal, first, sinks, sinks[-1].index + 1)
    if not signal:
        checks = [frame for frame in frames if _FAILED_CHECK.match(frame.symbol)]
        if checks:
            return Failure(Kind.VERIFIER, None, 0, checks, checks[-1].index + 1)
        return NO_FAILURE
    kind = Kind.SIGNAL
    if signal.name in MEMORY_FAULTS:
        kind = Kind.STACK_OVERFLOW if _is_overflow(stack, signal) else Kind.SEGFAULT
    origin = _outside_c_library(frames) or frames[0]
    return Failure(kind, signal, first, [], origin.index)


def frames_in_llvm(stack: Stack) -> int:
    """Return how many of a thread's frames are LLVM's, or in a stripped file that holds it."""
    frames = stack.frames_without_recursion()
    if copy := ThreadImage(stack).stripped:
        return sum(bool(copy.file.function_at(frame.pc - copy.bias)) for frame in frames)
    return sum(
        "llvm::" in frame.symbol
        or "mlir::" in frame.symbol
        or "LLVM" in (frame.location.module or "")
        for frame in frames
    )


def _is_waiting(stack: Stack) -> bool:
    innermost = stack.frames[:_WAITING_DEPTH]
    if innermost[0].in_c_library:
        return any(stack.platform.system.is_waiting(frame.symbol) for frame in innermost)
    # A static C library may have no names, so there any system call counts.
    return stack.platform.arch.follows_system_call(stack.memory, innermost[0].pc)


def _busyness(stack: Stack) -> tuple[bool, int]:
    """Return a key that is highest for a thread that isn't waiting, and is deepest in LLVM."""
    return not _is_waiting(stack), frames_in_llvm(stack)


def failing_stack(snapshot: Snapshot, preferred: Stack, hung: bool = False) -> Stack:
    """Return the thread that failed; else `preferred`, or in a hang or a core the busiest."""
    stacks = snapshot.stacks(first=preferred)[: 1 + _MAX_THREADS]
    for stack in stacks:
        if classify(snapshot, stack).kind != Kind.NONE:
            return stack
    if hung or snapshot.is_core:
        return max((stack for stack in stacks if stack.frames), key=_busyness, default=stacks[0])
    return stacks[0]

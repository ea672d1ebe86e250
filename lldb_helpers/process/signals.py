"""The signal that stopped a thread, and the frame that it interrupted."""

from __future__ import annotations

import re

from lldb_helpers.corefile.raw import WordFormat
from lldb_helpers.platforms.protocol import Signal
from lldb_helpers.platforms.signals import FATAL_SIGNALS, MEMORY_FAULTS
from lldb_helpers.process.lldb_module import lldb
from lldb_helpers.process.macho_signals import signal_in_core
from lldb_helpers.process.macho_stack import MachOStack
from lldb_helpers.process.snapshot import Snapshot
from lldb_helpers.process.stack import Frame, Stack
from lldb_helpers.report.traced_signal import TracedSignal

_SIGINFO_BYTES = 24  # up to the end of the fault's address
_DESCRIPTION_BYTES = 256
_ADDRESS_IN_DESCRIPTION = re.compile(r"address[:=] ?(0x[0-9a-f]+)")
_HANDLER_DEPTH = 200  # LLVM's handler may be deep in printing its trace
_ABORT_DEPTH = 5  # `abort` raises its signal through a few helpers


def _traced_signal(snapshot: Snapshot, thread: lldb.SBThread) -> TracedSignal | None:
    traced = snapshot.traced_signal
    return traced if traced and traced.thread == thread.GetThreadID() else None


def signal_number(snapshot: Snapshot, thread: lldb.SBThread) -> int:
    """Return the number of the signal that the thread stopped for, or 0."""
    if traced := _traced_signal(snapshot, thread):
        return traced.number
    if snapshot.core_file and snapshot.core_file.at_breakpoint:
        return 0
    if thread.GetStopReason() == lldb.eStopReasonSignal:
        return int(thread.GetStopReasonDataAtIndex(0))
    return 0


def siginfo(snapshot: Snapshot, thread: lldb.SBThread) -> bytes:
    """Return the start of the `siginfo_t` of the thread's signal; empty if there is none."""
    if traced := _traced_signal(snapshot, thread):
        return bytes.fromhex(traced.siginfo)[:_SIGINFO_BYTES]
    if snapshot.is_core:
        core = snapshot.core_file
        return core.siginfo if core and core.thread_ids[:1] == [thread.GetThreadID()] else b""
    data = thread.GetSiginfo().GetData() if hasattr(thread, "GetSiginfo") else None
    if not data or not data.GetByteSize():
        return b""
    return data.ReadRawData(lldb.SBError(), 0, _SIGINFO_BYTES) or b""


def _latest_signal(snapshot: Snapshot, thread: lldb.SBThread) -> Signal | None:
    system = snapshot.platform.system
    description = thread.GetStopDescription(_DESCRIPTION_BYTES) or ""
    name = None
    if number := signal_number(snapshot, thread):
        name = snapshot.process.GetUnixSignals().GetSignalAsCString(number)
    elif thread.GetStopReason() == lldb.eStopReasonException:
        name = system.signal_of_exception(description)
    if not name:
        return None

    words = snapshot.core_file.words if snapshot.core_file else WordFormat()
    info = system.parse_siginfo(siginfo(snapshot, thread), words.order, words.size)
    if info:
        address = info.address
    else:
        described = _ADDRESS_IN_DESCRIPTION.search(description)
        address = int(described[1], 16) if described else None
    is_sent = info is not None and info.is_sent
    return Signal(name, address if name in MEMORY_FAULTS else None, 0, is_sent)


def _interrupted_by_crash(stack: Stack, latest: Signal, is_in_handler: bool) -> Frame | None:
    """Return the frame under a crash handler; not one under a handler that itself crashed."""
    frames = stack.frames[:_HANDLER_DEPTH]
    for frame in reversed(frames[:-1]):
        if frame.is_signal_return and (
            is_in_handler
            or latest.is_sent
            or stack.platform.arch.follows_system_call(stack.memory, frames[0].pc)
            or any("llvm::sys::" in handler.symbol for handler in frames[: frame.index])
        ):
            return frame.caller
    return None


def stop_signal(snapshot: Snapshot, stack: Stack) -> Signal | None:
    """Return the first signal of the crash. LLVM's handler prints a trace, and raises another."""
    if isinstance(stack, MachOStack):
        return signal_in_core(snapshot, stack)
    latest = _latest_signal(snapshot, stack.thread)
    if not latest:
        return None
    traced = _traced_signal(snapshot, stack.thread)
    is_in_handler = traced is not None and traced.was_delivered
    frame = _interrupted_by_crash(stack, latest, is_in_handler)
    if not frame:
        return None if is_in_handler else latest  # a handler that has returned dealt with it
    system = snapshot.platform.system
    context = system.signal_context(snapshot.memory, stack.frames[frame.index - 1].sp)
    if context is None:
        return latest._replace(frame=frame.index, address=None)
    raising = stack.frames[frame.index : frame.index + _ABORT_DEPTH]
    if any(system.is_abort(caller.symbol) for caller in raising):
        return Signal("SIGABRT", None, frame.index, is_sent=True)
    if context.page_fault is not None:
        name = latest.name if latest.name in MEMORY_FAULTS else "SIGSEGV"
        return Signal(name, context.page_fault, frame.index, is_sent=False)
    return Signal(latest.name, None, frame.index, is_sent=latest.name not in FATAL_SIGNALS)

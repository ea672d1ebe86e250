"""Takes hold of a live process, and lets it run for a moment of its own CPU time."""

from __future__ import annotations

import threading
import time
from typing import NamedTuple

import lldb

from lldb_helpers.base.errors import HelperError
from lldb_helpers.platforms.signals import FATAL_SIGNALS
from lldb_helpers.process.cpu_time import ThreadTime, thread_times

_POLL_SECONDS = 0.02
_IDLE_SECONDS = 0.1  # a process with no runnable thread for this long is waiting
_SLOWEST_MACHINE = 15  # seconds on the clock that we wait for each second of CPU time
_SECONDS_BETWEEN_INTERRUPTS = 1.0
_MAX_INTERNAL_BREAKPOINTS = 256  # there are a few: for the dynamic linker, and for sanitizers


class Interval(NamedTuple):
    """What a process did between two stops."""

    cpu_seconds: dict[int, float]  # by thread
    is_waiting: bool


def attach(debugger: lldb.SBDebugger, pid: int, remedy: str) -> lldb.SBProcess:
    """Return the process, stopped, in a new target. `remedy` ends the error if that fails."""
    error = lldb.SBError()
    process = debugger.CreateTarget("").Attach(lldb.SBAttachInfo(pid), error)
    if error.Fail():
        raise HelperError(f"lldb can't attach to process {pid} ({error}); {remedy}")
    return process


def disable_internal_breakpoints(target: lldb.SBTarget) -> None:
    """Take lldb's own breakpoints out of the process. Their IDs are negative.

    They would kill it if lldb died, and at a sanitizer's, lldb runs an expression in it.
    """
    for number in range(1, _MAX_INTERNAL_BREAKPOINTS):
        target.FindBreakpointByID(-number).SetEnabled(False)


def stop_only_for_crashes(process: lldb.SBProcess) -> None:
    """Have every signal reach the process, but SIGSTOP, with which lldb interrupts it."""
    signals = process.GetUnixSignals()
    for index in range(signals.GetNumSignals()):
        number = signals.GetSignalAtIndex(index)
        name = signals.GetSignalAsCString(number)
        signals.SetShouldStop(number, name in (*FATAL_SIGNALS, "SIGSTOP"))
        signals.SetShouldNotify(number, False)
        signals.SetShouldSuppress(number, name == "SIGSTOP")


class _Timer(threading.Thread):
    """Interrupts the process when one of its threads has had its time, or all of them wait."""

    def __init__(self, process: lldb.SBProcess, seconds: float) -> None:
        super().__init__(daemon=True)
        self.has_stopped = threading.Event()
        self.is_waiting = False
        self._process = process
        self._pid = process.GetProcessID()
        self._seconds = seconds
        self._threads = [thread.GetThreadID() for thread in process]
        self._at_start = {thread: used.seconds for thread, used in self._times().items()}

    def _times(self) -> dict[int, ThreadTime]:
        return thread_times(self._pid, self._threads)

    def cpu_seconds(self) -> dict[int, float]:
        """Return the time that each thread has used since the start."""
        times = self._times().items()
        return {thread: used.seconds - self._at_start.get(thread, 0) for thread, used in times}

    def _wait(self) -> None:
        started = last_runnable = time.monotonic()
        while not self.has_stopped.wait(_POLL_SECONDS):
            now = time.monotonic()
            used = max(self.cpu_seconds().values(), default=0)
            if any(thread.is_runnable for thread in self._times().values()):
                last_runnable = now
            is_idle = now - last_runnable > _IDLE_SECONDS
            if used >= self._seconds or is_idle or now - started > self._seconds * _SLOWEST_MACHINE:
                has_times = bool(self._at_start)  # without them, every process looks idle
                self.is_waiting = has_times and is_idle and used < _POLL_SECONDS
                return

    def run(self) -> None:
        self._wait()
        while not self.has_stopped.is_set():  # lldb drops an interrupt that comes too early
            self._process.SendAsyncInterrupt()
            self.has_stopped.wait(_SECONDS_BETWEEN_INTERRUPTS)


def run_for(process: lldb.SBProcess, cpu_seconds: float) -> Interval:
    """Resume a process, and return when it has stopped again or has ended."""
    timer = _Timer(process, cpu_seconds)
    timer.start()
    try:
        process.Continue()
    finally:
        timer.has_stopped.set()
        timer.join()
    return Interval(timer.cpu_seconds(), timer.is_waiting)

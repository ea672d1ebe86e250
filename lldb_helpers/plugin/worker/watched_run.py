"""Inside lldb, for `blame`: runs a process from its start to the stops that a search asks for."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from collections.abc import Iterator, Mapping

import lldb

from lldb_helpers.base.errors import HelperError, NoResult
from lldb_helpers.base.integers import WORD, unsigned
from lldb_helpers.diagnosis.blame.authors import Call
from lldb_helpers.diagnosis.blame.timeline import Cause, Event, Trigger, arrival
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.platforms.signals import FATAL_SIGNALS
from lldb_helpers.plugin.worker.resume import attach, stop_only_for_crashes
from lldb_helpers.process.lldb_memory import read_process
from lldb_helpers.process.snapshot import Snapshot, is_stopped

_USUAL_WATCHPOINTS = 4
_NO_WATCHPOINTS = (
    "there are no hardware watchpoints to be had ({}); use a machine or a container that has them"
)
_HUNG = (
    "the compiler ran for over {:g} s when it was watched, though it had ended before; give a "
    "longer --timeout"
)


class CodeMap:
    """Where the modules were in an earlier run, so that a breakpoint can wait for its library."""

    def __init__(self) -> None:
        self._sections: list[tuple[int, lldb.SBSection]] = []

    def learn(self, target: lldb.SBTarget) -> None:
        """Note where the target's modules are now."""
        self._sections = [
            (section.GetLoadAddress(target), section)
            for module in target.module_iter()
            for section in module.section_iter()
            if section.GetPermissions() & lldb.ePermissionsExecutable
        ]

    def breakpoint_at(self, target: lldb.SBTarget, address: int) -> lldb.SBBreakpoint:
        """Return a new breakpoint, which takes effect once its code has been loaded."""
        for start, section in self._sections:
            if start <= address < start + section.GetByteSize():
                return target.BreakpointCreateBySBAddress(lldb.SBAddress(section, address - start))
        return target.BreakpointCreateByAddress(address)


def _watch_word(target: lldb.SBTarget, address: int) -> lldb.SBWatchpoint:
    """Return a watchpoint that stops at every write, even one that changes nothing."""
    error = lldb.SBError()
    if hasattr(lldb, "SBWatchpointOptions"):
        options = lldb.SBWatchpointOptions()
        options.SetWatchpointTypeWrite(lldb.eWatchpointWriteTypeAlways)
        watchpoint = target.WatchpointCreateByAddress(address, WORD, options, error)
    else:
        watchpoint = target.WatchAddress(address, WORD, False, True, error)
    if error.Fail() or not watchpoint.IsValid():
        raise HelperError(_NO_WATCHPOINTS.format(str(error).removeprefix("error: ")))
    return watchpoint


class WatchedRun:
    """A Run of a process that is stopped at its first instruction. Close it, to let it go on."""

    def __init__(self, debugger: lldb.SBDebugger, pid: int, code: CodeMap, timeout: float) -> None:
        self.process = attach(debugger, pid, "allow ptrace")
        self.target = self.process.GetTarget()
        self.thread = self.process.GetSelectedThread()
        reported = self.process.GetNumSupportedHardwareWatchpoints(lldb.SBError())
        self.watchpoints = min(reported or _USUAL_WATCHPOINTS, _USUAL_WATCHPOINTS)
        self._code = code
        self._timeout = timeout
        self._watchpoints: dict[int, int] = {}  # lldb's IDs, by address
        self._breakpoints: dict[int, int] = {}
        self._values: dict[int, int] = {}  # of the watched words
        self._old_values: dict[int, int] = {}
        self._unreported: list[lldb.SBThread] = []  # that stopped at the same time as `thread`
        self._snapshot: Snapshot | None = None
        os.kill(pid, signal.SIGCONT)
        stop_only_for_crashes(self.process)

    def word(self, address: int) -> int:
        """Return a word of memory, or 0."""
        return unsigned(read_process(self.process, address, WORD))

    def old_value(self, address: int) -> int:
        """Return what a watched word held before this stop."""
        return self._old_values.get(address, 0)

    def callers(self, depth: int) -> list[str]:
        """Return the names of the innermost frames."""
        return [self.thread.GetFrameAtIndex(n).GetFunctionName() or "" for n in range(depth)]

    def set_triggers(self, triggers: set[Trigger]) -> None:
        """Have just these watchpoints and breakpoints of ours."""
        words = {address for cause, address in triggers if cause is Cause.WRITE}
        code = {address for cause, address in triggers if cause is Cause.CODE}
        for address in self._watchpoints.keys() - words:
            self.target.DeleteWatchpoint(self._watchpoints.pop(address))
            del self._values[address]
        for address in self._breakpoints.keys() - code:
            self.target.BreakpointDelete(self._breakpoints.pop(address))
        for address in sorted(words - self._watchpoints.keys()):
            self._watchpoints[address] = _watch_word(self.target, address).GetID()
            self._values[address] = self.word(address)
        for address in code - self._breakpoints.keys():
            self._breakpoints[address] = self._code.breakpoint_at(self.target, address).GetID()

    def _writes(self, pc: int, sp: int) -> list[Event]:
        """Return the thread's writes. One store can hit two watchpoints, and lldb reports one."""
        hit = self.thread.GetStopReasonDataAtIndex(0)
        self._old_values = self._values
        self._values = {address: self.word(address) for address in self._watchpoints}
        return [
            Event(Trigger(Cause.WRITE, address), pc, sp, value)
            for address, value in self._values.items()
            if self._watchpoints[address] == hit or value != self._old_values[address]
        ]

    def _events(self) -> list[Event]:
        reason, frame = self.thread.GetStopReason(), self.thread.GetFrameAtIndex(0)
        pc, sp = frame.GetPC(), frame.GetSP()
        if reason == lldb.eStopReasonSignal:
            number = self.thread.GetStopReasonDataAtIndex(0)
            is_fatal = self.process.GetUnixSignals().GetSignalAsCString(number) in FATAL_SIGNALS
            return [Event(Trigger(Cause.SIGNAL, number), pc, sp)] if is_fatal else []
        if reason == lldb.eStopReasonWatchpoint:
            # lldb steps over a breakpoint at which a thread stands, whatever it stopped for.
            return self._writes(pc, sp) + ([arrival(pc, sp)] if pc in self._breakpoints else [])
        return [arrival(pc, sp)] if reason == lldb.eStopReasonBreakpoint else []

    def _continue(self) -> lldb.SBError:
        """Run until lldb stops. Kill a process that takes too long, and raise NoResult."""
        pid, is_late = self.process.GetProcessID(), threading.Event()

        def kill() -> None:
            is_late.set()
            os.kill(pid, signal.SIGKILL)

        timer = threading.Timer(min(self._timeout, threading.TIMEOUT_MAX), kill)
        timer.start()
        error = self.process.Continue()
        timer.cancel()
        if is_late.is_set():
            raise NoResult(_HUNG.format(self._timeout))
        return error

    def go(self, triggers: set[Trigger]) -> list[Event]:
        """Run to the next stop, and return one thread's events there; none if the process ended."""
        self.set_triggers(triggers)
        self._snapshot = None
        while True:
            while self._unreported:
                self.thread = self._unreported.pop()
                if events := self._events():
                    return events
            error = self._continue()
            if not is_stopped(self.process):
                return []
            if error.Fail():
                raise HelperError(f"lldb can't run the compiler ({error})")
            self._unreported = list(self.process)
            if any(thread.GetStopReason() == lldb.eStopReasonExec for thread in self._unreported):
                return []

    def finish_call(self, call: Call) -> None:
        """Run to the return instruction of a call, where its work is done and its caller's is not.

        A function that leaves by a jump is stopped in its caller instead.
        """
        symbol = self.target.ResolveLoadAddress(call.function or 0).GetSymbol()
        returns = {
            Trigger(Cause.CODE, instruction.GetAddress().GetLoadAddress(self.target))
            for instruction in symbol.GetInstructions(self.target)
            if instruction.GetMnemonic(self.target).startswith("ret")
        }
        while events := self.go({*returns, call.end.trigger}):
            if call.is_at_its_edge(events[0].sp) or events[0].trigger.cause is Cause.SIGNAL:
                return

    @contextlib.contextmanager
    def stop(self, changed: Mapping[int, int] | None = None) -> Iterator[Stop]:
        """Give the thread that stopped, as if the `changed` words had those values."""
        snapshot = self._snapshot = self._snapshot or Snapshot(self.process)
        if changed:
            snapshot = snapshot.with_words(changed)
        # Code that ran in the process would move its later objects.
        with Compiler(snapshot, snapshot.stack(self.thread), may_run_code=False) as compiler:
            yield Stop(compiler)

    def close(self) -> None:
        """Let the process go on by itself."""
        if is_stopped(self.process):
            self.set_triggers(set())
            self.process.Detach()

"""Inside lldb, for `lldb-helpers run` where there is no tracer: follows one process."""

from __future__ import annotations

import dataclasses
import os
import signal

import lldb

from lldb_helpers.diagnosis.registry import failing_subject
from lldb_helpers.platforms.signals import FATAL_SIGNALS, MEMORY_FAULTS
from lldb_helpers.plugin.watches import breakpoints, failures
from lldb_helpers.plugin.worker.answer import answer_at
from lldb_helpers.plugin.worker.busy import explain_timeout
from lldb_helpers.plugin.worker.channel import Channel
from lldb_helpers.plugin.worker.examine import ends_earlier_failure
from lldb_helpers.plugin.worker.resume import attach, stop_only_for_crashes
from lldb_helpers.process.hit import Hit
from lldb_helpers.process.signals import siginfo, stop_signal
from lldb_helpers.process.snapshot import Snapshot, is_stopped
from lldb_helpers.report import wire

_MAY_NOT_DEBUG = (
    "macOS lets it debug neither Apple's own programs nor hardened ones, so use a build of your "
    "own, and allow debugging with `sudo DevToolsSecurity -enable`"
)


def _has_failed(thread: lldb.SBThread) -> bool:
    """Return whether the thread stopped for a fatal signal, or at one of our breakpoints."""
    if thread.GetStopReason() == lldb.eStopReasonSignal:
        signals = thread.GetProcess().GetUnixSignals()
        return signals.GetSignalAsCString(thread.GetStopReasonDataAtIndex(0)) in FATAL_SIGNALS
    return thread.GetStopReason() in (lldb.eStopReasonBreakpoint, lldb.eStopReasonException)


def _awaits_a_signal(thread: lldb.SBThread) -> bool:
    """Return whether the thread has a signal that it would lose if lldb let go of it now.

    A fault is not lost, since its instruction is run again.
    """
    if thread.GetStopReason() != lldb.eStopReasonSignal:
        return False
    snapshot = Snapshot(thread.GetProcess())
    if not siginfo(snapshot, thread):  # as on macOS, where a fault is not yet a signal
        return True
    pending = stop_signal(snapshot, snapshot.stack(thread))
    return not pending or pending.is_sent or pending.frame > 0 or pending.name not in MEMORY_FAULTS


class _Follower:
    """Runs an attached process, and answers for its first failure."""

    def __init__(
        self, process: lldb.SBProcess, options: wire.LiveOptions, channel: Channel
    ) -> None:
        self._process = process
        self._channel = channel
        self._options = options
        self._has_answered = False
        self._provisional: wire.Provisional | None = None  # sent only if the error is fatal

    def _answer(self, answer: wire.Answer) -> None:
        self._has_answered = True
        self._channel.send(answer)
        breakpoints.disarm(self._process.GetTarget())

    def _note_error(self, thread: lldb.SBThread, subject: str | None) -> None:
        without_core = dataclasses.replace(self._options, save_core=None)
        self._provisional = wire.Provisional(answer_at(thread, without_core), subject)

    def _on_failure(self, thread: lldb.SBThread) -> None:
        if breakpoints.stopped_at(thread, failures.SUBJECT_STOPS):
            if subject := failing_subject(Hit(thread.GetFrameAtIndex(0))):
                self._note_error(thread, subject.name)
        elif breakpoints.stopped_at(thread, failures.VERIFIER):
            self._note_error(thread, None)
            breakpoints.disarm(self._process.GetTarget(), failures.VERIFIER)
        elif self._provisional and ends_earlier_failure(self._provisional.subject, thread):
            self._answer(self._provisional.answer)
        else:
            self._answer(answer_at(thread, self._options))

    def _on_pause(self) -> bool:
        """Do as the CLI orders after a SIGSTOP, and return whether to go on following."""
        order = self._channel.ask(wire.Paused())
        if order == wire.Order.EXPLAIN_HANG:
            self._answer(explain_timeout(self._process, self._options))
            self._process.Kill()
        return order == wire.Order.CONTINUE

    def follow(self) -> None:
        """Run the process until it ends, or can be left to end by itself.

        It must not be continued from a Mach exception, such as EXC_BAD_ACCESS. debugserver would
        not turn that into a signal, so the process would come back to it for ever.
        """
        while True:
            stop_only_for_crashes(self._process)  # each time, as lldb forgets it at an exec
            self._channel.send(wire.Running())
            self._process.Continue()
            if not is_stopped(self._process):
                break
            failed = [thread for thread in self._process if _has_failed(thread)]
            if not failed and not self._on_pause():
                return
            for thread in failed:
                if not self._has_answered:
                    self._channel.ask(wire.Holding())
                    self._on_failure(thread)
            if self._has_answered and not any(map(_awaits_a_signal, failed)):
                return
        if self._provisional and not self._has_answered and self._process.GetExitStatus():
            self._answer(self._provisional.answer)


def follow_process(debugger: lldb.SBDebugger, job: wire.FollowJob, channel: Channel) -> None:
    """Attach to the job's process, which is stopped at its first instruction, and follow it."""
    process = attach(debugger, job.pid, _MAY_NOT_DEBUG)
    failures.arm_all(process.GetTarget())
    os.kill(job.pid, signal.SIGCONT)
    try:
        _Follower(process, job.options, channel).follow()
    finally:
        if is_stopped(process):
            process.Detach()

"""Sees a command through to its end, in the command's place for signals, with a Watcher on it.

This takes over the process: it sets signal handlers and reaps every child. A library calls it
through runner/isolated.py.
"""

from __future__ import annotations

import contextlib
import os
import sys
import time
from typing import TYPE_CHECKING

from lldb_helpers.base.plain_signal import signal
from lldb_helpers.runner.live import procfs
from lldb_helpers.runner.live.launch import HeldProcess, start_held
from lldb_helpers.runner.live.outcome import Outcome
from lldb_helpers.runner.live.request import MEMORY_POLL_SECONDS, Request
from lldb_helpers.runner.live.signals import (
    GRACE_SECONDS,
    INTERRUPTS,
    RELAYED,
    SIGNAL_STATUS_BASE,
    TIMED_OUT,
    Relay,
    SignalPipe,
    send_signal,
    shell_status,
)
from lldb_helpers.runner.live.waiting import Countdown, ready

if TYPE_CHECKING:
    from collections.abc import Callable

    from lldb_helpers.runner.live.launch import Execve
    from lldb_helpers.runner.live.watcher import Watcher

    # Makes a Watcher, from the first process's id and what to tell of that process's signals.
    Watch = Callable[[int, Request, Callable[[int], None]], Watcher]

HAS_TRACER = sys.platform == "linux"  # tests clear it, to take macOS's path

_SHORT_WAIT_SECONDS = MEMORY_POLL_SECONDS  # while something is soon due
_EVENTS_PER_STEP = 256  # a program that takes signals all the time must not keep us from the rest
_SUSPEND_SECONDS = 2.0  # for the command to answer Ctrl-Z; it may ignore it
_EXPLAIN_HANG_SECONDS = 600.0  # ample for lldb to attach, sample, print the IR and save a core


def _execve() -> Execve:
    """Return the way to start a program that this system's Watcher expects."""
    if HAS_TRACER:
        return os.execve
    from lldb_helpers.runner.live.suspended import execve_suspended

    return execve_suspended


def _watch(root: int, request: Request, on_root_signal: Callable[[int], None]) -> Watcher:
    if HAS_TRACER:
        from lldb_helpers.runner.live.traced import TracedCommand

        return TracedCommand(root, request, on_root_signal)
    from lldb_helpers.runner.live.followed import FollowedCommand

    return FollowedCommand(root, request)


def _suspend_ourselves() -> None:
    """Stop as Ctrl-Z would have stopped us, and return once we are continued."""
    handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    os.kill(os.getpid(), signal.SIGTSTP)
    signal.signal(signal.SIGTSTP, handler)


class _Supervisor:
    def __init__(
        self, root: HeldProcess, request: Request, is_ours: bool, lifeline: int | None, watch: Watch
    ) -> None:
        self._root = root.pid
        self._request = request
        self._is_ours = is_ours
        self._lifeline = lifeline
        self._relay = Relay(root.pid)
        self._watcher = watch(root.pid, request, self._relay.see)
        self._countdown = Countdown(request.timeout)
        self._give_up_at: float | None = None
        self._suspend_by: float | None = None
        self._root_status: int | None = None
        self._forced_status: int | None = None  # when it is we who end the command
        self._is_interrupted = False
        self._doomed: list[int] = []  # the command's processes when we began to end it

    def _processes(self) -> list[int]:
        """Return the ids of all the command's processes that we know of."""
        from lldb_helpers.runner.processes import process_tree

        pids = process_tree(self._root) if self._root_status is None else []
        return list(dict.fromkeys(pids + self._watcher.processes))

    def _reap(self) -> int:
        """Deal with the children and tracees that have stopped or ended, and return how many."""
        for count in range(_EVENTS_PER_STEP):
            try:
                pid, wait_status = os.waitpid(-1, self._watcher.wait_flags)
            except ChildProcessError:
                return count
            if not pid:
                return count
            if pid == self._root and not os.WIFSTOPPED(wait_status):
                self._root_status = shell_status(wait_status)
            self._watcher.on_wait(pid, wait_status)
        return _EVENTS_PER_STEP

    def _abandon(self, number: int) -> None:
        """Ask every process to end, and give them a little time to."""
        self._is_interrupted = True
        self._forced_status = SIGNAL_STATUS_BASE + number
        self._give_up_at = time.monotonic() + GRACE_SECONDS
        self._doomed = self._processes()
        for pid in self._doomed:
            send_signal(pid, number)

    def _on_signal(self, number: int) -> None:
        if number in INTERRUPTS:
            self._is_interrupted = True
            self._watcher.stop_explaining()
            if self._is_ours or self._forced_status:
                self._abandon(number)
                return
        elif number == signal.SIGTSTP:
            self._suspend_by = time.monotonic() + _SUSPEND_SECONDS
        self._relay.receive(number)

    def _follow_suspension(self) -> None:
        """Stop once the command has. A tracee can't take Ctrl-Z while its tracer is stopped."""
        if self._suspend_by is None:
            return
        if procfs.state(self._root) in (procfs.STOPPED, procfs.TRACING_STOP):
            self._suspend_by = None
            _suspend_ourselves()
            if not self._watcher.is_holding:
                send_signal(self._root, signal.SIGCONT)  # in case it was sent to us alone
        elif time.monotonic() > self._suspend_by:
            self._suspend_by = None

    def _wait_seconds(self) -> float:
        if self._relay.is_waiting or self._suspend_by or self._request.memory_limit:
            return min(_SHORT_WAIT_SECONDS, self._countdown.next_wait)
        return self._countdown.next_wait

    def _check_timeout(self) -> None:
        is_running = self._root_status is None and not self._forced_status
        if self._countdown.is_over and is_running and not self._watcher.is_holding:
            self._forced_status = TIMED_OUT
            self._give_up_at = time.monotonic() + _EXPLAIN_HANG_SECONDS
            self._watcher.explain_timeout()
            self._watcher.advance(has_message=False)

    def _step(self, signals: SignalPipe, may_wait: bool) -> int:
        """Wait for something to happen, deal with it, and return the number of waitpid's events."""
        was_holding = self._watcher.is_holding
        lldb = self._watcher.session.fileno() if self._watcher.session else None
        sources = [
            source for source in (signals.fileno(), lldb, self._lifeline) if source is not None
        ]
        readable = ready(sources, [], self._wait_seconds() if may_wait else 0)
        numbers = signals.read() if signals.fileno() in readable else []
        events = self._reap()
        self._watcher.advance(has_message=lldb in readable)
        for number in numbers:
            self._on_signal(number)
        if self._lifeline in readable:  # no terminal has interrupted the command for us
            self._lifeline = None
            self._watcher.stop_explaining()
            self._abandon(signal.SIGTERM)
        if self._root_status is None:
            self._relay.send_due()
        self._countdown.tick(counts=not was_holding and not self._watcher.is_holding)
        self._check_timeout()
        if not readable and not events:
            self._follow_suspension()
        return events

    def _is_done(self) -> bool:
        if self._give_up_at is not None and time.monotonic() >= self._give_up_at:
            return True
        has_ended = self._root_status is not None or self._forced_status == TIMED_OUT
        return has_ended and not self._watcher.is_busy

    def _see_out_the_rest(self, signals: SignalPipe) -> None:
        """Kill the remaining processes if it is we who end the command, and else let them be."""
        # A script that Ctrl-C has reached too may not have let go of its lifeline yet.
        is_abandoned = self._is_interrupted and self._lifeline is not None
        if self._root_status is None or self._forced_status or is_abandoned:
            for pid in self._processes() + self._doomed:
                send_signal(pid, signal.SIGKILL)
            return
        self._watcher.release()
        deadline = time.monotonic() + GRACE_SECONDS
        while self._watcher.processes and time.monotonic() < deadline:
            if not self._reap() and ready([signals.fileno()], [], _SHORT_WAIT_SECONDS):
                signals.read()

    def run(self, root: HeldProcess) -> Outcome:
        numbers = (*RELAYED, signal.SIGTSTP) if HAS_TRACER else RELAYED
        with contextlib.closing(SignalPipe(numbers)) as signals:
            try:
                root.start()
                events = 0
                while not self._is_done():
                    events = self._step(signals, may_wait=events < _EVENTS_PER_STEP)
                if not self._is_interrupted:
                    self._is_interrupted = signals.has_late_ctrl_c(self._root_status)
            finally:
                self._see_out_the_rest(signals)
                status = self._forced_status or self._root_status or 0
                failures = self._watcher.close(status)
        return Outcome(
            status,
            failures,
            None if self._is_interrupted else self._watcher.error,
            self._is_interrupted,
            exec_failed=self._watcher.exec_failed and not self._forced_status,
            timed_out=self._forced_status == TIMED_OUT,
            warnings=self._watcher.warnings,
        )


def supervise(
    request: Request,
    *,
    is_ours: bool = False,
    streams: dict[int, int] | None = None,
    environment: dict[bytes, bytes] | None = None,
    lifeline: int | None = None,
    execve: Execve | None = None,
    watch: Watch | None = None,
) -> Outcome:
    """Run a command to its end, and return its status and an answer for each failure.

    `is_ours` says that we, not the user, chose to run it, so an interrupt ends all of it.
    `streams` and `environment` are as for `start_held`. `lifeline` is a socket or a pipe: if its
    other end closes, the command is ended. `execve` and `watch` replace this system's usual ones.
    """
    root = start_held(request.command, streams, environment, execve or _execve())
    with contextlib.closing(root):
        return _Supervisor(root, request, is_ours, lifeline, watch or _watch).run(root)

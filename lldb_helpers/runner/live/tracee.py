"""What the tracer knows of one process."""

from __future__ import annotations

import enum
import time
from typing import NamedTuple

from lldb_helpers.base.plain_signal import signal
from lldb_helpers.report.reasons import Reason
from lldb_helpers.runner.live import procfs
from lldb_helpers.runner.live.breakpoints import Breakpoints
from lldb_helpers.runner.live.ptrace import SignalInfo
from lldb_helpers.runner.live.sites import Stop


class Launch(NamedTuple):
    """How a program was started, and what started it, by a fork or in its own place."""

    command: list[str]
    cwd: str | None
    caller: Launch | None


class Suspicion(NamedTuple):
    """Why lldb should look at a process."""

    reason: Reason
    thread: int | None = None
    signal: SignalInfo | None = None
    stop: Stop | None = None


class Stage(enum.Enum):
    """How far a suspect's halt has got. handover.py takes it through these in order."""

    CAUGHT = enum.auto()
    AWAITING_PARENT = enum.auto()  # which is being held, so that it won't see the stop
    STOPPING = enum.auto()  # it has been sent SIGSTOP
    STOPPED = enum.auto()
    LENT = enum.auto()  # we have detached


class Halt:
    """A process's time from a suspicion until it runs again."""

    def __init__(self, suspicion: Suspicion, was_stopped: bool) -> None:
        self.suspicion = suspicion
        self.was_stopped = was_stopped  # already, by job control
        self.stage = Stage.CAUGHT
        self.stopped: set[int] = set()  # the threads that have answered the SIGSTOP
        self.held_parent: Tracee | None = None
        self._deadline = 0.0

    def enter(self, stage: Stage, seconds: float = 0) -> None:
        """Move to a stage, which is to be over within `seconds`."""
        self.stage = stage
        self._deadline = time.monotonic() + seconds

    @property
    def is_overdue(self) -> bool:
        """Whether it is no use to wait longer in this stage."""
        return time.monotonic() > self._deadline


class HandledSignal(NamedTuple):
    """A fatal signal that went to the program's own handler, and where it struck."""

    info: SignalInfo
    pc: int
    sp: int


class Program:
    """The part of a process that an exec replaces."""

    def __init__(self, launch: Launch, breakpoints: Breakpoints) -> None:
        self.launch = launch
        self.breakpoints = breakpoints
        self.has_failed = False  # what follows a failure is only its consequence
        self.failed_childs_status: int | None = None  # of the last that ended
        self.handles_own_signals = False  # lldb has found that one was not LLVM's
        self.last_handled: dict[int, HandledSignal] = {}  # by thread


class Tracee:
    """A process of the command."""

    def __init__(self, pid: int, program: Program, parent: Tracee | None) -> None:
        self.pid = pid
        self.program = program
        self.parent = parent
        self.threads: set[int] = set()
        self.status: int | None = None  # as a shell gives it, once it is known
        self.is_leaving = False  # we detach from each thread at its next stop
        self.waiting_tracers: list[int] = []  # threads that will attach once it has left

        self.halt: Halt | None = None
        self.withheld: dict[int, SignalInfo] = {}  # by thread: signals that must be sent again
        self.excused: dict[int, int] = {}  # by thread: the breakpoint that it is to pass once

        self.holds = 0  # while there are any, a thread that stops is left so
        self.deferred: dict[int, int] = {}  # the wait status of each such thread
        self.may_echo_stop_until = 0.0  # as script(1) stops itself when its child stops

    @property
    def live_threads(self) -> set[int]:
        """The traced threads, less a main thread that has ended: we hear of its end last."""
        return self.threads if procfs.is_alive(self.pid) else self.threads - {self.pid}

    @property
    def has_yet_to_hear_of_stop(self) -> bool:
        """Whether it is about to take the SIGCHLD that our stop of its child has caused."""
        if self.holds or time.monotonic() > self.may_echo_stop_until:
            return False
        is_awake = procfs.state(self.pid) in (procfs.RUNNING, procfs.TRACING_STOP)
        return is_awake and signal.SIGCHLD in procfs.pending_signals(self.pid)

    @property
    def is_still(self) -> bool:
        """Whether each thread has stopped, for a hold or for a halt."""
        stopped = self.halt.stopped if self.halt else set()
        return self.live_threads <= stopped | self.deferred.keys()

"""Watches one run of the command for `blame`, and lends lldb the compiler from its start."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable
from typing import NamedTuple

from lldb_helpers.base.janitor import Janitor
from lldb_helpers.report import wire
from lldb_helpers.runner.blame.compilers import BlameTracer, CompilerProcess, Identity
from lldb_helpers.runner.live import procfs, ptrace
from lldb_helpers.runner.live.handover import advance_halt, lend
from lldb_helpers.runner.live.request import Request
from lldb_helpers.runner.live.signals import send_signal
from lldb_helpers.runner.live.traced import cannot_trace
from lldb_helpers.runner.live.tracee import Launch, Stage, Tracee
from lldb_helpers.runner.lldb_session import LldbSession


class Loan(NamedTuple):
    """A process to lend, and to whom. `on_reply` gets lldb's next message, and the process."""

    wanted: Identity
    session: LldbSession
    on_reply: Callable[[wire.Message, Tracee], None]


class Lender:
    """A Watcher. The process stays with lldb until lldb's next message, and then runs to its end.

    So it removes its temporary files and writes its output, as if it had never been stopped.
    """

    wait_flags = os.WNOHANG | ptrace.ALL_CHILDREN
    error: str | None = None

    def __init__(self, loan: Loan | None) -> None:
        self.reply: wire.Message | None = None
        self.was_lent = False
        self._loan = loan
        self._lent: Tracee | None = None
        self._janitor: Janitor | None = None

    def watch(self, root: int, request: Request, on_root_signal: Callable[[int], None]) -> Lender:
        """Begin to follow the command's first process."""
        launch = Launch(request.command, procfs.working_folder(os.getpid()), None)
        wanted = self._loan.wanted if self._loan else None
        try:
            self._tracer = BlameTracer(root, launch, on_root_signal, wanted)
        except OSError as error:
            raise cannot_trace(error) from None
        return self

    @property
    def compilers(self) -> list[CompilerProcess]:
        """In a run without a loan: the processes that hold LLVM, or that failed."""
        return list(self._tracer.compilers.values())

    @property
    def session(self) -> LldbSession | None:
        """The lldb, while it has the process."""
        return self._loan.session if self._loan and self._lent else None

    @property
    def is_holding(self) -> bool:
        """Whether the process is with lldb, or is on its way there."""
        return bool(self._tracer.suspects)

    is_busy = is_holding

    @property
    def processes(self) -> list[int]:
        """The ids of the traced processes, and of the one that lldb has."""
        return self._tracer.processes

    @property
    def exec_failed(self) -> bool:
        """Whether no program was ever started."""
        return not self._tracer.has_seen_exec

    @property
    def warnings(self) -> list[str]:
        """None: `blame` has its own."""
        return []

    def on_wait(self, pid: int, wait_status: int) -> None:
        """Give the tracer one result of waitpid."""
        self._tracer.handle(pid, wait_status)

    def _lend(self, tracee: Tracee, loan: Loan) -> None:
        assert tracee.halt
        self._janitor = Janitor()
        self._janitor.kill_if_we_die(tracee.pid)  # or it would stay stopped for ever
        lend(self._tracer, tracee, tracee.halt)
        self._lent, self.was_lent = tracee, True
        loan.session.send(wire.Lent(tracee.pid))

    def _end_loan(self, number: int) -> None:
        if tracee := self._lent:
            self._lent = None
            self._tracer.acquit(tracee)
            if procfs.descends_from(tracee.pid, os.getpid()):
                send_signal(tracee.pid, number)

    def advance(self, has_message: bool) -> None:
        """Lend the process once it has stopped, and take lldb's message if it has come."""
        loan = self._loan
        if not loan:
            return
        if has_message and self._lent:
            if messages := loan.session.receive():
                self.reply = messages[0]
                loan.on_reply(self.reply, self._lent)
                self._end_loan(signal.SIGCONT)
            elif loan.session.is_over:
                raise loan.session.death()
        for tracee in self._tracer.suspects:
            if (halt := tracee.halt) and not self._lent:
                advance_halt(self._tracer, tracee, halt)
                if halt.stage == Stage.STOPPED:
                    self._lend(tracee, loan)

    def explain_timeout(self) -> None:
        """Do nothing: a hang has no guilty write, so the command is only killed."""

    def stop_explaining(self) -> None:
        """Kill the process that lldb has, which could not answer an interrupt."""
        self._end_loan(signal.SIGKILL)

    def release(self) -> None:
        """Begin to let go of every process."""
        self._tracer.release_all()

    def close(self, status: int) -> list[wire.Answer]:
        """Return no answers. lldb stays, for the next run."""
        self.stop_explaining()
        if self._janitor:
            self._janitor.close()
        return []

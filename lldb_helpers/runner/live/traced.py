"""Watches a command on Linux: the tracer follows it, and lldb sees only what seems to fail."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from lldb_helpers.base.errors import HelperError
from lldb_helpers.report.reasons import Reason
from lldb_helpers.runner.live import procfs, ptrace
from lldb_helpers.runner.live.request import MEMORY_POLL_SECONDS, Request
from lldb_helpers.runner.live.tracee import Launch, Suspicion
from lldb_helpers.runner.live.tracer import Tracer

if TYPE_CHECKING:
    from lldb_helpers.report import wire
    from lldb_helpers.runner.live.examiner import Examiner
    from lldb_helpers.runner.lldb_session import LldbSession


def cannot_trace(error: OSError) -> HelperError:
    """Return the error for a system that refuses ptrace."""
    remedy = "allow ptrace, or use `lldb-helpers core` on a core dump"
    return HelperError(f"can't trace the command ({error.strerror}); {remedy}")


class TracedCommand:
    """A Watcher. What concerns lldb is imported at the first suspicion, so most runs never do."""

    wait_flags = os.WNOHANG | ptrace.ALL_CHILDREN

    def __init__(self, root: int, request: Request, on_root_signal: Callable[[int], None]) -> None:
        launch = Launch(request.command, procfs.working_folder(os.getpid()), None)
        try:
            self._tracer = Tracer(root, launch, on_root_signal)
        except OSError as error:
            raise cannot_trace(error) from None
        self._request = request
        self._examiner: Examiner | None = None
        self._memory_checked_at = 0.0

    @property
    def session(self) -> LldbSession | None:
        """The lldb, once there is one."""
        return self._examiner.session if self._examiner else None

    @property
    def is_holding(self) -> bool:
        """Whether a process is with lldb, or is waiting for it."""
        return bool(self._tracer.suspects)

    is_busy = is_holding  # nothing else can lead to an answer

    @property
    def processes(self) -> list[int]:
        """The ids of the traced processes, and of the one that lldb has."""
        return self._tracer.processes

    @property
    def exec_failed(self) -> bool:
        """Whether no program was ever started."""
        return not self._tracer.has_seen_exec

    @property
    def error(self) -> str | None:
        """The first reason why lldb could not explain a failure."""
        return self._examiner.error if self._examiner else None

    @property
    def warnings(self) -> list[str]:
        """What may have hidden a failure."""
        if not self._tracer.has_made_way:
            return []
        return ["a process used ptrace itself, so what it traced or started was not watched"]

    def on_wait(self, pid: int, wait_status: int) -> None:
        """Give the tracer one result of waitpid."""
        self._tracer.handle(pid, wait_status)

    def _check_memory(self, limit: int) -> None:
        now = time.monotonic()
        if now - self._memory_checked_at < MEMORY_POLL_SECONDS:
            return
        self._memory_checked_at = now
        for tracee in self._tracer.tracees:
            if tracee.halt or tracee.holds or tracee.is_leaving or tracee.program.has_failed:
                continue
            if procfs.private_bytes(tracee.pid) > limit:
                self._tracer.suspect(tracee, Suspicion(Reason.MEMORY_LIMIT))

    def advance(self, has_message: bool) -> None:
        """Take lldb's judgement if it has come, and give it the next suspect."""
        if self._request.memory_limit:
            self._check_memory(self._request.memory_limit)
        if self._tracer.suspects and not self._examiner:
            from lldb_helpers.runner.live.examiner import Examiner

            self._examiner = Examiner(self._tracer, self._request)
        if self._examiner:
            self._examiner.advance(has_message)

    def explain_timeout(self) -> None:
        """Halt the process that is at work, or the one that has done most if they all wait."""
        from lldb_helpers.runner.busiest import busiest, most_used

        tracees = {tracee.pid: tracee for tracee in self._tracer.tracees if not tracee.is_leaving}
        parents = {tracee.parent for tracee in tracees.values()}  # they wait for their children
        childless = [pid for pid, tracee in reversed(tracees.items()) if tracee not in parents]
        pid = busiest(list(tracees)) or most_used(childless)
        if pid:
            self._tracer.suspect(tracees[pid], Suspicion(Reason.TIMEOUT))

    def stop_explaining(self) -> None:
        """Let every halted process go on, with what the tracer knows as its answer."""
        self.advance(has_message=False)
        if self._examiner:
            self._examiner.give_up("it was interrupted before lldb could explain it")

    def release(self) -> None:
        """Begin to let go of every process."""
        self._tracer.release_all()

    def close(self, status: int) -> list[wire.Answer]:
        """End lldb, and return the answers."""
        return self._examiner.close(status) if self._examiner else []

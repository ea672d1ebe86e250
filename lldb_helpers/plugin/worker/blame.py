"""Inside lldb, for `lldb-helpers blame`. runner/blame/find.py is the other end."""

from __future__ import annotations

import lldb

from lldb_helpers.base.errors import HelperError, NoResult
from lldb_helpers.diagnosis.blame.answer import find_answer
from lldb_helpers.diagnosis.blame.authors import author_of_write
from lldb_helpers.diagnosis.blame.first_run import FirstRun, NotHere
from lldb_helpers.diagnosis.blame.timeline import Diverged
from lldb_helpers.plugin.watches import breakpoints, failures
from lldb_helpers.plugin.worker.channel import Channel
from lldb_helpers.plugin.worker.resume import disable_internal_breakpoints
from lldb_helpers.plugin.worker.watched_run import CodeMap, WatchedRun
from lldb_helpers.report import wire
from lldb_helpers.subjects.ir.routines import MODULE_USES

_MODULE_USES = f"{breakpoints.OURS}_module_uses"
_RETRIES = 2


class ModuleUses(breakpoints.Resolver):
    """where a finished module is written out, compiled or freed"""

    routines = MODULE_USES


class _Runs:
    """The runs that the CLI lends us, one at a time."""

    def __init__(self, debugger: lldb.SBDebugger, channel: Channel, timeout: float) -> None:
        self.code = CodeMap()
        self.current: WatchedRun | None = None
        self._debugger = debugger
        self._channel = channel
        self._timeout = timeout
        self._previous: lldb.SBTarget | None = None

    def end(self) -> None:
        """Let go of the process, if we have one."""
        if self.current:
            self.current.close()
            self._previous, self.current = self.current.target, None

    def _attach(self, retries: int = _RETRIES) -> WatchedRun:
        """Take the process that is lent. A SIGCONT, as from `fg`, may have let it get away."""
        lent = self._channel.receive()
        if not isinstance(lent, wire.Lent):
            raise HelperError("the command was not run again")
        try:
            return WatchedRun(self._debugger, lent.pid, self.code, self._timeout)
        except HelperError:
            if not retries:
                raise
        self._channel.send(wire.WantsRun())
        return self._attach(retries - 1)

    def start(self) -> WatchedRun:
        """Return the next run. The CLI lends a job's first without being asked."""
        if self.current:
            self.end()
            self._channel.send(wire.WantsRun())
        self.current = self._attach()
        if self._previous:  # only now, so that the new target has kept the libraries' symbols
            self._debugger.DeleteTarget(self._previous)
        return self.current


def _blame(runs: _Runs, job: wire.BlameJob) -> wire.Blamed:
    run = runs.start()
    failures.arm_verifier(run.target)
    breakpoints.arm(run.target, failures.OTHER_FAILURES, failures.OtherFailures)
    if job.instruction:
        breakpoints.arm(run.target, _MODULE_USES, ModuleUses)
    first_run = FirstRun(run, job.function, job.instruction, lambda: runs.code.learn(run.target))
    answer = find_answer(runs.start, first_run.sighting(), run.watchpoints)
    if not job.wants_prompt or not answer.step:
        return wire.Blamed(answer.blame)
    with answer.inquiry.visit() as visit:
        visit.go_to(answer.step.write)
    assert runs.current
    run, runs.current = runs.current, None  # the CLI takes it from us, as it is
    if answer.step.author.call and answer.step.end:
        run.finish_call(answer.step.author.call)
    with run.stop() as stop:
        frame = author_of_write(stop.compiler).frame
    run.set_triggers(set())
    disable_internal_breakpoints(run.target)
    return wire.Blamed(answer.blame, run.thread.GetThreadID(), frame)


def blame_processes(debugger: lldb.SBDebugger, first_job: wire.BlameJob, channel: Channel) -> None:
    """Answer `first_job`, and each job that follows it until the CLI closes the socket."""
    runs = _Runs(debugger, channel, first_job.timeout)
    job: wire.Message | None = first_job
    while isinstance(job, wire.BlameJob):
        reply: wire.Event
        try:
            reply = _blame(runs, job)
        except NoResult as reason:
            is_elsewhere, has_diverged = isinstance(reason, NotHere), isinstance(reason, Diverged)
            reply = wire.NoBlame(str(reason), is_elsewhere, has_diverged)
        finally:
            runs.end()
        channel.send(reply)
        job = channel.receive()

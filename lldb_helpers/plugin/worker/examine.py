"""Inside lldb, for `lldb-helpers run`: judges each process that the tracer has stopped."""

from __future__ import annotations

import signal

import lldb

from lldb_helpers.api.session import Session
from lldb_helpers.base.errors import HelperError
from lldb_helpers.diagnosis.registry import SUBJECTS_BY_NAME, failing_subject
from lldb_helpers.llvm.failure import classify
from lldb_helpers.plugin.worker.answer import answer_at
from lldb_helpers.plugin.worker.channel import Channel
from lldb_helpers.plugin.worker.resume import attach, disable_internal_breakpoints
from lldb_helpers.plugin.worker.retake import running_only
from lldb_helpers.process.hit import Hit
from lldb_helpers.process.snapshot import Snapshot
from lldb_helpers.process.stack import Frame
from lldb_helpers.report import wire
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.reasons import RECOVERABLE, Reason

_COMPILER_NAMESPACES = ("llvm::", "clang::", "mlir::", "swift::", "lld::")
_ALLOW_PTRACE = "allow ptrace, or use `core` on a core dump"
_START_UP_FRAMES = 3  # the C library starts each thread, and is among its outermost frames


def ends_earlier_failure(subject_name: str | None, thread: lldb.SBThread) -> bool:
    """Return whether the thread's failure only passes on one that the named subject has seen."""
    subject = SUBJECTS_BY_NAME.get(subject_name or "")
    if not subject:
        return False
    with Session.at(thread.GetFrameAtIndex(0), may_run_code=False) as session:
        return subject.ends_earlier_failure(session.stop)


def _is_llvm(frame: Frame, llvm_code: list[list[int]]) -> bool:
    """Return whether a frame is LLVM's, and not its host's in the same file."""
    if frame.symbol:
        return any(name in frame.symbol for name in _COMPILER_NAMESPACES)
    return any(start <= frame.pc < end for start, end in llvm_code)


def _judge_handled_signal(job: wire.ExamineJob, thread: lldb.SBThread) -> wire.Judgement:
    """Return whether a signal that has a handler is a crash, by whether LLVM was at work."""
    stack = Snapshot(thread.GetProcess(), traced_signal=job.signal).stack(thread)
    frames = stack.frames_without_recursion()
    if any(_is_llvm(frame, job.llvm_code) for frame in frames):
        return answer_at(thread, job.options, traced_signal=job.signal)
    if any(frame.in_c_library for frame in frames[-_START_UP_FRAMES:] if frame.index):
        return wire.NoFailure()
    # lldb could not unwind to the thread's start, so the frames prove nothing.
    return wire.Provisional(answer_at(thread, job.options, traced_signal=job.signal))


def _is_fatal_debug_info(frame: lldb.SBFrame) -> bool:
    """Return whether a check of debug info that is just starting will fail the module."""
    verifier_type = frame.FindVariable("this").GetType().GetPointeeType()
    target = frame.GetThread().GetProcess().GetTarget()
    address = lldb.SBAddress(Hit(frame).argument(0), target)  # the prologue has yet to store it
    verifier = target.CreateValueFromAddress("verifier", address, verifier_type)
    is_fatal = verifier.GetChildMemberWithName("TreatBrokenDebugInfoAsError")
    return bool(is_fatal.GetValueAsUnsigned(0))


def _is_failure(job: wire.ExamineJob, thread: lldb.SBThread) -> bool:
    """Return whether a stop that the tracer couldn't judge is a failure."""
    if job.reason == Reason.DEBUG_INFO_CHECK:
        return _is_fatal_debug_info(thread.GetFrameAtIndex(0))
    is_candidate = job.reason == Reason.SINK and thread.GetFrameAtIndex(0).GetSymbol().IsSynthetic()
    if is_candidate or job.reason == Reason.EXIT_FROM_HANDLER:
        snapshot = Snapshot(thread.GetProcess(), traced_signal=job.signal)
        return classify(snapshot, snapshot.stack(thread)).kind != Kind.NONE
    return True


def _judge_thread(job: wire.ExamineJob, thread: lldb.SBThread) -> wire.Judgement:
    if job.reason == Reason.SUBJECT_STOP:
        subject = failing_subject(Hit(thread.GetFrameAtIndex(0)))
        if not subject:
            return wire.NoFailure()
        return wire.Provisional(answer_at(thread, job.options), subject.name)
    if job.reason == Reason.HANDLED_SIGNAL:
        if ends_earlier_failure(job.earlier_subject, thread):
            return wire.EndsEarlier()
        return _judge_handled_signal(job, thread)
    if not _is_failure(job, thread):
        return wire.NoFailure()
    if ends_earlier_failure(job.earlier_subject, thread):
        return wire.EndsEarlier()
    answer = answer_at(thread, job.options, traced_signal=job.signal)
    return wire.Provisional(answer) if job.reason in RECOVERABLE else answer


def _require_in_place(job: wire.ExamineJob, thread: lldb.SBThread) -> None:
    if not thread.IsValid() or job.pc not in (None, thread.GetFrameAtIndex(0).GetPC()):
        raise HelperError("a SIGCONT let the process go on before lldb could explain it")


def _settled_thread(job: wire.ExamineJob, process: lldb.SBProcess) -> lldb.SBThread:
    """Return the job's thread, once it has taken the SIGSTOP that attaching to it leaves.

    It runs no instruction for that. Left pending, the signal would spoil the first expression.
    """
    thread = process.GetThreadByID(job.thread)
    _require_in_place(job, thread)
    signals = process.GetUnixSignals()
    signals.SetShouldStop(signal.SIGCONT, True)  # which `fg` would have put in its place
    with running_only(thread):
        process.Continue()
    signals.SetShouldStop(signal.SIGCONT, False)
    _require_in_place(job, thread)
    process.SetSelectedThread(thread)
    return thread


def _judge(job: wire.ExamineJob, process: lldb.SBProcess) -> wire.Judgement:
    if job.thread:
        return _judge_thread(job, _settled_thread(job, process))

    from lldb_helpers.plugin.worker.busy import explain_memory_limit, explain_timeout

    if job.reason == Reason.MEMORY_LIMIT:
        return explain_memory_limit(process, job.options, job.memory_limit)
    if job.was_stopped:
        return explain_timeout(process, job.options, count=1)
    return explain_timeout(process, job.options)


def examine_processes(
    debugger: lldb.SBDebugger, first_job: wire.ExamineJob, channel: Channel
) -> None:
    """Answer `first_job`, and each job that follows it until the CLI closes the socket.

    We never detach, since lldb would let the process run. The CLI takes it from us.
    """
    job: wire.Message | None = first_job
    previous = None
    while isinstance(job, wire.ExamineJob) and channel.ask(wire.Ready()) == wire.Order.CONTINUE:
        process = attach(debugger, job.pid, _ALLOW_PTRACE)
        if previous:  # only now, so that the new target has kept the libraries' symbols
            debugger.DeleteTarget(previous)
        disable_internal_breakpoints(process.GetTarget())
        try:
            judgement = _judge(job, process)
        finally:
            disable_internal_breakpoints(process.GetTarget())
        channel.send(judgement)
        previous = process.GetTarget()
        job = channel.receive()

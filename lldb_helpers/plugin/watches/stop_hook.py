"""Prints the report when an armed target stops at a failure.

It is a stop hook because a breakpoint's callback would never see a signal.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import lldb

from lldb_helpers.api.session import Session
from lldb_helpers.base.errors import error_line, wants_traceback
from lldb_helpers.base.terminal import one_line
from lldb_helpers.diagnosis.explain import explain
from lldb_helpers.diagnosis.registry import failing_subject
from lldb_helpers.diagnosis.verifier_reports import failing_check_report
from lldb_helpers.plugin.invocation import uses_colour
from lldb_helpers.plugin.registry import run_command
from lldb_helpers.plugin.watches import breakpoints, failures
from lldb_helpers.plugin.watches.stale_frames import forget_frames, with_fresh_frames
from lldb_helpers.process.hit import Hit
from lldb_helpers.process.watch_state import state_of
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.text.crash import culprits_text, report_text

_CLASS = f"{__name__}.ExplainOnStop"


class _Announcement(NamedTuple):
    text: str
    frame: int
    then: Callable[[], None] | None


@dataclass
class _Announcements:
    """What the callbacks of one process have left for the hook to print, by thread."""

    by_thread: dict[int, list[_Announcement]] = field(default_factory=dict)


def _pending(thread: lldb.SBThread) -> dict[int, list[_Announcement]]:
    return state_of(thread.GetProcess(), _Announcements).by_thread


def announce(
    thread: lldb.SBThread, text: str, frame: int, then: Callable[[], None] | None = None
) -> None:
    """Have `text` printed and `frame` selected once the thread stops. A callback can't do that.

    `then` is called at that time, for whatever else a callback can't do.
    """
    _pending(thread).setdefault(thread.GetThreadID(), []).append(_Announcement(text, frame, then))


def stopping_at_errors(callback: Callable[..., bool]) -> Callable[..., bool]:
    """Return a breakpoint's callback that stops with one line of error, where that one raises."""

    @functools.wraps(callback)
    def guarded(frame: lldb.SBFrame, location: object, variables: object) -> bool:
        try:
            return callback(frame, location, variables)
        except Exception as error:
            if wants_traceback(error):
                raise
            announce(frame.GetThread(), f"error: {one_line(error_line(error))}\n", 0)
            return True

    return with_fresh_frames(guarded)


def _hook_ids(debugger: lldb.SBDebugger) -> list[str]:
    hooks = (run_command(debugger, "target stop-hook list").GetOutput() or "").split("Hook: ")
    return [re.split(r"\D", hook)[0] for hook in hooks if _CLASS in hook]


def install(debugger: lldb.SBDebugger) -> None:
    """Add the hook, unless it is there already."""
    if not _hook_ids(debugger):
        run_command(debugger, f"target stop-hook add --script-class {_CLASS}")


def remove(debugger: lldb.SBDebugger) -> None:
    """Delete the hook."""
    for hook in _hook_ids(debugger):
        run_command(debugger, f"target stop-hook delete {hook}")


def _is_failure_stop(thread: lldb.SBThread) -> bool:
    """Return whether it may be one: not a step, nor one of the user's own breakpoints."""
    if breakpoints.stopped_at(thread, failures.SUBJECT_STOPS):
        return True
    is_armed = bool(breakpoints.named(thread.GetProcess().GetTarget(), failures.FATAL_ERROR))
    by_signal = thread.GetStopReason() in (lldb.eStopReasonSignal, lldb.eStopReasonException)
    return is_armed and (by_signal or breakpoints.stopped_at(thread, breakpoints.OURS))


def _explain_stop(thread: lldb.SBThread) -> str:
    """Return the text for the thread's failure, and select the frame that failed."""
    forget_frames(thread)
    innermost = thread.GetFrameAtIndex(0)
    with Session.at(innermost) as session:
        stop = session.stop
        failure = stop.failure
        if failure.kind == Kind.NONE and not failing_subject(Hit(innermost)):
            return ""
        in_check = failure.kind == Kind.VERIFIER
        report = failing_check_report(stop) if in_check else explain(stop)
    target = session.snapshot.target
    thread.GetProcess().SetSelectedThread(thread)
    thread.SetSelectedFrame(failure.origin if failure.sinks else 0)
    colour = uses_colour(target.GetDebugger())
    armed_for_verifier_alone = not breakpoints.named(target, failures.OTHER_FAILURES)
    lists_culprits = report.kind == Kind.VERIFIER and report.findings and not in_check
    if armed_for_verifier_alone and lists_culprits:
        return culprits_text(report, colour)
    return report_text(report, colour)


class ExplainOnStop:
    """The hook, as lldb wants it."""

    def __init__(self, _target: lldb.SBTarget, _extra: object, _dict: object) -> None:
        pass

    def handle_stop(self, context: lldb.SBExecutionContext, stream: lldb.SBStream) -> bool:
        """Print what there is to say of this thread's stop, and return True to stay stopped."""
        try:
            thread = context.GetThread()
            announcements = _pending(thread).pop(thread.GetThreadID(), [])
            for announced in announcements:
                stream.Print(announced.text)
                # lldb may have selected another, which hit a breakpoint in the same instant.
                thread.GetProcess().SetSelectedThread(thread)
                thread.SetSelectedFrame(announced.frame)
                if announced.then:
                    announced.then()
            if not announcements and _is_failure_stop(thread):
                stream.Print(_explain_stop(thread))
        except Exception as error:
            if wants_traceback(error):
                raise
            stream.Print(f"error: {one_line(error_line(error))}\n")
        return True

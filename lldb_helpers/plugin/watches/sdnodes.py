"""The breakpoint behind `sdnode --watch`."""

from __future__ import annotations

import lldb

from lldb_helpers.api.session import Session
from lldb_helpers.base.cxx_names import shorten
from lldb_helpers.base.errors import error_line, wants_traceback
from lldb_helpers.base.terminal import one_line
from lldb_helpers.plugin.dag_views import in_play_lines
from lldb_helpers.plugin.invocation import uses_colour
from lldb_helpers.plugin.watches import breakpoints
from lldb_helpers.plugin.watches.stale_frames import with_fresh_frames
from lldb_helpers.process.hit import Hit
from lldb_helpers.process.watch_state import forget, state_of
from lldb_helpers.report.text.words import warning_lines
from lldb_helpers.subjects.dag.history import WATCHED, DeletionLog
from lldb_helpers.subjects.dag.subject import current_analysis

_WATCH = f"{breakpoints.OURS}_sdnodes"
_NAMED_FRAMES = 2  # the function that was entered, and its caller


class NodeChanges(breakpoints.Resolver):
    """deletions and replacements of SDNodes"""

    routines = WATCHED


def _explain(frame: lldb.SBFrame) -> list[str]:
    with Session.at(frame, may_run_code=False) as session:
        colour = uses_colour(session.snapshot.target.GetDebugger())
        frames = session.stop.compiler.stack.frames[:_NAMED_FRAMES]
        callers = " from ".join(shorten(caller.symbol) or "?" for caller in frames)
        lines = in_play_lines(current_analysis(session.thread_stop), colour)
    headline = one_line(f"sdnode --watch: a deleted node has entered {callers}")
    return [headline, "", *lines, *warning_lines(session.warnings, colour)]


@with_fresh_frames
def on_hit(frame: lldb.SBFrame, _location: object, _dict: object) -> bool:
    """Record the call, and return whether to stop: only if it is given a deleted node."""
    hit = Hit(frame)
    try:
        if not state_of(hit.process, DeletionLog).observe(hit):
            return False
        print("\n".join(_explain(frame)), flush=True)
    except Exception as error:
        if wants_traceback(error):
            raise
        print(f"error: sdnode --watch: {one_line(error_line(error))}", flush=True)
    return True


def watch_nodes(target: lldb.SBTarget) -> bool:
    """Start the watch, and return whether any module that is loaded so far has its functions."""
    if not breakpoints.named(target, _WATCH):  # what was recorded before a gap can't be trusted
        forget(target.GetProcess(), DeletionLog)
    return bool(breakpoints.arm(target, _WATCH, NodeChanges, on_hit).GetNumLocations())

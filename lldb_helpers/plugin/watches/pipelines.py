"""Looks for the passes of `pass-break` in each of LLVM's pipelines, as it starts.

The breakpoint then goes on the pass's own method. So the other passes, which are most of a compile,
cost nothing.
"""

from __future__ import annotations

from collections.abc import Sequence

import lldb

from lldb_helpers.api.session import Session
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.passes.managers import MANAGERS, Manager
from lldb_helpers.llvm.routines import REGISTER_ANALYSES
from lldb_helpers.plugin.watches import breakpoints, stop_hook
from lldb_helpers.plugin.watches.pass_requests import (
    PASSES,
    PIPELINES,
    Placed,
    Progress,
    not_found,
    requests,
)
from lldb_helpers.process.hit import Hit
from lldb_helpers.process.stack import values_by_frame
from lldb_helpers.process.watch_state import state_of
from lldb_helpers.subjects.ir.find import find_ir
from lldb_helpers.subjects.ir.layout import Layout, calibrate

_MANAGER_WORDS = 3  # a new pass manager is just its vector of passes


class PipelineStart(breakpoints.Resolver):
    """the start of a pipeline, in which `pass-break` looks for its passes"""

    routines = (REGISTER_ANALYSES, *(start for manager in MANAGERS for start in manager.starts))


def _place(
    compiler: Compiler, manager: Manager, held: Sequence[int], name: str, layout: Layout
) -> list[str] | None:
    """Put the breakpoint on the pass. If the pipeline lacks it, return other passes' names."""
    progress = state_of(compiler.snapshot.process, Progress)
    progress.requests = requests(compiler.snapshot.target)
    found = manager.search(compiler, held, name, progress.builders.get(compiler.stack.thread_id))
    for site in found.sites:
        progress.placed.setdefault(site.entry, set()).add(Placed(name, site, layout))
        breakpoints.add_location(compiler.snapshot.target, PASSES, site.entry)
    if not found.is_listed:
        return found.other_names
    progress.found.add((name, manager))
    return None


def place_now(compiler: Compiler, name: str) -> str | None:
    """Look for the pass in the pipelines that have started. Return a note if they lack it."""
    ir = find_ir(compiler)
    if not ir:
        return None
    held = values_by_frame(compiler.stack.frames_without_recursion())
    others: list[str] = []
    is_found = False
    for manager in MANAGERS:
        names = _place(compiler, manager, held, name, ir.layout)
        is_found = is_found or names is None
        others += names or []
    return None if is_found else not_found(compiler, name, "the running pipeline", others)


def _search_pipeline(hit: Hit, manager: Manager, names: list[str]) -> None:
    progress = state_of(hit.process, Progress)
    this, unit = (hit.argument(position, manager.returns_object) for position in (0, 1))
    with Session.at(hit.frame, may_run_code=False) as session:
        compiler = session.stop.compiler
        layout = calibrate(compiler.memory, [unit])
        if not layout:
            return  # the module has no function
        held = [this, *compiler.memory.words(this, _MANAGER_WORDS)]
        for name in names:
            others = _place(compiler, manager, held, name, layout)
            if others is not None and not any((name, each) in progress.found for each in MANAGERS):
                where = f"the {manager.name}'s pipeline"
                progress.say_once(not_found(compiler, name, where, others))
    for warning in session.warnings:
        progress.say_once(warning)


def _manager_started_by(symbol: str) -> Manager | None:
    starting = (each for each in MANAGERS if any(symbol in r.symbols for r in each.starts))
    return next(starting, None)


def _switch_nested_starts(thread: lldb.SBThread, is_on: bool) -> None:
    """Turn on or off the stops that would be hit for every function of a module's pipeline."""
    if not is_on and not breakpoints.may_disable(thread):
        return
    for breakpoint in breakpoints.named(thread.GetProcess().GetTarget(), PIPELINES):
        for location in breakpoint:
            manager = _manager_started_by(location.GetAddress().GetSymbol().GetMangledName() or "")
            if manager and manager.is_usually_nested:
                location.SetEnabled(is_on)


@stop_hook.stopping_at_errors
def on_pipeline(frame: lldb.SBFrame, _location: object, _dict: object) -> bool:
    """Look for the passes that have not been found, and never stop."""
    hit = Hit(frame)
    progress = state_of(hit.process, Progress)
    manager = _manager_started_by(hit.mangled_name)
    _switch_nested_starts(frame.GetThread(), is_on=manager is None)
    if not manager:
        progress.builders[hit.thread_id] = hit.argument(0)
        progress.builders_seen += 1
        return False
    # An inner pipeline has been searched with the outermost, which a new PassBuilder announces.
    pipeline = progress.builders_seen if manager.nests else hit.argument(0, manager.returns_object)
    names = [
        name
        for name in dict.fromkeys(each.name for each in requests(hit.process.GetTarget()))
        if (name, manager) not in progress.found
        and (name, manager, pipeline) not in progress.searched
        and name not in progress.seen_in_mlir
    ]
    if names:
        progress.searched.update((name, manager, pipeline) for name in names)
        _search_pipeline(hit, manager, names)
    return False

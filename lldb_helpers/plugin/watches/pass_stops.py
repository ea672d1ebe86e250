"""The stops at the start and the end of one run of a pass, and what is said at each."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import lldb

from lldb_helpers.api.session import Session
from lldb_helpers.base.terminal import one_line
from lldb_helpers.diagnosis.baselines import (
    Baseline,
    Baselines,
    ThreadBaselines,
    baselines_for_pass,
)
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.passes.sites import PassSite
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.plugin.watches import onward, stop_hook
from lldb_helpers.plugin.watches.onward import Action
from lldb_helpers.plugin.watches.pass_requests import Request
from lldb_helpers.process.hit import Hit
from lldb_helpers.process.watch_state import state_of
from lldb_helpers.report.text.ir_diff import diff, summary
from lldb_helpers.report.text.words import at_name, cut_after
from lldb_helpers.subjects.ir.find import require_ir
from lldb_helpers.subjects.ir.focus import Focus, set_focus
from lldb_helpers.subjects.ir.in_frames import loop_header
from lldb_helpers.subjects.ir.pass_units import PassUnit, UnitKind
from lldb_helpers.subjects.ir.printing import operand_text

_NEAR_FRAMES = 16  # the manager is this near, past any inlined frames
_NAMES_WIDTH = 200  # of an SCC's functions, which can be thousands


class PassRun(NamedTuple):
    """A pass at its entry."""

    name: str
    site: PassSite
    unit: PassUnit
    function_name: str | None  # that the user asked for


def _unit_words(compiler: Compiler, unit: PassUnit) -> str:
    ir = require_ir(compiler, unit.module)
    names = ", ".join(at_name(ir.name(ir.function_at(unit.module, f))) for f in unit.functions)
    if unit.kind is UnitKind.LOOP:
        header = operand_text(compiler, loop_header(ir.memory, unit.address), unit.module)
        return f"loop {header} ({unit.address:#x}) in {names}"
    if unit.kind is UnitKind.MODULE:
        return f"the module with {names}" if names else "the module"
    if unit.kind is UnitKind.FUNCTION:
        return names
    if unit.kind is UnitKind.MACHINE_FUNCTION:
        return f"the machine code of {names}"
    if unit.kind is UnitKind.REGION:
        return f"a region of {names}"
    return f"the SCC of {cut_after(names, _NAMES_WIDTH)}"


def _past_prologue(target: lldb.SBTarget, start: int) -> int:
    """Return where a function's variables can be read, if it has debug info."""
    function = target.ResolveLoadAddress(start).GetFunction()
    return start + (int(function.GetPrologueByteSize()) if function.IsValid() else 0)


def stop_with(frame: lldb.SBFrame, kept: list[Baseline], are_of_many: bool, sentence: str) -> bool:
    """Leave the baselines for `ir-diff` and the sentence for the stop hook, and return True."""
    hit = Hit(frame)
    remembered = Baselines(kept, are_of_many, hit.process.GetStopID())
    state_of(hit.process, ThreadBaselines).by_thread[hit.thread_id] = remembered
    stop_hook.announce(frame.GetThread(), f"{one_line(sentence)}\n", 0)
    return True


def go_on(
    frame: lldb.SBFrame, body: int, requests: Sequence[Request], started: Action, ended: Action
) -> bool:
    """Arrange the stops of a pass that is at its entry, and return whether one is due at once.

    `started` is called at `body`, which is the pass's own code, and `ended` once it has returned.
    """
    hit = Hit(frame)
    if any(each.after for each in requests):
        onward.on_return_to(next(hit.callers(_NEAR_FRAMES)).frame, ended)
    if all(each.after for each in requests):
        return False
    body = _past_prologue(hit.process.GetTarget(), body)
    if body == hit.pc:
        return started(frame)
    onward.at_address(frame, body, started)
    return False


def _stop(frame: lldb.SBFrame, run: PassRun, baselines: list[Baseline], sentence: str) -> bool:
    functions = run.unit.functions
    if len(functions) == 1:
        set_focus(Hit(frame), Focus(functions[0], f"`pass-break` saw {run.name} run on it"))
    return stop_with(frame, baselines, len(functions) != 1, sentence)


def _with_successor(stop: Stop, run: PassRun, baselines: list[Baseline]) -> PassRun:
    """Follow the user's function by its name: a pass over many may have made it anew."""
    if not run.function_name or run.unit.kind not in (UnitKind.MODULE, UnitKind.SCC):
        return run
    ir = require_ir(stop.compiler, run.unit.module)
    function = ir.function_named(run.unit.module, run.function_name)
    if not function:
        return run
    baselines[0].address = function.address
    return run._replace(unit=run.unit._replace(functions=[function.address]))


def outcome_words(stop: Stop, baselines: list[Baseline]) -> str:
    """Return the end of the sentence that says that a pass has run."""
    before = [baseline.text for baseline in baselines]
    after = [baseline.text_now(stop) for baseline in baselines]
    if None in before or None in after:
        return "."
    old, new = ("".join(filter(None, texts)) for texts in (before, after))
    changes = diff(old, new, baselines[0].may_renumber)
    if not changes.lines:
        return ": no change."
    return f": {summary(changes)}."


def arrange(frame: lldb.SBFrame, run: PassRun, requests: Sequence[Request]) -> bool:
    """Remember the unit's text at the pass's entry, and return whether to stop right there."""
    with Session.at(frame, may_run_code=False) as session:
        unit = _unit_words(session.stop.compiler, run.unit)
        baselines = baselines_for_pass(session.stop, run.unit, f"the start of {run.name}")
    at_entry = [dataclasses.replace(each) for each in baselines]  # `ir-diff` moves the others on

    def started(arrived: lldb.SBFrame) -> bool:
        return _stop(arrived, run, baselines, f"{run.name} is about to run on {unit}.")

    def ended(arrived: lldb.SBFrame) -> bool:
        with Session.at(arrived, may_run_code=False) as later:
            now = _with_successor(later.stop, run, at_entry)
            outcome = outcome_words(later.stop, at_entry)
        return _stop(arrived, now, at_entry, f"{run.name} has run on {unit}{outcome}")

    return go_on(frame, run.site.body, requests, started, ended)

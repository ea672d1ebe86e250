"""The answer of `blame` as a person reads it: the culprit, and then the history."""

from __future__ import annotations

import itertools
import os

from lldb_helpers.base.cxx_names import shorten
from lldb_helpers.base.terminal import BOLD, RED, one_line, paint
from lldb_helpers.report.blame import Blame, Concern, Culprit, Step
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.model import BacktraceRow
from lldb_helpers.report.sdnodes import MARK
from lldb_helpers.report.text.backtrace import place_of
from lldb_helpers.report.text.words import (
    LINE_WIDTH,
    clipped,
    counted,
    short_at_name,
    warning_lines,
)

_CULPRITS_FRAMES = 6
_OTHER_FRAMES = 3
_MAX_NAMES = 5
_CONCERNS = {
    Concern.ISEL: "it can't be selected",
    Concern.DANGLING: "it was used after it had left its function",
}


def _who(culprit: Culprit) -> str:
    """Return the culprit's function, its line and its pass, as far as they are known."""
    in_pass = f'in pass "{culprit.pass_name}"' if culprit.pass_name else None
    if not culprit.symbol:
        return f"code with no symbol, {in_pass}" if in_pass else "code with no symbol"
    place = f" at {os.path.basename(culprit.source)}" if culprit.source else ""
    return f"{culprit.symbol}{place}, {in_pass or 'outside any pass'}"


def headline(blame: Blame) -> str:
    """Return the answer in one line."""
    culprit = blame.culprit
    if not culprit:
        return f"No culprit: {blame.reason}"
    if culprit.from_input and all(step.from_input for step in blame.history):
        return "Nothing was written after the input was read: the input has it already"
    if culprit.from_input:
        return "The input has it already: no write after it was read is to blame"
    return f"Culprit: {_who(culprit)}"


def _where(function: str | None) -> str:
    return f"in {short_at_name(function)}" if function else "in the module"


def _write_facts(culprit: Culprit | None) -> list[str]:
    """Return what the guilty write did, and how sure that is."""
    if not culprit or culprit.from_input:
        return []
    subject = f"`{clipped(culprit.instruction, LINE_WIDTH)}`: " if culprit.instruction else ""
    return [f"{subject}{culprit.change}", f"{culprit.confidence}: {culprit.evidence}"]


def _problem(blame: Blame) -> str | None:
    if blame.concern in (Concern.VERIFIER, Concern.DAMAGE):
        return blame.message
    return _CONCERNS.get(blame.concern) if blame.concern else None


def _problem_facts(blame: Blame) -> list[str]:
    """Return what is wrong and where, and what it was at first if later passes have changed it."""
    culprit, problem, where = blame.culprit, _problem(blame), _where(blame.function)
    if culprit and culprit.message:
        has_changed = culprit.message != problem or culprit.function != blame.function
        if has_changed:
            at_first = f"{_where(culprit.function)}, at first: {culprit.message}"
            return [at_first, f"{where}, after later passes: {problem}"]
    return [f"{where}: {problem}" if problem else where]


def _facts(blame: Blame) -> list[str]:
    """Return the lines under the headline."""
    culprit = blame.culprit
    facts = _write_facts(culprit) + _problem_facts(blame)
    if blame.concern is Concern.VERIFIER and blame.kind not in (Kind.NONE, Kind.VERIFIER):
        facts.append(f"no verifier ran in time; a later pass failed on that IR ({blame.kind})")
    elif culprit and not culprit.message and culprit.function != blame.function:
        facts.append(f"it is a copy of the instruction in {short_at_name(culprit.function)}")
    if others := blame.other_functions:
        names = ", ".join(map(short_at_name, others[:_MAX_NAMES]))
        more = f" and {len(others) - _MAX_NAMES} more" if len(others) > _MAX_NAMES else ""
        facts.append(f"broken as well: {names}{more}; --function picks one")
    return facts


def _frame_line(row: BacktraceRow) -> str:
    if not row.symbol:
        return f"?  {place_of(row)}"
    return f"{shorten(row.symbol)}  {place_of(row)}" if row.source else shorten(row.symbol)


def _frames(step: Step) -> list[str]:
    """Return a line for each of the first few frames, and for the one that names the step."""
    rows = step.backtrace
    count = _CULPRITS_FRAMES if step.is_culprit else _OTHER_FRAMES
    names = [shorten(row.symbol) if row.symbol else None for row in rows]
    named = names.index(step.symbol) if step.symbol in names else 0
    lines = [_frame_line(row) for row in rows[:count]]
    if named > count:
        lines.append(f"... {counted(named - count, 'frame')}")
    if named >= count:
        lines.append(_frame_line(rows[named]))
    return lines


def _step_line(step: Step, colour: bool) -> str:
    text = one_line(f"{step.pass_name}: {step.change}" if step.pass_name else step.change)
    return paint(f"{MARK}  {text}", RED, colour) if step.is_culprit else f"    {text}"


def _history(blame: Blame, colour: bool) -> list[str]:
    """Return the steps in order, under their instructions. Shared frames follow the last step."""
    lines = []
    function = blame.culprit.function if blame.culprit else None
    for instruction, steps in itertools.groupby(blame.history, lambda step: step.instruction):
        lines.append(f"  {one_line(clipped(instruction or _where(function), LINE_WIDTH))}")
        for _, group in itertools.groupby(steps, lambda step: step.backtrace):
            together = list(group)
            lines += [_step_line(step, colour) for step in together]
            if not together[-1].from_input:
                lines += [f"        {one_line(line)}" for line in _frames(together[-1])]
    return lines


def blame_text(blame: Blame, colour: bool = False) -> str:
    """Return the whole answer."""
    lines = [paint(one_line(headline(blame)), BOLD, colour)]
    lines += [f"  {one_line(fact)}" for fact in _facts(blame)]
    if blame.history:
        lines += ["", "History:", *_history(blame, colour)]
    if blame.warnings:
        lines += ["", *warning_lines(blame.warnings, colour)]
    return "\n".join(lines) + "\n"

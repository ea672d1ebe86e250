"""The guilty pass as a person reads it: a headline, a few facts, and a diff."""

from __future__ import annotations

import difflib
import re

from lldb_helpers.base.terminal import BOLD, one_line, paint
from lldb_helpers.bisection.guilty_pass import Effect, GuiltyPass, StaleAnalysis
from lldb_helpers.report.text.ir_diff import Diff, DiffLine, diff_lines
from lldb_helpers.report.text.words import counted, short_at_name
from lldb_helpers.toolchain import ir_text
from lldb_helpers.toolchain.command_line import Stage

_MAX_LINES = 60  # about a screen


def to_text(guilty: GuiltyPass, colour: bool) -> str:
    """Return the answer of `bisect`."""
    lines = [paint(one_line(headline(guilty)), BOLD, colour)]
    lines += [f"  {one_line(fact)}" for fact in _facts(guilty)]
    body = _body(guilty)
    if body:
        lines.append("")
    shown = diff_lines(Diff(body[:_MAX_LINES], renumbered=0), colour)
    lines += [f"  {line}".rstrip() for line in shown]
    if len(body) > _MAX_LINES:
        lines.append(f"  ... {len(body) - _MAX_LINES} more lines; --json FILE has the whole text")
    if guilty.to_see_it:
        lines += ["", f"To see it: {guilty.to_see_it}"]
    else:
        lines += ["", "Its input came from a pipe, and is gone; --bundle DIR keeps a reproducer."]
    return "\n".join(lines) + "\n"


def headline(guilty: GuiltyPass) -> str:
    """Return the answer in one line. It accuses no pass that does no damage alone."""
    name = guilty.pass_name
    of_function = f" of {short_at_name(guilty.function)}" if guilty.function else ""
    on_function = f" on {short_at_name(guilty.function)}" if guilty.function else ""
    if guilty.stale:
        analysis = guilty.stale.analysis or "analysis"
        return f"{name} leaves a stale {analysis}{of_function}"
    if guilty.effect == Effect.TRIGGERS:
        return f"{name}{on_function} is the first pass to make it fail"
    if guilty.confirmed is False:
        return f"the failure shows in {name}{on_function}, but {name} alone is fine"
    if guilty.effect == Effect.BREAKS:
        return f"{name} breaks the IR{of_function}"
    return f"{name} fails{on_function}"


def _facts(guilty: GuiltyPass) -> list[str]:
    facts = [guilty.message]
    if guilty.stale:
        return facts + _stale_facts(guilty, guilty.stale) + guilty.notes
    facts.append(_limit_fact(guilty))
    if not guilty.function and guilty.changed:
        facts.append(f"it changes {counted(len(guilty.changed), 'function')}")
    facts.append(_confirmation(guilty))
    if guilty.fails_test:
        facts.append("undefined behaviour in the program looks the same as a bug in this pass")
    return facts + guilty.notes


def _limit_fact(guilty: GuiltyPass) -> str:
    if guilty.how_found:
        return guilty.how_found
    where = ", in the linker" if guilty.stage == Stage.LINK else ""
    if guilty.index is None:
        return f"a required pass{where}: {guilty.option} does not skip it"
    return f"first at {guilty.option}={guilty.index}{where}"


def _confirmation(guilty: GuiltyPass) -> str:
    """Return the line on what the pass does when it is run alone."""
    if guilty.confirmed is None:
        return f"not confirmed: {guilty.why_unconfirmed}"
    if guilty.confirmed:
        does = "makes the same change" if guilty.fails_test else "does the same"
        return f"confirmed: run alone on its input, it {does}"
    does = "changes nothing" if guilty.fails_test else "neither fails nor breaks the IR"
    return f"not confirmed: run alone on its input, it {does}"


def _stale_facts(guilty: GuiltyPass, stale: StaleAnalysis) -> list[str]:
    damage = "the IR breaks" if stale.victim_effect == Effect.BREAKS else "the compile fails"
    invalidate = f"invalidate<{stale.analysis or 'all'}>"
    return [
        f"{damage} later, in {stale.victim}, which is fine with fresh analyses",
        _limit_fact(guilty),
        f"confirmed: a replay from here fails too, but not with {invalidate} after this pass",
        "it must update that analysis, or leave it out of the PreservedAnalyses that it returns",
    ]


def _unsigned(*lines: str) -> list[DiffLine]:
    return [DiffLine("", line) for line in lines]


def _body(guilty: GuiltyPass) -> list[DiffLine]:
    """Return the narrowest diff that shows a change, or the input of a pass that didn't finish."""
    before = guilty.before or ""
    after = guilty.after or ""
    if guilty.module_after is None:
        return _unsigned("on entry to the pass:", *before.splitlines()) if before else []
    old_module = guilty.module_before or ""
    new_module = guilty.module_after
    return (
        _diff(before, after)
        or _diff(
            ir_text.with_attributes(before, old_module), ir_text.with_attributes(after, new_module)
        )
        or _diff(old_module, new_module)
        or _unsigned("the printed IR is the same before and after it")
    )


def _comparable(lines: list[str]) -> list[str]:
    """Return the lines without metadata numbers, or SIL's comments on a value's users."""
    return [re.sub(r" +// (users?|id): .*", "", ir_text.unnumbered(line)) for line in lines]


def _diff(before: str, after: str) -> list[DiffLine]:
    """Return a unified diff in which mere renumbering is no change."""
    old = before.splitlines()
    new = after.splitlines()
    matcher = difflib.SequenceMatcher(None, _comparable(old), _comparable(new))
    lines = []
    for hunk in matcher.get_grouped_opcodes():
        _, old_first, _, new_first, _ = hunk[0]
        _, _, old_last, _, new_last = hunk[-1]
        old_range = f"{old_first + 1},{old_last - old_first}"
        new_range = f"{new_first + 1},{new_last - new_first}"
        lines.append(DiffLine("@", f"@@ -{old_range} +{new_range} @@"))
        for tag, old_start, old_end, new_start, new_end in hunk:
            if tag == "equal":
                lines += [DiffLine(" ", line) for line in new[new_start:new_end]]
            else:
                lines += [DiffLine("-", line) for line in old[old_start:old_end]]
                lines += [DiffLine("+", line) for line in new[new_start:new_end]]
    return [DiffLine("-", "-- before"), DiffLine("+", "++ after"), *lines] if lines else []

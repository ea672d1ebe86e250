"""Shows how the current function has changed since the pass of the last
`pass-break` stop started, or since the last `ir-diff`. Lines in which only the
numbers of unnamed values or metadata differ count as unchanged.

In a machine pass it compares the machine code, and in a module pass with no
@FUNCTION, the module. Elsewhere its first use only remembers the function.
"""

from __future__ import annotations

import argparse

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.terminal import BOLD, one_line, paint
from lldb_helpers.diagnosis.baselines import (
    LAST_DIFF,
    Baseline,
    current_baselines,
    remember_current,
)
from lldb_helpers.plugin.invocation import Invocation
from lldb_helpers.report.text.ir_diff import diff, diff_lines, summary
from lldb_helpers.report.text.words import counted


def _comparison(baseline: Baseline, text: str, colour: bool) -> list[str]:
    if baseline.text is None:
        return [one_line(f"{baseline.title} could not be printed at {baseline.since}.")]
    changes = diff(baseline.text, text, baseline.may_renumber)
    if not changes.lines:
        return [one_line(f"No change to {baseline.title} since {baseline.since}.")]
    heading = f"Changes to {baseline.title} since {baseline.since}: {summary(changes)}"
    if changes.renumbered:
        heading += f", {counted(changes.renumbered, 'line')} only renumbered"
    return [paint(one_line(heading), BOLD, colour), *diff_lines(changes, colour)]


def run(invocation: Invocation, args: argparse.Namespace) -> None:
    """Print the differences, and remember the text as it is now."""
    if invocation.is_core:
        raise HelperError("a core has only one moment to show; try `ir-dump`")
    with invocation.session() as session:
        baselines = current_baselines(session.stop)
        texts = [baseline.text_now(session.stop) for baseline in baselines]
        first = None if baselines else remember_current(session.stop)
    if not baselines and not first:
        raise HelperError("there is no current function; stop in a pass, as `pass-break` does")
    if None in texts or (first and first.text is None):
        raise session.refusal()
    if first:
        invocation.print(one_line(f"Remembered {first.title}; the next `ir-diff` shows changes."))
    for baseline, text in zip(baselines, texts):
        invocation.print_lines(_comparison(baseline, text or "", invocation.colour))
        baseline.text, baseline.since = text, LAST_DIFF
    invocation.print_warnings(session.warnings)

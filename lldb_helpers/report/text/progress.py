"""Whether a compiler that took too long is stuck, and where its time went."""

from __future__ import annotations

import re
from collections import Counter

from lldb_helpers.base.terminal import one_line, table
from lldb_helpers.report.hangs import blocking_call
from lldb_helpers.report.kinds import Progress
from lldb_helpers.report.model import Report
from lldb_helpers.report.profile import Place
from lldb_helpers.report.text.words import clipped, counted, readable_name

_PLACES = 8
_PASSES = 4
_CELL_WIDTH = 60
_FOLDERS = re.compile(r"^[^ :]*/")  # of the file that a front end's entry starts with


def hang_title(report: Report) -> str:
    """Return the start of the headline for kind `hang`."""
    if call := blocking_call(report):
        return f"Blocked on {one_line(call)}"
    if report.progress == Progress.ADVANCING:
        return "Slow, but advancing"
    return "Hang" if report.progress == Progress.STUCK else "Possible hang"


def _row(place: Place) -> tuple[object, ...]:
    subject = place.stack_entry and _FOLDERS.sub("", place.stack_entry)
    if place.function:
        subject = readable_name(place.function, place.demangled)
    cells = (place.pass_name, subject, place.symbol)
    return (place.samples, *(cell and clipped(cell, _CELL_WIDTH) for cell in cells))


def _by_pass_lines(places: list[Place]) -> list[str]:
    """Return a line with each pass's samples, unless the table shows that at a glance."""
    counts: Counter[str] = Counter()
    for place in places:
        if place.pass_name:
            counts[place.pass_name] += place.samples
    if len(counts) == sum(1 for place in places if place.pass_name):
        return []
    commonest = counts.most_common(_PASSES)
    shares = ", ".join(f"{samples} in {one_line(name)}" for name, samples in commonest)
    return [f"Samples by pass: {shares}"]


def progress_lines(report: Report) -> list[str]:
    """Return the lines on a hang's samples, to follow the headline's facts."""
    profile = report.profile
    if not profile:
        return []
    lines = [f"  {one_line(profile.evidence)}"]
    places = profile.places
    if len(places) < 2:  # the headline and the backtrace say it all
        return lines
    rows = [_row(place) for place in places[:_PLACES]]
    lines += ["", table(("samples", "pass", "working on", "mostly in"), rows)]
    if rest := places[_PLACES:]:
        lines.append(f"and {counted(sum(place.samples for place in rest), 'sample')} elsewhere")
    return lines + _by_pass_lines(places)

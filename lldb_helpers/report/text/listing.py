"""Shows IR or machine code with some of its lines marked. Line numbers count from 1."""

from __future__ import annotations

import bisect
import re
from collections.abc import Collection

from lldb_helpers.base.terminal import RED, escape, paint
from lldb_helpers.report.sdnodes import MARK
from lldb_helpers.report.text.words import LINE_WIDTH, cut_after

_BLOCK_LABEL = re.compile(r"\S.*?:(\s|$)")
_LINES_PER_MARK = 4  # the least that is of use: the line, its neighbours and its block's label


def _labels_above(lines: list[str], numbers: list[int]) -> set[int]:
    """Return the lines that start the blocks which those lines are in, and the first line."""
    labels = [1, *(number for number, line in enumerate(lines, 1) if _BLOCK_LABEL.match(line))]
    return {1, *(labels[bisect.bisect_right(labels, number) - 1] for number in numbers)}


def _lines_near_marks(lines: list[str], marks: Collection[int], room: int) -> list[int]:
    """Return the first line, the marks' labels, and as many lines around the marks as fit."""
    centres = sorted(marks)[: max(1, room // _LINES_PER_MARK)]
    chosen = _labels_above(lines, centres)
    for distance in range(room):
        around = {centre + step for centre in centres for step in (-distance, distance)}
        widened = chosen | {number for number in around if 1 <= number <= len(lines)}
        if distance > 0 and len(widened) > room:
            break
        chosen = widened
    return sorted(chosen)


def _with_single_gaps_filled(numbers: list[int], count: int) -> list[int]:
    """Return `numbers` with each line that is left out alone, since a comment would be as long."""
    bounds = {*numbers, count + 1}
    return sorted({*numbers, *(number + 1 for number in numbers if number + 2 in bounds)})


def _gap_lines(count: int) -> list[str]:
    """Return the comment that stands for `count` lines which are left out, if any are."""
    return [f"    ; ... {count} more"] if count else []


def listing(
    text: str,
    marks: Collection[int] = (),
    colour: bool = False,
    room: int | None = None,
    *,
    end_first: bool = False,
) -> tuple[list[str], bool]:
    """Return the lines to show, cut to about `room` around the marks, and whether any was cut.

    With no marks they are the first lines or, with `end_first`, the last.
    """
    lines = text.rstrip("\n").split("\n")
    marks = {mark for mark in marks if 1 <= mark <= len(lines)}
    numbers = list(range(1, len(lines) + 1))
    is_cut = False
    if room is not None and len(lines) > room:
        centres = marks or {len(lines) if end_first else 1}
        numbers = _with_single_gaps_filled(_lines_near_marks(lines, centres, room), len(lines))
        is_cut = len(numbers) < len(lines)

    shown = []
    previous = 0
    for number in numbers:
        shown += _gap_lines(number - previous - 1)
        previous = number
        line = escape(lines[number - 1])
        if room is not None and len(line) > LINE_WIDTH:
            line = cut_after(line, LINE_WIDTH)
            is_cut = True
        if number in marks:
            shown.append(paint(f"  {MARK}{line}", RED, colour))
        else:
            shown.append(f"    {line}".rstrip())
    shown += _gap_lines(len(lines) - previous)
    return shown, is_cut


def excerpt_lines(
    text: str,
    marks: Collection[int],
    colour: bool,
    room: int,
    command: str,
    *,
    end_first: bool = False,
) -> list[str]:
    """Return a listing that, if it is cut, ends by naming the `command` that shows it whole."""
    lines, is_cut = listing(text, marks, colour, room, end_first=end_first)
    if is_cut:
        lines.append(f"  (cut short: `{command}` in lldb shows it all)")
    return lines

"""The Report's backtrace."""

from __future__ import annotations

from lldb_helpers.process.stack import Stack
from lldb_helpers.report.backtrace import fold
from lldb_helpers.report.model import BacktraceRow

MAX_ROWS = 400


def backtrace(stack: Stack, first: int) -> list[BacktraceRow]:
    """From frame `first` outwards. A recursion too irregular to fold loses its middle."""
    frames = stack.frames[first:]
    shown = fold([frame.pc for frame in frames])
    if len(shown) > MAX_ROWS:
        shown = shown[: MAX_ROWS // 2] + shown[-MAX_ROWS // 2 :]
    rows = []
    for index, repeats in shown:
        frame = frames[index]
        location = frame.location
        offset = frame.pc if location.offset is None else location.offset
        rows.append(
            BacktraceRow(
                frame.index,
                frame.symbol or None,
                location.module,
                hex(offset),
                frame.source,
                repeats,
            )
        )
    return rows

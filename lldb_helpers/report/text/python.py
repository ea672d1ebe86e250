"""The traceback of the Python script that called LLVM."""

from __future__ import annotations

import itertools
import re

from lldb_helpers.report.model import PythonFrame
from lldb_helpers.report.text.words import MORE_IN_JSON, counted, end_lines, short_line

_HEADING = "Python traceback (most recent call last):"
_PACKAGE = re.compile(r".*/(?:site|dist)-packages/([^/.]+)")
_STANDARD_LIBRARY = re.compile(r"<frozen |.*/lib(64)?/python3\.\d+t?/")
_LINES_AT_EACH_END = 5
_MAX_WIDTH = 400
_FOLDED_LINES = 3  # the first frame, the gap and the last


def _library_of(frame: PythonFrame) -> str | None:
    """Return the installed library that a frame is in, or None if it is the user's own."""
    file = frame.file or ""
    if package := _PACKAGE.match(file):
        return package[1]
    return "the standard library" if _STANDARD_LIBRARY.match(file) else None


def frame_line(frame: PythonFrame) -> str:
    """Return a frame as Python writes it."""
    line = f", line {frame.line}" if frame.line else ""
    text = f'File "{frame.file or "?"}"{line}, in {frame.function or "?"}'
    return short_line(text, _MAX_WIDTH)


def _with_libraries_folded(frames: list[PythonFrame]) -> list[str]:
    """Return the lines of the user's own frames, and of the call into each library."""
    lines: list[str] = []
    for is_own, group in itertools.groupby(frames, lambda frame: not _library_of(frame)):
        run = list(group)
        if is_own or len(run) <= _FOLDED_LINES:  # folding would save nothing
            lines += map(frame_line, run)
            continue
        first, *middle, last = run
        libraries = ", ".join(dict.fromkeys(filter(None, map(_library_of, middle))))
        gap = short_line(f"... {counted(len(middle), 'frame')} in {libraries}", _MAX_WIDTH)
        lines += [frame_line(first), gap, frame_line(last)]
    return lines


def python_section_lines(frames: list[PythonFrame]) -> list[str]:
    """Return the section, cut to fit the report; empty if there are no frames."""
    if not frames:
        return []
    lines = end_lines(_with_libraries_folded(frames), _LINES_AT_EACH_END, MORE_IN_JSON)
    return ["", _HEADING, *(f"  {line}" for line in lines)]

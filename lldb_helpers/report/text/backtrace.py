"""Shows a backtrace, and leaves out the C library's part of it."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from lldb_helpers.base.cxx_names import shorten
from lldb_helpers.base.terminal import table
from lldb_helpers.report.model import BacktraceRow
from lldb_helpers.report.text.words import repeated, short_line

# Before glibc 2.34, the file that a core names is such as libc-2.31.so.
_C_LIBRARY = re.compile(r"libc\.|libc-\d|libsystem_")


def _is_in_c_library(row: BacktraceRow) -> bool:
    return bool(_C_LIBRARY.match(row.module or ""))


def without_c_library(rows: list[BacktraceRow]) -> list[BacktraceRow]:
    """Return the rows that are outside the C library."""
    return [row for row in rows if not _is_in_c_library(row)]


def from_c_library_entry(rows: list[BacktraceRow]) -> list[BacktraceRow]:
    """Return the rows from the C library's function that the program called, outwards.

    How abort or malloc went about its work tells nothing, and takes up rows.
    """
    for index, row in enumerate(rows):
        if not _is_in_c_library(row):
            return rows[max(0, index - 1) :]
    return rows


def _function(row: BacktraceRow) -> str:
    name = short_line(shorten(row.symbol)) if row.symbol else "?"
    return repeated(name, row.repeats)


def place_of(row: BacktraceRow) -> str | None:
    """Return a frame's file and line, or else its module and offset."""
    if file_and_line := os.path.basename(row.source or ""):
        return file_and_line
    return f"{row.module}+{row.offset}" if row.module else row.offset


def backtrace_table(rows: Sequence[BacktraceRow]) -> str:
    """Return a table of each frame's number, its function and where that is."""
    cells = [(row.frame, _function(row), place_of(row)) for row in rows]
    return table(("#", "function", "where"), cells)

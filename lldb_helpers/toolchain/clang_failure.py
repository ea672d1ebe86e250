"""Tells whether clang's front end failed as a Report says that it once did."""

from __future__ import annotations

import re
from collections.abc import Iterable

from lldb_helpers.base.cxx_names import shorten
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.model import Report
from lldb_helpers.toolchain.same_failure import SIGNAL_KINDS, by_same_signal, fails_alike
from lldb_helpers.toolchain.stderr import REPORT_KINDS, named_frames, read_failure, stack_entries

_RUNAWAYS = (Kind.HANG, Kind.OUT_OF_MEMORY)
# Preprocessing changes a location's folder and column, and takes away its macro's place.
_LOCATION = re.compile(r"^.*:\d+:\d+>?: |(?<= at )[^)>]*:\d+:\d+|<[^<>]*:\d+:\d+[^<>]*>")
_COMMAND_ENTRY = "Program arguments:"
_NEAR_FRAMES = 3  # the two unwinders may disagree about the frame that was interrupted


def fails_alike_in_clang(report: Report, status: int | None, stderr: str) -> bool:
    """Return whether a compile that ended so has the report's failure, in the same place."""
    failure = read_failure(status, stderr)
    if failure is None:
        return False
    if report.kind in SIGNAL_KINDS:
        return by_same_signal(report, failure) and _in_same_place(report, stderr)
    if report.message or report.kind in _RUNAWAYS:
        return fails_alike(report, status, stderr)
    return REPORT_KINDS.get(failure.kind) == report.kind and _in_same_place(report, stderr)


def _in_same_place(report: Report, stderr: str) -> bool:
    """Return whether the innermost stack entries or frames agree, or there are none to compare."""
    entries = _innermost_entry(report.stack_entries), _innermost_entry(stack_entries(stderr))
    reported = _function_names(row.symbol or "" for row in report.backtrace)
    printed = _function_names(named_frames(stderr))
    if report.kind != Kind.STACK_OVERFLOW:  # where in its cycle that ends is chance
        reported, printed = reported[:1], printed[:_NEAR_FRAMES]
    agreements = []
    if all(entries):
        agreements.append(entries[0] == entries[1])
    if reported and printed:
        agreements.append(not set(reported).isdisjoint(printed))
    return any(agreements) or not agreements


def _innermost_entry(entries: list[str]) -> str:
    if not entries or entries[-1].startswith(_COMMAND_ENTRY):
        return ""
    return _LOCATION.sub("", entries[-1].partition("\n")[0]).strip()


def _function_names(symbols: Iterable[str]) -> list[str]:
    """Return the names of those that are clang's or LLVM's, as either unwinder would spell them."""
    # A printed name has been cut at its first parenthesis.
    names = (shorten(symbol.partition("(")[0]) for symbol in symbols)
    return [name for name in names if re.search(r"\b(clang|llvm)::", name)]

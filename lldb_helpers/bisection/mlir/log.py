"""Reads the passes that MLIR announces with --mlir-print-ir-before-all and its kin."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lldb_helpers.base.encoding import decode
from lldb_helpers.toolchain.mlir_text import Operation

# "Before CSE (cse)", or in later releases "Before CSEPass: cse{options}".
_HEADER = re.compile(
    r"// -----// IR Dump (?P<when>Before|After) (?P<class>.*?)(?P<failed> Failed)?"
    r"(?: \((?P<argument>[^\s()']*)\)|: (?P<later_argument>[^\s{]+)(?P<options>\{.*\})?)"
    r"(?: \('.*' operation.*\))? //----- //$"
)
_AFTER_MODULE = re.compile(r"$|#\w+ = |{-#|#-}|  ")  # aliases of locations, and resources
_CRASH_REPORT = "PLEASE submit a bug report"
_BEFORE_OPERATION = ("#", "!", "\n")  # aliases, and the empty line after them


class Header(NamedTuple):
    """The line above a dump, with what the dump's first line says of the operation."""

    is_before: bool
    has_failed: bool
    pass_class: str
    argument: str  # empty for a pass that is not registered
    options: str  # in braces, if the release prints them
    operation: str = ""
    symbol: str | None = None
    function: str | None = None


@dataclass
class Execution:
    """One run of a pass on one operation."""

    header: Header
    parent: Execution | None  # the pass that runs it, as the inliner runs canonicalize
    earlier: list[Header]  # of the passes that started before it
    has_finished: bool = False

    @property
    def name(self) -> str:
        """The pass's argument, or else its class."""
        return self.header.argument or self.header.pass_class


def _lines(log: Path) -> Iterator[str]:
    with open(log, "rb") as stream:
        yield from map(decode, stream)


def _header(line: str) -> Header | None:
    match = _HEADER.search(line) if "IR Dump" in line else None
    if not match:
        return None
    argument = match["argument"] or match["later_argument"] or ""
    is_before = match["when"] == "Before"
    return Header(
        is_before, bool(match["failed"]), match["class"], argument, match["options"] or ""
    )


def read_headers(log: Path) -> list[Header]:
    """Return the headers in a log of dumps that are each of the pass's own operation."""
    headers = []
    awaits_operation = False
    for line in _lines(log):
        if header := _header(line):
            headers.append(header)
            awaits_operation = True
        elif awaits_operation and not line.startswith(_BEFORE_OPERATION):
            awaits_operation = False
            operation = Operation(line, 0, 1)
            headers[-1] = headers[-1]._replace(
                operation=operation.name,
                symbol=operation.symbol,
                function=operation.symbol if operation.is_function else None,
            )
    return headers


def execution_at(headers: list[Header], number: int) -> Execution | None:
    """Return the execution that was the `number`th to start, counting from 1."""
    started: list[Header] = []
    running: list[tuple[Header, int]] = []  # each with the number that started before it
    wanted = None
    wanted_depth = 0
    for header in headers:
        if header.is_before:
            running.append((header, len(started)))
            started.append(header)
            if len(started) == number:
                wanted_depth = len(running)
                for outer, count in running:
                    wanted = Execution(outer, wanted, started[:count])
        elif running:
            if wanted and len(running) == wanted_depth:
                wanted.has_finished = not header.has_failed
                break
            running.pop()
    return wanted


def count_starts(headers: list[Header]) -> int:
    """Return how many executions started."""
    return sum(header.is_before for header in headers)


def starts_in_common(one: list[Header], other: list[Header]) -> int:
    """Return how many executions had started when two compiles first differed."""
    count = 0
    for header, other_header in zip(one, other):
        if header != other_header:
            break
        count += header.is_before
    return count


def interrupted_dump(log: Path) -> str | None:
    """Return as much as was printed of a log's last dump, if the tool crashed in printing it."""
    kept: list[str] = []
    for line in _lines(log):
        printed, crash, _ = line.partition(_CRASH_REPORT)
        if _header(line) or (kept and line.startswith("}")):
            kept = []
        elif kept or line.startswith('"'):  # the generic form quotes an operation's name
            kept.append(printed)
        if crash:
            return "".join(kept).rstrip() or None
    return None


def dumped_module(log: Path, number: int) -> str | None:
    """Return the `number`th dump in a log of whole modules, unless it was cut short."""
    lines = _lines(log)
    for _ in range(number):
        next(filter(_header, lines), None)
    kept = []
    for line in lines:
        kept.append(line)
        if line.startswith("}"):
            # Nothing marks the end of a dump: a diagnostic or the crash follows at once.
            return "".join([*kept, *itertools.takewhile(_AFTER_MODULE.match, lines)])
    return None

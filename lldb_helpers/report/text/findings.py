"""Shows a verifier's findings."""

from __future__ import annotations

from collections import Counter

from lldb_helpers.base.terminal import one_line, table
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.model import Finding, Function, Report
from lldb_helpers.report.text.words import (
    MESSAGE_WIDTH,
    clipped,
    more_in_lldb,
    readable_name,
    repeated,
    short_line,
    without_middle,
)

_FINDINGS = 4
_DETAIL_LINES = 4  # of one finding
_SIL_DETAIL_LINES = 8  # its verifier makes only one
# The table of other functions shares one screen with the function's IR.
_OTHER_ROWS = 8
_CELL_WIDTH = 48
_MESSAGE_CELL_WIDTH = 80


def findings_of(report: Report, function: Function | None) -> list[Finding]:
    """Return the findings in one function, or those at module level for None."""
    name = function.name if function else None
    return [finding for finding in report.findings if finding.function == name]


def _lines_of(finding: Finding, is_sil: bool = False) -> list[str]:
    place = f" (at {one_line(finding.source)})" if finding.source else ""
    lines = [f"  {short_line(finding.message, MESSAGE_WIDTH)}{place}"]
    # What no listing marks is shown here. SIL's details say what part each marked line plays.
    if is_sil or finding.line is None:
        details = finding.details[: _SIL_DETAIL_LINES if is_sil else _DETAIL_LINES]
        lines += [f"    {short_line(detail.strip())}" for detail in details]
    return lines


def finding_lines(findings: list[Finding]) -> list[str]:
    """Return the message of every finding, with the details that no listing shows."""
    return [line for finding in findings for line in _lines_of(finding)]


def _more_line(report: Report, count: int) -> str:
    """Return the line that says where to see the `count` findings that are left out."""
    if report.kind == Kind.MACHINE_VERIFIER:
        return more_in_lldb(count, "mir-dump")
    return more_in_lldb(count, "verifier-culprit")


def own_finding_lines(report: Report) -> list[str]:
    """Return the first few findings in the report's function. Those that read alike are one."""
    findings = findings_of(report, report.function)
    is_sil = report.kind == Kind.SIL_VERIFIER
    counts = Counter(tuple(_lines_of(finding, is_sil)) for finding in findings)
    shown = list(counts.items())[:_FINDINGS]
    lines = []
    for (message, *details), count in shown:
        lines += [repeated(message, count), *details]
    if hidden := len(findings) - sum(count for _, count in shown):
        lines.append(f"  {_more_line(report, hidden)}")
    return lines


def _other_row(alike: list[Finding], demangled: str | None) -> tuple[str, str, str]:
    first = alike[0]
    place = readable_name(first.function, demangled) if first.function else "(module)"
    return (
        without_middle(place, _CELL_WIDTH),  # names in one namespace differ at their ends
        repeated(clipped(first.message, _MESSAGE_CELL_WIDTH), len(alike)),
        clipped(first.instruction or "", _CELL_WIDTH),
    )


def other_finding_lines(report: Report) -> list[str]:
    """Return a table of the findings elsewhere, with a row for each function and message."""
    own_name = report.function.name if report.function else None
    groups: dict[tuple[str | None, str], list[Finding]] = {}
    for finding in report.findings:
        if finding.function != own_name:
            groups.setdefault((finding.function, finding.message), []).append(finding)
    if not groups:
        return []
    demangled = {function.name: function.demangled for function in report.other_functions}
    ordered = list(groups.values())
    rows = [_other_row(alike, demangled.get(alike[0].function)) for alike in ordered[:_OTHER_ROWS]]
    lines = ["", table(("also broken", "message", "instruction"), rows)]
    if hidden := sum(len(alike) for alike in ordered[_OTHER_ROWS:]):
        lines.append(_more_line(report, hidden))
    return lines

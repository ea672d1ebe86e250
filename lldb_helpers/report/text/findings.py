"""Shows a verifier's findings."""

from __future__ import annotations

from lldb_helpers.base.terminal import one_line, table
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.model import Finding, Function, Report
from lldb_helpers.report.text.words import short_at_name

_FINDINGS = 4
_DETAIL_LINES = 4  # of one finding
_SIL_DETAIL_LINES = 8  # its verifier makes only one
_DETAIL_WIDTH = 200
_OTHER_FINDINGS = 12


def findings_of(report: Report, function: Function | None) -> list[Finding]:
    """Return the findings in one function, or those at module level for None."""
    name = function.name if function else None
    return [finding for finding in report.findings if finding.function == name]


def finding_lines(findings: list[Finding], is_sil: bool = False) -> list[str]:
    lines = []
    for finding in findings:
        place = f" (at {one_line(finding.source)})" if finding.source else ""
        lines.append(f"  {one_line(finding.message)}{place}")
        # What no listing marks is shown here. SIL's details say what part each marked line plays.
        if is_sil or finding.line is None:
            for detail in finding.details[: _SIL_DETAIL_LINES if is_sil else _DETAIL_LINES]:
                lines.append(f"    {one_line(detail.strip())[:_DETAIL_WIDTH]}")
    return lines


def own_finding_lines(report: Report) -> list[str]:
    """Return the first few findings in the report's function."""
    findings = findings_of(report, report.function)
    lines = finding_lines(findings[:_FINDINGS], is_sil=report.kind == Kind.SIL_VERIFIER)
    if len(findings) > _FINDINGS:
        command = "mir-dump" if report.kind == Kind.MACHINE_VERIFIER else "verifier-culprit"
        lines.append(f"  and {len(findings) - _FINDINGS} more; `{command}` shows them all")
    return lines


def other_finding_lines(report: Report) -> list[str]:
    """Return a table of the findings outside the report's function."""
    name = report.function.name if report.function else None
    others = [finding for finding in report.findings if finding.function != name]
    if not others:
        return []
    rows = []
    for finding in others[:_OTHER_FINDINGS]:
        place = short_at_name(finding.function) if finding.function else "(module)"
        rows.append((place, finding.message, finding.instruction))
    lines = ["", table(("also broken", "message", "instruction"), rows)]
    if len(others) > _OTHER_FINDINGS:
        lines.append(f"and {len(others) - _OTHER_FINDINGS} more; `verifier-culprit` shows them all")
    return lines

"""What a report says of MLIR: the passes around the innermost, the pattern and the operation."""

from __future__ import annotations

from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.model import Report
from lldb_helpers.report.text.words import short_line


def mlir_fact_lines(report: Report) -> list[str]:
    """Return the lines that follow the pass's."""
    lines = [f'inside pass "{name}"' for name in report.outer_passes]
    if report.pattern:
        lines.append(f"in pattern {report.pattern}")
    is_in_finding = report.kind == Kind.MLIR_VERIFIER and report.findings
    if (operation := report.operation) and not is_in_finding:
        place = f" at {operation.location}" if operation.location else ""
        lines.append(f"on operation {operation.name}{place}")
        if operation.text and not (report.function and report.function.line):
            lines.append(f"  {operation.text}")
    return [f"  {short_line(line)}" for line in lines]

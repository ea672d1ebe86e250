"""The next command to try, where no subject has a better one.

Every step is in one of the plain forms that runner/advice makes fit to run.
"""

from __future__ import annotations

from lldb_helpers.llvm.stop import Stop
from lldb_helpers.report.hangs import is_slow_or_blocked
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.model import Report
from lldb_helpers.subjects.ir.routines import VERIFY_FUNCTION, VERIFY_MODULE


def usual_next_steps(report: Report, command_line: str) -> list[str]:
    """Return the steps. Each is a shell command, or an lldb command after "(lldb) "."""
    # Run again without its limit, a compile that ran out of memory could take the machine down.
    if report.kind in (Kind.NONE, Kind.OUT_OF_MEMORY) or is_slow_or_blocked(report):
        return []
    if not report.pass_name or report.phase:
        if report.kind != Kind.VERIFIER:
            return ["(lldb) crash-bt"]
        return ["(lldb) verifier-culprit" if report.other_functions else "(lldb) ir-dump --module"]
    if report.kind == Kind.ISEL:  # no optional pass is to blame, so what helps is a small input
        return [f"lldb-helpers run --bundle bug -- {command_line}"]
    return [f"lldb-helpers bisect -- {command_line}"]


def blame_steps(report: Report, stop: Stop) -> list[str]:
    """Return the step from a broken, dangling or unselectable instruction to its author."""
    compiler = stop.compiler
    is_dangling = any(entry.is_flagged for each in report.worklists for entry in each.entries)
    is_rejected = report.kind == Kind.VERIFIER and bool(report.findings)
    is_unselectable = report.kind == Kind.ISEL and bool(report.function and report.function.line)
    # With no symbols and no complaint, the answer would be "code with no symbol created it".
    if not (is_rejected or is_dangling or (is_unselectable and not compiler.is_stripped)):
        return []
    engine = compiler.started_engine
    if not engine or not engine.works_on_copy:
        return []
    if not compiler.first_found(VERIFY_MODULE, VERIFY_FUNCTION):
        return []
    return [f"lldb-helpers blame -- {stop.command_line}"]

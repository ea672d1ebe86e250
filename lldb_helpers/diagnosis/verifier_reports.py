"""The short reports of `verifier-culprit`, which are about a verifier alone."""

from __future__ import annotations

from lldb_helpers.diagnosis.assemble import assemble
from lldb_helpers.diagnosis.registry import SUBJECTS
from lldb_helpers.llvm.stop import Outline, Stop
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.model import Report
from lldb_helpers.subjects.ir.broken_ir import verify_current_module
from lldb_helpers.subjects.ir.failing_check import failing_check
from lldb_helpers.subjects.protocol import Contribution


def _report(stop: Stop, outline: Outline, answer: Contribution) -> Report:
    report = assemble(outline, answer, stop.compiler.snapshot.integrity)
    report.warnings = list(stop.compiler.warnings)
    return report


def verifier_report(stop: Stop) -> Report:
    """Return what the verifier says of the thread's module now, whatever it stopped for."""
    own_answers = filter(None, (subject.verify_module(stop) for subject in SUBJECTS))
    answer = next(own_answers, None) or verify_current_module(stop)
    return _report(stop, Outline(Kind.VERIFIER, None), answer)


def failing_check_report(stop: Stop) -> Report:
    """Return the report on the one check that a live process is stopped in."""
    report = _report(stop, Outline(Kind.VERIFIER, stop.message), failing_check(stop))
    report.next_steps = ["(lldb) continue"]
    return report

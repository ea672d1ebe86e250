"""The one verifier check that a process is stopped in."""

from __future__ import annotations

from lldb_helpers.llvm.stop import Stop
from lldb_helpers.report.model import Finding
from lldb_helpers.subjects.evidence import Basis
from lldb_helpers.subjects.ir import in_frames, records
from lldb_helpers.subjects.ir.broken_ir import contribution_of, first_broken_module
from lldb_helpers.subjects.ir.current_function import find_culprit, in_variable
from lldb_helpers.subjects.ir.find import find_ir
from lldb_helpers.subjects.ir.objects import IR
from lldb_helpers.subjects.ir.text import line_of
from lldb_helpers.subjects.ir.verifier import ModuleVerdict
from lldb_helpers.subjects.protocol import Claim, Contribution

_VERIFIER_DEPTH = 24  # from a check out to the visit of its function


def _bare_finding(stop: Stop) -> Finding:
    return Finding(message=stop.message or "(the message can't be read)")


def _from_arguments(stop: Stop, ir: IR) -> Contribution | None:
    """Return the function and the instruction that the verifier's own arguments name."""
    compiler = stop.compiler
    arguments = [
        reference
        for frame in compiler.stack.frames[: stop.failure.origin + _VERIFIER_DEPTH]
        if "Verifier" in frame.symbol
        for variable, reference in in_frames.in_variables(ir, frame)
        if variable.is_argument and reference.object.function
    ]
    if not arguments:
        return None
    # The inner ones may be another function's, that this one misuses.
    function, evidence = in_variable(ir, arguments[-1], Basis.IN_USE)
    record = records.describe_function(compiler, ir, function)
    lines = records.lines_by_instruction(ir, function, record)
    finding = _bare_finding(stop)
    finding.function = record.name
    for argument in arguments:
        instruction = argument.object.address
        if instruction in lines:
            finding.line = lines[instruction]
            finding.instruction = line_of(record.ir or "", finding.line)
            finding.source = records.located_source(compiler, ir, instruction, finding.instruction)
            break
    return Contribution(culprit=Claim(record, evidence), findings=[finding])


def _from_rerun(stop: Stop, ir: IR) -> Contribution | None:
    """Return the functions that draw the same message. The frames say which comes first."""
    current = find_culprit(stop, ir, scan=True)
    _, verdict = first_broken_module(stop.compiler, ir, current)
    alike = {}
    for function, complaints in verdict.by_function.items():
        if same := [complaint for complaint in complaints if complaint.message == stop.message]:
            alike[function] = same
    if current and current.function in alike:
        alike = {current.function: alike[current.function]}
    if not alike:
        return None
    return contribution_of(stop.compiler, ir, ModuleVerdict(alike, [], verdict.finished), current)


def failing_check(stop: Stop) -> Contribution:
    """Return the check's message, and its function if that can be told."""
    message_only = Contribution(findings=[_bare_finding(stop)])
    ir = find_ir(stop.compiler)
    if not ir:
        return message_only
    return _from_arguments(stop, ir) or _from_rerun(stop, ir) or message_only

"""The functions that MLIR's verifier rejects, as a subject's answer."""

from __future__ import annotations

from lldb_helpers.base.errors import HelperError
from lldb_helpers.llvm.stop import Outline, Stop
from lldb_helpers.report.kinds import Kind
from lldb_helpers.subjects.evidence import Basis, Evidence
from lldb_helpers.subjects.mlir import records
from lldb_helpers.subjects.mlir.in_frames import Work, mlir_work
from lldb_helpers.subjects.mlir.verifier import verify
from lldb_helpers.subjects.protocol import Claim, Contribution

_REJECTED = Evidence(Basis.REJECTED, "MLIR's verifier rejects it")
_MAX_FUNCTIONS = 200  # that are printed


def rejected(stop: Stop, work: Work) -> Contribution:
    """Return what the verifier rejects now, in the operation that the innermost pass is on."""
    compiler = stop.compiler
    diagnostics, problem = verify(compiler, work.scope)
    if problem:
        compiler.warn(f"MLIR's verifier was not run to its end: {problem}")
    claims: dict[int, Claim] = {}
    for diagnostic in diagnostics:
        function = records.function_of(compiler, diagnostic)
        if function and function.operation.address not in claims and len(claims) < _MAX_FUNCTIONS:
            record = records.function_record(compiler, function, diagnostic.operation)
            claims[function.operation.address] = Claim(record, _REJECTED)
    broken = list(claims.values())
    first = diagnostics[0] if diagnostics else None
    is_in_function = first is not None and records.function_of(compiler, first) is not None
    operation = first.operation if first else None
    return Contribution(
        outline=Outline(Kind.MLIR_VERIFIER, None),
        culprit=broken.pop(0) if is_in_function else None,
        other_culprits=broken,
        findings=[records.finding_of(compiler, diagnostic) for diagnostic in diagnostics],
        operation=records.operation_record(compiler, operation) if operation else None,
    )


def verify_current_operation(stop: Stop) -> Contribution | None:
    """Return the same for `verifier-culprit`, or None if the thread isn't at work on MLIR."""
    work = mlir_work(stop)
    if not work:
        return None
    diagnostics, problem = verify(stop.compiler, work.scope)
    if problem and not diagnostics:
        raise HelperError(f"MLIR's verifier could not be run: {problem}")
    if work.scope != work.root:
        stop.compiler.warn(f"only the {work.scope.name} that the pass is on was verified")
    return rejected(stop, work)

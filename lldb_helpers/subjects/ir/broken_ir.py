"""What the verifier says when it is run again, as a contribution to the report."""

from __future__ import annotations

from lldb_helpers.base.errors import HelperError
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.subjects.evidence import Basis, Evidence
from lldb_helpers.subjects.ir.current_function import Culprit, find_culprit, modules
from lldb_helpers.subjects.ir.find import require_ir
from lldb_helpers.subjects.ir.objects import IR
from lldb_helpers.subjects.ir.records import describe_function, finding_of, function_findings
from lldb_helpers.subjects.ir.verifier import NO_VERDICT, ModuleVerdict, verify_module
from lldb_helpers.subjects.protocol import Claim, Contribution

_MAX_PRINTED_FUNCTIONS = 200  # each takes a pass over the whole module
_MAX_MODULES = 4  # a linker can hold thousands


def first_broken_module(
    compiler: Compiler, ir: IR, current: Culprit | None
) -> tuple[int, ModuleVerdict]:
    """Return the current function's module, or else the first broken one, with its verdict."""
    if current:
        return current.function.module, verify_module(compiler, ir, current.function.module)
    module, verdict = 0, NO_VERDICT
    for count, held in enumerate(modules(compiler, ir)):
        if count == _MAX_MODULES:
            compiler.warn(f"only the first {_MAX_MODULES} modules of this thread were verified")
            break
        module, verdict = held, verify_module(compiler, ir, held)
        if verdict.is_broken:
            break
    return module, verdict


def rejection(verdict: ModuleVerdict) -> Evidence:
    """Return the evidence against a broken function.

    Memory that the verifier can't get through may have been damaged after the failure.
    """
    if verdict.finished:
        return Evidence(Basis.REJECTED, "the verifier rejects it")
    return Evidence(Basis.HINT, "the verifier rejects it, but can't finish the module")


def contribution_of(
    compiler: Compiler, ir: IR, verdict: ModuleVerdict, current: Culprit | None
) -> Contribution:
    """Return the broken functions. The one that the compiler was on comes first, if it is one."""
    first = current.function if current else None
    claims: list[Claim] = []
    findings = []
    for function in sorted(verdict.by_function, key=lambda function: function != first):
        record = describe_function(compiler, ir, function, len(claims) < _MAX_PRINTED_FUNCTIONS)
        claims.append(Claim(record, rejection(verdict)))
        findings += function_findings(compiler, ir, function, record, verdict.by_function[function])
    if len(claims) > _MAX_PRINTED_FUNCTIONS:
        compiler.warn(f"only {_MAX_PRINTED_FUNCTIONS} functions have their IR here; use `ir-dump`")
    findings += [finding_of(complaint) for complaint in verdict.module_level]
    culprit = claims[0] if claims else None
    return Contribution(culprit=culprit, other_culprits=claims[1:], findings=findings)


def verify_current_module(stop: Stop) -> Contribution:
    """Return what the verifier says of the thread's module now, whatever it stopped for."""
    compiler = stop.compiler
    ir = require_ir(compiler)
    current = find_culprit(stop, ir, scan=False)
    _, verdict = first_broken_module(compiler, ir, current)
    if not verdict.is_broken and not verdict.finished:
        raise HelperError("; ".join(compiler.warnings) or "no module was found to verify")
    return contribution_of(compiler, ir, verdict, current)

"""Says why `blame` has nothing to ask about a failure, and names a command that does help."""

from __future__ import annotations

from lldb_helpers.report.kinds import Kind, Language
from lldb_helpers.report.model import Report

NO_INSTRUCTION = (
    "the failure is not about an instruction that is broken, dangling or impossible to select"
)
_OTHER_IRS = {Language.SIL: "SIL", Language.MLIR: "MLIR"}
_VERIFIED_IRS = {
    Kind.SIL_VERIFIER: "SIL",
    Kind.MLIR_VERIFIER: "MLIR",
    Kind.MACHINE_VERIFIER: "machine code",
}


def _instead(report: Report) -> str:
    """Return what to run instead. That is `bisect` only where the report itself advises it."""
    if any(step.startswith("lldb-helpers bisect ") for step in report.next_steps):
        return "`lldb-helpers bisect` finds the pass"
    return "`lldb-helpers run --bundle DIR` explains it, and writes a reproducer"


def _place(report: Report) -> str | None:
    """Return what the failure is in, if that is known not to be LLVM IR."""
    if report.function and report.function.language in _OTHER_IRS:
        return _OTHER_IRS[report.function.language]
    return _VERIFIED_IRS.get(report.kind)


def without_ir(report: Report) -> str:
    """Return the refusal for a process that holds no LLVM IR."""
    place = _place(report)
    fact = f"the failure is in {place}" if place else "the process that fails holds none"
    return f"`blame` watches only LLVM IR, and {fact}; {_instead(report)}"


def without_instruction(report: Report) -> str:
    """Return the refusal for a failure that leads to no instruction."""
    if _place(report):
        return without_ir(report)
    if report.phase:
        return f"{NO_INSTRUCTION}, but is in clang ({report.phase}); {_instead(report)}"
    return f"{NO_INSTRUCTION}; {_instead(report)}, or give --function and --instruction"

"""Tells whether a compile failed of the same bug as another compile, or as a Report."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lldb_helpers.platforms.signals import MEMORY_FAULTS
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.model import Report
from lldb_helpers.toolchain.pass_names import unqualified
from lldb_helpers.toolchain.stderr import REPORT_KINDS, PrintedFailure, PrintedKind, read_failure

SIGNAL_KINDS = (Kind.SEGFAULT, Kind.STACK_OVERFLOW, Kind.SIGNAL)  # these have no message
_NUMBERS = r"0x[0-9a-f]+|\bt?\d+\b|-[0-9a-f]{6}(?=\.o)"  # the last is in clang's temporary files


def same_failure(one: PrintedFailure | None, other: PrintedFailure | None) -> bool:
    """Return whether both are of one bug, whatever the addresses, value numbers and function."""
    if one is None or other is None:
        return False
    return one.kind == other.kind and _identity(one) == _identity(other)


def fails_alike(report: Report, status: int | None, stderr: str) -> bool:
    """Return whether a compile that ended so failed as the report says that the original did."""
    failure = read_failure(status, stderr)
    if failure is None:
        return False
    is_same_kind = REPORT_KINDS.get(failure.kind) == report.kind
    if report.kind in (Kind.VERIFIER, Kind.MACHINE_VERIFIER):
        return is_same_kind and _has_same_complaint(report, stderr)
    if report.kind == Kind.SIL_VERIFIER:
        return is_same_kind and (report.message or "") in stderr
    if report.kind in (Kind.HANG, Kind.OUT_OF_MEMORY, Kind.SANITIZER):
        return is_same_kind
    if report.kind in SIGNAL_KINDS:
        return by_same_signal(report, failure) and _in_same_pass(report, failure, stderr)
    if not report.message:  # a core can lack it
        return is_same_kind and _in_same_pass(report, failure, stderr)
    banner = "LLVM ERROR: " if report.kind in (Kind.ISEL, Kind.FATAL_ERROR) else ""
    return same_failure(read_failure(1, banner + report.message), failure)


def _identity(failure: PrintedFailure) -> str | None:
    """Return what tells this failure from others of its kind."""
    if failure.kind == PrintedKind.TEST:
        return None
    if failure.kind == PrintedKind.CRASH:
        # The signal comes last: with a corrupt heap or a full stack, it varies.
        return failure.running_pass or failure.frame or failure.signal
    message = re.sub(r" \(in function: .*| in function \S+", "", failure.message)
    if failure.kind == PrintedKind.FATAL_ERROR:
        # A node's or an instruction's opcode tells the bug. Its operands vary with the passes.
        message = re.sub(r"^(Cannot select:) .*? = ([\w:]+).*", r"\1 \2", message)
        message = re.sub(r"^(.*?:) .*?\b(G_[A-Z_]+).*", r"\1 \2", message)
    return re.sub(_NUMBERS, "N", message)


def _has_same_complaint(report: Report, stderr: str) -> bool:
    """Return whether the verifier repeats one of the report's findings, if it has any."""
    return not report.findings or any(finding.message in stderr for finding in report.findings)


def by_same_signal(report: Report, failure: PrintedFailure) -> bool:
    """Return whether the same signal killed both."""
    return failure.signal is not None and is_same_signal(report.signal, failure.signal)


def is_same_signal(
    one: str | None, other: str | None, alike: Sequence[str] = MEMORY_FAULTS
) -> bool:
    """Return whether one bug could give both signals. A wild pointer gives any of `alike`."""
    return one == other or (one in alike and other in alike)


def _in_same_pass(report: Report, failure: PrintedFailure, stderr: str) -> bool:
    """Return whether the stack dump shows the report's pass, or at least no other place."""
    if report.pass_class and re.search(rf"{re.escape(report.pass_class)}(::|\d)run", stderr):
        return True
    if failure.running_pass:
        # A plugin's pass goes by its class, whose namespace a report may leave out.
        running = [failure.running_pass, *re.split(r"[(),<]", failure.running_pass)]
        reported = filter(None, [report.pass_name, report.pass_class])
        return not set(map(unqualified, running)).isdisjoint(map(unqualified, reported))
    # Before LLVM 19 there is no stack entry. The trace then counts only against another pass.
    outside_passes = re.search(r"LLParser|BitcodeReader|verify(Module|Function)", stderr)
    in_another_pass = (failure.frame or "").endswith("::run")
    return bool(report.pass_name) and not outside_passes and not in_another_pass

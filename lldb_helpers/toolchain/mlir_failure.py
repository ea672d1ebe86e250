"""Tells whether MLIR's opt driver failed of the same bug twice. Its stack dump names no pass."""

from __future__ import annotations

from lldb_helpers.platforms.signals import MEMORY_FAULTS
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.model import Report
from lldb_helpers.toolchain.same_failure import (
    SIGNAL_KINDS,
    fails_alike,
    is_same_signal,
    same_failure,
)
from lldb_helpers.toolchain.stderr import PrintedFailure, PrintedKind, named_frames, read_failure

# What a wild pointer can end in. The heap's own checks abort.
_SIGNALS_OF_CORRUPTION = (*MEMORY_FAULTS, "SIGABRT")


def is_same_bug(one: PrintedFailure | None, other: PrintedFailure | None) -> bool:
    """Return whether two runs of the same passes failed alike."""
    if one and other and one.kind == other.kind == PrintedKind.CRASH:
        return is_same_signal(one.signal, other.signal, _SIGNALS_OF_CORRUPTION)
    return same_failure(one, other)


def fails_as_reported(report: Report, status: int | None, stderr: str) -> bool:
    """Return whether a run of the report's passes, which ended so, failed as the original did."""
    failure = read_failure(status, stderr)
    if failure is None:
        return False
    if failure.kind == PrintedKind.ERROR:  # the verifier's diagnostic, or a pass's own
        message = (report.message or "").partition("\n")[0]
        if not message:
            return report.kind == Kind.MLIR_VERIFIER
        is_alike = message in stderr or same_failure(failure, PrintedFailure(failure.kind, message))
        return is_alike and report.kind in (Kind.MLIR_VERIFIER, Kind.FATAL_ERROR)
    if report.kind in SIGNAL_KINDS:
        is_alike = is_same_signal(failure.signal, report.signal, _SIGNALS_OF_CORRUPTION)
        return failure.kind == PrintedKind.CRASH and is_alike
    return fails_alike(report, status, stderr)


def crash_site(stderr: str) -> str | None:
    """Return the innermost function of a crash's backtrace that has a name."""
    return next(iter(named_frames(stderr)), None)

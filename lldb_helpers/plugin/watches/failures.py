"""The breakpoints that stop a compiler as it fails."""

from __future__ import annotations

import lldb

from lldb_helpers.api.session import Session
from lldb_helpers.diagnosis.registry import SUBJECTS, failing_subject
from lldb_helpers.llvm import routines as llvm_routines
from lldb_helpers.plugin.watches.breakpoints import OURS, Resolver, arm, named
from lldb_helpers.plugin.watches.stale_frames import with_fresh_frames
from lldb_helpers.plugin.watches.verifier_checks import VerifierCheck, is_new_failure
from lldb_helpers.process.hit import Hit
from lldb_helpers.report.kinds import Kind

FATAL_ERROR = f"{OURS}_fatal"
OTHER_FAILURES = f"{OURS}_failures"
VERIFIER = f"{OURS}_verifier"
SUBJECT_STOPS = f"{OURS}_reader"  # users may have scripts that name it so


class FatalError(Resolver):
    """report_fatal_error"""

    routines = (llvm_routines.REPORT_FATAL_ERROR,)


class OtherFailures(Resolver):
    """llvm_unreachable, failed assertions and allocations, and sanitizers' errors"""

    routines = (
        llvm_routines.UNREACHABLE,
        llvm_routines.REPORT_BAD_ALLOC,
        llvm_routines.FAILED_ASSERTION,
        *llvm_routines.SANITIZER_STOPS,
    )


class SubjectStops(Resolver):
    """errors whose evidence is gone by the time that they are fatal"""

    routines = tuple(routine for subject in SUBJECTS for routine in subject.stops)


class VerifierErrors(Resolver):
    """errors among which are those of another verifier, such as MLIR's"""

    routines = tuple(routine for subject in SUBJECTS for routine in subject.verifier_stops)


@with_fresh_frames
def is_subject_failure(frame: lldb.SBFrame, _location: object, _dict: object) -> bool:
    """Return whether to stop: only if a subject takes the hit for a failure of its own."""
    return failing_subject(Hit(frame)) is not None


@with_fresh_frames
def is_sink(frame: lldb.SBFrame, _location: object, _dict: object) -> bool:
    """Return whether to stop: in code with no symbols, only if the candidate is proved."""
    if not frame.GetSymbol().IsSynthetic():
        return True
    with Session.at(frame, may_run_code=False) as session:
        return session.stop.failure.kind != Kind.NONE


def arm_subject_stops(target: lldb.SBTarget) -> None:
    """Stop where the subjects ask to."""
    arm(target, SUBJECT_STOPS, SubjectStops, is_subject_failure)


def arm_verifier(target: lldb.SBTarget) -> None:
    """Stop at each failed check, and at the fatal error: a shared library hides the checks."""
    arm(target, VERIFIER, VerifierCheck, is_new_failure)
    arm(target, FATAL_ERROR, FatalError, is_sink)
    if not named(target, SUBJECT_STOPS):
        arm(target, SUBJECT_STOPS, VerifierErrors, is_subject_failure)


def arm_all(target: lldb.SBTarget) -> None:
    """Stop at every failure but a signal, for which lldb stops by itself."""
    arm_verifier(target)
    arm(target, OTHER_FAILURES, OtherFailures, is_sink)
    arm_subject_stops(target)

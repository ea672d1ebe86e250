"""MLIR as a subject. Its units are functions, of any dialect."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from lldb_helpers.llvm.stop import Outline, Stop
from lldb_helpers.process.hit import Hit
from lldb_helpers.process.snapshot import Snapshot
from lldb_helpers.report.kinds import CRASH_KINDS, Kind, Language
from lldb_helpers.subjects.mlir import records
from lldb_helpers.subjects.mlir.broken import rejected, verify_current_operation
from lldb_helpers.subjects.mlir.failed_verifier import (
    is_at_error,
    is_crash_in_clean_up,
    is_error_after_pass,
)
from lldb_helpers.subjects.mlir.find import operations
from lldb_helpers.subjects.mlir.functions import functions_in, title_of
from lldb_helpers.subjects.mlir.in_frames import Work, current_work, mlir_work
from lldb_helpers.subjects.mlir.lookup import print_named_operation
from lldb_helpers.subjects.mlir.module_text import print_module
from lldb_helpers.subjects.mlir.passes import PassName, pass_names
from lldb_helpers.subjects.mlir.printing import print_whole
from lldb_helpers.subjects.mlir.routines import ERROR_STOPS, PRINT_OPERATION
from lldb_helpers.subjects.mlir.verifier import about_lost_operands, verify
from lldb_helpers.subjects.protocol import (
    NO_FUNCTION,
    NOT_PRINTED,
    Claim,
    Contribution,
    Listing,
    OwnPass,
    Subject,
    Unit,
    Verdict,
    Wanted,
)


def _with_passes(outline: Outline, names: Sequence[PassName]) -> Contribution:
    if not names:
        return Contribution(outline=outline)
    return Contribution(
        outline=outline._replace(pass_name=names[0].argument, pass_class=names[0].class_name),
        outer_passes=[name.argument for name in names[1:]],
    )


def _at_work(stop: Stop, work: Work, outline: Outline) -> Contribution:
    """Return the passes, the pattern, and the function with its operation."""
    compiler, function, operation = stop.compiler, work.function, work.operation
    findings = []
    if not compiler.has(PRINT_OPERATION):
        compiler.warn(f"MLIR's functions can't be named or printed: {compiler.why_not_found}")
    # A healthy pass has lost operands too, for the moment in which it erases their users.
    if function and outline.kind in CRASH_KINDS:
        lost = about_lost_operands(compiler, function.operation)
        findings = [records.finding_of(compiler, diagnostic) for diagnostic in lost]
    record = records.function_record(compiler, function, operation) if function else None
    return dataclasses.replace(
        _with_passes(outline, pass_names(compiler, work.passes)),
        culprit=Claim(record, work.evidence) if record else None,
        operation=records.operation_record(compiler, operation) if operation else None,
        pattern=work.pattern.name if work.pattern else None,
        findings=findings,
    )


def _verifier_failure(stop: Stop) -> Contribution:
    outline = stop.outline._replace(kind=Kind.MLIR_VERIFIER, signal=None)
    work = current_work(stop)
    verdict = rejected(stop, work) if work else Contribution()
    if not work or not verdict.findings:
        stop.compiler.warn("the verifier's diagnostic is only in the compiler's stderr")
        return _at_work(stop, work, outline) if work else Contribution(outline=outline)
    outline = outline._replace(message=verdict.findings[0].message)
    passes = _with_passes(outline, pass_names(stop.compiler, work.passes))
    return dataclasses.replace(verdict, outline=passes.outline, outer_passes=passes.outer_passes)


def _at_verifier_error(stop: Stop) -> Contribution | None:
    """Return the failure of the verifier, if some thread is about to report one."""
    compiler = stop.compiler
    for stack in compiler.snapshot.stacks(first=compiler.stack):
        if is_at_error(Hit(stack.lldb_frame(0))) and is_error_after_pass(compiler.snapshot, stack):
            with compiler.on_thread(stack) as verifying:
                return _verifier_failure(stop if verifying is compiler else Stop(verifying))
    return None


class MlirSubject(Subject):
    """The function that a pass is on, or that the verifier rejects after one."""

    name = "mlir"
    language = Language.MLIR
    stops = verifier_stops = ERROR_STOPS

    def is_failing(self, hit: Hit) -> bool:
        """Return whether the error is the verifier's, after a pass. Any other is the user's."""
        if not is_at_error(hit):
            return False
        snapshot = Snapshot(hit.process)
        return is_error_after_pass(snapshot, snapshot.stack(hit.frame.GetThread()))

    def ends_earlier_failure(self, stop: Stop) -> bool:
        """Return whether the crash came in the clean-up, which broken IR often doesn't survive."""
        return is_crash_in_clean_up(stop)

    def find(self, stop: Stop) -> list[Unit]:
        """Return the selected frame's function."""
        work = mlir_work(stop)
        if not work or not work.function:
            return []
        return [Unit(work.function.operation.address, work.evidence)]

    def why_no_unit(self, stop: Stop) -> str | None:
        """Return the error for a pass that is on no one function."""
        return NO_FUNCTION if mlir_work(stop) else None

    def units_by_name(self, stop: Stop) -> dict[str, Unit]:
        """Return the module's functions. Of several with one name, the current one counts."""
        work = mlir_work(stop)
        if not work:
            return {}
        functions = functions_in(stop.compiler, work.root)
        if work.function:
            functions.append(work.function)
        return {function.name: Unit(function.operation.address) for function in functions}

    def title(self, stop: Stop, unit: Unit) -> str | None:
        """Return words such as `@f` or `the module`, or None if no block lists it."""
        operation = operations(stop.compiler).identify(unit.address)
        return title_of(stop.compiler, operation) if operation else None

    def print(self, stop: Stop, unit: Unit) -> Listing:
        """Return the function as MLIR prints it, and the line of the operation in play."""
        compiler, work = stop.compiler, current_work(stop)
        operation = operations(compiler).identify(unit.address)
        if not operation:
            return NOT_PRINTED
        listing = records.listing_of(compiler, operation, title_of(compiler, operation))
        in_play = work.operation if work else None
        line = print_whole(compiler, operation).line_of(in_play) if in_play else None
        return listing._replace(marks=[line] if line else [])

    def print_wanted(self, stop: Stop, wanted: Wanted) -> Listing | None:
        """Return the root, or the operation of a variable or an address."""
        if not wanted.what:
            work = mlir_work(stop)
            return print_module(stop.compiler, work.root) if work else None
        if wanted.whole_module or wanted.what.startswith("@"):
            return None
        return print_named_operation(stop, wanted.what)

    def verify(self, stop: Stop, unit: Unit) -> Verdict | None:
        """Return what `mlir::verify` says of the function."""
        compiler = stop.compiler
        operation = operations(compiler).identify(unit.address)
        if not operation:
            return None
        diagnostics, problem = verify(compiler, operation)
        return Verdict([records.finding_of(compiler, each) for each in diagnostics], not problem)

    def verify_module(self, stop: Stop) -> Contribution | None:
        """Return what `mlir::verify` rejects in the operation that the pass is on."""
        return verify_current_operation(stop)

    def own_pass(self, stop: Stop) -> OwnPass | None:
        """Return the innermost pass, with its operations."""
        compiler, work = stop.compiler, current_work(stop)
        names = pass_names(compiler, work.passes) if work else []
        if not work or not names:
            return None
        # An operation in the frames may be left over, which would pass for progress.
        function = work.function.name if work.function and work.evidence.is_proof else None
        return OwnPass(names[0].argument, function, operations(compiler).walk(work.scope))

    def explain(self, stop: Stop) -> Contribution | None:
        """Return the passes, the pattern and the operation, or what the verifier has rejected."""
        if stop.kind == Kind.NONE and (failure := _at_verifier_error(stop)):
            return failure
        work = current_work(stop)
        if not work:
            return None
        if not mlir_work(stop):
            return Contribution(
                outer_passes=[name.argument for name in pass_names(stop.compiler, work.passes)]
            )
        return _at_work(stop, work, stop.outline)

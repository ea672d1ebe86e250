"""Makes scripts of what `bisect` found in MLIR's opt driver."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from lldb_helpers.base.encoding import decode
from lldb_helpers.bisection.guilty_pass import Effect, GuiltyPass
from lldb_helpers.bisection.mlir.alone import makes_same_change
from lldb_helpers.bundle.attempts import Attempt, best_of
from lldb_helpers.bundle.folder import Manifest, Origin
from lldb_helpers.bundle.mlir.attempts import OptRunner, bundle_files
from lldb_helpers.bundle.mlir.paths import Paths
from lldb_helpers.bundle.module_state import ModuleState
from lldb_helpers.report.kinds import Kind, Language
from lldb_helpers.report.model import Finding, Report
from lldb_helpers.toolchain.command_line import CompilerCommand
from lldb_helpers.toolchain.mlir_command import read_arguments
from lldb_helpers.toolchain.stderr import PrintedKind
from lldb_helpers.toolchain.tools import plainest_name


def attempts_on_answer(guilty: GuiltyPass, runner: OptRunner, paths: Paths) -> Iterator[Attempt]:
    """Yield the attempts at the pass alone on its input, then at the whole command."""
    parts = guilty.mlir
    assert parts
    if parts.on_entry and parts.alone:
        module = ModuleState(parts.on_entry, Origin.PASS_ENTRY, guilty.pass_name)
        passes = paths.passes(parts.alone)
        if guilty.fails_test:
            yield _attempt_at_change(guilty, runner, module, passes)
        else:
            yield runner.attempt(module, passes, runner.succeeds(module, []))
    if parts.input and not guilty.fails_test:
        yield runner.attempt(ModuleState(parts.input, Origin.INPUT), paths.passes(parts.passes))


def _attempt_at_change(
    guilty: GuiltyPass, runner: OptRunner, module: ModuleState, passes: list[str]
) -> Attempt:
    attempt = runner.untried(module, passes, prints=True)
    ran = runner.run(attempt)
    is_alike = ran.status == 0 and makes_same_change(guilty, decode(runner.printed.read_bytes()))
    return replace(attempt, reproduces=is_alike, outcome=ran.outcome)


def reproducer_of_answer(
    guilty: GuiltyPass, compiler: CompilerCommand, report: Report, manifest: Manifest, scratch: Path
) -> dict[str, str]:
    """Return the best module and script, by file name, and finish the report and the manifest."""
    assert guilty.mlir
    if report.function:
        report.function.language = Language.MLIR
    if guilty.effect == Effect.BREAKS and guilty.failure.kind == PrintedKind.ERROR:
        report.kind = Kind.MLIR_VERIFIER
        report.findings = [Finding(guilty.function, guilty.failure.message)]
    elif guilty.failure.kind == PrintedKind.ERROR:  # the pass's own, which ends the compile
        report.kind = Kind.FATAL_ERROR
    manifest.llvm_release = compiler.llvm_release
    manifest.pipeline = guilty.mlir.pipeline
    paths = Paths(os.getcwd())
    options = paths.options(read_arguments(compiler.arguments, compiler.mlir_help or "").options)
    program = plainest_name(compiler.executable, os.path.basename(compiler.executable))
    runner = OptRunner(report, program, options, scratch, manifest.run_seconds)
    best = best_of(attempts_on_answer(guilty, runner, paths))
    if not best:
        report.reproduces = False
        manifest.notes.append(guilty.why_unconfirmed or "the pass can't be run alone")
        return {}
    manifest.notes += paths.notes
    return bundle_files(best, report, manifest)

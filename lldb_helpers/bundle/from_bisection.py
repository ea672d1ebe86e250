"""Makes a bundle of the answer of `bisect`: the module on entry to the guilty pass."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path

from lldb_helpers.base.janitor import scratch_folder
from lldb_helpers.bisection import damage
from lldb_helpers.bisection.guilty_pass import GuiltyPass, Replay, to_json
from lldb_helpers.bisection.llvm_dumps import printing_options
from lldb_helpers.bisection.llvm_log import read_executions
from lldb_helpers.bisection.text import headline
from lldb_helpers.bundle import folder as files
from lldb_helpers.bundle.attempts import HANG_SECONDS, Attempt, RecipeRunner, best_of
from lldb_helpers.bundle.folder import Manifest, Origin, Shows
from lldb_helpers.bundle.markdown import markdown_text, summary_text
from lldb_helpers.bundle.mlir.from_answer import reproducer_of_answer
from lldb_helpers.bundle.module_state import ModuleState
from lldb_helpers.bundle.recipes import Recipe, Recipes
from lldb_helpers.bundle.swift import swift_reproducer
from lldb_helpers.report.capture import ProcessCapture
from lldb_helpers.report.json_form import json_text
from lldb_helpers.report.kinds import VERIFIER_KINDS, Language
from lldb_helpers.report.model import Finding, Function, Report
from lldb_helpers.report.wire import Invocation
from lldb_helpers.toolchain.command_line import SIL_LIMIT, CompilerCommand
from lldb_helpers.toolchain.ir_text import is_module, target_triple
from lldb_helpers.toolchain.options import options_of
from lldb_helpers.toolchain.stderr import PrintedFailure, PrintedKind


def write_bundle(folder: str, guilty: GuiltyPass, timeout: float | None) -> str:
    """Write the bundle into `folder`, and return the lines that describe it."""
    compiler = guilty.compiler
    assert compiler
    report = _report(guilty, compiler)
    manifest = Manifest(notes=[f"bisect: {headline(guilty)}"])
    if guilty.failure.kind == PrintedKind.HANG:
        manifest.seconds = max(timeout or 0, HANG_SECONDS)
    with scratch_folder() as scratch:
        texts = _reproducer(guilty, compiler, report, manifest, Path(scratch))
    if guilty.fails_test and manifest.shows:
        manifest.shows = Shows.CHANGE
    texts[files.MARKDOWN] = markdown_text(report, manifest, texts.get(manifest.text_module))
    data = {**files.bundle_data(report, manifest), "bisect": to_json(guilty)}
    texts[files.REPORT] = json_text(data)
    files.write_files(folder, texts)
    return summary_text(folder, report, manifest)


def _report(guilty: GuiltyPass, compiler: CompilerCommand) -> Report:
    """Return the report of the failure that the bundle's script is to repeat."""
    # The compile may have died of damage that a verifier finds at once in the replay.
    failure = guilty.failure
    if guilty.replay and guilty.replay.failure:
        failure = guilty.replay.failure
    report = Report(
        kind=failure.report_kind(),
        message=_message(failure),
        signal=failure.signal,
        executable=compiler.executable,
        command=list(compiler.command),
        cwd=os.getcwd(),
        pass_name=failure.running_pass or guilty.pass_name,
        pass_class=None if failure.running_pass or guilty.stale else guilty.pass_class,
        stack_entries=guilty.stack_entries,
    )
    if guilty.stale and not failure.running_pass:
        report.pass_name = guilty.stale.victim
    if guilty.function:
        language = Language.SIL if guilty.option == SIL_LIMIT else Language.LLVM_IR
        report.function = Function(guilty.function, evidence="found by bisect", language=language)
    if report.kind in VERIFIER_KINDS:
        report.findings = [Finding(guilty.function, failure.message)]
    return report


def _message(failure: PrintedFailure) -> str | None:
    """Return the compiler's own message, if it printed one."""
    if failure.kind in (PrintedKind.CRASH, PrintedKind.HANG):
        return None
    is_assertion = failure.kind == PrintedKind.ASSERTION
    return f"Assertion failed: {failure.message}" if is_assertion else failure.message


def _reproducer(
    guilty: GuiltyPass, compiler: CompilerCommand, report: Report, manifest: Manifest, scratch: Path
) -> dict[str, str]:
    """Return the best module and script, by file name, and describe them in the manifest."""
    if guilty.mlir:
        return reproducer_of_answer(guilty, compiler, report, manifest, scratch)
    if guilty.option == SIL_LIMIT and not guilty.fails_test:
        manifest.guilty_pass = guilty.pass_name
        at_limit = Invocation(guilty.command[compiler.position :], os.getcwd())
        return swift_reproducer(report, manifest, [at_limit], is_trusted=True)
    toolbox = compiler.toolbox(scratch)
    manifest.llvm_release = toolbox.release
    capture = ProcessCapture(files=compiler.plugins, folder=os.getcwd())
    recipes = Recipes(report, capture, options_of(compiler), toolbox)
    runner = RecipeRunner(recipes, scratch, manifest.run_seconds)
    best = best_of(_attempts(guilty, runner))
    if not best:
        return _without_script(guilty, report, manifest)
    report.reproduces = best.reproduces
    best.describe(manifest)
    manifest.notes += recipes.options.notes
    if not best.module.guilty_pass:
        manifest.notes.append(f"{files.MODULE} is the last LLVM IR that the compiler printed")
    return {files.MODULE: best.module.text, files.SCRIPT: best.script}


def _without_script(guilty: GuiltyPass, report: Report, manifest: Manifest) -> dict[str, str]:
    """Return the files of a bundle for a pass that neither opt nor llc can run."""
    report.reproduces = False
    manifest.notes.append(guilty.why_unconfirmed or "neither opt nor llc can run the pass")
    module = _on_entry(guilty)
    if not module:
        return {}
    manifest.origin = module.origin
    manifest.guilty_pass = module.guilty_pass
    return {files.MODULE: module.text}


def _on_entry(guilty: GuiltyPass) -> ModuleState | None:
    """Return the module on entry to the guilty pass, unless that works on machine code or SIL."""
    if guilty.module_before and is_module(guilty.module_before):
        return ModuleState(guilty.module_before, Origin.PASS_ENTRY, guilty.pass_name)
    return None


def _attempts(guilty: GuiltyPass, runner: RecipeRunner) -> Iterator[Attempt]:
    """Yield the scripts that have been tried, best first."""
    on_entry = _on_entry(guilty)
    if on_entry and guilty.replay:
        yield _try_replay(guilty, guilty.replay, on_entry, runner)
    if on_entry and not guilty.fails_test:
        yield runner.best_attempt(on_entry)
    if not guilty.last_module:
        return
    last = ModuleState(guilty.last_module, Origin.PASS_ENTRY)
    # A code generator's pass goes by a description. Knowing its target makes the tool llc.
    if " " in (guilty.failure.running_pass or "") or not guilty.pass_class:
        runner.recipes.capture.triple = target_triple(last.text)
    if not guilty.fails_test:
        yield runner.best_attempt(last)
    elif not on_entry and (replay := _whole_code_generator(guilty, last, runner.recipes)):
        yield _try_replay(guilty, replay, last, runner)


def _whole_code_generator(
    guilty: GuiltyPass, module: ModuleState, recipes: Recipes
) -> Replay | None:
    """Return the command of llc that prints what a machine pass does, starting from LLVM IR."""
    recipe = next(recipes.for_module(module, is_valid=True))
    program = recipes.toolbox.find(recipe.tool)
    if not program or not guilty.pass_argument:
        return None
    printing = printing_options(guilty.changed, [guilty.pass_argument], whole_module=False)
    return Replay(recipe.tool, program, recipe.arguments, tuple(printing), None)


def _try_replay(
    guilty: GuiltyPass, replay: Replay, module: ModuleState, runner: RecipeRunner
) -> Attempt:
    """Return the attempt at a script that runs the pass as `bisect` did to confirm it."""
    arguments = replay.arguments + (replay.printing if guilty.fails_test else ())
    attempt = Attempt(module, True, Recipe(replay.tool, arguments), replay.program, files.MODULE)
    runner.save(module)
    attempt, log = runner.run(attempt)
    if not guilty.fails_test:
        return attempt
    is_alike = damage.makes_same_change(guilty, read_executions(log))
    return dataclasses.replace(attempt, reproduces=is_alike)

"""The bundle of a process that failed in LLVM: from its memory, or else from running it again."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.janitor import scratch_folder
from lldb_helpers.bundle import folder as files
from lldb_helpers.bundle import refusals
from lldb_helpers.bundle.attempts import Attempt, RecipeRunner
from lldb_helpers.bundle.folder import Manifest, Origin
from lldb_helpers.bundle.module_state import NO_RERUN, RERUN_FAILED, ModuleState, SecondRun
from lldb_helpers.bundle.recipes import Recipes
from lldb_helpers.report.capture import ProcessCapture
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.model import Report
from lldb_helpers.report.stack_entries import failed_in_llvm
from lldb_helpers.toolchain.options import read_options
from lldb_helpers.toolchain.tools import Toolbox

_NO_MODULE = "no LLVM module was found in the process"
_NO_PASS_SEEN = "no LLVM pass was seen running, and no opt or llc command was seen to fail alike"


def llvm_reproducer(
    report: Report, capture: ProcessCapture, manifest: Manifest, second_run: SecondRun | None
) -> dict[str, str]:
    """Return the best module and script, by file name, and describe them in the manifest."""
    options = read_options(report, capture)
    # The tools are to be those of the LLVM that failed, and never of another in the process.
    binaries = [*capture.files[:1], capture.llvm_file] if capture.llvm_file else capture.files
    with scratch_folder() as scratch:
        toolbox = Toolbox(binaries, manifest.llvm_release, Path(scratch), report.llvm_version)
        recipes = Recipes(report, capture, options, toolbox)
        runner = RecipeRunner(recipes, Path(scratch), manifest.run_seconds)
        attempts = _attempts(runner, second_run, manifest.notes)
        best = max(attempts, key=lambda attempt: attempt.rank, default=None)
        version_notes = _version_notes(report, toolbox, best) if best else []
    if not best:
        reason = _NO_MODULE if capture.files else "lldb did not see the process fail"
        manifest.notes = (capture.warnings or [reason]) + manifest.notes
        return {}
    if not (best.reproduces or options.tool or failed_in_llvm(report)):
        return refusals.without_script(capture, manifest, _NO_PASS_SEEN)
    report.reproduces = best.reproduces
    manifest.notes += version_notes
    if best.module.origin == Origin.MEMORY:
        manifest.notes += capture.warnings
    only_verifies = report.kind == Kind.VERIFIER and not best.is_valid
    if not only_verifies:  # that script has none of the compiler's options
        manifest.notes += options.notes
    best.describe(manifest)
    if best.module_file == files.BITCODE:
        manifest.notes.append(
            f"only as bitcode does it fail alike, so the script reads {files.BITCODE}"
        )
    elif best.reproduces is False and not best.is_valid and not best.module.bitcode:
        manifest.notes.append("broken IR can't always be parsed back as it was")
    return _files_of(best, capture)


def _attempts(
    runner: RecipeRunner, second_run: SecondRun | None, notes: list[str]
) -> Iterator[Attempt]:
    """Yield the best attempt on each state of the IR until one will do, or else add a note."""
    recipes = runner.recipes
    report = recipes.report
    capture = recipes.capture
    if capture.module:
        in_memory = ModuleState(capture.module, Origin.MEMORY, bitcode=capture.bitcode)
        attempt = runner.best_attempt(in_memory)
        yield attempt
        if _will_do(attempt, report):
            return
    elif not failed_in_llvm(report):
        return  # it may be no compiler at all, so it isn't started again with other options
    if not second_run:
        notes.append(NO_RERUN)
        return
    # Imported here, since lldb loads this module and never needs bisection.
    from lldb_helpers.bundle.recapture import earlier_modules

    try:
        for module in earlier_modules(recipes, second_run):
            attempt = runner.best_attempt(module)
            yield attempt
            if _will_do(attempt, report):
                return
        notes.append("the IR from running again did no better")
    except HelperError as error:
        notes.append(f"{RERUN_FAILED}: {error}")


def _will_do(attempt: Attempt, report: Report) -> bool:
    """Return whether there is no need to look for earlier IR."""
    if attempt.reproduces is None:
        # Instruction selection leaves the IR alone, so there it needs no trial to be trusted.
        return report.kind == Kind.ISEL or attempt.module.origin != Origin.MEMORY
    return attempt.reproduces and attempt.is_valid


def _version_notes(report: Report, toolbox: Toolbox, attempt: Attempt) -> list[str]:
    """Return a note if the script was tried with a tool of another version than the failure's."""
    version = None if attempt.reproduces is None else toolbox.version_of(attempt.program)
    if not version or not report.llvm_version or report.llvm_version.startswith(version):
        return []
    return [f"{attempt.program} is of LLVM {version}, and the failure was in {report.llvm_version}"]


def _files_of(attempt: Attempt, capture: ProcessCapture) -> dict[str, str]:
    """Return the text of the attempt's script and modules, by file name."""
    module = attempt.module
    texts = {files.MODULE: module.text, files.SCRIPT: attempt.script}
    if module.bitcode and attempt.module_file == files.BITCODE:
        texts[files.BITCODE] = module.bitcode
    if capture.module and module.origin != Origin.MEMORY:
        texts[files.AT_FAILURE] = capture.module
    return texts

"""The bundle of a process that failed in MLIR: from running it again, or else from its memory."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.janitor import scratch_folder
from lldb_helpers.bundle.attempts import Attempt, best_of
from lldb_helpers.bundle.folder import MLIR_AT_FAILURE, MLIR_MODULE, Manifest, Origin
from lldb_helpers.bundle.mlir.attempts import OptRunner, bundle_files
from lldb_helpers.bundle.mlir.paths import Paths
from lldb_helpers.bundle.module_state import NO_RERUN, RERUN_FAILED, ModuleState, SecondRun
from lldb_helpers.report.capture import ProcessCapture
from lldb_helpers.report.kinds import Kind, Language
from lldb_helpers.report.model import Report
from lldb_helpers.toolchain import response_files
from lldb_helpers.toolchain.compilers import MLIR_OPT
from lldb_helpers.toolchain.mlir_command import (
    has_opt_driver,
    is_named_like_opt,
    names_a_pass,
    read_arguments,
)
from lldb_helpers.toolchain.mlir_pipeline import ROOT, pass_argument, pipeline_flags, read_steps
from lldb_helpers.toolchain.pipeline_text import Step
from lldb_helpers.toolchain.tools import Toolbox, overriding_tool, plainest_name

_MAX_SUSPECTS = 12  # a long pipeline has dozens of canonicalize


def failed_in_mlir(report: Report, capture: ProcessCapture) -> bool:
    """Return whether MLIR was at work, and had not handed over to LLVM."""
    if capture.mlir_module or (report.function and report.function.language == Language.MLIR):
        return True
    is_opt = is_named_like_opt(os.path.basename(report.executable or ""))
    has_frames = any("mlir::" in (frame.symbol or "") for frame in report.backtrace)
    return is_opt and has_frames and not capture.module


def mlir_reproducer(
    report: Report, capture: ProcessCapture, manifest: Manifest, second_run: SecondRun | None
) -> dict[str, str]:
    """Return the best module and script, by file name, and describe them in the manifest."""
    manifest.pipeline = capture.mlir_pipeline
    with scratch_folder() as scratch:
        search = _Search(report, capture, manifest, Path(scratch), second_run)
        best = best_of(search.attempts())
    if not best:
        manifest.notes += capture.warnings or ["no module with a pass to run on it was found"]
        return {MLIR_AT_FAILURE: capture.mlir_module} if capture.mlir_module else {}
    texts = bundle_files(best, report, manifest)
    manifest.notes += search.paths.notes
    if best.module.origin == Origin.MEMORY:
        manifest.notes += capture.warnings
    elif capture.mlir_module and capture.mlir_module != texts[MLIR_MODULE]:
        texts[MLIR_AT_FAILURE] = capture.mlir_module
    return texts


@dataclass
class _Search:
    """The search for a script that fails as the process did."""

    report: Report
    capture: ProcessCapture
    manifest: Manifest
    scratch: Path
    second_run: SecondRun | None

    def __post_init__(self) -> None:
        only = None if self.second_run else self.capture.files
        self.paths = Paths(self.capture.folder or os.getcwd(), only)
        release = self.manifest.llvm_release
        self.toolbox = Toolbox([self.report.executable or ""], release, self.scratch)

    def attempts(self) -> Iterator[Attempt]:
        """Yield the scripts that have been tried, best first."""
        own_help = self._own_help()
        program = overriding_tool(MLIR_OPT) or self._program(is_own=bool(own_help))
        words = response_files.expand(self.report.command[1:], self.paths.folder)
        options = self.paths.options(read_arguments(words, own_help).options) if own_help else []
        name = program or self.toolbox.usual_name(MLIR_OPT)
        runner = OptRunner(self.report, name, options, self.scratch, self.manifest.run_seconds)
        if own_help and self.second_run:
            yield from self._from_running_again(runner, self.second_run)
        if self.capture.mlir_module:
            module = ModuleState(self.capture.mlir_module, Origin.MEMORY)
            if program:
                yield from self._from_memory(runner, module)
            elif steps := self._suspects():
                yield runner.untried(module, self._flags(steps[0][-1:]))
        if own_help and not self.second_run:
            self.manifest.notes.append(NO_RERUN)

    def _own_help(self) -> str:
        """Return the help of the program that failed, if that is built on the opt driver.

        Any other program might do its work whatever it is asked, so it is not asked.
        """
        report = self.report
        executable = report.executable or ""
        is_given_passes = bool(self.second_run) and names_a_pass(report)
        if not (is_named_like_opt(os.path.basename(executable)) or is_given_passes):
            return ""
        return self._help_of(executable)

    def _help_of(self, program: str) -> str:
        help_text = self.toolbox.output_of(program, "--help-hidden")
        return help_text if has_opt_driver(help_text) else ""

    def _program(self, is_own: bool) -> str | None:
        """Return the program that failed, else its project's opt tool, else this LLVM's."""
        folder, name = os.path.split(self.report.executable or "")
        sibling = os.path.join(folder, f"{name.partition('-')[0]}-opt")  # iree-compile's iree-opt
        if not is_own and not (os.path.isfile(sibling) and self._help_of(sibling)):
            return self.toolbox.find_for_known_release(MLIR_OPT)
        path = os.path.join(folder, name) if is_own else sibling
        name = os.path.basename(path)
        return plainest_name(path, name, self.toolbox.usual_name(name))

    def _from_running_again(self, runner: OptRunner, second_run: SecondRun) -> Iterator[Attempt]:
        # Imported here, since lldb loads this module and never needs bisection.
        from lldb_helpers.bundle.mlir.from_answer import attempts_on_answer
        from lldb_helpers.bundle.recapture import bisect_again

        try:
            guilty = bisect_again(self.report, self.capture, second_run, for_bundle=True)
        except HelperError as error:
            self.manifest.notes.append(f"{RERUN_FAILED}: {error}")
            return
        if guilty.mlir:
            self.manifest.pipeline = guilty.mlir.pipeline or self.manifest.pipeline
            yield from attempts_on_answer(guilty, runner, self.paths)

    def _from_memory(self, runner: OptRunner, module: ModuleState) -> Iterator[Attempt]:
        """Yield the attempts on the module as it was, which a pass may have half rewritten."""
        if not runner.succeeds(module, []):
            if self.report.kind == Kind.MLIR_VERIFIER:
                yield runner.attempt(module, [], is_valid=False)
            elif suspects := self._suspects():
                attempt = runner.attempt(module, self._flags(suspects[0][-1:]), is_valid=False)
                yield replace(attempt, reproduces=False)  # it gets no further than the verifier
            return
        for steps in self._suspects():
            yield runner.attempt(module, self._flags(steps[-1:]))
        for steps in self._suspects():
            # If the passes before it fail too, a failure is no longer known to be this one's.
            if steps[:-1] and runner.succeeds(module, self._flags(steps[:-1])):
                yield runner.attempt(module, self._flags(steps))

    def _flags(self, steps: list[Step]) -> list[str]:
        return self.paths.passes(pipeline_flags(steps))

    def _suspects(self) -> list[list[Step]]:
        """Return each start of the pipeline that ends in a pass that was running."""
        running = list(filter(None, [self.report.pass_name, *self.report.outer_passes]))
        steps = read_steps(self.capture.mlir_pipeline or "")
        starts = [steps[:end] for end in range(1, len(steps) + 1)]
        listed = [start for name in running for start in starts if pass_argument(start[-1]) == name]
        return listed[:_MAX_SUSPECTS] or [[Step((ROOT,), name)] for name in running]

"""Tries a script that runs MLIR's passes on a module, and makes a bundle's files of the best."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lldb_helpers.bundle.attempts import Attempt, write_texts
from lldb_helpers.bundle.folder import MLIR_MODULE, SCRIPT, Manifest
from lldb_helpers.bundle.module_state import ModuleState
from lldb_helpers.bundle.recipes import Recipe
from lldb_helpers.report.model import Report
from lldb_helpers.toolchain.compilers import MLIR_OPT, Tool
from lldb_helpers.toolchain.mlir_command import ONE_THREAD
from lldb_helpers.toolchain.mlir_failure import fails_as_reported
from lldb_helpers.toolchain.run import Compiled, TimeLimit, run_compile

_PRINTED = "printed.mlir"


@dataclass
class OptRunner:
    """Runs one tool, with one set of options, in a scratch folder."""

    report: Report
    program: str
    options: Sequence[str]
    scratch: Path
    seconds: float  # for one run; a hang is one that outlasts it

    def untried(self, module: ModuleState, passes: Sequence[str], prints: bool = False) -> Attempt:
        """Return the attempt at running these passes, which `prints` the result if asked."""
        output = [] if prints else ["-o", os.devnull]
        recipe = Recipe(MLIR_OPT, (*self.options, ONE_THREAD, *passes, *output))
        return Attempt(module, True, recipe, self.program, MLIR_MODULE)

    def run(self, attempt: Attempt) -> Compiled:
        """Return how an attempt's script ends. `printed` then has its stdout."""
        write_texts(self.scratch, {MLIR_MODULE: attempt.module.text, SCRIPT: attempt.script})
        command = ["/bin/sh", "-c", f"exec /bin/sh {SCRIPT} > {_PRINTED}"]
        return run_compile(command, self.scratch / "log", TimeLimit(self.seconds), cwd=self.scratch)

    @property
    def printed(self) -> Path:
        """The file with what the last script printed."""
        return self.scratch / _PRINTED

    def succeeds(self, module: ModuleState, passes: Sequence[str]) -> bool:
        """Return whether these passes run on the module. With none, that is whether it is valid."""
        return self.run(self.untried(module, passes)).status == 0

    def attempt(self, module: ModuleState, passes: Sequence[str], is_valid: bool = True) -> Attempt:
        """Return the attempt at running these passes, with how it did."""
        attempt = self.untried(module, passes)
        ran = self.run(attempt)
        is_alike = fails_as_reported(self.report, ran.status, ran.stderr)
        return replace(attempt, is_valid=is_valid, reproduces=is_alike, outcome=ran.outcome)


def bundle_files(attempt: Attempt, report: Report, manifest: Manifest) -> dict[str, str]:
    """Return an attempt's module and script by file name, and describe them in the manifest."""
    report.reproduces = attempt.reproduces
    attempt.describe(manifest)
    manifest.tool = Tool(re.sub(r"-\d+$", "", os.path.basename(attempt.program)))  # as iree-opt
    return {MLIR_MODULE: attempt.module.text, SCRIPT: attempt.script}

"""Tells whether a smaller module of MLIR still shows a bundle's failure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lldb_helpers.base.encoding import decode, encode
from lldb_helpers.bundle.folder import MLIR_MODULE, Manifest
from lldb_helpers.bundle.reduce.interestingness import SITE_TRIALS, first_trial, run_script
from lldb_helpers.report.model import Report
from lldb_helpers.toolchain.compilers import MLIR_OPT
from lldb_helpers.toolchain.mlir_command import read_arguments
from lldb_helpers.toolchain.mlir_failure import crash_site, fails_as_reported, is_same_bug
from lldb_helpers.toolchain.run import TimeLimit, run_compile
from lldb_helpers.toolchain.stderr import PrintedFailure
from lldb_helpers.toolchain.tools import Toolbox, overriding_tool

_PRINT_DEADLINE = TimeLimit(300)  # ample to read and print any module


@dataclass
class Judge:
    """Runs the bundle's script, and its tool with no passes."""

    script: str
    reader: list[str]  # the tool, with the options that it needs to read the module
    seconds: float
    failure: PrintedFailure  # of the whole module
    site: str | None  # the function in which that crashes, if it is always the same
    scratch: Path

    def fails_alike(self, text: str) -> bool:
        """Return whether the script fails on this module as it does on the whole one."""
        ran = run_script(self.script, self._saved(text), self.seconds, self.scratch)
        if not is_same_bug(ran.failure, self.failure):
            return False
        return self.site is None or crash_site(ran.stderr) == self.site

    def printed(self, text: str, form: Sequence[str]) -> str | None:
        """Return the module as the tool prints it, or None if it is not valid."""
        output = self.scratch / "printed.mlir"
        command = [*self.reader, *form, self._saved(text).name, "-o", output.name]
        ran = run_compile(command, self.scratch / "log", _PRINT_DEADLINE, cwd=self.scratch)
        return decode(output.read_bytes()).rstrip("\n") + "\n" if ran.status == 0 else None

    def _saved(self, text: str) -> Path:
        path = self.scratch / MLIR_MODULE
        path.write_bytes(encode(text))
        return path


def judge_for(report: Report, manifest: Manifest, script: Path, text: str, scratch: Path) -> Judge:
    """Return the judge for a bundle. Raise NoResult if its script does not fail as it says."""
    module = scratch / MLIR_MODULE
    module.write_bytes(encode(text))
    test = first_trial(report, script, module, manifest, scratch, fails_as_reported)
    sites = set()
    if test.failure.signal:
        runs = (run_script(test.script, module, test.seconds, scratch) for _ in range(SITE_TRIALS))
        sites = {crash_site(ran.stderr) for ran in runs}
    site = sites.pop() if len(sites) == 1 else None
    program = overriding_tool(MLIR_OPT) or str(manifest.program)
    help_text = Toolbox([], None, scratch).output_of(program, "--help-hidden")
    options = read_arguments(manifest.arguments, help_text).options
    return Judge(test.script, [program, *options], test.seconds, test.failure, site, scratch)

"""The same-failure test. llvm-reduce runs it as a program, hundreds of times."""

import json
import os
import shlex
import signal
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Optional

from lldb_helpers.base.encoding import encode
from lldb_helpers.base.errors import NoResult
from lldb_helpers.bundle.folder import Manifest
from lldb_helpers.bundle.reduce.saved_text import read_text
from lldb_helpers.report.json_form import read_record, to_data
from lldb_helpers.report.model import Report
from lldb_helpers.toolchain.run import SLOWDOWN_MARGIN, Compiled, TimeLimit, run_compile
from lldb_helpers.toolchain.same_failure import fails_alike, same_failure
from lldb_helpers.toolchain.stderr import RUNAWAYS, PrintedFailure

SITE_TRIALS = 3  # to learn where a crash is: a use of freed memory crashes now here, now there
_MIN_SECONDS = 10.0  # parallel jobs must not make a short compile look hung
_MAX_JOBS = 8  # each holds a copy of the module, and most of their guesses are thrown away
_COMMAND_NOT_FOUND = 127  # the shell's status


def run_script(
    script: str, module: Optional[Path], seconds: float, scratch: Path, options: Sequence[str] = ()
) -> Compiled:
    """Return how a bundle's script ends on a module or, with none, on the files beside it."""
    # The file may have CRLF line ends, so the shell reads a copy, with the file as its $0.
    (scratch / "script").write_bytes(encode(read_text(Path(script))))
    command = ["/bin/sh", "-c", ". ./script", script, *options]
    if module:
        command.append(str(module.absolute()))
    return run_compile(command, scratch / "log", TimeLimit(seconds), cwd=scratch)


@dataclass(frozen=True)
class InterestingnessTest:
    """Tells whether the bundle's script fails on a smaller module as it does on the whole one."""

    script: str
    seconds: float
    failure: PrintedFailure  # of the whole module

    def accepts(self, module: Path) -> bool:
        """Return whether the module gives the same failure and, if a crash, in the same frame."""
        with tempfile.TemporaryDirectory() as scratch:
            ran = run_script(self.script, module, self.seconds, Path(scratch))
            failure = ran.failure
        if failure is None:
            return False
        return same_failure(failure, self.failure) and failure.frame == self.failure.frame


def write_test_program(
    test: object, scratch: Path, arguments: Sequence[str] = (), first: str = ""
) -> Path:
    """Return a program that runs the shell's lines `first`, then `main` of the test's module.

    Its arguments are the JSON of the dataclass `test`, then `arguments`, then the program's own.
    """
    settings = scratch / "test.json"
    settings.write_text(json.dumps(to_data(test)))
    module = type(test).__module__
    package_parent = Path(__file__).parents[3]
    code = f"import sys; sys.path.insert(0, sys.argv[1]); import {module} as t; t.main()"
    # -I and -S leave out the user's settings and site-packages, which slow down each start.
    words = [sys.executable, "-IS", "-c", code, str(package_parent), str(settings), *arguments]
    program = scratch / "same-failure.sh"
    program.write_bytes(encode(f'#!/bin/sh\n{first}exec {shlex.join(words)} "$@"\n'))
    program.chmod(0o700)
    return program


def parallel_jobs(failure: PrintedFailure) -> int:
    """Return how many tests to run at once."""
    # On a busy machine a slow compile would pass for the hang, and memory may not do for two.
    if failure.kind in RUNAWAYS:
        return 1
    return min(os.cpu_count() or 1, _MAX_JOBS)


def first_trial(
    report: Report,
    script: Path,
    module: Optional[Path],
    manifest: Manifest,
    scratch: Path,
    is_reported: Callable[[Report, Optional[int], str], bool] = fails_alike,
) -> InterestingnessTest:
    """Return the test for the whole module's failure. Raise NoResult if it isn't the report's."""
    ran = run_script(str(script), module, manifest.run_seconds, scratch)
    failure = ran.failure
    if ran.status == _COMMAND_NOT_FOUND:
        raise NoResult(f"{script.name} can't run ({failure}); install that tool, or see the script")
    if not failure or not is_reported(report, ran.status, ran.stderr):
        raise NoResult(
            f"{script.name} does not reproduce the failure (its result: {ran.outcome}), "
            "so there is nothing to reduce; see report.md"
        )
    seconds = manifest.seconds or max(_MIN_SECONDS, SLOWDOWN_MARGIN * ran.seconds)
    return InterestingnessTest(str(script), seconds, failure)


def exit_on_signals() -> None:
    """Have a test's program unwind when it is told to stop, which ends its compiler as well."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(1))


def main() -> None:
    """Exit with 0 if a module is interesting. The last arguments are the test's JSON and it."""
    exit_on_signals()
    settings, module = map(Path, sys.argv[-2:])
    test = read_record(InterestingnessTest, json.loads(settings.read_text()), "test")
    sys.exit(0 if test.accepts(module) else 1)

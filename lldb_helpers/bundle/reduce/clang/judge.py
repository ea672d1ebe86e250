"""The same-failure test for a source. The reducer runs it as a program, thousands of times."""

import json
import math
import shlex
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from lldb_helpers.base.encoding import encode
from lldb_helpers.bundle.reduce.clang.crash_site import CrashSite
from lldb_helpers.bundle.reduce.clang.validity import error_kinds, is_valid
from lldb_helpers.bundle.reduce.interestingness import exit_on_signals, run_script
from lldb_helpers.bundle.reduce.saved_text import read_text
from lldb_helpers.report.json_form import read_record
from lldb_helpers.toolchain.same_failure import is_same_signal, same_failure
from lldb_helpers.toolchain.stderr import (
    SHELL_SIGNAL_BASE,
    PrintedFailure,
    PrintedKind,
    read_failure,
)

_SMALL_SOURCE_BYTES = 20_000


@dataclass(frozen=True)
class Judge:
    """Tells whether the bundle's script fails on a smaller source as it does on the whole one."""

    script: str
    seconds: float
    failure: PrintedFailure  # of the whole source
    is_killed: bool  # by a signal, with or without a message
    site: CrashSite
    errors: list[str]  # the kinds that the whole source gets before it fails
    checker: list[str]  # a compiler that accepts the whole source, if there is one

    def accepts(self, source: Path) -> bool:
        """Return whether a source gives the same failure, and is no less valid."""
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            ran = run_script(self.script, source, self.seconds, scratch)
            if not self.fails_alike(ran.status, ran.stderr):
                return False
            return not self.checker or is_valid(self.checker, source, self.seconds, scratch)

    def quick_refusal(self, source: str, scratch: Path) -> str:
        """Return the shell's lines that refuse a small source on which the compiler survives.

        Nearly all that the reducer tries are such, and Python takes longer to start than they do
        to compile.
        """
        if not self.is_killed:
            return ""
        copy = scratch / "script-copy"  # as in `run_script`
        copy.write_bytes(encode(read_text(Path(self.script))))
        run = f"ulimit -t {math.ceil(self.seconds)}; . {shlex.quote(str(copy))}"
        return f"""\
if [ $(wc -c < {shlex.quote(source)}) -lt {_SMALL_SOURCE_BYTES} ]; then
    {shlex.join(["/bin/sh", "-c", run, self.script, source])} > /dev/null 2>&1
    [ $? -gt {SHELL_SIGNAL_BASE} ] || exit 1
fi
"""

    def fails_alike(self, status: Optional[int], stderr: str) -> bool:
        """Return whether a run that ended so has the same failure, and no new kind of error."""
        failure = read_failure(status, stderr)
        if failure is None or not error_kinds(stderr) <= set(self.errors):
            return False
        if self.failure.kind != PrintedKind.CRASH:
            return same_failure(failure, self.failure)
        is_alike = is_same_signal(failure.signal, self.failure.signal)
        return failure.kind == PrintedKind.CRASH and is_alike and self.site.matches(stderr)


def main() -> None:
    """Exit with 0 if a source is interesting, and put a copy of it in a folder.

    The last arguments are the judge's JSON, that folder, and the source.
    """
    exit_on_signals()
    settings, accepted, source = map(Path, sys.argv[-3:])
    judge = read_record(Judge, json.loads(settings.read_text()), "judge")
    if not judge.accepts(source):
        sys.exit(1)
    with tempfile.NamedTemporaryFile(dir=accepted.parent, delete=False) as copy:
        shutil.copyfile(source, copy.name)
    shutil.move(copy.name, accepted)  # so that the folder never has half a file

"""Runs a command in the same way each time: in silence, and at the same addresses."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from lldb_helpers.base.errors import HelperError, NoResult
from lldb_helpers.base.progress import draw_status
from lldb_helpers.runner.blame.addresses import can_fix_addresses, execve_at_fixed_addresses
from lldb_helpers.runner.live.outcome import Outcome
from lldb_helpers.runner.live.request import Request
from lldb_helpers.runner.live.supervisor import supervise
from lldb_helpers.runner.quiet import forbid_cores, quiet_environment
from lldb_helpers.toolchain.operands import reads_descriptor, reads_stdin

if TYPE_CHECKING:
    from lldb_helpers.runner.live.supervisor import Watch

_LINE_BYTES = 4096
_RANDOMISED = (
    "address randomisation can't be turned off, so no two runs would be alike; allow the "
    "`personality` system call (in Docker, with --security-opt seccomp=unconfined)"
)


def _saved_stdin(command: list[str], scratch: str) -> str:
    """Return a file with the command's stdin. A pipe that it doesn't read may never end."""
    is_file = stat.S_ISREG(os.fstat(0).st_mode)
    if not is_file and not reads_stdin(command, None):
        return os.devnull
    if os.isatty(0):
        raise HelperError("the command reads stdin, which is a terminal; name its input file")
    path = os.path.join(scratch, "stdin")
    start = os.lseek(0, 0, os.SEEK_CUR) if is_file else None
    with open(0, "rb", closefd=False) as source, open(path, "wb") as copy:
        shutil.copyfileobj(source, copy)
    if start is not None:
        os.lseek(0, start, os.SEEK_SET)
    return path


def _stdin_file() -> Path | None:
    """Return the file that is our stdin, if it has a name and none of it has been read."""
    file = Path(os.path.realpath("/dev/stdin"))
    return file if file.is_file() and os.lseek(0, 0, os.SEEK_CUR) == 0 else None


class RepeatedCommand:
    """The user's command. Its temporary files go into `scratch`."""

    def __init__(self, command: list[str], lldb: str | None, scratch: str, timeout: float) -> None:
        if reads_descriptor(command):
            raise HelperError("the command reads a pipe, and must be run many times; name a file")
        if not can_fix_addresses():
            raise HelperError(_RANDOMISED)
        forbid_cores()
        self.timeout = timeout  # for each run, not counting the time for which lldb has it
        self._command = command
        self._lldb = lldb
        self._runs = 0
        self._processor: set[int] = set()
        self.stdin_file = _stdin_file()
        self._stdin = _saved_stdin(command, scratch)
        self._stderr = os.path.join(scratch, "stderr")
        self._environment = quiet_environment(scratch)

    def keep_to_one_processor(self) -> bool:
        """Give later runs one processor, and return whether that is a change.

        LLVM's thread pools and rustc then start one worker, which does its jobs in one order.
        """
        if sys.platform != "linux":
            return False
        processors = os.sched_getaffinity(0)
        is_change = len(processors) > 1 and not self._processor
        self._processor = {min(processors)}
        return is_change

    def _execve(self, path: str, command: list[str], environment: dict[bytes, bytes]) -> None:
        if sys.platform == "linux" and self._processor:
            os.sched_setaffinity(0, self._processor)
        execve_at_fixed_addresses(path, command, environment)

    def run(self, watch: Watch | None = None, wants_capture: bool = False) -> Outcome:
        """Run it to its end, under `watch` or else as `run` would. An interrupt ends us too."""
        request = Request(
            self._command, lldb=self._lldb, timeout=self.timeout, wants_capture=wants_capture
        )
        self._runs += 1
        with contextlib.ExitStack() as cleanup:
            stdin = cleanup.enter_context(open(self._stdin, "rb"))
            stdout = cleanup.enter_context(open(os.devnull, "wb"))
            stderr = cleanup.enter_context(open(self._stderr, "wb"))
            draw_status(f"run {self._runs} of the command")
            cleanup.callback(draw_status, "")
            outcome = supervise(
                request,
                is_ours=True,
                streams={0: stdin.fileno(), 1: stdout.fileno(), 2: stderr.fileno()},
                environment=self._environment,
                execve=self._execve,
                watch=watch,
            )
        if outcome.interrupted:
            raise SystemExit(outcome.status)
        if outcome.timed_out:
            raise NoResult(
                f"the command did not end within {self.timeout:g} s; give a longer --timeout, or "
                "for a hang use `lldb-helpers bisect`"
            )
        return outcome

    @property
    def is_repeatable(self) -> bool:
        """Whether the user can give the command the same input again."""
        return self._stdin == os.devnull or self.stdin_file is not None

    @property
    def lacks_its_pipe(self) -> bool:
        """Whether our stdin is a pipe that the command is not given."""
        return self._stdin == os.devnull and stat.S_ISFIFO(os.fstat(0).st_mode)

    @property
    def first_error(self) -> str:
        """The first line that the last run printed on stderr; empty if there is none."""
        with open(self._stderr, errors="replace") as stderr:
            return stderr.readline(_LINE_BYTES).strip()

"""Runs a compile with a deadline, and leaves none of its processes behind."""

from __future__ import annotations

import contextlib
import math
import os
import re
import resource
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lldb_helpers.base.encoding import decode
from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.janitor import Janitor
from lldb_helpers.base.network import offline
from lldb_helpers.toolchain.stderr import PrintedFailure, read_failure

MAX_LOG_BYTES = 1 << 30  # IR dumps must not fill the disk
SLOWDOWN_MARGIN = 10  # a run that takes this many times as long as expected has hung
_TAIL_BYTES = 1 << 20  # holds a failure's message and its backtrace
# Most compiles are very short, so polls start quick, and slow down with the time that has passed.
_FIRST_POLL_SECONDS = 0.002
_POLL_GROWTH = 0.05
_MAX_POLL_SECONDS = 0.2
# A process gets half a second between SIGTERM and SIGKILL.
_GRACE_POLLS = 50
_GRACE_POLL_SECONDS = 0.01
_INTERRUPTS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


@dataclass(frozen=True)
class Heartbeat:
    """How to tell a stuck compile from a slow one, for a compiler that announces its passes."""

    pattern: bytes  # of an announcement
    silence: float  # seconds without one, after which the compile is stuck
    # A guess applies only once the passes have begun, and grows with the time that they took.
    is_guess: bool = False

    def allowed_silence(self, last_beat: float | None) -> float:
        """Return the longest silence after an announcement at this time, or before the first."""
        if not self.is_guess:
            return self.silence
        return math.inf if last_beat is None else max(self.silence, SLOWDOWN_MARGIN * last_beat)


@dataclass(frozen=True)
class TimeLimit:
    """When to stop a compile that has not finished."""

    seconds: float
    heartbeat: Heartbeat | None = None


@dataclass(frozen=True)
class Compiled:
    """How a compile ended."""

    status: int | None  # -N for signal N; None if we stopped it
    seconds: float
    log: Path  # all of stderr, which with IR dumps may be huge
    # For one that we stopped, by its heartbeat.
    is_advancing: bool = False
    silent_seconds: float = 0.0

    @property
    def overflowed(self) -> bool:
        """Whether it printed more than a log may hold."""
        return self.log.stat().st_size > MAX_LOG_BYTES

    @property
    def stderr(self) -> str:
        """The end of the log, where a failure is."""
        return decode(_tail(self.log))

    @property
    def whole_log(self) -> str:
        """All that it printed."""
        return decode(self.log.read_bytes())

    @property
    def failure(self) -> PrintedFailure | None:
        """How it failed, or None if it succeeded."""
        return read_failure(self.status, self.stderr)

    @property
    def outcome(self) -> str:
        """How it ended, in words."""
        return str(self.failure or "succeeds")


def run_compile(
    command: Sequence[str],
    log: Path,
    deadline: TimeLimit,
    *,
    stdin: Path | None = None,
    cwd: Path | None = None,
    log_stdout: bool = False,
    poll: Callable[[], None] = lambda: None,
) -> Compiled:
    """Run `command` with its stderr in `log`, and return how it ended.

    Its temporary files go beside `log`, so keep that in a scratch folder. `poll` is called several
    times a second while it runs.
    """
    environment = {
        **offline(os.environ),
        "TMPDIR": str(log.parent.absolute()),
        "LLVM_DISABLE_SYMBOLIZATION": "1",  # takes far longer than most compiles
        "RUSTC_ICE": "0",  # no report file in the user's folder
    }
    process = None
    janitor = Janitor()
    try:
        with open(log, "wb") as errors, open(stdin or os.devnull, "rb") as source:  # noqa: SIM117
            with _uninterrupted():
                try:
                    process = subprocess.Popen(
                        command,
                        stdin=source,
                        stdout=errors if log_stdout else subprocess.DEVNULL,
                        stderr=errors,
                        cwd=cwd,
                        env=environment,
                        start_new_session=True,
                        preexec_fn=_prepare_child,
                    )
                except OSError as error:
                    raise HelperError(
                        f"can't run {command[0]}: {error.strerror}; check its name and PATH"
                    ) from None
        janitor.kill_if_we_die(-process.pid)
        return _wait(process, log, deadline, poll)
    finally:
        with _uninterrupted():
            if process:
                _end_group(process)
            janitor.close()


def _prepare_child() -> None:
    """Forbid core files, and undo `_uninterrupted`, whose mask the child inherits."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _INTERRUPTS)


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and the like, which would orphan a process as it is started or ended."""
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, _INTERRUPTS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def _wait(
    process: subprocess.Popen[bytes], log: Path, deadline: TimeLimit, poll: Callable[[], None]
) -> Compiled:
    """Return once the process ends, is stuck, is past its deadline, or prints too much."""
    started = time.monotonic()
    heartbeat = deadline.heartbeat
    size = 0
    last_beat = None
    while process.poll() is None:
        poll()
        elapsed = time.monotonic() - started
        old_size, size = size, log.stat().st_size
        if size > MAX_LOG_BYTES:
            return Compiled(None, elapsed, log)
        if heartbeat and size > old_size and re.search(heartbeat.pattern, _tail(log, old_size)):
            last_beat = elapsed
        silence = elapsed - (last_beat or 0)
        is_overdue = elapsed > deadline.seconds
        if heartbeat and is_overdue and last_beat is not None:
            if last_beat > deadline.seconds:
                return Compiled(None, elapsed, log, is_advancing=True)
            is_stuck = silence > heartbeat.silence  # until then, the next pass may yet start
        elif heartbeat:
            is_stuck = is_overdue or silence > heartbeat.allowed_silence(last_beat)
        else:
            is_stuck = is_overdue
        if is_stuck:
            return Compiled(None, elapsed, log, silent_seconds=silence)
        time.sleep(min(_MAX_POLL_SECONDS, _FIRST_POLL_SECONDS + _POLL_GROWTH * elapsed))
    return Compiled(process.returncode, time.monotonic() - started, log)


def _end_group(process: subprocess.Popen[bytes]) -> None:
    """End the process and all that it started.

    SIGTERM comes first because LLVM answers it by removing its half-written outputs.
    """
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        for _ in range(_GRACE_POLLS):
            time.sleep(_GRACE_POLL_SECONDS)
            process.poll()
            os.killpg(process.pid, 0)  # raises once the group is gone
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _tail(log: Path, start: int = 0) -> bytes:
    """Return the end of a log, from the offset `start` at the earliest."""
    with open(log, "rb") as stream:
        stream.seek(max(start, log.stat().st_size - _TAIL_BYTES))
        return stream.read(_TAIL_BYTES)

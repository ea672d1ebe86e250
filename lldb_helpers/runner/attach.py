"""Samples a compiler that is already running, and leaves it as it was."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import time
from collections.abc import Iterator

from lldb_helpers.base.errors import HelperError
from lldb_helpers.report import wire
from lldb_helpers.runner.busiest import busiest, most_used
from lldb_helpers.runner.live import procfs
from lldb_helpers.runner.lldb_search import find_lldb
from lldb_helpers.runner.lldb_session import LldbSession
from lldb_helpers.runner.processes import process_tree

_RELEASE_SECONDS = 5.0  # for lldb's server to notice that lldb has gone
_POLL_SECONDS = 0.01
_ANSWER_SECONDS = 600
_SECONDS_PER_SAMPLE = 6


def _tracers(pid: int) -> set[int]:
    return procfs.tracers_of(pid) - {0}


def _require_access(pid: int) -> None:
    """Refuse a process that lldb could not attach to, with the reason that lldb doesn't give."""
    state = procfs.state(pid)
    if state is None:
        raise HelperError(f"there is no process {pid}; give the id that `ps` or `pgrep` shows")
    if state == procfs.ZOMBIE:
        raise HelperError(f"process {pid} has already ended; give one that is still running")
    try:
        os.readlink(f"/proc/{pid}/exe")  # the kernel allows this to those that may attach
    except PermissionError:
        raise HelperError(f"process {pid} is not yours; run this as its user, or as root") from None
    except OSError:  # a kernel thread
        raise HelperError(f"process {pid} has no program; give a compiler's process") from None


def _process_at_work(given: int) -> int:
    """Return the process, or the one among its descendants that is at work."""
    _require_access(given)
    root = procfs.process_of(given) or given  # `top -H` shows the ids of threads
    ours = process_tree(os.getpid())  # we may descend from it, as from the user's shell
    tree = [pid for pid in process_tree(root) if pid not in ours]
    if not tree:
        raise HelperError(f"process {given} is lldb-helpers itself; give a compiler's process")
    pid = root if tree == [root] else busiest(tree) or most_used(tree) or root
    _require_access(pid)
    if tracers := _tracers(pid):
        raise HelperError(
            f"process {pid} is already traced by process {min(tracers)}; detach that debugger, "
            "or use --timeout if it is `lldb-helpers run`"
        )
    return pid


@contextlib.contextmanager
def _left_running(pid: int) -> Iterator[None]:
    """Resume the process after the block: an lldb that is killed can leave its SIGSTOP behind."""
    try:
        yield
    except BaseException:
        deadline = time.monotonic() + _RELEASE_SECONDS
        while _tracers(pid) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(pid, signal.SIGCONT)  # it also discards a SIGSTOP that is still pending
        raise


def explain_running(
    given: int, samples: int, lldb: str | None, wants_capture: bool
) -> tuple[int, wire.Answer]:
    """Return the process that is at work, which is `given` or descends from it, and its answer."""
    if sys.platform != "linux":
        raise HelperError("attach needs Linux; use `crash-explain` in `lldb -p PID`")
    pid = _process_at_work(given)
    program = find_lldb(lldb)
    is_stopped = procfs.state(pid) == procfs.STOPPED
    job = wire.AttachJob(pid, samples, is_stopped, wire.LiveOptions(wants_capture))
    with (
        contextlib.nullcontext() if is_stopped else _left_running(pid),
        contextlib.closing(LldbSession(program, job)) as session,
    ):
        answer = session.wait_for_result(_ANSWER_SECONDS + samples * _SECONDS_PER_SAMPLE)
    assert isinstance(answer, wire.Answer)
    if is_stopped:
        answer.report.warnings.append(
            f"process {pid} is stopped, and stays so; for more samples, first `kill -CONT {pid}`"
        )
    return pid, answer

"""For `run --on-failure`: tells whether a native run crashed, and runs it again under lldb."""

from __future__ import annotations

import contextlib
import os
import re
import signal
from collections.abc import Iterator

from lldb_helpers.base.errors import HelperError, error_line
from lldb_helpers.base.janitor import scratch_folder
from lldb_helpers.base.terminal import without_colour
from lldb_helpers.report import wire
from lldb_helpers.report.kinds import Kind
from lldb_helpers.runner.command import blank_report
from lldb_helpers.runner.live.native import Ended
from lldb_helpers.runner.live.outcome import Outcome
from lldb_helpers.runner.live.request import Request
from lldb_helpers.runner.live.signals import FATAL_NUMBERS, SIGNAL_STATUS_BASE
from lldb_helpers.runner.live.spool import Spool
from lldb_helpers.runner.live.supervisor import supervise
from lldb_helpers.runner.lldb_candidates import require_lldb
from lldb_helpers.runner.quiet import forbid_cores, quiet_environment
from lldb_helpers.toolchain.stderr import PrintedFailure, PrintedKind, read_failure

_DID_NOT_RECUR = "it did not fail again under lldb; use a core (`ulimit -c unlimited`)"
_STANDARD_SIGNALS = range(1, 32)  # a higher status is more likely the program's own
# A diagnostic about the user's source may quote any words, ours among them.
_DIAGNOSTIC = re.compile(
    r"^\S[^\n]{0,4096}?:\d+:\d+: (?:fatal error|error|warning|note): .*|^ *\d+ \| .*", re.M
)
_JOB_WAS_KILLED = re.compile(r"unable to execute command: (Killed|Terminated|Interrupt|Hangup)")


def _ending_signal(first: Ended) -> int | None:
    """Return the number of the signal that the status stands for, if it stands for one."""
    number = first.status - SIGNAL_STATUS_BASE
    return number if number in _STANDARD_SIGNALS else None


def crash_of(first: Ended) -> PrintedFailure | None:
    """Return how a run crashed, or None for a success, an ordinary error or a request to stop."""
    if first.interrupted:
        return None
    if first.timed_out or first.too_large:
        return read_failure(None, "")
    ending = _ending_signal(first)
    if first.status == 0 or (ending and ending not in FATAL_NUMBERS):
        return None
    stderr = _DIAGNOSTIC.sub("", without_colour(first.stderr))
    failure = read_failure(first.status, stderr)
    if not failure or failure.kind == PrintedKind.ERROR or _JOB_WAS_KILLED.search(stderr):
        return None
    return failure


def _answer_from_stderr(
    first: Ended, crash: PrintedFailure, command: list[str], reason: str
) -> wire.Answer:
    """Return the answer for a crash that lldb didn't see. `reason` says why it didn't."""
    report = blank_report(command)
    if crash.kind != PrintedKind.CRASH:
        report.message = crash.message
    elif ending := _ending_signal(first):
        report.signal = signal.Signals(ending).name
    report.kind = Kind.OUT_OF_MEMORY if first.too_large else crash.report_kind(report.signal)
    report.pass_name = crash.running_pass
    report.warnings = [f"this is only what the first run printed: {reason}"]
    return wire.Answer(report)


def _run_again(request: Request, spool: Spool, scratch: str) -> Outcome:
    """Run under lldb, in silence and with nothing left behind: the first run has said it all."""
    require_lldb(request.lldb)
    environment = quiet_environment(scratch)
    with open(os.devnull, "wb") as null:
        streams = {**spool.second_streams(scratch), 1: null.fileno(), 2: null.fileno()}
        forbid_cores()
        return supervise(request, is_ours=True, streams=streams, environment=environment)


@contextlib.contextmanager
def explain_failed_run(first: Ended, request: Request, spool: Spool) -> Iterator[Outcome]:
    """Give the first run's status and, if it crashed, the answers from a second run.

    The copy of the command's stdin lasts until the block ends, so that a bundle can read it.
    """
    crash = crash_of(first)
    if not crash:
        yield Outcome(first.status, interrupted=first.interrupted)
        return
    with contextlib.ExitStack() as cleanup:
        try:
            second = _run_again(request, spool, cleanup.enter_context(scratch_folder()))
        except (HelperError, OSError) as error:
            second = Outcome(error=error_line(error))
        if second.interrupted:
            yield Outcome(second.status, interrupted=True)
        elif second.failures and not second.error:
            yield Outcome(first.status, second.failures)
        else:
            reason = second.error or _DID_NOT_RECUR
            explained = [answer for answer in second.failures if answer.report.backtrace]
            printed = _answer_from_stderr(first, crash, request.command, reason)
            yield Outcome(first.status, second.failures if explained else [printed])

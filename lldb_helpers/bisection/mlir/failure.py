"""Settles which failure of MLIR's opt driver to chase, or says why there is none."""

from __future__ import annotations

from pathlib import Path

from lldb_helpers.base.encoding import decode, encode
from lldb_helpers.base.errors import HelperError, NoResult
from lldb_helpers.bisection import no_answer
from lldb_helpers.bisection.guilty_pass import NoPassToBlame
from lldb_helpers.bisection.mlir.trials import MlirTrials
from lldb_helpers.toolchain.mlir_failure import is_same_bug
from lldb_helpers.toolchain.operands import STDIN_NAMES
from lldb_helpers.toolchain.stderr import PrintedFailure, PrintedKind

_THREADED_TRIES = 3  # a race need not show each time


def choose_failure(trials: MlirTrials) -> PrintedFailure:
    """Return the command's failure on one thread, with the verifier run after every pass."""
    arguments = trials.arguments
    if trials.test is not None:
        if arguments.output in (None, "-"):
            raise HelperError("the test can't see what the command prints; add -o FILE to it")
        trials.at(0)  # times a good test first, in case the bad one never ends
    elif arguments.expects_diagnostics or arguments.may_skip_verifier:
        as_given = trials.unchanged().failure
        if not as_given:
            raise NoResult(no_answer.SUCCEEDS)
        if arguments.expects_diagnostics and as_given.kind == PrintedKind.ERROR:
            raise NoResult(
                f"nothing to bisect: the diagnostics are not those expected ({as_given}); "
                "to find the pass that gives an error, drop --verify-diagnostics"
            )
    if arguments.split_marker and trials.test is None:
        _choose_chunk(trials, arguments.split_marker)
    failure = trials.at(None).failure
    if not failure and trials.test is None:
        trials.announces = False  # it may fail as it prints the result
        failure = trials.at(None).failure
    if not failure:
        raise _no_failure(trials)
    if trials.test is not None and failure.kind != PrintedKind.TEST:
        trials.drop_test()
        return choose_failure(trials)
    if failure.kind != PrintedKind.TEST and not trials.headers(None):
        raise before_any_pass(trials, failure)
    # Announcing takes longer than most passes. Only a deadline needs it, or a fickle bug.
    if trials.announces and trials.test is None and not trials.heartbeat_flags:
        trials.announces = False
        if not is_same_bug(trials.at(None).failure, failure):
            trials.announces = True
    return failure


def before_any_pass(trials: MlirTrials, failure: PrintedFailure) -> HelperError:
    """Return the error for a failure that needs no pass to run."""
    if failure.kind == PrintedKind.ERROR:
        return no_answer.stops_early(trials, failure)
    return NoPassToBlame(
        f"nothing to bisect: it fails ({failure}) without running any pass, as it reads, "
        f"verifies or prints its input{no_answer.run_explains(trials)}"
    )


def _choose_chunk(trials: MlirTrials, marker: str) -> None:
    """Set `trials` to the first part of the input that kills the tool, or else that fails.

    Each part counts its passes from the start, and an error in one doesn't stop the next.
    """
    name = trials.arguments.input
    source = trials.stdin if name is None or name in STDIN_NAMES else Path(name)
    if not source or not source.is_file():
        return
    first_error = None
    lines_before = 0
    for number, text in enumerate(decode(source.read_bytes()).split(marker), 1):
        path = trials.scratch / f"part-{number}.mlir"
        path.write_bytes(encode("\n" * lines_before + text))  # its lines keep their numbers
        lines_before += text.count("\n")
        trials.chunk = str(path)
        trials.deadlines.first_compile = None
        failure = trials.at(None).failure
        if failure and failure.kind != PrintedKind.ERROR:
            return
        if failure and not first_error:
            first_error = trials.chunk
    trials.chunk = first_error


def _no_failure(trials: MlirTrials) -> NoResult:
    """Return the error for a command that succeeded on one thread."""
    if trials.test is None:
        for _ in range(_THREADED_TRIES):
            if failure := trials.unchanged().failure:
                return NoResult(
                    f"it fails as given ({failure}), but not on one thread with the verifier on; "
                    "suspect a race between passes, or a use of freed memory"
                    + no_answer.run_explains(trials)
                )
    return no_answer.nothing_to_bisect(trials)

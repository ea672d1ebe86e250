"""Settles which failure to chase, and searches for the lowest limit that gives it."""

from __future__ import annotations

import re
from typing import Callable

from lldb_helpers.base.errors import HelperError, NoResult
from lldb_helpers.bisection import no_answer
from lldb_helpers.bisection.trials import TrialResult, Trials
from lldb_helpers.toolchain.same_failure import same_failure
from lldb_helpers.toolchain.stderr import BREAKDOWNS, INVALID_IR, PrintedFailure, PrintedKind

_CONFIRMATIONS = 2  # further compiles on each side of the answer, to catch a flaky failure
_INVALID_INPUT = re.compile(r"input module (is broken|cannot be verified)|does not verify")
_ANY_PASS = re.compile(r"^BISECT: |^ +Run (module pass )?#", re.M)


def choose_failure(trials: Trials) -> PrintedFailure:
    """Return the command's failure, or the invalid IR that a verifier finds on the way to it.

    For the second, `trials` keeps that verifier's flags.
    """
    if trials.test is not None:
        trials.unoptimised()  # times a good test first, in case the bad one never ends
    result = trials.at(None)
    failure = result.failure
    if not failure:
        raise no_answer.nothing_to_bisect(trials)
    if failure.kind == PrintedKind.TEST:
        return failure
    _refuse_plain_error(trials, failure, result)
    if trials.test is not None:
        unoptimised = trials.unoptimised().failure
        if failure.kind == PrintedKind.ERROR and same_failure(unoptimised, failure):
            raise HelperError(f"the command builds nothing to test ({failure}); fix that first")
        trials.drop_test()
    for flags in trials.compiler.verifier_flags():
        trials.verifier_flags = () if _has_flags(trials, flags) else flags
        verified = trials.at(None).failure
        if verified and _explains(verified, failure, flags):
            return verified
        trials.verifier_flags = ()
        if not verified:
            _confirm(trials, None, lambda again: same_failure(again, failure))
    return failure


def _has_flags(trials: Trials, flags: list[str]) -> bool:
    """Return whether the command has these flags already, with one dash or two."""
    given = {word.lstrip("-") for word in trials.compiler.arguments}
    return all(flag.lstrip("-") in given for flag in flags)


def _explains(verified: PrintedFailure, failure: PrintedFailure, flags: list[str]) -> bool:
    """Return whether the failure with a verifier's `flags` is the cause of the one without it."""
    if verified.kind != PrintedKind.MACHINE_VERIFIER:
        return verified.kind in INVALID_IR
    if not any("verify-machineinstrs" in flag for flag in flags):
        return False  # it comes from the command's own flags
    # Some targets never satisfy this verifier, so it counts only where the failure was.
    if failure.kind in (PrintedKind.VERIFIER, PrintedKind.ERROR):
        return False
    if failure.function is None:
        return failure.kind in BREAKDOWNS
    return failure.function == verified.function


def _refuse_plain_error(trials: Trials, failure: PrintedFailure, result: TrialResult) -> None:
    """Raise if the failure is an ordinary error that comes before any pass."""
    stderr = result.compiled.stderr
    if failure.kind != PrintedKind.ERROR or _ANY_PASS.search(stderr):
        return
    if _INVALID_INPUT.search(stderr):
        raise NoResult("nothing to bisect: the input is invalid IR; bisect what produced it")
    if not same_failure(trials.unchanged().failure, failure):
        raise HelperError(
            f"the compiler does not take {trials.option} ({failure}); "
            "if it is a wrapper, give the command that it runs"
        )
    raise no_answer.stops_early(trials, failure)


def is_bad(failure: PrintedFailure | None, chased: PrintedFailure) -> bool:
    """Return whether a trial shows the chased failure, or invalid IR that would lead to it."""
    if same_failure(failure, chased):
        return True
    if failure is None or chased.kind == PrintedKind.TEST:
        return False
    return failure.kind in (PrintedKind.VERIFIER, PrintedKind.SIL_VERIFIER)


def lowest_bad_limit(
    trials: Trials, executions: int, bad: Callable[[PrintedFailure | None], bool]
) -> int | None:
    """Return the lowest limit that is `bad`, confirmed by more compiles at it and below it.

    None means that limit 0 is bad too, so that no limit skips the guilty pass.
    """
    if not executions or bad(trials.at(0).failure):
        _confirm(trials, 0, bad)
        return None
    # The last pass to start is the likeliest, unless the compile went on to its end.
    if trials.test is None and not bad(trials.at(executions - 1).failure):
        index = executions
    else:
        index = first_true(0, executions, lambda limit: bad(trials.at(limit).failure))
    if trials.test is not None and _does_not_build(trials.at(index - 1)):
        # Limits that don't build were taken for good. The guilty pass may lie below them.
        hidden = index
        index = first_true(0, index - 1, lambda limit: trials.at(limit).failure is not None)
        if _does_not_build(trials.at(index)) or _does_not_build(trials.at(index - 1)):
            raise NoResult(
                f"the test fails at limit {hidden}, but limit {hidden - 1} does not compile "
                f"({trials.at(hidden - 1).failure}); bisect that failure first"
            )
    _confirm(trials, index, bad)
    _confirm(trials, index - 1, lambda failure: not bad(failure))
    return index


def first_true(low: int, high: int, holds: Callable[[int], bool]) -> int:
    """Return where `holds` turns true, given that it is false at `low` and true at `high`."""
    while high - low > 1:
        middle = (low + high) // 2
        if holds(middle):
            high = middle
        else:
            low = middle
    return high


def _does_not_build(result: TrialResult) -> bool:
    return result.failure is not None and result.failure.kind != PrintedKind.TEST


def _confirm(
    trials: Trials, limit: int | None, expected: Callable[[PrintedFailure | None], bool]
) -> None:
    """Compile at `limit` again, and raise if the result is not as `expected`."""
    for _ in range(_CONFIRMATIONS):
        result = trials.again(limit)
        if not expected(result.failure):
            where = "with no limit" if limit is None else f"at limit {limit}"
            raise no_answer.flaky(f"compiles {where} disagree; one gave: {result.failure or 'ok'}")
        if result.compiled.status is None:
            break  # each would cost a whole deadline

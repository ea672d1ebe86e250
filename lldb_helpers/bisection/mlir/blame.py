"""Decides which of MLIR's passes is guilty, and on which function."""

from __future__ import annotations

from typing import Callable

from lldb_helpers.base.errors import NoResult
from lldb_helpers.bisection import doubts, no_answer, search
from lldb_helpers.bisection.guilty_pass import Effect, GuiltyPass, MlirParts
from lldb_helpers.bisection.mlir import alone, modules
from lldb_helpers.bisection.mlir.failure import before_any_pass, choose_failure
from lldb_helpers.bisection.mlir.leave_out import blame_by_leaving_out
from lldb_helpers.bisection.mlir.log import Execution, count_starts, execution_at, starts_in_common
from lldb_helpers.bisection.mlir.trials import MlirTrials
from lldb_helpers.report.text.words import short_line
from lldb_helpers.toolchain import mlir_text
from lldb_helpers.toolchain.mlir_command import GENERIC_FORM, NO_VERIFIER
from lldb_helpers.toolchain.mlir_failure import is_same_bug
from lldb_helpers.toolchain.stderr import BREAKDOWNS, PrintedFailure, PrintedKind

_ONLY_CHANGES = "--mlir-print-ir-after-change"
_MAX_ADAPTORS = 1 << 24  # ends the doubling for a failure that no limit gives


def blame_mlir_pass(trials: MlirTrials) -> GuiltyPass:
    """Return the first pass execution that makes the command fail, or raise NoResult."""
    failure = choose_failure(trials)

    def is_bad(printed: PrintedFailure | None) -> bool:
        return is_same_bug(printed, failure)

    if is_bad(trials.at(0).failure):
        if failure.kind == PrintedKind.TEST:
            return blame_by_leaving_out(trials, failure)
        return _blame_unskipped(trials, failure)
    limit = _lowest_limit(trials, is_bad)
    execution = _execution_allowed_by(trials, limit)
    if execution.parent and trials.test is None and trials.at(limit - 1).failure:
        # A pass may run others on what it has made, before anything has verified that.
        first = search.first_true(0, limit - 1, lambda lower: bool(trials.at(lower).failure))
        outer = _describe(trials, _execution_allowed_by(trials, first), first, failure)
        if outer.effect == Effect.BREAKS and outer.confirmed:
            return outer
    return _describe(trials, execution, limit, failure)


def _lowest_limit(trials: MlirTrials, is_bad: Callable[[PrintedFailure | None], bool]) -> int:
    """Return the lowest bad limit, given that 0 is good."""
    passes = count_starts(trials.headers(None))
    adaptors = 0  # they count too, but are not announced
    good = None
    while not is_bad(trials.at(passes + adaptors).failure):
        good = passes + adaptors
        if adaptors > _MAX_ADAPTORS or (adaptors > passes and not trials.again(None).failure):
            raise no_answer.flaky("it fails with no limit, but not with one that skips nothing")
        adaptors = max(1, 2 * adaptors)
    bad = passes + adaptors
    if good is not None and trials.test is None:
        bad = search.first_true(good, bad, lambda limit: is_bad(trials.at(limit).failure))
    limit = search.lowest_bad_limit(trials, bad, is_bad)
    assert limit
    return limit


def _execution_allowed_by(trials: MlirTrials, limit: int) -> Execution:
    """Return the execution that this limit allows and the one before skips.

    Both announce it. They differ in what follows: a change, a failure, or the passes that it runs.
    """
    at_limit = trials.headers(limit, _ONLY_CHANGES)
    number = starts_in_common(at_limit, trials.headers(limit - 1, _ONLY_CHANGES))
    execution = execution_at(trials.headers(limit, NO_VERIFIER), number)
    failure = trials.at(limit).failure
    has_stopped = trials.test is None and count_starts(at_limit) == number
    is_seen = has_stopped or at_limit != trials.headers(limit - 1, _ONLY_CHANGES)
    if not execution or not is_seen:
        raise NoResult(
            f"it first fails ({failure}) at {trials.option}={limit}, but no pass is seen to fail "
            "or to change the IR there; check how the pipeline is nested"
        )
    return execution


def _blame_unskipped(trials: MlirTrials, failure: PrintedFailure) -> GuiltyPass:
    """Return the pass that fails at limit 0, which before MLIR 17 skips nothing."""
    headers = trials.headers(0, NO_VERIFIER)
    verified = trials.headers(0)
    last = execution_at(verified, count_starts(verified))
    if not last or last.has_finished:
        raise before_any_pass(trials, failure)
    execution = execution_at(headers, count_starts(verified)) or last
    return _describe(trials, execution, None, failure)


def _describe(
    trials: MlirTrials, execution: Execution, limit: int | None, chased: PrintedFailure
) -> GuiltyPass:
    """Return the answer for an execution, with its modules and what it does alone."""
    failure = trials.at(limit).failure or chased
    effect = _effect(trials, execution, limit)
    guilty = GuiltyPass(execution.name, effect, str(failure), trials.option, limit, failure, limit)
    guilty.pass_class = execution.header.pass_class
    guilty.function = execution.header.function
    guilty.command = trials.command_at(limit)
    if limit is None:
        guilty.how_found = f"it is the last pass to start; {trials.option} skips none in this tool"
    if execution.parent:
        guilty.notes.append(f"it is run by {execution.parent.name}")
    if effect == Effect.FAILS and failure.kind == PrintedKind.ERROR:
        guilty.notes.append("the pass reports this error itself, so the fault may be in its input")
    before = modules.on_entry(trials, execution, limit, modules.CUSTOM_FORM)
    if effect == Effect.BREAKS:  # invalid IR is printed in the generic form
        generic = modules.on_entry(trials, execution, limit, [GENERIC_FORM])
        broken = modules.on_exit(trials, execution, limit, [GENERIC_FORM])
        if broken and not guilty.function:
            guilty.function = modules.rejected_function(trials, broken)
        if failure.kind in BREAKDOWNS:
            guilty.notes.append("the pass itself finishes, and the verifier fails on its output")
        if not broken:
            _add_unprintable(trials, guilty, execution)
        modules.set_modules(guilty, generic if broken else before, broken)
    elif effect == Effect.TRIGGERS:
        modules.set_modules(
            guilty, before, modules.on_exit(trials, execution, limit, modules.CUSTOM_FORM)
        )
    else:
        modules.set_modules(guilty, before, None)
    _confirm(trials, guilty, execution, before)
    return guilty


def _add_unprintable(trials: MlirTrials, guilty: GuiltyPass, execution: Execution) -> None:
    """Say that the pass's output can't be printed, and in which function the printer crashes."""
    printed = modules.until_printer_crashes(trials, execution, guilty.limit)
    if not printed:
        guilty.notes.append("there is no diff, since its output can't be printed")
        return
    lines = printed.splitlines()
    guilty.function = guilty.function or mlir_text.function_at(printed, len(lines))
    guilty.notes.append(f"there is no diff: the printer crashes at {short_line(lines[-1].strip())}")


def _effect(trials: MlirTrials, execution: Execution, limit: int | None) -> Effect:
    """Return what the execution does, which was seen with the verifier off."""
    if not execution.has_finished:
        return Effect.FAILS
    if trials.test is not None:
        return Effect.TRIGGERS
    verified = execution_at(trials.headers(limit), len(execution.earlier) + 1)
    return Effect.TRIGGERS if verified and verified.has_finished else Effect.BREAKS


def _confirm(
    trials: MlirTrials, guilty: GuiltyPass, execution: Execution, module: str | None
) -> None:
    """Run the pass alone on `module`, and then on an exact form of it. Keep the one that serves."""
    guilty.mlir = MlirParts(None)
    if not execution.header.argument:
        guilty.why_unconfirmed = "the pass is not registered, so no pipeline can name it"
        return
    guilty.why_unconfirmed = doubts.NO_INPUT
    if module:
        alone.confirm(trials, guilty, module, alone.steps_for(trials, execution, module))
    if guilty.confirmed:
        return
    if not guilty.fails_test:
        exact = modules.on_entry(trials, execution, guilty.limit, modules.EXACT_FORM)
        if exact:
            alone.confirm(trials, guilty, exact, alone.steps_for(trials, execution, exact))
    if guilty.confirmed is False and not alone.has_known_options(trials, execution):
        guilty.confirmed = None
        guilty.why_unconfirmed = "run alone, it is fine, but the code that added it may set options"

"""Decides which of Swift's SIL passes is guilty, down to the sub-pass."""

from __future__ import annotations

from lldb_helpers.base.errors import NoResult
from lldb_helpers.bisection import no_answer, search, sil_log
from lldb_helpers.bisection.guilty_pass import Effect, GuiltyPass, NoPassToBlame
from lldb_helpers.bisection.sil_log import SilDumps, SilExecution
from lldb_helpers.bisection.trials import Trials
from lldb_helpers.toolchain.stderr import PrintedFailure, PrintedKind

_MAX_SUB_PASSES = 1 << 20  # ends the doubling for a failure that no sub-pass limit gives


def blame_sil_pass(trials: Trials, failure: PrintedFailure) -> GuiltyPass | None:
    """Return the SIL pass that causes `failure`, or None if that leaves only LLVM's passes."""
    # Mandatory pipelines ignore the limit, so they are the ones that still run at 0.
    mandatory_stages = {execution.stage for execution in _executions(trials, 0)}
    executions = _executions(trials, None)
    optional = [execution for execution in executions if execution.stage not in mandatory_stages]
    if failure.kind == PrintedKind.HANG and not executions:
        raise NoResult(
            "the compile is slow or stuck, and swiftc holds back its list of passes; "
            "bisect the swift-frontend command that `swiftc -v` prints"
        )
    count = max((execution.number + 1 for execution in optional), default=0)
    index = search.lowest_bad_limit(trials, count, lambda printed: search.is_bad(printed, failure))
    if index is None:
        return _blame_mandatory_pass(trials, failure, executions)

    printed = trials.at(index).failure or failure
    below = trials.at(index - 1).failure
    execution, dumps = _last_optional_execution(trials, index, mandatory_stages)
    effect = _effect_inside(printed) if printed.running_pass == execution.name else Effect.TRIGGERS
    if below and effect == Effect.TRIGGERS:
        raise no_answer.another_failure_below(index, execution.name, below)
    guilty = GuiltyPass(execution.name, effect, str(printed), trials.option, index, failure, index)
    guilty.function = execution.function
    guilty.command = trials.command_at(index)
    # For a pipeline that was read from a file, Swift prints freed memory as the stage.
    stage = f", in stage {execution.stage}" if execution.stage.isprintable() else ""
    guilty.notes.append(f"{execution.tag}{stage}")
    if dumps.before:
        guilty.set_dumps(dumps.before, dumps.after, execution.function)
    _narrow_to_sub_pass(trials, failure, guilty)
    return guilty


def _effect_inside(failure: PrintedFailure) -> Effect:
    """Return the effect of the pass whose stack entry the failure is under."""
    return Effect.BREAKS if failure.kind == PrintedKind.SIL_VERIFIER else Effect.FAILS


def _executions(trials: Trials, limit: int | None) -> list[SilExecution]:
    return sil_log.read_sil_executions(trials.at(limit).compiled.whole_log)


def _last_optional_execution(
    trials: Trials, index: int, mandatory_stages: set[str]
) -> tuple[SilExecution, SilDumps]:
    """Return the last execution that this limit allows. Raise NoResult if several could be."""
    # A whole module is printed to stdout.
    compiled = trials.inspect(index, ["-sil-print-last"], "printing the SIL", stdout=True)
    candidates = sil_log.read_numbered(compiled.whole_log, index - 1, mandatory_stages)
    if not candidates:
        raise no_answer.flaky(f"pass {index} does not run in every compile")
    if len(candidates) == 1:
        return candidates[0]
    # A pass that changed nothing is innocent.
    suspects = [
        (execution, dumps)
        for execution, dumps in candidates
        if dumps.before is None or dumps.before != dumps.after
    ]
    if len(suspects) != 1:
        names = " or ".join(execution.name for execution, _ in candidates)
        raise NoResult(
            f"the command compiles several files, and pass {index} is {names}; "
            "add -wmo, or bisect one file's swift-frontend command"
        )
    return suspects[0]


def _narrow_to_sub_pass(trials: Trials, failure: PrintedFailure, guilty: GuiltyPass) -> None:
    """Add the guilty step, if the pass counts its steps, such as each instruction it simplifies."""

    def is_bad(steps: int) -> bool:
        return search.is_bad(trials.at(f"{guilty.index}.{steps}").failure, failure)

    if is_bad(0):
        return
    high = 1
    while not is_bad(high):
        high *= 2
        if high > _MAX_SUB_PASSES:
            return
    guilty.sub_pass = search.first_true(high // 2, high, is_bad)
    limit = f"{guilty.index}.{guilty.sub_pass}"
    compiled = trials.inspect(limit, ["-sil-print-last"], "printing the sub-pass")
    instruction = sil_log.read_sub_pass(compiled.whole_log)
    where = "" if instruction is None else f", at: {instruction}"
    guilty.notes.append(f"sub-pass {limit}{where}")
    guilty.command = trials.command_at(limit)


def _blame_mandatory_pass(
    trials: Trials, failure: PrintedFailure, executions: list[SilExecution]
) -> GuiltyPass | None:
    """Return the pass that the failure's stack entry names, or None if it came after SIL.

    -sil-verify-all runs inside each pass's entry, so that holds for invalid SIL too.
    """
    if not executions or failure.running_pass != executions[-1].name:
        if failure.kind == PrintedKind.SIL_VERIFIER or not executions:
            raise NoPassToBlame(
                f"nothing to bisect: it fails ({failure}), but in no SIL pass that it announces"
                + no_answer.run_explains(trials)
            )
        return None
    last = executions[-1]
    function = last.function or failure.function
    guilty = GuiltyPass(
        last.name, _effect_inside(failure), str(failure), trials.option, None, failure
    )
    guilty.function = function
    guilty.command = trials.command_at(None)
    if function:
        options = [f"-sil-print-function={function}", f"-sil-print-around={last.tag}"]
        compiled = trials.inspect(None, options, "printing the SIL", stdout=True)
        dumps = sil_log.read_dumps(compiled.whole_log, last.number)
        if dumps.before:
            guilty.set_dumps(dumps.before, dumps.after, function)
    return guilty

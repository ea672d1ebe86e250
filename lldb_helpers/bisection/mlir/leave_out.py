"""Finds the guilty pass where the test needs lowered IR, and so fails at every limit."""

from __future__ import annotations

from collections.abc import Sequence

from lldb_helpers.base.errors import NoResult
from lldb_helpers.bisection import doubts, no_answer, search
from lldb_helpers.bisection.guilty_pass import Effect, GuiltyPass, MlirParts
from lldb_helpers.bisection.mlir import alone
from lldb_helpers.bisection.mlir.modules import output_of, set_modules
from lldb_helpers.bisection.mlir.trials import MlirTrials
from lldb_helpers.toolchain.mlir_pipeline import pass_argument, pipeline_flags
from lldb_helpers.toolchain.pipeline_text import Step
from lldb_helpers.toolchain.stderr import PrintedFailure, PrintedKind

_ADVICE = "check that the test passes on a good build, or let it do the lowering itself"


def blame_by_leaving_out(trials: MlirTrials, failure: PrintedFailure) -> GuiltyPass:
    """Return the first pass without which the test passes, or raise NoResult."""
    steps = trials.steps
    respelled = trials.with_passes(pipeline_flags(steps), "the pipeline as it is listed").failure
    if not respelled or respelled.kind != PrintedKind.TEST:
        raise NoResult(
            "the test fails at limit 0 too, and no pass can be left out, since the pipeline does "
            f"not run alike as it is listed ({respelled or 'the test passes'}); {_ADVICE}"
        )
    names = list(dict.fromkeys(map(pass_argument, steps)))
    cures = [name for name in names if _passes_without(trials, _positions(steps, name))]
    if not cures:
        raise NoResult(
            "no pass was found: the test fails at limit 0, and with each pass left out in turn; "
            + _ADVICE
        )
    positions = _positions(steps, cures[0])
    kept = search.first_true(
        0, len(positions), lambda count: not _passes_without(trials, positions[count:])
    )
    if not _passes_without(trials, positions[kept - 1 :]) or not trials.again(None).failure:
        raise no_answer.flaky(f"runs of the test with and without {cures[0]} disagree")
    guilty = _describe(trials, failure, positions[kept - 1])
    if cures[1:]:
        guilty.notes.append(f"the test also passes without {' or without '.join(cures[1:])}")
    return guilty


def _positions(steps: Sequence[Step], name: str) -> list[int]:
    return [position for position, step in enumerate(steps) if pass_argument(step) == name]


def _passes_without(trials: MlirTrials, positions: Sequence[int]) -> bool:
    """Return whether the test passes without these steps, which are all of one pass."""
    steps = [step for position, step in enumerate(trials.steps) if position not in positions]
    label = f"without {pass_argument(trials.steps[positions[0]])} from step {positions[0] + 1} on"
    return not trials.with_passes(pipeline_flags(steps), label).failure


def _describe(trials: MlirTrials, failure: PrintedFailure, position: int) -> GuiltyPass:
    steps = trials.steps
    name = pass_argument(steps[position])
    guilty = GuiltyPass(name, Effect.TRIGGERS, str(failure), trials.option, None, failure)
    guilty.how_found = f"step {position + 1} of {len(steps)}; the test passes with it left out"
    guilty.command = trials.command_at(None)
    before = output_of(trials, pipeline_flags(steps[:position]), "printing the module before it")
    after = output_of(trials, pipeline_flags(steps[: position + 1]), "printing the module after it")
    set_modules(guilty, before.text, after.text)
    guilty.mlir = MlirParts(None)
    guilty.why_unconfirmed = doubts.NO_INPUT
    if before.text:
        alone.confirm(trials, guilty, before.text, [steps[position]])
    return guilty

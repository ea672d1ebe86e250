"""Finds the earlier pass that is the cause when the blamed one does no damage alone.

What a module's text lacks is the analyses that passes hand on. The passes are replayed in opt from
ever earlier points, until the damage comes back. If computing an analysis afresh after the first
of them stops it again, that pass left the analysis stale.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lldb_helpers.bisection import damage, doubts, llvm_dumps
from lldb_helpers.bisection.guilty_pass import Effect, GuiltyPass, Replay, StaleAnalysis
from lldb_helpers.bisection.llvm_evidence import PassEvidence
from lldb_helpers.bisection.llvm_log import Execution
from lldb_helpers.bisection.spelling import PLUGINS_ONLY, Speller
from lldb_helpers.bisection.trials import Trials
from lldb_helpers.toolchain import ir_text
from lldb_helpers.toolchain.pipeline_text import Step, function_step, pipeline_text

# Each comes before those that it is built on, since invalidating them invalidates it too.
_ANALYSES = (
    "memoryssa",
    "memdep",
    "scalar-evolution",
    "lazy-value-info",
    "demanded-bits",
    "block-freq",
    "branch-prob",
    "postdomtree",
    "loops",
    "domtree",
    "assumptions",
)
REQUIRE_ALL = (
    Step((), "require<globals-aa>"),
    Step((), "require<profile-summary>"),
    *(function_step(f"require<{analysis}>") for analysis in _ANALYSES),
)
# Each costs a few runs of opt. A stale analysis seldom outlives more changes than this.
_MAX_EARLIER_PASSES = 8
_MAX_SPELLINGS = 6  # of one sequence of passes, which may each have several lists of parameters
_INVALIDATION_ERROR = re.compile(r"(?:LLVM ERROR|error in backend): (.* changed by .*)")


@dataclass
class _Sequence:
    """Some passes up to the blamed one, and the module on entry to the first."""

    speller: Speller
    victim: GuiltyPass
    module: str
    steps: Sequence[Step]
    required: Sequence[Step] = ()  # analyses that the passes before these would have left

    def run(self, after_first: Sequence[Step] = ()) -> Replay:
        """Return their run, with further steps after the first."""
        first, *rest = self.steps
        pipeline = pipeline_text([*self.required, first, *after_first, *rest])
        purpose = ", ".join(step.text for step in [first, *after_first[:1]])
        flags = [f"-passes={pipeline}", "-verify-each"]
        return self.speller.opt.run(self.module, flags, f"replaying from {purpose}").replay

    def does_damage(self, after_first: Sequence[Step] = ()) -> bool:
        """Return whether they fail as the compile did."""
        return damage.is_same_damage(self.victim, self.run(after_first).failure)

    def shows_stale_analysis(self) -> bool:
        """Return whether the damage that they do needs the analyses that the first one leaves."""
        # A step between two loop passes parts their manager, which may be a cure by itself.
        return self.does_damage([function_step("no-op-function")]) and self.is_cured_by("all")

    def is_cured_by(self, analysis: str) -> bool:
        """Return whether they succeed if an analysis is computed afresh after the first."""
        invalidate = function_step(f"invalidate<{analysis}>")
        return not self.run([invalidate, *self.required]).failure


def find_earlier_pass(
    evidence: PassEvidence, speller: Speller, victim: GuiltyPass, victim_steps: list[Step]
) -> GuiltyPass | None:
    """Return the pass that left a stale analysis for `victim`, if one is shown to have.

    If an earlier pass is only shown to be needed, `victim` gets a note of that.
    """
    spellings = [victim_steps]
    changes = list(itertools.islice(_changes_before(evidence, victim), _MAX_EARLIER_PASSES))
    for execution in changes:
        steps = speller.steps(execution.name, execution.short_name)
        if not steps:
            victim.notes.append(f"{execution.name} changed the IR before it, and can't be replayed")
            return None
        spellings.insert(0, steps)
        sequence = _damaging_sequence(speller, victim, execution.before.read(), spellings)
        if not sequence:
            continue
        name = execution.name if steps == [PLUGINS_ONLY] else steps[0].name
        if sequence.shows_stale_analysis():
            guilty = replace(victim, pass_name=name, pass_class=execution.name, notes=[])
            after = execution.after.read() if execution.after else None
            guilty.set_dumps(sequence.module, after, victim.function)
            stale = StaleAnalysis(victim.pass_name, victim.effect, execution.index)
            _blame(guilty, sequence, stale)
            return guilty
        victim.notes.append(f"the damage comes back when the passes from {name} on run before it")
        return None
    return None


def check_trigger(trials: Trials, speller: Speller, guilty: GuiltyPass, steps: list[Step]) -> None:
    """Blame a pass for a stale analysis, if that is how it sets off a failure that comes later.

    The victim then has no number: it is a required pass, or an adaptor that computes analyses.
    """
    printed = trials.at(guilty.limit).failure
    if not printed or not printed.running_pass or not guilty.module_before:
        return
    spellings = [steps, speller.steps_of_stack_entry(printed.running_pass)]
    sequence = _damaging_sequence(speller, guilty, guilty.module_before, spellings)
    if sequence and sequence.shows_stale_analysis():
        guilty.notes = []  # that it may only expose a bug
        _blame(guilty, sequence, StaleAnalysis(printed.running_pass, Effect.FAILS, guilty.index))


def add_suspicions(trials: Trials, victim: GuiltyPass) -> None:
    """Add notes on what may be the cause, for a pass that does no damage alone."""
    victim.notes.append(doubts.HIDDEN_STATE)
    # LLVM 17 and later can check that a pass changed nothing that it says it preserves.
    checked = trials.inspect(victim.limit, ["-verify-analysis-invalidation"], "checking analyses")
    if error := _INVALIDATION_ERROR.search(checked.stderr):
        victim.notes.append(f"-verify-analysis-invalidation finds: {error[1]}")


def _changes_before(evidence: PassEvidence, victim: GuiltyPass) -> Iterator[Execution]:
    """Yield the executions that changed the victim's function before it ran, latest first."""
    functions = [victim.function] if victim.function else []
    executions = llvm_dumps.dump_passes(evidence.trials, victim.limit, functions)
    position = llvm_dumps.position_of(victim, executions)
    for execution in reversed(executions[: position or 0]):
        if not execution.before.is_module():
            continue
        # Nothing is printed after a pass that deleted its loop.
        after = execution.after.read() if execution.after else ""
        changed = ir_text.changed_functions(execution.before.read(), after)
        if victim.function in changed or (changed and not victim.function):
            yield execution


def _damaging_sequence(
    speller: Speller, victim: GuiltyPass, module: str, spellings: list[list[Step]]
) -> _Sequence | None:
    """Return the first way to spell and prepare these passes that does the damage."""
    for steps in itertools.islice(itertools.product(*spellings), _MAX_SPELLINGS):
        for required in ((), REQUIRE_ALL):
            sequence = _Sequence(speller, victim, module, steps, required)
            if sequence.does_damage():
                return sequence
    return None


def _blame(guilty: GuiltyPass, sequence: _Sequence, stale: StaleAnalysis) -> None:
    """Make the answer say that the first pass of `sequence` leaves an analysis stale, and which."""
    analysis = next(filter(sequence.is_cured_by, _ANALYSES), None)
    if analysis and sequence.required:
        shorter = replace(sequence, required=[function_step(f"require<{analysis}>")])
        if shorter.does_damage():
            sequence = shorter
    guilty.replay = sequence.run()
    guilty.effect = Effect.TRIGGERS
    guilty.confirmed = True
    guilty.stale = replace(stale, analysis=analysis)

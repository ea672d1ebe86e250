"""Finds the step after which a complaint holds, and goes on holding."""

from __future__ import annotations

from collections.abc import Iterator

from lldb_helpers.diagnosis.blame.guilt import Guilt, best_guess, guilt_of
from lldb_helpers.diagnosis.blame.history import History
from lldb_helpers.diagnosis.blame.inquiry import Inquiry, Step
from lldb_helpers.diagnosis.blame.question import Question, Verdict, about_fault
from lldb_helpers.diagnosis.blame.sampling import Sampler, find_start, follow_rewrites
from lldb_helpers.diagnosis.blame.timeline import Moment

_MAX_RUNS = 80
_STATES_PER_RUN = 12
_CHECKS_AFTERWARDS = 4


class Search:
    """Narrows the time in which a fault arose, until one step fills it."""

    def __init__(self, inquiry: Inquiry, history: History) -> None:
        self._inquiry = inquiry
        self._history = history
        self._sampler = Sampler(inquiry)
        self._examined: dict[Step, Iterator[bool]] = {}

    def _verdicts(self) -> dict[Moment, Verdict]:
        """Return the verdict at each moment that was read, in order, up to the question's."""
        inquiry = self._inquiry
        moments = inquiry.timeline[: inquiry.position(inquiry.end) + 1]
        states = inquiry.states
        return {each: inquiry.question.verdict(states[each]) for each in moments if each in states}

    def _last_stretch(self) -> tuple[list[Moment], Moment]:
        """Return the moments read before the complaint holds for good, and that at which it does.

        A complaint that comes and goes again is only the middle of a rewrite.
        """
        verdicts = self._verdicts()
        moments = list(verdicts)
        first = moments[-1]
        for moment in reversed(moments):
            if verdicts[moment] in (Verdict.ACCEPTED, Verdict.CLEAR):
                break
            if verdicts[moment] is Verdict.HOLDS:
                first = moment
        return moments[: moments.index(first)], first

    def _earlier_question(self, earlier: list[Moment]) -> tuple[Question, Moment] | None:
        """Return a fault that was there between two passes, with no valid IR seen since.

        The passes after that were given broken IR, and are not to blame for what they made of it.
        """
        inquiry = self._inquiry
        found = None
        for moment in reversed(earlier):
            state = inquiry.states[moment]
            if state.faults and moment in inquiry.between_passes:
                found = about_fault(inquiry.question.scope, state, state.faults[0]), moment
            elif state.is_accepted or not state.exists:
                break
        return found

    def _find_pass_start(self, step: Step) -> None:
        inquiry, call = self._inquiry, step.author.pass_call
        step.pass_start = find_start(inquiry, call, step.write) if call else None
        if step.pass_start:
            inquiry.between_passes.add(step.pass_start)
            if not step.is_in_function_pass and inquiry.question.scope.function:
                inquiry.sources[step.pass_start] = None

    def _read(self, moment: Moment | None) -> None:
        """Read the state at a moment, unless a run has done so on its way."""
        if moment and (moment in self._inquiry.wanted or moment not in self._inquiry.states):
            self._inquiry.wanted.add(moment)
            with self._inquiry.visit() as visit:
                visit.go_to(moment)

    def _check_afterwards(self, step: Step) -> None:
        """Read some states in the rest of the step's pass, in case the complaint goes away."""
        inquiry = self._inquiry
        assert step.end
        follow_rewrites(inquiry, step)
        later = inquiry.timeline[inquiry.position(step.end) + 1 : inquiry.position(inquiry.end)]
        ends = [each for each in later if each in inquiry.between_passes and each in inquiry.states]
        end = ends[0] if ends else inquiry.end
        if end is not step.end:
            self._sampler.sample(step.end, end, inquiry.states[end], _CHECKS_AFTERWARDS)
        self._read(step.start)

    def _examination(self, step: Step) -> Iterator[bool]:
        """Learn about a suspect, and yield whenever what was learnt may have cleared it."""
        if step.author.from_input:
            return
        self._find_pass_start(step)
        if step.author.call:
            step.start = find_start(self._inquiry, step.author.call, step.write)
        self._read(step.pass_start)
        yield True
        self._check_afterwards(step)
        yield True

    def _examine(self, step: Step) -> bool:
        """Take a suspect's examination further, and return whether there was more to it."""
        examination = self._examined.setdefault(step, self._examination(step))
        return next(examination, False)

    def run(self) -> Guilt | None:
        """Return the guilty step. The inquiry's question may be left at an earlier fault."""
        inquiry = self._inquiry
        while True:
            self._history.trace()
            earlier, first = self._last_stretch()
            step = inquiry.step_ending_at(first)
            before = inquiry.state_before(step) if step else None
            if before and inquiry.question.verdict(before) is Verdict.HOLDS:
                step = None  # an inlined write, which came too late
            source = inquiry.sources.get(step.pass_start) if step and step.pass_start else None
            if inquiry.runs > _MAX_RUNS:
                inquiry.warnings.append(f"the search was cut short after {inquiry.runs} runs")
                guilt = guilt_of(inquiry, step, earlier) if step else None
                return guilt and guilt.doubted("the rest of its pass was not checked")
            if found := self._earlier_question(earlier):
                inquiry.ask(*found)
            elif step and step.pass_start and source:
                inquiry.ask(source, step.pass_start)
            elif step:
                if not self._examine(step):
                    return guilt_of(inquiry, step, earlier)
            else:
                start, goal = earlier[-1] if earlier else None, before or inquiry.states[first]
                if not self._sampler.sample(
                    start, first, goal, _STATES_PER_RUN, until_it_holds=True
                ):
                    return best_guess(inquiry, earlier, first)

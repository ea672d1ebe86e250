"""Finds new moments between two known ones: where a call began, and where the IR was changed."""

from __future__ import annotations

import itertools
import random

from lldb_helpers.diagnosis.blame.authors import Call
from lldb_helpers.diagnosis.blame.inquiry import Inquiry, Step
from lldb_helpers.diagnosis.blame.question import Verdict
from lldb_helpers.diagnosis.blame.timeline import Cause, Moment, Run, Trigger
from lldb_helpers.subjects.ir.state import IrState

_MAX_CALLS = 50_000  # about a minute
_MAX_REWRITES = 60


def _last_moment_outside(inquiry: Inquiry, call: Call, inside: Moment) -> Moment | None:
    """Return the last moment before `inside` at which the call is known not to have begun."""
    steps = [step for step in inquiry.steps if call.end not in step.author.returns]
    outside = {moment for step in steps for moment in (step.write, step.end)}
    outside |= {step.pass_start for step in inquiry.steps if step.author.call == call}
    earlier = inquiry.timeline[: inquiry.position(inside)]
    return next((m for m in reversed(earlier) if m in outside or m.event == call.end), None)


def find_start(inquiry: Inquiry, call: Call, inside: Moment) -> Moment | None:
    """Return the moment at which a call began, which a later run is to read the state of."""
    if not call.function:
        return None
    entry = Trigger(Cause.CODE, call.function)
    last = None
    with inquiry.visit() as visit:
        if outside := _last_moment_outside(inquiry, call, inside):
            visit.go_to(outside)
        limit = visit.walk.position + _MAX_CALLS
        while not visit.has_passed(inside):
            if visit.walk.position > limit:
                return None
            for event in visit.advance([entry]):
                if call.is_at_its_edge(event.sp):
                    last = (event, visit.walk.position)
        start = visit.walk.keep(*last) if last else None
    if start:
        inquiry.wanted.add(start)
    return start


def follow_rewrites(inquiry: Inquiry, step: Step) -> None:
    """Read the state after each later write to a step's words, unless the history has those.

    A change that is undone and made again leaves no difference for the Sampler to find.
    """
    in_history = {change.word.address for _, change in step.changes}
    words = sorted((step.words - in_history) & inquiry.question.state.words.keys())
    if not words or not step.end or step.end is inquiry.end:
        return
    most_steps = len(inquiry.steps) + _MAX_REWRITES
    with inquiry.visit() as visit:
        visit.go_to(step.end)
        while not visit.has_passed(inquiry.end) and len(inquiry.steps) < most_steps:
            for event in visit.watch(words[: inquiry.free_watchpoints]):
                if event.value != visit.run.old_value(event.trigger.address):
                    with visit.run.stop() as stop:
                        visit.note_write(event, stop, None)
        visit.finish()


class Sampler:
    """Watches words that differ between two states, for the writes that lead from one to the other.

    Any such write is a moment in between, whatever the word means. So no kind of complaint needs
    its own knowledge of which words bear on it.
    """

    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._tried: set[tuple[Moment, int]] = set()  # each word, with the moment that it led to
        self._random = random.Random(0)

    def _candidates(self, state: IrState, goal: IrState, end: Moment) -> list[int]:
        """Return the untried words that differ between two states, in no order."""
        differing = [
            address
            for address, value in goal.words.items()
            if state.words.get(address, 0) != value and (end, address) not in self._tried
        ]
        self._random.shuffle(differing)
        return differing

    def _choose(self, run: Run, state: IrState, goal: IrState, end: Moment) -> list[int]:
        """Return words to watch: one near the complaint, one of the control flow, and others."""

        def is_to_come(address: int) -> bool:
            if run.word(address) == goal.words[address]:  # as in a block of another function
                self._tried.add((end, address))
            return (end, address) not in self._tried

        candidates = self._candidates(state, goal, end)
        asked = self._inquiry.question.instructions
        near = {*asked, *(goal.lines[at].block for at in asked if at in goal.lines)}
        wanted = self._inquiry.free_watchpoints
        words: list[int] = []
        for owners, count in (near, 1), (goal.flow, 1), ({*goal.owners.values()}, wanted):
            fitting = (at for at in candidates if goal.owners[at] in owners and at not in words)
            words += list(itertools.islice(filter(is_to_come, fitting), count))
        return words[:wanted]

    def sample(
        self,
        start: Moment | None,
        end: Moment,
        goal: IrState,
        limit: int,
        until_it_holds: bool = False,
    ) -> bool:
        """Read up to `limit` states between two moments. Return whether there was anything to try.

        `goal` is the state at `end`, or just before it.
        """
        inquiry = self._inquiry
        state = inquiry.states[start] if start else IrState()
        if not self._candidates(state, goal, end):
            return False
        ended: list[Step] = []
        with inquiry.visit() as visit:
            visit.on_step = lambda step, _: ended.append(step)
            if start:
                visit.go_to(start)
            words = self._choose(visit.run, state, goal, end)
            while not visit.has_passed(end) and limit > 0:
                for event in visit.watch(words):
                    word = event.trigger.address
                    if event.value == goal.words[word] != visit.run.old_value(word):
                        words.remove(word)
                        self._tried.add((end, word))
                        with visit.run.stop() as stop:
                            visit.note_write(event, stop, None)
                if not ended or not ended[-1].end:
                    continue
                state, limit = inquiry.states[ended[-1].end], limit - 1
                ended.clear()
                if until_it_holds and inquiry.question.verdict(state) is Verdict.HOLDS:
                    break
                words = self._choose(visit.run, state, goal, end)
            if visit.has_passed(end):
                self._tried.update((end, word) for word in words)
            visit.finish()
        return True

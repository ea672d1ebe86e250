"""All that the runs have shown so far, and the run that adds to it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from lldb_helpers.diagnosis.blame.authors import Author, author_of_write, pass_entry_point
from lldb_helpers.diagnosis.blame.question import Question, about_broken_source
from lldb_helpers.diagnosis.blame.timeline import Cause, Event, Moment, Run, Trigger, Walk
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.subjects.ir.changes import Change, describe
from lldb_helpers.subjects.ir.half_written import use_lists_as_after, words_as_before
from lldb_helpers.subjects.ir.layout import Layout
from lldb_helpers.subjects.ir.objects import IR
from lldb_helpers.subjects.ir.state import IrState, read_state
from lldb_helpers.subjects.ir.step_text import first_line_of, name_of, without_detail

StartRun = Callable[[], Run]


@dataclass(eq=False)
class Life:
    """One instruction that is followed. Its address may be another's before and afterwards."""

    address: int
    text: str | None  # when it was first asked about, if it was in a function then
    birth: Moment | None = None


@dataclass
class Phrase:
    """One change to an instruction that is asked about, in words."""

    life: Life
    change: Change
    text: str
    printed: str | None  # the instruction after the step, if it is in a function then


@dataclass(eq=False)
class Step:
    """One call of LLVM's plumbing that wrote a watched word, or one such write that was inlined.

    The verifier is asked only between steps, since within one the lists may be half linked.
    """

    author: Author
    write: Moment
    words: set[int] = field(default_factory=set)
    changes: list[tuple[Life, Change]] = field(default_factory=list)
    phrases: list[Phrase] = field(default_factory=list)
    end: Moment | None = None
    start: Moment | None = None
    undone: IrState | None = None  # for an inlined write: the state without it
    pass_start: Moment | None = None
    pass_name: str | None = None
    pass_entry_point: str | None = None
    is_in_function_pass: bool = False


class Inquiry:
    """The timeline of one compile, and what is known of its moments."""

    def __init__(
        self,
        start_run: StartRun,
        timeline: list[Moment],
        layout: Layout,
        question: Question,
        watchpoints: int,
    ) -> None:
        """The question is about the timeline's last moment."""
        self.timeline = timeline
        self.layout = layout
        self.question = question
        self.end = timeline[-1]
        self.free_watchpoints = watchpoints - 1  # one is for following the timeline
        self.runs = 0
        self.steps: list[Step] = []
        self.states: dict[Moment, IrState] = {self.end: question.state}  # of the question's scope
        self.between_passes: set[Moment] = set()
        self.wanted: set[Moment] = set()  # whose state the next run to pass them is to read
        # At the start of a pass over many functions: a broken one that it may copy from.
        self.sources: dict[Moment, Question | None] = {}
        self.lives: list[list[Life]] = [[]]  # those of each question so far
        self.warnings = list(question.warnings)
        self._start_run = start_run

    def ask(self, question: Question, end: Moment) -> None:
        """Turn to an earlier moment's question."""
        if question.scope != self.question.scope:
            self.states, self.sources = {}, {}
            for step in self.steps:
                step.undone = None
        self.question, self.end = question, end
        self.states[end] = question.state
        self.lives.append([])

    @property
    def asked_lives(self) -> list[Life]:
        """The question's instructions, once they have been traced."""
        return self.lives[-1]

    def position(self, moment: Moment) -> int:
        """Return how many moments come before one."""
        return self.timeline.index(moment)

    @property
    def steps_in_order(self) -> list[Step]:
        """The steps, by the time of their end."""
        return sorted(self.steps, key=lambda step: self.position(step.end or step.write))

    def step_ending_at(self, moment: Moment) -> Step | None:
        """Return the step whose result is the moment's state."""
        return next((step for step in self.steps if step.end is moment), None)

    def state_before(self, step: Step) -> IrState | None:
        """Return the state just before a step, if it has been read."""
        return self.states.get(step.start) if step.start else step.undone

    @contextlib.contextmanager
    def visit(self) -> Iterator[Visit]:
        """Give a new run, at its start."""
        self.runs += 1
        with contextlib.closing(Walk(self.timeline, self._start_run())) as walk:
            yield Visit(self, walk)


class Visit:
    """One run. It sees each step to its end and each pass to its return, and reads the IR there."""

    def __init__(self, inquiry: Inquiry, walk: Walk) -> None:
        self.walk = walk
        self.run = walk.run
        self.on_step: Callable[[Step, IR], None] = lambda step, ir: None
        self._inquiry = inquiry
        self._open_steps: dict[Event, Step] = {}  # by the event of their end
        self._open_passes: set[Event] = set()
        self._passed: set[Moment] = set()

    def has_passed(self, moment: Moment) -> bool:
        """Return whether the run is at a moment, or beyond it."""
        return moment in self._passed

    @property
    def is_reading_input(self) -> bool:
        """Whether the parser or the bitcode reader has written a watched word, and is at work."""
        return any(step.author.from_input for step in self._open_steps.values())

    def ir(self, stop: Stop) -> IR:
        """Return the reader of a stop's IR."""
        return IR(stop.compiler.memory, self._inquiry.layout)

    def _read(self, moment: Moment, stop: Stop, ir: IR) -> None:
        inquiry = self._inquiry
        inquiry.wanted.discard(moment)
        if moment not in inquiry.states and inquiry.question.fault:
            inquiry.states[moment] = read_state(stop.compiler, ir, inquiry.question.scope)
        if moment in inquiry.sources and not inquiry.states[moment].faults:
            state = inquiry.states[moment]
            inquiry.sources[moment] = about_broken_source(stop, ir, inquiry.question, state)

    def _put_in_words(self, step: Step, stop: Stop, ir: IR) -> None:
        compiler, module = stop.compiler, self._inquiry.question.scope.module
        for life, change in without_detail(step.changes):
            text = describe(change, lambda value: name_of(compiler, ir, module, value))
            printed = first_line_of(compiler, ir, life.address)
            step.phrases.append(Phrase(life, change, text, printed))

    def _end_step(self, step: Step, moment: Moment, stop: Stop) -> Step:
        """Finish a step. Return it, or the record of it that an earlier run made."""
        ir = self.ir(stop)
        if known := self._inquiry.step_ending_at(moment):
            self._inquiry.steps.remove(step)
            known.words |= step.words
            known.changes += step.changes
            step = known
        elif step.author.pass_call:
            step.pass_name, step.pass_entry_point = stop.running.name, pass_entry_point(stop)
            step.is_in_function_pass = bool(stop.running.managers)
        step.end = moment
        step.phrases.clear()
        self._put_in_words(step, stop, ir)
        self._read(moment, stop, ir)
        self.on_step(step, ir)
        return step

    def _end_inlined_step(self, step: Step, event: Event, stop: Stop) -> None:
        """Finish a write that is part of its author's own code, and so has no end to run to."""
        ir, word = self.ir(stop), event.trigger.address
        undone = words_as_before(ir, word, self.run.old_value(word))
        with self.run.stop(use_lists_as_after(ir, word)) as finished:
            step = self._end_step(step, step.write, finished)
        after = self._inquiry.states.get(step.write)
        if after and after.faults and not step.undone:
            with self.run.stop(undone) as before:
                scope = self._inquiry.question.scope
                step.undone = read_state(before.compiler, self.ir(before), scope)

    def note_write(self, event: Event, stop: Stop, change: tuple[Life, Change] | None) -> None:
        """Record the write that the run has stopped for, as a step or as a part of one."""
        author = author_of_write(stop.compiler)
        # Plumbing may call back out, as IRBuilder does to insert, and that is part of its step.
        around = (step for end, step in self._open_steps.items() if end in author.returns)
        step = next(around, None)
        if not step:
            step = Step(author, self.walk.keep(event))
            self._inquiry.steps.append(step)
        step.words.add(event.trigger.address)
        if change:
            step.changes.append(change)
        if author.pass_call and self._inquiry.question.fault:
            self._open_passes.add(author.pass_call.end)
        if step.author.call:
            self._open_steps[step.author.call.end] = step
        else:
            self._end_inlined_step(step, event, stop)

    def _on_return(self, event: Event) -> None:
        moment = self.walk.keep(event)
        if step := self._open_steps.pop(event, None):
            with self.run.stop() as stop:
                self._end_step(step, moment, stop)
        if event in self._open_passes:
            self._open_passes.remove(event)
            self._inquiry.between_passes.add(moment)
            if moment not in self._inquiry.states:
                self._inquiry.wanted.add(moment)

    def advance(self, triggers: list[Trigger]) -> list[Event]:
        """Run to the next stop, and return the events there of those triggers."""
        returns = {*self._open_steps, *self._open_passes}
        events = self.walk.advance([*triggers, *(event.trigger for event in returns)])
        for event in returns.intersection(events):
            self._on_return(event)
        if moment := self.walk.moment:
            self._passed.add(moment)
            if moment in self._inquiry.wanted:
                with self.run.stop() as stop:
                    self._read(moment, stop, self.ir(stop))
        return [event for event in events if event.trigger in triggers]

    def watch(self, words: list[int]) -> list[Event]:
        """Run to the next stop, and return the writes to those words there."""
        return self.advance([Trigger(Cause.WRITE, word) for word in words])

    def go_to(self, moment: Moment) -> None:
        """Run to a known moment, unless the run is beyond it."""
        while not self.has_passed(moment):
            self.advance([])

    def finish(self) -> None:
        """Run on until the steps and passes that were seen to begin have ended, if they do."""
        while (self._open_steps or self._open_passes) and not self.walk.is_at_end:
            self.advance([])

"""Records what was done to some instructions, from their creation on."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple

from lldb_helpers.base.errors import HelperError
from lldb_helpers.diagnosis.blame.inquiry import Inquiry, Life, Step, Visit
from lldb_helpers.diagnosis.blame.timeline import Diverged, Event
from lldb_helpers.subjects.ir.changes import (
    Change,
    ChangeKind,
    Role,
    Word,
    is_constructing,
    read_write,
    words_of,
)
from lldb_helpers.subjects.ir.objects import IR

_CALLERS = 16  # unoptimised, a list's node is set this far inside the constructor or the erasure
_ONLY_COPIES = re.compile(r"llvm::User::growHungoffUses\(")
_MAX_RUNS = 5
_MAX_STEPS = 60
_NEVER_FIRED = (
    "no hardware watchpoint fired, so this machine has none that work; use another, or a virtual "
    "machine that has debug registers"
)


class _Watched(NamedTuple):
    life: Life
    word: Word


class _Birth:
    """Finds the last instruction to be created at one address, from the writes to its parent.

    The address is any number of other objects' first.
    """

    def __init__(self, context: int, value_type: int) -> None:
        self._context = context
        self._value_type = value_type
        self.named: tuple[Event, int] | None = None  # in the constructor, with the stop's position
        self.guessed: tuple[Event, int] | None = None  # the constructor may be inlined, or unnamed
        self._cleared: tuple[Event, int] | None = None

    def _is_value(self, visit: Visit, address: int) -> bool:
        return visit.run.word(visit.run.word(address + self._value_type)) == self._context

    def note(self, visit: Visit, event: Event) -> None:
        here = (event, visit.walk.position)
        if event.value:
            if self._cleared and self._is_value(visit, event.value):
                self.guessed = self._cleared
            self._cleared = None
        elif is_constructing(visit.run.callers(_CALLERS)):
            self.named = self._cleared = here
        elif not self._is_value(visit, visit.run.old_value(event.trigger.address)):
            self._cleared = here

    def best(self, is_alive: bool) -> tuple[Event, int] | None:
        """Return the write. An erased instruction's memory may since have been any object's."""
        if is_alive and self.named and self.guessed:
            return max(self.named, self.guessed, key=lambda found: found[1])
        return self.named or self.guessed


class History:
    """Follows each instruction once."""

    def __init__(self, inquiry: Inquiry, context: int) -> None:
        self._inquiry = inquiry
        self._context = context
        self._words: list[_Watched] = []
        self._values: dict[_Watched, set[int]] = defaultdict(set)  # that each was seen to have

    def _words_at_end(self, ir: IR, instruction: int) -> list[Word]:
        """Return an instruction's words, and check that this run has come to the same object."""
        state, words = self._inquiry.question.state, words_of(ir, instruction)
        if instruction not in state.lines:
            return words[:1]  # its parent; the rest went with it
        # The header has bits that nothing sets.
        compared = [word.address for word in words if word.role is not Role.HEADER]
        if any(state.words.get(at) != ir.memory.word_or_zero(at) for at in compared):
            raise Diverged
        return words

    def _find_births(self, lives: list[Life]) -> None:
        inquiry, layout = self._inquiry, self._inquiry.layout
        parents = {life.address + layout.instruction.parent: life for life in lives}
        births = {word: _Birth(self._context, layout.value_type) for word in parents}
        with inquiry.visit() as visit:
            has_fired = False
            while not visit.has_passed(inquiry.end):
                for event in visit.watch(list(births)):
                    births[event.trigger.address].note(visit, event)
                    has_fired = True
            with visit.run.stop() as stop:
                ir = visit.ir(stop)
                for life in lives:
                    words = self._words_at_end(ir, life.address)
                    self._words += [_Watched(life, word) for word in words]
                self._note_values(ir, lives)
            if not has_fired:
                raise HelperError(_NEVER_FIRED)
            for word, life in parents.items():
                if found := births[word].best(life.address in inquiry.question.state.lines):
                    life.birth = visit.walk.keep(*found)
                elif life.text:
                    inquiry.warnings.append(f"the creation of `{life.text}` was not seen")

    def _note_values(self, ir: IR, lives: list[Life]) -> None:
        for watched in self._words:
            if watched.life in lives:
                value = ir.memory.word_or_zero(watched.word.address)
                if value or ir.identify(watched.life.address):  # it may be half constructed
                    self._values[watched].add(value)

    def _on_step(self, step: Step, ir: IR) -> None:
        self._note_values(ir, [life for life, _ in step.changes])

    def _change(self, visit: Visit, ir: IR, watched: _Watched) -> Change | None:
        instruction, word = watched.life.address, watched.word
        old = visit.run.old_value(word.address)
        if word.role is Role.INCOMING_BLOCK and ir.context_of(old) != self._context:
            old = 0  # what malloc left there
        callers = visit.run.callers(_CALLERS)
        if any(map(_ONLY_COPIES.match, callers)):
            return None
        change = read_write(ir, instruction, word, old, callers)
        is_loose = not ir.memory.word_or_zero(instruction + ir.layout.instruction.parent)
        is_set_up = is_loose and word.role is not Role.PARENT
        if change and is_set_up and not (change.kind is ChangeKind.OPERAND_CHANGED and old):
            return None
        return change

    def _note_birth(self, visit: Visit, watched: _Watched, birth: Event) -> None:
        """Begin a step, so that the rest of the construction is seen to be a part of it."""
        created = Change(ChangeKind.CREATED, Word(birth.trigger.address, Role.PARENT), 0, 0)
        with visit.run.stop() as stop:
            visit.note_write(birth, stop, (watched.life, created))

    def _note_write(self, visit: Visit, watched: _Watched, event: Event) -> ChangeKind | None:
        with visit.run.stop() as stop:
            change = self._change(visit, visit.ir(stop), watched)
            if change:
                visit.note_write(event, stop, (watched.life, change))
        return change.kind if change else None

    def _follow(self, batch: list[_Watched]) -> None:
        """Watch each of the words, in one run, for as long as its instruction lives."""
        inquiry = self._inquiry
        most_steps = len(inquiry.steps) + _MAX_STEPS
        alive: dict[int, _Watched] = {}  # by address
        with inquiry.visit() as visit:
            visit.on_step = self._on_step
            while not visit.has_passed(inquiry.end):
                for event in visit.watch(list(alive)):
                    watched = alive.get(event.trigger.address)
                    if not watched or visit.is_reading_input:
                        continue
                    if self._note_write(visit, watched, event) is ChangeKind.ERASED:
                        erased = watched.life
                        alive = {at: each for at, each in alive.items() if each.life != erased}
                if alive and len(inquiry.steps) > most_steps:
                    inquiry.warnings.append(f"the history leaves out all after {_MAX_STEPS} steps")
                    alive = {}
                for watched in batch:
                    if visit.walk.moment and visit.walk.moment is watched.life.birth:
                        alive[watched.word.address] = watched
                        self._note_birth(visit, watched, visit.walk.moment.event)
            visit.finish()

    def _life_of(self, instruction: int) -> Life:
        """Return the life that an earlier question followed through this moment, or a new one."""
        inquiry = self._inquiry
        lives = (each.life for each in self._words if each.life.address == instruction)
        for life in lives:
            if life.birth and inquiry.position(life.birth) < inquiry.position(inquiry.end):
                return life
        line = inquiry.question.state.lines.get(instruction)
        return Life(instruction, line.text if line else None)

    def trace(self) -> None:
        """Add the steps of the question's instructions, unless that has been done.

        A word that is the same whenever it is seen is not watched, which spares most of the runs.
        """
        inquiry = self._inquiry
        if inquiry.asked_lives:
            return
        inquiry.asked_lives.extend(map(self._life_of, inquiry.question.instructions))
        new = [life for life in inquiry.asked_lives if not life.birth]
        if new:
            self._find_births(new)
        pending = [watched for watched in self._words if watched.life in new and watched.life.birth]
        pending.sort(key=lambda watched: watched.word.role is not Role.PARENT)
        size = inquiry.free_watchpoints
        for _ in range(_MAX_RUNS):
            if pending:
                self._follow(pending[:size])
            pending = [watched for watched in pending[size:] if len(self._values[watched]) > 1]
        if pending:
            labels = ", ".join(dict.fromkeys(watched.word.label for watched in pending))
            inquiry.warnings.append(f"the history leaves out changes to: {labels}")

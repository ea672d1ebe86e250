"""Moments of a compile that every run of it can be brought back to, in their true order.

A processor watches only four words at a time. So each run spends one watchpoint, or a breakpoint,
on the next moment that is known already, and finds new ones in between with the others.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol

from lldb_helpers.base.errors import NoResult
from lldb_helpers.llvm.stop import Stop


class Diverged(NoResult):
    """A run did not do what an earlier one did."""

    def __init__(self) -> None:
        super().__init__(
            "a later run did not reach the same object as the first, so the compile is not "
            "repeatable; give it one thread, and an input that stays the same"
        )


class Cause(Enum):
    """The ways to stop a process."""

    WRITE = auto()  # to a word
    CODE = auto()  # at an instruction
    SIGNAL = auto()  # a fatal one, which needs no asking


class Trigger(NamedTuple):
    """One watchpoint or breakpoint."""

    cause: Cause
    address: int


class Event(NamedTuple):
    """A trigger's hit, as far as it is the same in every run."""

    trigger: Trigger
    pc: int
    sp: int
    value: int = 0  # that was written


def arrival(pc: int, sp: int) -> Event:
    """Return the event of a thread's coming to an instruction."""
    return Event(Trigger(Cause.CODE, pc), pc, sp)


class Run(Protocol):
    """One run of the compiler, from its first instruction."""

    def go(self, triggers: set[Trigger]) -> list[Event]:
        """Run to the next stop, and return one thread's events there; none if the process ended."""

    def old_value(self, address: int) -> int:
        """Return what a watched word held before this stop."""

    def word(self, address: int) -> int:
        """Return a word of memory, or 0. It is much cheaper than `stop`."""

    def callers(self, depth: int) -> list[str]:
        """Return the names of the innermost frames. It is much cheaper than `stop`."""

    def stop(self, changed: Mapping[int, int] | None = None) -> AbstractContextManager[Stop]:
        """Give the thread that stopped, as if the `changed` words had those values."""


@dataclass(eq=False)
class Moment:
    """A stop: the first with this event since the previous moment, once `skipped` have passed."""

    event: Event
    skipped: int = 0


class Walk:
    """Follows a timeline through one run, and adds moments to it. Close it.

    A trigger must be set from one moment to the next for its hits to be counted, so `keep` the
    stop at which you begin to use one.
    """

    def __init__(self, timeline: list[Moment], run: Run) -> None:
        self.run = run
        self._timeline = timeline
        self._ahead = deque(timeline)
        self._stops: list[list[Event]] = []
        self._kept: dict[int, Moment] = {}  # by position among the stops
        self._passed = 0  # hits of the next known moment's event

    @property
    def position(self) -> int:
        """The number of this stop."""
        return len(self._stops) - 1

    @property
    def moment(self) -> Moment | None:
        """The moment of this stop, if it is one."""
        return self._kept.get(self.position)

    @property
    def is_at_end(self) -> bool:
        """Whether no known moment is still to come."""
        return not self._ahead

    def advance(self, triggers: Iterable[Trigger] = ()) -> list[Event]:
        """Run to the next known moment or to an earlier hit, and return the events there."""
        due = self._ahead[0] if self._ahead else None
        events = self.run.go({*triggers, *([due.event.trigger] if due else [])})
        if due and not events:
            raise Diverged
        self._stops.append(events)
        if due and due.event in events:
            self._passed += 1
            if self._passed > due.skipped:
                self._kept[self.position] = self._ahead.popleft()
                self._passed = 0
        return events

    def keep(self, event: Event, position: int | None = None) -> Moment:
        """Return the moment of this stop or of an earlier one, which had `event`."""
        return self._kept.setdefault(self.position if position is None else position, Moment(event))

    def close(self) -> None:
        """Put the new moments in the timeline, and count each one's hits from its new neighbour."""
        hits: Counter[Event] = Counter()
        moments = []
        for position, events in enumerate(self._stops):
            if moment := self._kept.get(position):
                moment.skipped = hits[moment.event]
                moments.append(moment)
                hits.clear()
            else:
                hits.update(events)
        if self._ahead:
            self._ahead[0].skipped += hits[self._ahead[0].event] - self._passed
        self._timeline[:] = [*moments, *self._ahead]

"""Moments that different runs find come out in their true order, and can be reached again."""

import contextlib
import random

import pytest

from lldb_helpers.diagnosis.blame.timeline import Cause, Diverged, Event, Trigger, Walk


class Recording:
    """A run that is a list of events. `time` is the index of the one that it stopped at."""

    def __init__(self, events):
        self.events, self.time = events, -1

    def go(self, triggers):
        for self.time in range(self.time + 1, len(self.events)):  # noqa: B020
            if self.events[self.time].trigger in triggers:
                return [self.events[self.time]]
        self.time = len(self.events)
        return []


def write(word, value=0):
    return Event(Trigger(Cause.WRITE, word), pc=1, sp=2, value=value)


def go_to(walk, moment):
    while walk.moment is not moment:
        walk.advance()


@pytest.mark.parametrize("seed", range(20))
def test_runs_that_watch_one_word_each_agree_on_the_order(seed):
    chance = random.Random(seed)
    events = [write(chance.randrange(5), chance.randrange(2)) for _ in range(200)]
    timeline, times = [], {}
    for word in [0, 1, 2, 3, 4, 1, 0]:
        run, last = Recording(events), chance.randrange(len(events))
        with contextlib.closing(Walk(timeline, run)) as walk:
            hits = []
            while run.time < last and (found := walk.advance([write(word).trigger])):
                assert walk.moment is None or times[walk.moment] == run.time
                if found[0].trigger.address == word:
                    hits.append((found[0], walk.position, run.time))
            for event, position, time in chance.sample(hits, len(hits) // 4):
                times[walk.keep(event, position)] = time
    assert [times[moment] for moment in timeline] == sorted(times.values())
    run = Recording(events)
    walk = Walk(timeline, run)
    for moment in timeline:
        go_to(walk, moment)
        assert run.time == times[moment]


def test_a_run_that_writes_another_value_has_diverged():
    timeline = []
    with contextlib.closing(Walk(timeline, Recording([write(8, 1)]))) as walk:
        moment = walk.keep(walk.advance([write(8).trigger])[0])
    with pytest.raises(Diverged):
        go_to(Walk(timeline, Recording([write(8, 2)])), moment)

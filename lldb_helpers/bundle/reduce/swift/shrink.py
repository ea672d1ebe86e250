"""Sweeps each of a compile's sources in turn, for as long as that gains anything."""

from __future__ import annotations

import dataclasses
import functools
import time
from collections.abc import Callable

from lldb_helpers.bundle.reduce.clang.sweep import Sweep
from lldb_helpers.bundle.reduce.interestingness import SITE_TRIALS
from lldb_helpers.bundle.reduce.reduction import source_size
from lldb_helpers.bundle.reduce.swift.judge import Judge
from lldb_helpers.bundle.reduce.swift.outline import pieces_in

_SECONDS_BETWEEN_LINES = 15.0


class Shrinker:
    """The search for smaller sources. `best` has their texts by name, and always fails alike."""

    def __init__(
        self, sources: dict[str, str], judge: Judge, progress: Callable[[str], None]
    ) -> None:
        self.best = sources
        self._judge = judge
        self._progress = progress
        self._refused: set[int] = set()
        self._started = self._shown_at = time.monotonic()

    @property
    def text(self) -> str:
        """All of `best`, end to end."""
        return "".join(self.best.values())

    def shrink(self) -> None:
        """Search to the end. That takes several sweeps, as a use may precede its declaration."""
        self._progress("dropping declarations; Ctrl-C keeps the smallest so far")
        while True:
            size = len(self.text)
            for name, text in list(self.best.items()):
                Sweep(text, functools.partial(self._accepts, name), pieces_in).run()
            if len(self.text) >= size:
                break
        as_saved = dataclasses.replace(self._judge, options=[])
        if not all(as_saved.accepts(self.best) for _ in range(SITE_TRIALS)):
            self._progress("Warning: the result fails alike only in some runs")

    def _accepts(self, name: str, text: str) -> bool:
        """Return whether a source may become this text, and if so make it the best."""
        sources = {**self.best, name: text}
        key = hash(tuple(sources.values()))
        is_accepted = key not in self._refused and self._judge.accepts(sources)
        if is_accepted:
            self.best = sources
        else:
            self._refused.add(key)
        now = time.monotonic()
        if now - self._shown_at >= _SECONDS_BETWEEN_LINES:
            self._progress(f"[{now - self._started:.0f} s] {source_size(self.text)}")
            self._shown_at = now
        return is_accepted

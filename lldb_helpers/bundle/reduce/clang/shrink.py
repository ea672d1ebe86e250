"""Runs the reducer on a bundle's source, and keeps the smallest source that it finds."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from pathlib import Path

from lldb_helpers.base.encoding import decode, encode
from lldb_helpers.bundle.reduce.clang.judge import Judge
from lldb_helpers.bundle.reduce.clang.reducers import Reducer
from lldb_helpers.bundle.reduce.clang.sweep import Sweep
from lldb_helpers.bundle.reduce.interestingness import parallel_jobs, write_test_program
from lldb_helpers.bundle.reduce.reduction import source_size
from lldb_helpers.toolchain.run import TimeLimit, run_compile

_SECONDS_BETWEEN_LINES = 5.0
_SECONDS_OF_SILENCE = 60.0  # with no gain, a line this often shows that work goes on
_PAUSE_GROWTH = 0.1  # of the time that has passed, so that an hour takes a screenful
_LAST_TRIALS = 3  # a stack that only just overflows may not do so again
_FINISHED = "===================== done ===================="  # both exit with 0 on some errors


class Shrinker:
    """The search for a smaller source. `best` is always one that the judge has accepted."""

    def __init__(
        self,
        source: Path,
        judge: Judge,
        progress: Callable[[str], None],
        save: Callable[[bytes], None],
    ) -> None:
        """`source` is in a scratch folder, and is changed. `save` gets `best` now and then."""
        self.best = source.read_bytes()
        self._source = source
        self._judge = judge
        self._progress = progress
        self._save = save
        self._accepted = source.with_name("accepted")
        self._accepted.mkdir()
        self._started = self._shown_at = time.monotonic()
        self._shown = self.best

    def shrink(self, reducer: Reducer) -> None:
        """Search to the end. If that is interrupted, `best` is the smallest so far."""
        self._progress("dropping declarations; Ctrl-C keeps the smallest so far")
        Sweep(decode(self.best), self._accepts).run()
        self._source.write_bytes(self.best)
        if self.best.strip():  # an option alone may be the cause
            self._progress(f"running {reducer.name} on {source_size(decode(self.best))}")
            self._run(reducer)
        self._source.write_bytes(self.best)
        if not all(self._judge.accepts(self._source) for _ in range(_LAST_TRIALS)):
            self._progress("Warning: the result fails alike only in some runs")

    def _accepts(self, text: str) -> bool:
        self._source.write_bytes(encode(text))
        is_accepted = self._judge.accepts(self._source)
        if is_accepted:
            self.best = encode(text)
        self._poll()
        return is_accepted

    def _run(self, reducer: Reducer) -> None:
        scratch = self._source.parent
        arguments = [str(self._accepted), self._source.name]
        first = self._judge.quick_refusal(self._source.name, scratch)
        test = write_test_program(self._judge, scratch, arguments, first)
        jobs = parallel_jobs(self._judge.failure)
        command = reducer.command(str(test), self._source.name, jobs, self._judge.seconds)
        log = scratch / "reducer.log"
        try:
            ran = run_compile(
                command, log, TimeLimit(math.inf), cwd=scratch, log_stdout=True, poll=self._poll
            )
        finally:
            self._collect()
        if ran.status != 0 or _FINISHED not in ran.stderr:
            reason = ran.stderr.strip().rpartition("\n")[2] or f"its status was {ran.status}"
            self._progress(f"Warning: {reducer.name} stopped early: {reason}")
        elif self._judge.accepts(self._source):  # it has been formatted, so is not the smallest
            self.best = self._source.read_bytes()

    def _collect(self) -> None:
        for path in self._accepted.iterdir():
            self.best = min(self.best, path.read_bytes(), key=len)
            path.unlink()

    def _poll(self) -> None:
        self._collect()
        now = time.monotonic()
        has_gained = self.best != self._shown
        elapsed = now - self._started
        pause = _SECONDS_BETWEEN_LINES if has_gained else _SECONDS_OF_SILENCE
        if now - self._shown_at < max(pause, _PAUSE_GROWTH * elapsed):
            return
        self._progress(f"[{elapsed:.0f} s] {source_size(decode(self.best))}")
        if has_gained:
            self._save(self.best)
        self._shown, self._shown_at = self.best, now

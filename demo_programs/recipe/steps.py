"""Runs build commands in parallel, each at most once, in a cache keyed by their inputs."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(
    os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "lldb-helpers", "demo"
).absolute()


class BuildError(Exception):
    """One line with the cause and the remedy."""


def say(text: str) -> None:
    sys.stderr.write(f"{text}\n")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Creates a folder, and keeps other builds out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


class Step:
    """A command that makes one file, in a folder of its own.

    Sources are copied there, so every checkout shares the result, and debug info names files that
    stay as they were compiled. `stamp` stands for the installed tools and libraries.
    """

    output: Path

    def __init__(
        self,
        label: str,
        command: Sequence[str | Step],
        stamp: str,
        files: Mapping[str, str] | None = None,
    ) -> None:
        self.label = label
        self.needs = [word for word in command if isinstance(word, Step)]
        self.command = [str(word.output) if isinstance(word, Step) else word for word in command]
        self.files = files or {}
        inputs = json.dumps([self.command, stamp, self.files], sort_keys=True)
        self.output = CACHE / hashlib.sha256(inputs.encode()).hexdigest()[:16] / "output"

    def run(self) -> None:
        folder = self.output.parent
        with locked(folder):
            if self.output.exists():
                return
            for name, text in self.files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text, encoding="utf-8")
            with (folder / "log").open("w") as log:
                command = [*self.command, "-o", "partial"]
                status = subprocess.call(command, cwd=folder, stdout=log, stderr=log)
            if status:
                raise BuildError(f"could not {self.label}; the errors are in {folder / 'log'}")
            (folder / "partial").rename(self.output)


def _unfinished(goals: Iterable[Step]) -> list[Step]:
    """Each step comes after those it needs, and all compiles before the links that wait on them."""
    found: dict[Path, Step] = {}

    def visit(step: Step) -> None:
        if step.output not in found and not step.output.exists():
            for needed in step.needs:
                visit(needed)
            found[step.output] = step

    for goal in goals:
        visit(goal)
    return sorted(found.values(), key=lambda step: bool(step.needs))


def _run_all(steps: Sequence[Step]) -> None:
    futures: dict[Path, Future[str]] = {}

    def work(step: Step) -> str:
        for needed in step.needs:
            if needed.output in futures:
                futures[needed.output].result()
        start = time.monotonic()
        step.run()
        return f"{step.label} ({time.monotonic() - start:.0f} s)"

    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        for step in steps:
            futures[step.output] = pool.submit(work, step)
        for count, future in enumerate(as_completed(futures.values()), 1):
            say(f"[{count}/{len(steps)}] {future.result()}")
    finally:
        pool.shutdown(cancel_futures=True)


def _publish(built: Path, target: Path) -> None:
    """No symbolic link: a core or a debugger would name the cache's file instead."""
    new = built.stat()
    if target.exists():
        old = target.stat()
        if (old.st_size, old.st_mtime_ns) == (new.st_size, new.st_mtime_ns):
            return
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{os.getpid()}")
    shutil.copy2(built, partial)
    partial.replace(target)


def build(goals: Mapping[str, Step], destination: Path) -> None:
    """Leaves each step's output under `destination`, at the path that is its key."""
    steps = _unfinished(goals.values())
    if steps:
        say(f"Building in {CACHE}; an interrupted build resumes.")
        _run_all(steps)
    for name, step in goals.items():
        _publish(step.output, destination / name)

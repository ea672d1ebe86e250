"""Reads many cores and stored reports, several at a time."""

from __future__ import annotations

import contextlib
import os
import queue
import sys
import threading
from collections.abc import Hashable, Iterator
from concurrent import futures

from lldb_helpers.base.errors import HelperError, error_line
from lldb_helpers.base.progress import ProgressBar
from lldb_helpers.bundle import folder
from lldb_helpers.corefile.formats import NotACore
from lldb_helpers.report.json_form import to_data
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.triage import Triage
from lldb_helpers.report.triage_json import read_saved
from lldb_helpers.runner.cores import CoreExplainer, CoreOptions
from lldb_helpers.runner.stored import read_stored_reports

MAX_DEFAULT_JOBS = 8  # each lldb takes several hundred megabytes
# Python handles a signal that went to another thread only once the main thread wakes.
_WAKE_SECONDS = 0.2
_BESIDE_A_BUNDLES_REPORT = (
    folder.MARKDOWN,
    folder.SCRIPT,
    folder.MODULE,
    folder.BITCODE,
    folder.AT_FAILURE,
    folder.REDUCED,
)


def _default_jobs() -> int:
    cpus = os.cpu_count() or 1
    if sys.platform == "linux":
        cpus = len(os.sched_getaffinity(0))
    return min(cpus, MAX_DEFAULT_JOBS)


def _identity(path: str) -> Hashable:
    """Return a value that is equal for all the paths of one file."""
    try:
        status = os.stat(path)
    except OSError:
        return path
    return status.st_dev, status.st_ino


def _files_under(path: str, seen: set[Hashable]) -> Iterator[str]:
    """Yield a file, or each file under a folder, unless `seen` has its identity."""
    identity = _identity(path)
    if identity in seen:
        return
    seen.add(identity)
    try:
        names = sorted(os.listdir(path))
    except OSError:  # it is a file, or else reading it will say what is wrong
        yield path
        return
    if folder.REPORT in names:
        names = [name for name in names if name not in _BESIDE_A_BUNDLES_REPORT]
    for name in names:
        yield from _files_under(os.path.join(path, name), seen)


def find_files(paths: list[str], output: str | None) -> list[str]:
    """Return each file in or under `paths` once, however many links or paths lead to it.

    `output` is left out unless it is named outright: last night's result may lie among the cores
    that it counts.
    """
    seen: set[Hashable] = set()
    if output and _identity(output) not in map(_identity, paths):
        seen.add(_identity(output))
    return [file for path in paths for file in _files_under(path, seen)]


def _read_core(path: str, explainer: CoreExplainer) -> Triage:
    answer, truncation = explainer.explain(path)
    if truncation and answer.report.kind == Kind.NONE:
        raise HelperError(truncation)  # the part that is lost may well have shown a failure
    return read_saved(to_data(answer.report), path)


def _read_file(path: str, explainer: CoreExplainer) -> Triage:
    """Return the triage of one file. Any error makes the file unreadable, and costs no other."""
    try:
        return read_stored_reports(path) or _read_core(path, explainer)
    except NotACore:
        reason = f"{path} is neither a core dump nor a plain JSON report; leave it out"
    except Exception as error:
        reason = error_line(error)
    return Triage(unreadable=[{"source": path, "reason": reason}])


class _Readers:
    """Threads that read files. They mostly wait, since each borrows an lldb for a core."""

    def __init__(self, count: int, options: CoreOptions) -> None:
        self._threads = futures.ThreadPoolExecutor(count)
        self._is_closing = threading.Event()
        self._explainers = [CoreExplainer(options, self._check) for _ in range(count)]
        self._idle: queue.LifoQueue[CoreExplainer] = queue.LifoQueue()
        for explainer in self._explainers:
            self._idle.put(explainer)

    def _check(self) -> None:
        if self._is_closing.is_set():
            raise futures.CancelledError

    def _read(self, path: str) -> Triage:
        explainer = self._idle.get()
        try:
            return _read_file(path, explainer)
        finally:
            self._idle.put(explainer)

    def submit(self, path: str) -> futures.Future[Triage]:
        return self._threads.submit(self._read, path)

    def close(self) -> None:
        """Abandon the work that is left, and end every thread and lldb."""
        self._is_closing.set()
        self._threads.shutdown(cancel_futures=True)
        for explainer in self._explainers:
            explainer.close()


def triage_files(files: list[str], options: CoreOptions, jobs: int | None = None) -> Triage:
    """Return the files' failures, grouped by bug. `jobs` files are read at a time."""
    count = max(1, min(jobs or _default_jobs(), len(files)))
    with (
        contextlib.closing(ProgressBar(len(files))) as bar,
        contextlib.closing(_Readers(count, options)) as readers,
    ):
        results = [readers.submit(path) for path in files]
        pending = set(results)
        while pending:
            pending = futures.wait(pending, _WAKE_SECONDS).not_done
            bar.show(len(files) - len(pending))
    triage = Triage()
    for result in results:
        triage.merge(result.result())
    triage.join_alike()
    return triage

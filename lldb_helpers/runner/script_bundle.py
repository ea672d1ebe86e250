"""For `reduce` of clang's crash script: makes the bundle that is to be reduced."""

from __future__ import annotations

import itertools
import os
from pathlib import Path

from lldb_helpers.base.errors import HelperError, NoResult
from lldb_helpers.base.janitor import scratch_folder
from lldb_helpers.runner.advice.advise import advise_after_run
from lldb_helpers.runner.live.launch import occupy_closed_streams
from lldb_helpers.runner.live.outcome import Outcome
from lldb_helpers.runner.live.request import Request
from lldb_helpers.runner.live.supervisor import supervise
from lldb_helpers.runner.lldb_candidates import require_lldb
from lldb_helpers.runner.outputs import OutputPaths, OutputWriter
from lldb_helpers.runner.quiet import forbid_cores, quiet_environment
from lldb_helpers.toolchain.crash_script.script import CrashScript


def bundle_script(script: CrashScript, lldb: str | None) -> Path:
    """Run a script under lldb, write the bundle of its crash, and return that new folder."""
    folder = _new_folder(script.path)
    paths = OutputPaths(bundle=str(folder))
    paths.check()
    outcome = _run_in_silence(script, lldb)
    if outcome.interrupted:
        raise SystemExit(outcome.status)
    if outcome.error and not outcome.failures:
        raise HelperError(outcome.error)
    if not outcome.failures:
        raise NoResult(
            f"{script.path.name} does not crash {script.command[0]} (its status: "
            f"{outcome.status}), so there is nothing to reduce; `run` shows what it prints"
        )
    advise_after_run(outcome.failures[:1], lldb=lldb, crash_script=str(script.path))
    OutputWriter(outcome.failures[0], paths, can_rerun=True).write_bundle()
    return folder


def _new_folder(script: Path) -> Path:
    """Return a free name beside the script, or else here. An earlier bundle may be out of date."""
    parent = script.parent if os.access(script.parent, os.W_OK) else Path.cwd()
    name = f"{Path(script.name.removesuffix('.txt')).stem}-bundle"
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(parent / name for name in names if not os.path.lexists(parent / name))


def _run_in_silence(script: CrashScript, lldb: str | None) -> Outcome:
    require_lldb(lldb)
    occupy_closed_streams()
    forbid_cores()
    request = Request(script.command, lldb=lldb, wants_capture=True)
    with scratch_folder() as scratch, open(os.devnull, "r+b") as null:
        streams = dict.fromkeys((0, 1, 2), null.fileno())
        environment = quiet_environment(scratch)
        return supervise(request, is_ours=True, streams=streams, environment=environment)

"""Recognises report_fatal_error and its kin among frames that have no symbols."""

from __future__ import annotations

import contextlib

from lldb_helpers.engines.image import StrippedCopy, ThreadImage
from lldb_helpers.engines.protocol import Result
from lldb_helpers.engines.routines import Routine
from lldb_helpers.engines.trials import Search, Trial
from lldb_helpers.llvm import routines
from lldb_helpers.llvm.probe import PROBE, store_probe, store_probe_twine
from lldb_helpers.llvm.twine import read_twine
from lldb_helpers.process.snapshot import Snapshot
from lldb_helpers.process.stack import Frame, Stack

_MAX_VARIABLE_BYTES = 64 << 20
_ANNOUNCEMENTS = {
    routines.REPORT_FATAL_ERROR: f"LLVM ERROR: {PROBE}\n",
    routines.REPORT_BAD_ALLOC: f"LLVM ERROR: out of memory\n{PROBE}",
    routines.UNREACHABLE: f"{PROBE}\nUNREACHABLE executed!",
}


def _forget_handlers(trial: Trial, copy: StrippedCopy) -> None:
    """Zero the variables that began as zero. Among them are a front end's handlers of errors."""
    for variables in copy.file.zero_filled:
        size = len(variables[:_MAX_VARIABLE_BYTES])  # the whole length may overflow
        trial.engine.write(variables.start + copy.bias, bytes(size))


def _call(trial: Trial, copy: StrippedCopy, routine: Routine) -> Result:
    _forget_handlers(trial, copy)
    takes_twine = routine == routines.REPORT_FATAL_ERROR
    return trial.call(store_probe_twine(trial) if takes_twine else store_probe(trial))


def is_sink(search: Search, routine: Routine, function: int) -> bool | None:
    """Return whether a candidate prints its argument as the routine does, and never returns.

    None means that no engine could run it.
    """
    copy = search.copy
    proved = copy.findings.get(routine.name) or []
    if function in proved:
        return True
    result = search.outcome(lambda trial: _call(trial, copy, routine), function)
    if result and not result.returned and result.text.startswith(_ANNOUNCEMENTS[routine]):
        copy.findings.keep(routine.name, [*proved, function])
        return True
    return False if result and (result.returned or result.went_astray) else None


def _looks_like_sink(stack: Stack, frame: Frame, candidates: list[int]) -> bool:
    """Return whether plain reads bear out a candidate. To miss the failure would be worse."""
    if len(candidates) == 1:
        return True
    reason = frame.argument_register(0) if frame.index == 0 and frame.is_at_entry else None
    return bool(reason and read_twine(stack.memory, stack.platform.cxx, reason))


def name_sinks(snapshot: Snapshot, stack: Stack, frames: list[Frame]) -> None:
    """Give each of `frames` that is proved to be a sink the symbol that it would have had."""
    nameless = [frame for frame in frames if not frame.symbol]
    copy = ThreadImage(stack).stripped if nameless else None
    if not copy:
        return
    with contextlib.closing(Search(snapshot, stack, copy)) as search:
        for routine in routines.SINKS_WITH_CLUES:
            assert routine.clue
            candidates = copy.findings.candidates(routine.name, routine.clue)
            for frame in nameless:
                function = copy.file.function_at(frame.code_address - copy.bias)
                if not function or function.start not in candidates:
                    continue
                verdict = is_sink(search, routine, function.start)
                if verdict or (verdict is None and _looks_like_sink(stack, frame, candidates)):
                    frame.symbol = stack.symbols.demangle(routine.symbols[0]) or routine.name

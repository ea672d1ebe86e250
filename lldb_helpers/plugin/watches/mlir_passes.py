"""Stops when one of MLIR's passes starts or ends.

Every pass is run by OpToOpPassAdaptor::run, which gets the pass and its operation. From there we
go on to the pass's own `runOnOperation`.
"""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import lldb

from lldb_helpers.api.session import Session
from lldb_helpers.base.integers import WORD
from lldb_helpers.base.terminal import one_line
from lldb_helpers.diagnosis.baselines import (
    Baseline,
    Baselines,
    ThreadBaselines,
    new_baseline,
)
from lldb_helpers.diagnosis.registry import SUBJECTS_BY_NAME
from lldb_helpers.engines.protocol import STREAM
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.plugin.watches import onward, stop_hook
from lldb_helpers.plugin.watches.pass_stops import Request, outcome_words, past_prologue
from lldb_helpers.process.hit import Hit
from lldb_helpers.process.watch_state import state_of
from lldb_helpers.subjects.mlir.find import operations
from lldb_helpers.subjects.mlir.functions import function_around, function_named, title_of
from lldb_helpers.subjects.mlir.objects import Operations
from lldb_helpers.subjects.mlir.passes import pass_name, run_method
from lldb_helpers.subjects.mlir.routines import PRINT_PIPELINE
from lldb_helpers.subjects.mlir.subject import MlirSubject

_NEAR_FRAMES = 16  # the caller is this near, past any inlined frames
_MLIR = SUBJECTS_BY_NAME[MlirSubject.name]
_WORD_OF_PIPELINE = re.compile(r"[\w-]+")


class PassClass(NamedTuple):
    """One kind of pass."""

    names: tuple[str, ...]  # all that it goes by
    method: int


@dataclass
class _Classes:
    """The passes that have been seen in one process, by their vtables and TypeIDs."""

    known: dict[tuple[int, int], PassClass] = field(default_factory=dict)


def names_in_pipeline(compiler: Compiler, manager: int) -> list[str]:
    """Return the words of a PassManager's pipeline. An option may name passes too."""
    return _WORD_OF_PIPELINE.findall(compiler.call(PRINT_PIPELINE, manager, STREAM).text)


def starting_pass(hit: Hit) -> PassClass:
    """Return the pass that OpToOpPassAdaptor::run has been given."""
    address, known = hit.argument(0), state_of(hit.process, _Classes).known
    key = (hit.word_or_zero(address), hit.word_or_zero(address + WORD))
    if key not in known:
        with Session.at(hit.frame, may_run_code=False) as session:
            compiler = session.stop.compiler
            names = tuple(filter(None, pass_name(compiler, address) or ()))
            known[key] = PassClass(names, run_method(compiler, address))
    return known[key]


def _stop(frame: lldb.SBFrame, baseline: Baseline, is_of_many: bool, sentence: str) -> bool:
    hit = Hit(frame)
    remembered = Baselines([baseline], is_of_many, hit.process.GetStopID())
    state_of(hit.process, ThreadBaselines).by_thread[hit.thread_id] = remembered
    stop_hook.announce(frame.GetThread(), f"{one_line(sentence)}\n", 0)
    return True


def _at_method(frame: lldb.SBFrame, address: int, requests: Sequence[Request]) -> bool:
    """Remember the text at the pass's entry, arrange its stops, and return whether one is due."""
    with Session.at(frame, may_run_code=False) as session:
        compiler = session.stop.compiler
        scope = operations(compiler).identify(address)
        if not scope:
            return False
        named = {
            each.function: function_named(compiler, scope, each.function)
            for each in requests
            if each.function
        }
        requests = [each for each in requests if not each.function or named[each.function]]
        if not requests:
            return False
        name, function = requests[0].name, named.get(requests[0].function or "")
        watched = function.operation if function else scope
        is_of_many = not function_around(compiler, watched)
        unit = title_of(compiler, scope)
        if function and not scope.is_within(watched):
            unit += f" with {title_of(compiler, watched)}"
        baseline = new_baseline(session.stop, _MLIR, watched.address, f"the start of {name}")
    at_entry = dataclasses.replace(baseline)  # `ir-diff` moves the other on

    def started(arrived: lldb.SBFrame) -> bool:
        return _stop(arrived, baseline, is_of_many, f"{name} is about to run on {unit}.")

    def ended(arrived: lldb.SBFrame) -> bool:
        with Session.at(arrived, may_run_code=False) as later:
            now = operations(later.stop.compiler).identify(address)
            # A conversion makes the function anew, in another dialect.
            successor = (
                function_named(later.stop.compiler, now, function.name)
                if function and now
                else None
            )
            if successor:
                at_entry.address = successor.operation.address
            outcome = outcome_words(later.stop, [at_entry])
        return _stop(arrived, at_entry, is_of_many, f"{name} has run on {unit}{outcome}")

    if any(each.after for each in requests):
        onward.on_return_to(next(Hit(frame).callers(_NEAR_FRAMES)).frame, ended)
    if all(each.after for each in requests):
        return False
    body = past_prologue(frame.GetThread().GetProcess().GetTarget(), frame.GetPC())
    if body == frame.GetPC():
        return started(frame)
    onward.at_address(frame, body, started)
    return False


def arrange(hit: Hit, starting: PassClass, requests: Sequence[Request]) -> None:
    """Go on to the pass's own method, unless it is on a function that nobody has asked for."""
    address, reader = hit.argument(1), Operations(hit.unmapped_memory())
    kept = [
        each
        for each in requests
        if not each.function or not reader.is_other_function(address, each.function)
    ]
    if kept:
        onward.at_address(hit.frame, starting.method, lambda at: _at_method(at, address, kept))

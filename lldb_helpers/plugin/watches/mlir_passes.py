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
from lldb_helpers.diagnosis.baselines import (
    new_baseline,
)
from lldb_helpers.diagnosis.registry import SUBJECTS_BY_NAME
from lldb_helpers.engines.protocol import STREAM
from lldb_helpers.plugin.watches import breakpoints, onward, stop_hook
from lldb_helpers.plugin.watches.pass_requests import (
    Progress,
    Request,
    not_found,
    requests,
)
from lldb_helpers.plugin.watches.pass_stops import go_on, outcome_words, stop_with
from lldb_helpers.process.hit import Hit
from lldb_helpers.process.watch_state import state_of
from lldb_helpers.subjects.mlir.find import operations
from lldb_helpers.subjects.mlir.functions import function_around, function_named, title_of
from lldb_helpers.subjects.mlir.objects import Operations
from lldb_helpers.subjects.mlir.passes import pass_name, run_method
from lldb_helpers.subjects.mlir.routines import PRINT_PIPELINE, RUN_PASS, RUN_PIPELINE
from lldb_helpers.subjects.mlir.subject import MlirSubject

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


class MlirPassStart(breakpoints.Resolver):
    """the start of each of MLIR's pipelines and passes, for `pass-break`"""

    routines = (RUN_PIPELINE, RUN_PASS)


def _starting_pass(hit: Hit) -> PassClass:
    """Return the pass that OpToOpPassAdaptor::run has been given."""
    address, known = hit.argument(0), state_of(hit.process, _Classes).known
    key = (hit.word_or_zero(address), hit.word_or_zero(address + WORD))
    if key not in known:
        with Session.at(hit.frame, may_run_code=False) as session:
            compiler = session.stop.compiler
            names = tuple(filter(None, pass_name(compiler, address) or ()))
            known[key] = PassClass(names, run_method(compiler, address))
    return known[key]


def _at_method(frame: lldb.SBFrame, address: int, wanted: Sequence[Request]) -> bool:
    """Remember the text at the pass's entry, arrange its stops, and return whether one is due."""
    with Session.at(frame, may_run_code=False) as session:
        compiler = session.stop.compiler
        scope = operations(compiler).identify(address)
        if not scope:
            return False
        named = {
            each.function: function_named(compiler, scope, each.function)
            for each in wanted
            if each.function
        }
        wanted = [each for each in wanted if not each.function or named[each.function]]
        if not wanted:
            return False
        name, function = wanted[0].name, named.get(wanted[0].function or "")
        watched = function.operation if function else scope
        is_of_many = not function_around(compiler, watched)
        unit = title_of(compiler, scope)
        if function and not scope.is_within(watched):
            unit += f" with {title_of(compiler, watched)}"
        baseline = new_baseline(session.stop, _MLIR, watched.address, f"the start of {name}")
    at_entry = dataclasses.replace(baseline)  # `ir-diff` moves the other on

    def started(arrived: lldb.SBFrame) -> bool:
        return stop_with(arrived, [baseline], is_of_many, f"{name} is about to run on {unit}.")

    def ended(arrived: lldb.SBFrame) -> bool:
        with Session.at(arrived, may_run_code=False) as later:
            now = operations(later.stop.compiler).identify(address)
            # A conversion makes the function anew, in another dialect.
            if (
                function
                and now
                and (new := function_named(later.stop.compiler, now, function.name))
            ):
                at_entry.address = new.operation.address
            outcome = outcome_words(later.stop, [at_entry])
        return stop_with(arrived, [at_entry], is_of_many, f"{name} has run on {unit}{outcome}")

    return go_on(frame, frame.GetPC(), wanted, started, ended)


def _arrange(hit: Hit, starting: PassClass, wanted: Sequence[Request]) -> None:
    """Go on to the pass's own method, unless it is on a function that nobody has asked for."""
    address, reader = hit.argument(1), Operations(hit.unmapped_memory())
    kept = [
        each
        for each in wanted
        if not each.function or not reader.is_other_function(address, each.function)
    ]
    if kept:
        onward.at_address(hit.frame, starting.method, lambda at: _at_method(at, address, kept))


def _search_pipeline(hit: Hit, names: Sequence[str]) -> None:
    """Say which of the names the pipeline lacks. Its text has no classes, so those are let be."""
    progress = state_of(hit.process, Progress)
    unseen = [name for name in names if name.islower() and name not in progress.seen_in_mlir]
    if not unseen:
        return
    with Session.at(hit.frame, may_run_code=False) as session:
        compiler = session.stop.compiler
        pipeline = compiler.call(PRINT_PIPELINE, hit.argument(0), STREAM).text
        progress.seen_in_mlir.update(_WORD_OF_PIPELINE.findall(pipeline))  # options name passes too
        for name in unseen:
            if name not in progress.seen_in_mlir:
                others = sorted(progress.seen_in_mlir)
                progress.say_once(not_found(compiler, name, "MLIR's pipeline", others))


@stop_hook.stopping_at_errors
def on_mlir_pass(frame: lldb.SBFrame, _location: object, _dict: object) -> bool:
    """Arrange the stops for this run of a pass, none of which is due at once."""
    hit = Hit(frame)
    listed = requests(hit.process.GetTarget())
    if hit.mangled_name in RUN_PIPELINE.symbols:
        _search_pipeline(hit, [each.name for each in listed])
        return False
    starting = _starting_pass(hit)
    if wanted := [each for each in listed if each.name in starting.names]:
        _arrange(hit, starting, wanted)
    return False

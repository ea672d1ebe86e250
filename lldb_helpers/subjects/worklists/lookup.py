"""The worklists that a user means by a name, an address, or nothing at all."""

from __future__ import annotations

from lldb_helpers.base.errors import HelperError
from lldb_helpers.llvm.adt import container_scan
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.process.variables import (
    address_of,
    is_address,
    is_only_declared,
    lookup,
    object_address,
    object_type,
)
from lldb_helpers.report.kinds import Kind
from lldb_helpers.subjects.ir.values import context_values
from lldb_helpers.subjects.worklists import search
from lldb_helpers.subjects.worklists.records import (
    WorklistReading,
    add_proofs_and_text,
    read_worklists,
)
from lldb_helpers.subjects.worklists.search import WorklistLocation

_TYPE_NAME_WIDTH = 100  # a container's can run to pages


def _by_layout(compiler: Compiler, name: str, address: int) -> WorklistLocation | None:
    values = context_values(compiler, address)
    container = container_scan.container_at(compiler.memory, address, values.is_value)
    return WorklistLocation(name, address, container) if container else None


def _at_address(stop: Stop, what: str) -> WorklistLocation:
    compiler, frames = stop.compiler, stop.selected_frames
    address = address_of(frames, what)
    compiler.memory.read(address, container_scan.HEADER)  # says so if it is unreadable
    for name, value, frame in search.visible_variables(frames):
        is_there = object_address(value) == address
        if is_there and (location := search.typed_worklist(name, value, frame)):
            return location
    location = _by_layout(compiler, "a list", address)
    if not location:
        raise HelperError(
            f"nothing at {address:#x} looks like a container of IR values; check the address"
        )
    return location


def _named(stop: Stop, what: str) -> WorklistLocation:
    if is_address(what):
        return _at_address(stop, what)
    frame, value = lookup(stop.selected_frames, what)
    address = address_of([frame], what)
    if location := search.typed_worklist(what, value, frame):
        return location
    declared = object_type(value)
    type_name = declared.GetDisplayTypeName()[:_TYPE_NAME_WIDTH]
    if not is_only_declared(declared) or "<" not in type_name:
        raise HelperError(
            f"{what} has type {type_name}; "
            "give a vector, set or deque of pointers or handles to IR values"
        )
    location = _by_layout(stop.compiler, what, address)
    if not location:
        raise HelperError(
            f"debug info has no members for {type_name}, and no IR values were recognised in "
            f"{what}; if it has any, compile with -fstandalone-debug"
        )
    return location


def _well_known(stop: Stop) -> list[WorklistLocation]:
    return search.worklists_in(stop.compiler, stop.running, stop.selected_frames)


def wanted_worklists(stop: Stop, what: str | None) -> list[WorklistLocation]:
    """Return the list that `what` stands for, or with no `what` the running pass's."""
    if not what:
        return _well_known(stop)
    try:
        return [_named(stop, what)]
    except HelperError:
        if same_name := [location for location in _well_known(stop) if location.name == what]:
            return same_name
        raise


def read_wanted_worklists(stop: Stop, what: str | None) -> list[WorklistReading]:
    """Return those lists in full. While nothing has failed, a doubtful guess is left out."""
    readings = []
    for reading in read_worklists(stop, wanted_worklists(stop, what)):
        is_doubtful = reading.location.is_anonymous and reading.flagged
        if not is_doubtful or stop.failure.kind != Kind.NONE:
            readings.append(reading)
    if not readings:
        raise HelperError(
            "no worklist found in these frames; stop in a pass, or give a variable or an address"
        )
    for reading in readings:
        add_proofs_and_text(stop.compiler, reading)
    return readings

"""What has changed in a worklist between two looks."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.process.watch_state import state_of
from lldb_helpers.report.kinds import EntryState
from lldb_helpers.report.worklists import WorklistEntry
from lldb_helpers.subjects.ir.find import find_ir
from lldb_helpers.subjects.ir.operands import operands
from lldb_helpers.subjects.ir.values import subclass_id
from lldb_helpers.subjects.worklists.records import WorklistReading


class EntrySnapshot(NamedTuple):
    """An entry at one look, with what tells its object from a later one at the same address."""

    entry: WorklistEntry
    nature: tuple[int, ...] = ()  # its class and type, which an instruction keeps for life
    traits: tuple[object, ...] = ()  # its name, block and operands, which a pass may edit


class Change(NamedTuple):
    """One row of the table of changes."""

    what: str
    address: str
    before: str | None
    after: str | None


class _LastLooks:
    """The entries of each list of a process, by its address, as they were last shown."""

    def __init__(self) -> None:
        self.by_list: dict[int, list[EntrySnapshot]] = {}


def _snapshot(compiler: Compiler, entry: WorklistEntry, address: int) -> EntrySnapshot:
    ir = find_ir(compiler)
    listed = ir.identify(address) if ir and entry.state == EntryState.LIVE else None
    if not ir or not listed:
        return EntrySnapshot(entry)
    nature = (subclass_id(ir, address), ir.type_of(address))
    return EntrySnapshot(entry, nature, (entry.name, listed.block, operands(ir, address)))


def _shown(snapshot: EntrySnapshot) -> str:
    entry = snapshot.entry
    return entry.text or (f"%{entry.name}" if entry.name else str(entry.state))


def _difference(old: EntrySnapshot, new: EntrySnapshot) -> str | None:
    if old.entry.state != new.entry.state:
        return "another object" if new.entry.state == EntryState.LIVE else f"now {new.entry.state}"
    if old.nature != new.nature:
        return "another object"
    edits = sum(before != after for before, after in zip(old.traits, new.traits))
    is_renamed = old.entry.name and new.entry.name and old.entry.name != new.entry.name
    if edits > 1 or is_renamed:  # no proof: a pass could have moved and rewritten it
        return "another object (likely)"
    if edits:
        return "edited"
    return "popped" if new.entry.popped and not old.entry.popped else None


def _changes(before: list[EntrySnapshot], after: list[EntrySnapshot]) -> list[Change]:
    earlier = {old.entry.address: old for old in before}
    unmatched = Counter(old.entry.address for old in before)
    changes = []
    for new in after:
        address = new.entry.address
        if not unmatched[address]:
            changes.append(Change("added", address, None, _shown(new)))
            continue
        unmatched[address] -= 1
        if what := _difference(earlier[address], new):
            changes.append(Change(what, address, _shown(earlier[address]), _shown(new)))
    removed = [Change("removed", at, _shown(earlier[at]), None) for at in unmatched.elements()]
    return removed + changes


def changes_since_last_look(compiler: Compiler, reading: WorklistReading) -> list[Change] | None:
    """Remember this look at the list, and return the changes; None if it is the first look."""
    looks = state_of(compiler.snapshot.process, _LastLooks).by_list
    before = looks.get(reading.location.address)
    entries = reading.record.entries
    after = [_snapshot(compiler, entry, reading.addresses[entry.index]) for entry in entries]
    looks[reading.location.address] = after
    return None if before is None else _changes(before, after)

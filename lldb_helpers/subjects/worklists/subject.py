"""A pass's worklists as a subject."""

from __future__ import annotations

from lldb_helpers.base.errors import HelperError
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.report.kinds import CRASH_KINDS, EntryState
from lldb_helpers.report.worklists import Worklist
from lldb_helpers.subjects.ir.find import find_ir
from lldb_helpers.subjects.ir.subject import ir_culprit, with_line
from lldb_helpers.subjects.protocol import Contribution, Subject
from lldb_helpers.subjects.worklists import search
from lldb_helpers.subjects.worklists.progress import near_pointers, near_registers
from lldb_helpers.subjects.worklists.records import (
    WorklistReading,
    add_proofs_and_text,
    read_worklists,
)


def _bears_on_failure(stop: Stop, reading: WorklistReading) -> bool:
    if reading.location.is_anonymous:
        return bool(reading.flagged & near_registers(stop.running.frames))
    if reading.location.is_unfamiliar:
        return bool(reading.flagged and reading.flagged & near_pointers(stop.running.frames))
    has_popped = any(entry.popped for entry in reading.record.entries)
    return bool(reading.flagged) or (reading.location.is_dead_insts and has_popped)


def _telling_worklists(stop: Stop) -> list[Worklist]:
    compiler, running = stop.compiler, stop.running
    worklists = []
    try:
        for reading in read_worklists(stop, search.worklists_in(compiler, running, running.frames)):
            if not _bears_on_failure(stop, reading):
                continue
            add_proofs_and_text(compiler, reading)
            dangles = any(entry.state == EntryState.DANGLING for entry in reading.record.entries)
            if dangles or not reading.location.keeps_unlinked:
                worklists.append(reading.record)
    except HelperError as error:
        compiler.warn(str(error))
    return worklists


class WorklistSubject(Subject):
    """The worklists that bear on a crash, because they hold an erased instruction."""

    name = "worklists"

    def explain(self, stop: Stop) -> Contribution | None:
        """Return those lists, with their entries flagged."""
        if stop.kind not in CRASH_KINDS or not stop.running.name or not find_ir(stop.compiler):
            return None
        worklists = _telling_worklists(stop)
        flagged = [entry for listed in worklists for entry in listed.entries if entry.is_flagged]
        held = set(map(hex, near_pointers(stop.running.frames))) if flagged else set()
        is_in_play = any(entry.popped or entry.address in held for entry in flagged)
        claim = ir_culprit(stop) if is_in_play else None
        # The instruction in play is gone, so the one that a register holds is another.
        culprit = with_line(claim, None) if claim else None
        next_steps = []
        if any(not entry.erased_in for entry in flagged) and "sroa" in stop.running.name.lower():
            next_steps = [f"lldb -o 'dead-insts --watch' -o run -- {stop.command_line}"]
        return Contribution(culprit=culprit, worklists=worklists, next_steps=next_steps)

"""Shows worklists and forward references."""

from __future__ import annotations

from lldb_helpers.base.terminal import BOLD, RED, one_line, paint, table
from lldb_helpers.report.model import Report
from lldb_helpers.report.sdnodes import MARK
from lldb_helpers.report.text.words import counted, cut_after, more_in_lldb, short_at_name
from lldb_helpers.report.worklists import ForwardRef, Worklist, WorklistEntry

_REPORT_ROWS = 8  # a table shares one screen with the function's IR
_INSTRUCTION_WIDTH = 120  # with the other columns, about two lines of a terminal


def _instruction_cell(entry: WorklistEntry) -> str | None:
    if entry.is_flagged:
        return f"was: {entry.erased_text}" if entry.erased_text else None
    if entry.text:
        return cut_after(entry.text, _INSTRUCTION_WIDTH)
    if entry.name:
        return cut_after(f"%{entry.name}", _INSTRUCTION_WIDTH)
    return None


def _entry_table(entries: list[WorklistEntry], colour: bool) -> list[str]:
    rows = [
        (
            MARK if entry.is_flagged else "",
            f"{entry.index} (popped)" if entry.popped else entry.index,
            entry.address,
            entry.state,
            entry.block,
            _instruction_cell(entry),
        )
        for entry in entries
    ]
    lines = table(("", "index", "address", "state", "block", "instruction"), rows).split("\n")
    return [paint(line, RED, colour and line.startswith(MARK)) for line in lines]


def _heading(worklist: Worklist) -> str:
    waiting = sum(not entry.popped for entry in worklist.entries)
    flagged = sum(entry.is_flagged for entry in worklist.entries)
    element = "value handle" if worklist.holds_handles else "raw pointer"
    contents = counted(waiting, element, commas=True)
    if waiting < len(worklist.entries):
        contents += " and the one being processed"
    place = f"at {worklist.address}" if worklist.frame is None else f"in frame #{worklist.frame}"
    return one_line(f"{worklist.name} {place}: {contents}, {flagged or 'none'} flagged")


def _most_telling(entries: list[WorklistEntry], room: int) -> list[WorklistEntry]:
    """Return `room` entries in their order: the popped one, the flagged ones, then the newest."""
    ranked = sorted(
        entries, key=lambda entry: (not entry.popped, not entry.is_flagged, -entry.index)
    )
    return sorted(ranked[:room], key=lambda entry: entry.index)


def worklist_lines(worklist: Worklist, colour: bool, room: int) -> list[str]:
    """Return a worklist's heading, a table of up to `room` entries, and why any is flagged."""
    lines = [paint(_heading(worklist), BOLD, colour)]
    if worklist.guessed:
        lines.append("  (a guess: with no debug info, it was recognised by its layout)")
    shown = _most_telling(worklist.entries, room)
    if shown:
        lines += _entry_table(shown, colour)
    if hidden := len(worklist.entries) - len(shown):
        lines.append(f"  {more_in_lldb(hidden, 'dead-insts --all')}")
    for entry in shown:
        if entry.evidence:
            lines.append(f"  entry {entry.index}: {one_line(entry.evidence)}")
    return lines + [f"  {one_line(note)}" for note in worklist.notes]


def forward_ref_lines(refs: list[ForwardRef], colour: bool, room: int | None = None) -> list[str]:
    """Return a heading and a table of up to `room` references. There must be at least one."""
    first = refs[0]
    heading = counted(len(refs), "unresolved metadata reference", commas=True)
    if first.function:
        heading += f" while reading {short_at_name(first.function)}"
    if first.module:
        heading += f" from {one_line(first.module)}"
    shown = refs[:room]
    rows = [(ref.id, ref.origin or "unknown") for ref in shown]
    lines = [paint(heading, BOLD, colour), table(("ID", "origin"), rows)]
    if hidden := len(refs) - len(shown):
        lines.append(f"  {more_in_lldb(hidden, 'md-forward-refs')}")
    for ref in shown:
        if ref.created_in:
            lines.append(f"  ID {ref.id} was created in")
            lines += [f"    {one_line(frame)}" for frame in ref.created_in]
    return lines


def worklist_section_lines(report: Report, colour: bool) -> list[str]:
    """Return the text report's section, after a blank line; empty if there is nothing to show."""
    lines = []
    for worklist in report.worklists:
        lines += ["", *worklist_lines(worklist, colour, _REPORT_ROWS)]
    if report.forward_refs:
        lines += ["", *forward_ref_lines(report.forward_refs, colour, _REPORT_ROWS)]
    return lines

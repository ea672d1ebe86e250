"""The entries of the compiler's own "Stack dump"."""

from __future__ import annotations

import re

from lldb_helpers.base.terminal import escape
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.model import Report
from lldb_helpers.report.stack_entries import is_command_entry
from lldb_helpers.report.text.words import GAP, MORE_IN_JSON, end_lines, without_middle

_HEADING = "Stack entries:"  # not LLVM's own heading, for which logs are searched
_RUNNING_PASS = re.compile(
    r"""Running pass .* on (?P<unit>module|function) ["']@?(?P<name>.*)["']\.?""", re.DOTALL
)
_SOLE_INPUT = re.compile(r"<stdin>|.*\.(ll|bc|mir)")
# A command or a pipeline can run to thousands of characters, and has its news at the ends.
_ARGUMENTS_WIDTH = 160
_ENTRY_WIDTH = 400
_ENTRY_LINES = 6  # swift-frontend has one that lists every source file
_CLANG_ENTRY_WIDTH = 2000
_CLANG_ENTRY_LINES = 40  # the analyzer lists its calls, and clang-tidy the nodes of its match
_MOST_ENTRIES = 16  # clang has one for each nested instantiation, and for each nested block
_LINES_AT_EACH_END = 5  # where there are more entries than that
_RUNAWAY_LINES_AT_EACH_END = 3


def _is_told_already(entry: str, report: Report) -> bool:
    """Return whether the headline, the pass and the command say what this entry does."""
    if is_command_entry(entry):
        return True
    running = _RUNNING_PASS.fullmatch(entry)
    if not running or not report.pass_name:
        return False
    if running["unit"] == "function":
        return report.function is not None and running["name"] == report.function.name
    inputs = [word for word in report.command if _SOLE_INPUT.fullmatch(word)] or ["<stdin>"]
    return inputs[0] == running["name"]


def numbered_entries(
    entries: list[str], *, whole: bool = False, of_clang: bool = False
) -> list[str]:
    """Return the entries' lines, numbered as LLVM does. Long ones are cut, unless `whole`.

    With `of_clang`, only the command is cut, and what would fill the screen.
    """
    entry_width = _CLANG_ENTRY_WIDTH if of_clang else _ENTRY_WIDTH
    most_lines = _CLANG_ENTRY_LINES if of_clang else _ENTRY_LINES
    lines = []
    for number, entry in enumerate(entries):
        width = _ARGUMENTS_WIDTH if is_command_entry(entry) else entry_width
        label = f"{number}."
        entry_lines = escape(entry).strip().split("\n")
        if not whole and len(entry_lines) > most_lines:
            entry_lines[most_lines - 1 :] = [GAP]
        for line in entry_lines:
            lines.append(f"{label:<4}{line if whole else without_middle(line, width)}")
            label = ""
    return lines


def stack_dump_lines(report: Report) -> list[str]:
    """Return the section with the entries; empty if they add nothing to the rest of the report."""
    if all(_is_told_already(entry, report) for entry in report.stack_entries):
        return []
    is_deep = len(report.stack_entries) > _MOST_ENTRIES
    lines = numbered_entries(report.stack_entries, of_clang=bool(report.phase) and not is_deep)
    if report.phase and report.kind in (Kind.HANG, Kind.OUT_OF_MEMORY):
        lines = end_lines(lines, _RUNAWAY_LINES_AT_EACH_END)  # as the instantiation stack shows
    elif is_deep:
        lines = end_lines(lines, _LINES_AT_EACH_END, MORE_IN_JSON)
    return ["", _HEADING, *(f"  {line}" for line in lines)]

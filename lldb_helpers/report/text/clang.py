"""What a report says of clang's front end: the source line, the node and the instantiations."""

from __future__ import annotations

import re
import unicodedata

from lldb_helpers.base.terminal import RED, one_line, paint
from lldb_helpers.report.kinds import Language, Phase
from lldb_helpers.report.model import Function, Operation, Report, SourceLine
from lldb_helpers.report.text.words import end_lines, first_lines, short_at_name, short_line

_NODE_LINES = 4
_INSTANTIATIONS_AT_EACH_END = 3
_TAB = 8
_ADDRESS = re.compile(r" 0x[0-9a-f]{6,}")
_PHASE_WORDS = {
    Phase.PREPROCESSOR: "the preprocessor",
    Phase.PARSER: "the parser",
    Phase.ANALYZER: "the static analyzer",
    Phase.FRONT_END: "clang's front end",
}


def declaration_name(function: Function) -> str:
    """Return the name for the headline."""
    return short_line(function.demangled) if function.demangled else short_at_name(function.name)


def phase_lines(report: Report) -> list[str]:
    """Return the line on the phase, the check, and the function that is half built."""
    phase, function = report.phase, report.function
    if not phase:
        return []
    facts = [f"in {_PHASE_WORDS.get(phase, phase)}"]
    if report.pass_name and report.pass_name != phase:
        noun = "check" if phase == Phase.CLANG_TIDY else "checker"
        facts.append(f'{noun} "{report.pass_name}"')
    if function and function.language == Language.LLVM_IR:
        facts.append(f"while emitting {short_at_name(function.name)}")
    return [f"  {one_line(', '.join(facts))}"]


def _columns(text: str) -> int:
    """Return how wide a terminal draws the text."""
    drawn = [each for each in text if not unicodedata.combining(each)]
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in drawn)


def _caret_lines(source: SourceLine, colour: bool) -> list[str]:
    whole = one_line(source.text.expandtabs(_TAB))
    before = one_line(source.text[: source.caret - 1].expandtabs(_TAB))
    return [f"    {whole}", f"    {' ' * _columns(before)}{paint('^', RED, colour)}"]


def _node_lines(node: Operation) -> list[str]:
    lines = _ADDRESS.sub("", node.text or node.name).split("\n")
    shown = [f"    {short_line(line)}" for line in first_lines(lines, _NODE_LINES)]
    return ["", "Current node:", *shown]


def _instantiation_lines(stack: list[str]) -> list[str]:
    shown = [f"    {short_line(each)}" for each in end_lines(stack, _INSTANTIATIONS_AT_EACH_END)]
    return ["", "Instantiation stack, innermost first:", *shown]


def clang_section_lines(report: Report, colour: bool) -> list[str]:
    """Return the sections that follow the facts; empty outside clang's front end."""
    if not report.phase:
        return []
    lines = ["", f"{one_line(report.location)}:"] if report.location else []
    if report.source_line:
        lines += _caret_lines(report.source_line, colour)
    if report.operation:
        lines += _node_lines(report.operation)
    if report.instantiation_stack:
        lines += _instantiation_lines(report.instantiation_stack)
    return lines

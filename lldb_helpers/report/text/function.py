"""Shows a function that a report is about: its names, its evidence and its text."""

from __future__ import annotations

from lldb_helpers.base.terminal import one_line
from lldb_helpers.report.kinds import Language
from lldb_helpers.report.model import Finding, Function
from lldb_helpers.report.text.listing import excerpt_lines
from lldb_helpers.report.text.words import at_name, cut_after

_DEMANGLED_WIDTH = 400
_TYPED_NAME_WIDTH = 1000


def sureness(function: Function) -> str:
    """Return the confidence in the function, and the evidence for it."""
    return one_line(f"{function.confidence}: {function.evidence}")


def identity_lines(function: Function) -> list[str]:
    """Return the line with the function's name and place in the source, if either is news."""
    facts = []
    if function.demangled and function.demangled != function.name:
        facts.append(cut_after(function.demangled, _DEMANGLED_WIDTH))
    if function.source:
        facts.append(f"at {function.source}")
    return [f"  {one_line(' '.join(facts))}"] if facts else []


def _dump_command(function: Function) -> str:
    """Return a command that shows the whole function, and is short enough to read."""
    if not function.name:
        return "ir-dump"
    name = at_name(function.name)
    return f"ir-dump {name}" if len(name) <= _TYPED_NAME_WIDTH else "ir-dump --module"


def ir_lines(function: Function, findings: list[Finding], colour: bool, room: int) -> list[str]:
    """Return the function's IR, marked at the findings or else at the current instruction."""
    if not function.ir:
        return []
    marks = {finding.line for finding in findings if finding.line}
    marks |= {line for finding in findings for line in finding.other_lines}
    if function.line and (not marks or function.language == Language.MLIR):
        marks.add(function.line)
    return ["", *excerpt_lines(function.ir, marks, colour, room, _dump_command(function))]


def half_built_lines(function: Function, colour: bool, room: int) -> list[str]:
    """Return what CodeGen has emitted last. An AST is left out, as the source says it better."""
    if not function.ir or function.language != Language.LLVM_IR:
        return []
    command = _dump_command(function)
    return ["", *excerpt_lines(function.ir, (), colour, room, command, end_first=True)]

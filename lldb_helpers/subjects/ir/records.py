"""Turns functions, and the verifier's complaints about them, into the Report's records."""

from __future__ import annotations

from lldb_helpers.base.encoding import encode
from lldb_helpers.engines.protocol import QUICK_SECONDS
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.demangling import demangled
from lldb_helpers.report.kinds import Language
from lldb_helpers.report.model import Finding, Function
from lldb_helpers.subjects.evidence import Evidence
from lldb_helpers.subjects.ir import text as ir_text
from lldb_helpers.subjects.ir.debug_info import function_source, instruction_source
from lldb_helpers.subjects.ir.find import require_ir
from lldb_helpers.subjects.ir.objects import IR, IRObject
from lldb_helpers.subjects.ir.printing import operand_name, print_function
from lldb_helpers.subjects.ir.routines import GET_NAMED_VALUE
from lldb_helpers.subjects.ir.verifier_output import Complaint
from lldb_helpers.subjects.protocol import Claim

_HAS_LOCATION = " !dbg "


def named_function(compiler: Compiler, name: str) -> Function:
    """Return the record of a function of which only the name is known."""
    return Function(name, demangled(compiler, name), language=Language.LLVM_IR)


def global_named(compiler: Compiler, module: int, name: str) -> int | None:
    """Return what `Module::getNamedValue` does, or None if it can't be asked."""
    if not compiler.has(GET_NAMED_VALUE) or not compiler.engine.works_on_copy:
        return None
    key = encode(name)
    stored = compiler.engine.store(key)
    found = compiler.call(GET_NAMED_VALUE, module, stored, len(key), seconds=QUICK_SECONDS)
    return found.value if found.returned else None


def _name_or_number(compiler: Compiler, ir: IR, function: IRObject, check: bool) -> str | None:
    name = ir.name(function)
    # The symbol table has the hash of the true name, so it doesn't find one that was overwritten.
    found = global_named(compiler, function.module, name) if name and check else None
    if name and found in (None, function.address):
        return name
    printed = "" if name else operand_name(compiler, function.address, function.module)
    if printed.isdigit():
        return printed
    state = "has a damaged name" if name or printed else "has no name, or a damaged one"
    compiler.warn(f"the function at {function.address:#x} {state}")
    return None


def describe_function(
    compiler: Compiler, ir: IR, function: IRObject, with_ir: bool = True
) -> Function:
    """Return a function's record. One with no name goes by the number that LLVM prints for it."""
    text, is_complete = None, False
    if with_ir:
        listing = print_function(compiler, ir, function)
        text = listing.text and ir_text.without_leading_comments(listing.text)
        is_complete = listing.is_complete
    name = _name_or_number(compiler, ir, function, check=with_ir)
    record = named_function(compiler, name) if name else Function(language=Language.LLVM_IR)
    record.ir, record.ir_complete = text, is_complete
    if text and _HAS_LOCATION in text.partition("\n")[0]:
        record.source = function_source(compiler, ir, function.address)
    return record


def claim_function_at(compiler: Compiler, address: int, evidence: Evidence) -> Claim | None:
    """Return a claim on the Function that another subject's object belongs to."""
    ir = require_ir(compiler)
    function = ir.identify(address)
    return Claim(describe_function(compiler, ir, function), evidence) if function else None


def instructions_by_line(ir: IR, function: IRObject, record: Function) -> dict[int, int]:
    """Return the instruction on each line of `record.ir`; none unless it has exactly those."""
    lines = ir_text.instruction_lines(record.ir or "")
    body = ir.body(function.address)
    return dict(zip(lines, body)) if len(lines) == len(body) else {}


def lines_by_instruction(ir: IR, function: IRObject, record: Function) -> dict[int, int]:
    """Return the inverse of `instructions_by_line`."""
    return {address: line for line, address in instructions_by_line(ir, function, record).items()}


def located_source(compiler: Compiler, ir: IR, instruction: int, text: str | None) -> str | None:
    """Return `file:line` of an instruction, if its `text` shows that it has a location."""
    return instruction_source(compiler, ir, instruction) if _HAS_LOCATION in (text or "") else None


def finding_of(complaint: Complaint, function: str | None = None) -> Finding:
    """Return a complaint's record, with no line marked."""
    instruction = complaint.instructions[0] if complaint.instructions else None
    return Finding(function, complaint.message, instruction, details=complaint.details)


def function_findings(
    compiler: Compiler, ir: IR, function: IRObject, record: Function, complaints: list[Complaint]
) -> list[Finding]:
    """Return the records of the complaints about one function, with their lines in `record.ir`."""
    findings = [finding_of(complaint, record.name) for complaint in complaints]
    if not record.ir:
        return findings
    index = ir_text.LineIndex(record.ir)
    by_line = instructions_by_line(ir, function, record)
    candidates, owners = [], []
    for finding, complaint in zip(findings, complaints):
        instructions = complaint.instructions
        for position, instruction in enumerate(instructions):
            identity = (finding.message, position, instruction)
            candidates.append((identity, index.lines_with(instruction)))
            owners.append((finding, position))
    for (finding, position), line in zip(owners, ir_text.lines_to_mark(candidates)):
        if position == 0:
            finding.line = line
        elif line and line != finding.line:
            finding.other_lines.append(line)
    for finding in findings:
        if finding.line in by_line:
            address = by_line[finding.line]
            finding.source = located_source(compiler, ir, address, finding.instruction)
    return findings

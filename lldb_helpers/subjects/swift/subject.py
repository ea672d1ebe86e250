"""SIL as a subject. Its units are functions, which swift-frontend's own stack entries lead to."""

from __future__ import annotations

import os
import re

from lldb_helpers.llvm.demangling import demangled
from lldb_helpers.llvm.stop import Outline, Stop
from lldb_helpers.report.kinds import Kind, Language
from lldb_helpers.report.model import Finding, Function
from lldb_helpers.subjects.evidence import Basis, Evidence
from lldb_helpers.subjects.protocol import NOT_PRINTED, Claim, Contribution, Listing, Subject, Unit
from lldb_helpers.subjects.swift import text as sil_text
from lldb_helpers.subjects.swift.objects import (
    FunctionEntry,
    SilModule,
    find_module,
    function_entry,
)
from lldb_helpers.subjects.swift.printing import print_function
from lldb_helpers.subjects.swift.verifier import complaint_in_frames, rerun_verifier
from lldb_helpers.subjects.swift.verifier_output import Complaint

_PASS = re.compile(r'While running pass #\d+ SIL\w+ "(?P<name>[^"]+)"')
_VERIFYING = re.compile(r"While verifying SIL ")
_NAMED = Evidence(Basis.NAMED, "swift-frontend's stack entry names it")


def is_frontend(stop: Stop) -> bool:
    """Return whether the stack entries are swift-frontend's, which all start alike."""
    return any(entry.startswith("While ") for entry in stop.stack_entries)


def _module(stop: Stop) -> SilModule | None:
    """Return the SIL module. That takes an engine, which no other compiler is made to start."""
    compiler = stop.compiler
    has_swift = any("swift" in os.path.basename(path) for path in compiler.snapshot.files)
    return compiler.once(find_module) if has_swift else None


def _innermost_entry(stop: Stop, pattern: re.Pattern[str]) -> re.Match[str] | None:
    for entry in reversed(stop.stack_entries):
        if parts := pattern.match(entry):
            return parts
    return None


def _verifier_gave_up(stop: Stop) -> bool:
    """Return whether the failure is the verifier's verdict. A fault inside it is a crash."""
    outline = stop.outline
    gave_up = outline.signal == "SIGABRT" or outline.kind in (Kind.UNREACHABLE, Kind.FATAL_ERROR)
    return gave_up and _innermost_entry(stop, _VERIFYING) is not None


def _complaint(stop: Stop) -> Complaint | None:
    """Return the verifier's complaint about the current function, if that is the failure."""
    compiler = stop.compiler
    named, module = compiler.once(function_entry), compiler.once(find_module)
    if not named or not module or not _verifier_gave_up(stop):
        return None
    if not _VERIFYING.match(compiler.entry_text(named.entry)):  # it is on a vtable, or the like
        return None
    return rerun_verifier(stop, named.entry, module.current.address)


def _listing(stop: Stop, address: int) -> Listing:
    module = stop.compiler.once(find_module)
    function = module.function_at(address) if module else None
    return print_function(stop.compiler, module, function) if module and function else NOT_PRINTED


def _lines_at_fault(complaint: Complaint, text: str | None) -> list[int | None]:
    return [sil_text.line_of(text or "", instruction) for instruction in complaint.instructions]


def _finding(complaint: Complaint, record: Function) -> Finding:
    finding = Finding(record.name, complaint.message, details=complaint.details)
    if complaint.instructions:
        finding.instruction = " ".join(complaint.instructions[0].split())
        finding.line, *others = _lines_at_fault(complaint, record.ir)
        finding.other_lines = sorted({line for line in others if line and line != finding.line})
    return finding


def _record(stop: Stop, named: FunctionEntry) -> Function:
    compiler = stop.compiler
    record = Function(named.name, demangled(compiler, named.name), named.source)
    record.language = Language.SIL
    module = compiler.once(find_module)
    if not module:
        compiler.warn(f"no SIL for @{named.name}: it is damaged, or not in its module")
        return record
    with compiler.optional_part():
        listing = stop.once(_listing, module.current.address)
        record.ir = listing.text and sil_text.without_leading_comments(listing.text)
        record.ir_complete = listing.is_complete
    return record


def _evidence_for(record: Function) -> Evidence:
    """Return the grounds for a name that the entry reads from a function, maybe a damaged one."""
    is_damaged = not (record.name or "").isprintable() or (record.ir and not record.ir_complete)
    return Evidence(Basis.HINT, _NAMED.text) if is_damaged else _NAMED


def _outline(stop: Stop, complaint: Complaint | None) -> Outline:
    outline = stop.outline
    sil_pass = _innermost_entry(stop, _PASS)
    if sil_pass and not outline.pass_name:
        outline = outline._replace(pass_name=sil_pass["name"])
    if not _verifier_gave_up(stop):
        return outline
    message = complaint.message if complaint else outline.message or stop.once(complaint_in_frames)
    if not complaint:
        lost = "what the SIL verifier rejected" if message else "the SIL verifier's complaint"
        stop.compiler.warn(f"{lost} is only in the compiler's stderr")
    return outline._replace(kind=Kind.SIL_VERIFIER, signal=None, message=message)


class SilSubject(Subject):
    """The SIL function that a pass is on, or that the SIL verifier rejects."""

    name = "sil"
    language = Language.SIL

    def find(self, stop: Stop) -> list[Unit]:
        """Return the function of the innermost stack entry that has one."""
        module = _module(stop)
        return [Unit(module.current.address, _NAMED)] if module else []

    def units_by_name(self, stop: Stop) -> dict[str, Unit]:
        """Return every function of the current one's module."""
        module = _module(stop)
        functions = module.functions() if module else []
        return {function.name: Unit(function.address) for function in functions}

    def print(self, stop: Stop, unit: Unit) -> Listing:
        """Return the function as swiftc prints it, and the lines that the verifier rejects."""
        listing = stop.once(_listing, unit.address)
        is_current = any(unit.address == current.address for current in self.find(stop))
        complaint = stop.once(_complaint) if is_current else None
        lines = _lines_at_fault(complaint, listing.text) if complaint else []
        return listing._replace(marks={line for line in lines if line})

    def explain(self, stop: Stop) -> Contribution | None:
        """Return the pass, the function with its SIL, and the SIL verifier's complaint."""
        if not is_frontend(stop):
            return None
        named = stop.compiler.once(function_entry)
        record = _record(stop, named) if named else None
        complaint = stop.once(_complaint)
        outline = _outline(stop, complaint)
        can_bisect = _innermost_entry(stop, _PASS) or outline.kind == Kind.SIL_VERIFIER
        return Contribution(
            outline=outline,
            culprit=Claim(record, _evidence_for(record)) if record else None,
            findings=[_finding(complaint, record)] if complaint and record else [],
            next_steps=[f"lldb-helpers bisect -- {stop.command_line}"] if can_bisect else [],
        )

"""LLVM IR as a subject. Its units are functions."""

from __future__ import annotations

import dataclasses
import re

from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.passes.entries import pass_entries
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.report.kinds import Kind, Language
from lldb_helpers.subjects.ir import broken_ir, current_function, records
from lldb_helpers.subjects.ir.current_function import Culprit
from lldb_helpers.subjects.ir.find import find_ir, require_ir
from lldb_helpers.subjects.ir.lookup import selected_function
from lldb_helpers.subjects.ir.objects import IR
from lldb_helpers.subjects.ir.printing import print_object
from lldb_helpers.subjects.ir.verifier import ModuleVerdict, verify_module
from lldb_helpers.subjects.protocol import (
    NOT_PRINTED,
    Claim,
    Contribution,
    Listing,
    Subject,
    Unit,
    Verdict,
)

# Damage to a Function can cost it its name, and LLVM then prints a number or <badref>.
_NO_NAME = re.compile(r"\d+|<.*>")


def _named_by_entry(compiler: Compiler) -> Claim | None:
    """Return the function that LLVM says it was on, for when its IR can't be found."""
    for entry in pass_entries(compiler):
        printed = entry.unit_name
        if entry.unit_kind == "function" and printed and not _NO_NAME.fullmatch(printed):
            name = printed.strip('"')
            compiler.warn(f"no IR for @{name}: its module is damaged, or missing from the core")
            return Claim(records.named_function(compiler, name), current_function.NAMED_BY_ENTRY)
    return None


def _claim(stop: Stop, ir: IR, culprit: Culprit) -> Claim:
    record = records.describe_function(stop.compiler, ir, culprit.function)
    with stop.compiler.optional_part():
        in_play = current_function.instruction_in_play(ir, stop.running.frames, culprit.function)
        if in_play:
            record.line = records.lines_by_instruction(ir, culprit.function, record).get(in_play)
    return Claim(record, culprit.evidence)


def _explain(stop: Stop) -> Contribution:
    compiler = stop.compiler
    ir = find_ir(compiler)
    culprit = current_function.find_culprit(stop, ir, scan=True) if ir else None
    if ir and stop.kind == Kind.VERIFIER:
        _, verdict = broken_ir.first_broken_module(compiler, ir, culprit)
        if verdict.is_broken:
            return broken_ir.contribution_of(compiler, ir, verdict, culprit)
        if verdict.finished:
            compiler.warn("the verifier accepts the module now; it may have been another one")
        if current_function.verifier_has_returned(stop) and not stop.running.managers:
            culprit = None
    if ir and culprit:
        return Contribution(culprit=_claim(stop, ir, culprit))
    return Contribution(culprit=_named_by_entry(compiler))


def _contribution(stop: Stop) -> Contribution:
    with stop.compiler.optional_part():  # other subjects build on this, and can do without it
        return _explain(stop)
    return Contribution()


def ir_culprit(stop: Stop) -> Claim | None:
    """Return the function that the IR alone points to, for another subject to build on."""
    return stop.once(_contribution).culprit


def with_line(claim: Claim, line: int | None) -> Claim:
    """Return the same claim, with another instruction as the one being worked on."""
    return claim._replace(function=dataclasses.replace(claim.function, line=line))


def module_verdict(stop: Stop, module: int) -> ModuleVerdict:
    """Return what the verifier says of a module. One run serves all of its functions."""
    return stop.once(_verify, module)


def _verify(stop: Stop, module: int) -> ModuleVerdict:
    return verify_module(stop.compiler, require_ir(stop.compiler), module)


class IrSubject(Subject):
    """The function that a pass is on, or that the verifier rejects."""

    name = "ir"
    language = Language.LLVM_IR

    def find(self, stop: Stop) -> list[Unit]:
        """Return the selected frame's function."""
        ir = find_ir(stop.compiler)
        culprit = selected_function(stop, ir) if ir else None
        return [Unit(culprit.function.address, culprit.evidence)] if culprit else []

    def print(self, stop: Stop, unit: Unit) -> Listing:
        """Return a function as `Value::print` writes it, or a module."""
        ir = require_ir(stop.compiler)
        listed = ir.identify(unit.address)
        return print_object(stop.compiler, ir, listed) if listed else NOT_PRINTED

    def verify(self, stop: Stop, unit: Unit) -> Verdict | None:
        """Return the function's part of what `verifyModule` says."""
        compiler = stop.compiler
        ir = require_ir(compiler)
        function = ir.identify(unit.address)
        if not function:
            return None
        verdict = module_verdict(stop, function.module)
        findings = []
        if complaints := verdict.by_function.get(function):
            record = records.describe_function(compiler, ir, function)
            findings = records.function_findings(compiler, ir, function, record, complaints)
        return Verdict(findings, verdict.finished)

    def explain(self, stop: Stop) -> Contribution:
        """Return the function with its IR, and after a verifier failure every broken one."""
        return stop.once(_contribution)

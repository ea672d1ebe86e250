"""clang's AST as a subject. Its units are declarations, or in CodeGen the half-built function."""

from __future__ import annotations

from lldb_helpers.llvm.passes.names import PassName
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.report.kinds import Kind, Language, Phase
from lldb_helpers.subjects.clang import records
from lldb_helpers.subjects.clang.checks import running_check, running_checker
from lldb_helpers.subjects.clang.codegen import function_being_emitted
from lldb_helpers.subjects.clang.locations import is_precompiled
from lldb_helpers.subjects.clang.lookup import print_ast, print_current_declaration
from lldb_helpers.subjects.clang.names import full_name
from lldb_helpers.subjects.clang.nodes import find_nodes
from lldb_helpers.subjects.clang.phase import front_end_phase
from lldb_helpers.subjects.clang.routines import DECL_KIND_NAME
from lldb_helpers.subjects.clang.work import current_work
from lldb_helpers.subjects.evidence import Basis, Evidence
from lldb_helpers.subjects.ir.records import claim_function_at
from lldb_helpers.subjects.protocol import (
    Claim,
    Contribution,
    FrontEnd,
    Listing,
    Subject,
    Unit,
    Wanted,
)

_BEING_EMITTED = Evidence(Basis.HINT, "CodeGen has not finished it")
_NO_DECLARATION = "there is no current declaration; try `ir-dump --module`"


def _running(stop: Stop, phase: Phase) -> PassName:
    found = PassName()
    if phase == Phase.CLANG_TIDY:
        found = running_check(stop)
    elif phase == Phase.ANALYZER:
        found = running_checker(stop)
    return found if found.name else PassName(str(phase))


def _culprit(stop: Stop) -> Claim | None:
    """Return the declaration. While a function is half built, the name and the IR are its own."""
    nodes, work = find_nodes(stop.compiler), current_work(stop)
    emitted = function_being_emitted(stop)
    claim = claim_function_at(stop.compiler, emitted.address, _BEING_EMITTED) if emitted else None
    if not nodes or not work or not work.declaration:
        return claim
    if not claim:
        return Claim(records.function_record(nodes, work.declaration, work), work.evidence)
    claim.function.demangled = full_name(nodes, work.declaration) or claim.function.demangled
    claim.function.source = records.source_of(nodes, work.declaration)
    return Claim(claim.function, work.evidence)


def _place(stop: Stop, phase: Phase) -> FrontEnd:
    compiler = stop.compiler
    nodes, work = find_nodes(compiler), current_work(stop)
    if not nodes or not work:
        if not compiler.has(DECL_KIND_NAME):
            compiler.warn("clang's AST can't be read without symbols; use a build that has them")
        return FrontEnd(phase)
    location = nodes.locations.text(work.location)
    source_line = nodes.locations.source_line(work.location)
    if location and not source_line and compiler.snapshot.is_core:
        compiler.warn("the source line is not in the core, and its file has changed or is gone")
    if not location and is_precompiled(nodes.locations.in_file(work.location)):
        compiler.warn("no source line is shown, as clang has this code only in precompiled form")
    instantiations = records.instantiation_lines(nodes, work.instantiations)
    return FrontEnd(phase, location, source_line, instantiations)


class ClangSubject(Subject):
    """The declaration that clang, clang-tidy or the static analyzer is on."""

    name = "clang"
    language = Language.CLANG_AST

    def is_innermost(self, stop: Stop) -> bool:
        """Return whether the front end is at work. Any IR in its frames is then of other code."""
        return front_end_phase(stop) is not None

    def find(self, stop: Stop) -> list[Unit]:
        """Return the function that CodeGen is emitting, or else the current declaration."""
        if emitted := function_being_emitted(stop):
            return [Unit(emitted.address, _BEING_EMITTED, Language.LLVM_IR)]
        work = current_work(stop)
        if not work or not work.declaration:
            return []
        return [Unit(work.declaration.innermost.address, work.evidence)]

    def why_no_unit(self, stop: Stop) -> str | None:
        """Return the error for a front end that is between declarations."""
        return _NO_DECLARATION if front_end_phase(stop) else None

    def print(self, stop: Stop, unit: Unit) -> Listing:
        """Return the declaration's AST, and the line of the node in play."""
        return print_current_declaration(stop)

    def print_wanted(self, stop: Stop, wanted: Wanted) -> Listing | None:
        """Return the AST of a name, a variable, an address or the translation unit."""
        return print_ast(stop, wanted)

    def explain(self, stop: Stop) -> Contribution | None:
        """Return the phase, the declaration, the source line, the node and the instantiations."""
        phase = front_end_phase(stop)
        if not phase:
            return None
        name, class_name = _running(stop, phase)
        nodes, work = find_nodes(stop.compiler), current_work(stop)
        node = work.node if work else None
        # Run again without its limit, a compile that ran out of memory could take the machine down.
        can_bundle = stop.kind not in (Kind.NONE, Kind.OUT_OF_MEMORY)
        bundle = f"lldb-helpers run --bundle bug -- {stop.command_line}"
        return Contribution(
            outline=stop.outline._replace(pass_name=name, pass_class=class_name),
            culprit=_culprit(stop),
            front_end=_place(stop, phase),
            operation=records.operation_record(nodes, node) if nodes and node else None,
            next_steps=[bundle] if can_bundle else [],
        )

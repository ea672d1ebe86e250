"""Ranks the leads, to pick the one that shows where clang was at work.

clang's own state comes before what frames hold, where it is as exact. A Decl in a register comes
late, since it is often only a class or a function that the guilty code uses.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile

from lldb_helpers.llvm.stop import Stop
from lldb_helpers.report.kinds import Kind, Phase
from lldb_helpers.subjects.clang import leads, sema
from lldb_helpers.subjects.clang.declarations import FUNCTIONS
from lldb_helpers.subjects.clang.find import unwalked_slots
from lldb_helpers.subjects.clang.leads import Lead
from lldb_helpers.subjects.clang.nodes import Nodes

RUNAWAY_KINDS = (Kind.STACK_OVERFLOW, Kind.HANG, Kind.OUT_OF_MEMORY)
IN_SEMA = (Phase.SEMA, Phase.PARSER, Phase.PREPROCESSOR, Phase.SERIALIZATION, Phase.FRONT_END)
_CLIENTS = (Phase.ANALYZER, Phase.CLANG_TIDY)
# The parts of CodeGen that work on a type, whichever expression has asked for it.
_ON_A_TYPE = re.compile(r"clang::CodeGen::(CGDebugInfo|CodeGenVTables)::")
_MANGLING = "Mangling declaration"
# The parts of the parser that run before a declaration has its Decl.
_BEFORE_ITS_DECL = re.compile(
    r"clang::Parser::Parse(\w*Declarator(Internal)?|\w*Expression|TemplateParameter\w*"
    r"|StaticAssertDeclaration)\("
)
_NEAR_SLOTS = 16
MAX_LEADS = 400


class Ranking:
    """The leads at one stop, in the order that suits its phase. Start reading at `best`."""

    def __init__(self, stop: Stop, nodes: Nodes, phase: Phase) -> None:
        self._stop, self._nodes, self._phase = stop, nodes, phase
        self._frames = stop.frames
        # After `up`, the entries in the frames further in are of work that is not this frame's.
        selected = self._frames[0].sp if self._frames else 0
        self._entries = [each for each in stop.compiler.entries if each.address >= selected]
        self._further_in = [each for each in stop.compiler.entries if each.address < selected]
        self._sema = sema.find_sema(nodes)
        self.instantiations = self._instantiations(self._sema) if self._sema else []

    def _instantiations(self, own_sema: int) -> list[sema.Instantiation]:
        """Return Sema's stack, innermost first, without what the frames further in have begun."""
        stack = sema.instantiation_stack(self._stop.compiler.memory, self._nodes.ast, own_sema)
        further_in = {field for entry in self._further_in for field in entry.fields}
        outer = takewhile(lambda each: each.entity.address not in further_in, reversed(stack))
        return list(outer)[::-1]

    def best(self) -> Lead | None:
        """Return the first firm lead into a declaration; else a Decl that is held; else a place."""
        if in_declaration := _first_in_declaration(self._nodes, self._firm()):
            return in_declaration
        places = (lead for lead in self.own_state() if not lead.node)
        if self._is_before_its_decl():  # so any Decl that is held is of other code
            return next(chain(self.exprs(), places), None)
        if self._phase in _CLIENTS and (matched := next(self.entries(), None)):
            return matched
        held = chain(self.decls(), self._in_slots())
        return _first_in_declaration(self._nodes, held) or next(places, None)

    def _firm(self) -> Iterator[Lead]:
        """Yield the leads to code that clang is surely in, the nearest to the failure first."""
        if self._stop.kind in RUNAWAY_KINDS:
            yield from leads.from_runaway_instantiation(self._nodes, self.instantiations)
        if self._stop.kind == Kind.STACK_OVERFLOW:
            yield from leads.from_recursion(self._nodes, self._frames)

        if self._phase in _CLIENTS:
            yield from islice(self.entries(), 1)
        elif self._phase == Phase.CODEGEN:
            yield from self._emitted_for_another()
        elif self._phase in IN_SEMA:
            yield from leads.from_instantiations(self._nodes, self.instantiations)

        yield from self.exprs()
        yield from self.own_state()

    def own_state(self) -> Iterator[Lead]:
        """Yield what clang itself records of its work, the most exact first."""
        if self._phase in (*IN_SEMA, Phase.CONSTANT_EVALUATION):
            yield from leads.from_instantiations(self._nodes, self.instantiations)
            if self._sema and not self._further_in:
                yield from leads.from_context(self._nodes, self._sema)
        yield from self.entries()

    def entries(self) -> Iterator[Lead]:
        """Yield what clang's stack entries name, innermost first."""
        return leads.from_entries(self._nodes, self._entries)

    def exprs(self) -> Iterator[Lead]:
        """Yield the expressions in registers, innermost first."""
        # The preprocessor works on none. Any that its callers hold are finished.
        frames = [] if self._phase == Phase.PREPROCESSOR else self._frames
        return leads.from_exprs(self._nodes, frames)

    def decls(self) -> Iterator[Lead]:
        """Yield the declarations in registers, innermost first."""
        return leads.from_decls(self._nodes, self._frames)

    def _in_slots(self) -> Iterator[Lead]:
        slots = chain.from_iterable(frame.slots for frame in self._frames)
        beyond = unwalked_slots(self._stop.compiler.stack)
        return leads.from_slots(self._nodes, chain(slots, beyond))

    def _emitted_for_another(self) -> Iterator[Lead]:
        """Yield the types and names that CodeGen is emitting for the code that uses them."""
        nodes, frames = self._nodes, self._frames
        # The frames that the innermost work on an expression has called.
        inner = list(takewhile(lambda frame: not any(leads.from_exprs(nodes, [frame])), frames))
        entry = self._entries[0] if self._entries else None
        if entry and _MANGLING in self._stop.compiler.entry_text(entry):
            of_mangler = [frame for frame in frames if frame.sp < entry.address]
            if len(inner) >= len(of_mangler):  # so the mangler is on no expression
                yield from leads.from_decls(nodes, of_mangler)
        if any(_ON_A_TYPE.match(frame.symbol) for frame in inner):
            yield from leads.from_decls(nodes, inner)
        if inner == frames and not self._entry_is_in_function():  # so it is in no body at all
            yield from self.decls()
            for lead in islice(self._in_slots(), _NEAR_SLOTS):
                if lead.declaration and "Template" in nodes.kind_of(lead.declaration.owner):
                    yield lead

    def _entry_is_in_function(self) -> bool:
        named = next((each.declaration for each in self.entries()), None)
        return named is not None and self._nodes.kind_of(named.innermost) in FUNCTIONS

    def _is_before_its_decl(self) -> bool:
        symbols = (frame.symbol for frame in self._frames)
        return self._phase == Phase.PREPROCESSOR or any(map(_BEFORE_ITS_DECL.match, symbols))


def _first_in_declaration(nodes: Nodes, ranked: Iterable[Lead]) -> Lead | None:
    """Return the first lead into a declaration of the user's, or else into a library's."""
    in_library = None
    for lead in islice(ranked, MAX_LEADS):
        if lead.declaration and not nodes.locations.is_in_system_header(lead.location):
            return lead
        if lead.declaration and not in_library:
            in_library = lead
    return in_library

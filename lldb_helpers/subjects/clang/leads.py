"""Each source of evidence on where clang was at work. `ranking.py` ranks them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lldb_helpers.llvm.pretty_stack import Entry
from lldb_helpers.process.stack import Frame
from lldb_helpers.subjects.clang import entries, held
from lldb_helpers.subjects.clang.declarations import (
    Declaration,
    declaration_at,
    declaration_of,
    is_built_in,
)
from lldb_helpers.subjects.clang.held import Node
from lldb_helpers.subjects.clang.nodes import Nodes, Stmt
from lldb_helpers.subjects.clang.objects import Decl
from lldb_helpers.subjects.clang.sema import Instantiation, current_context

_MAX_ENTRIES = 12  # of the innermost; further out they only repeat
_MIN_IN_CYCLE = 4
_FRAMES_OF_CYCLE = 64
_NAMES_TOKEN = re.compile(r": (current parser|at annotation) token")


class Lead(NamedTuple):
    """A place in the source that clang may have been working on."""

    location: int
    declaration: Declaration | None  # None between declarations, or before one has its Decl
    reason: str  # for the user, as it follows "likely:"
    node: Node | None = None


def lead_to(nodes: Nodes, node: Node, reason: str) -> Lead:
    """Return the lead that a node gives."""
    if isinstance(node, Stmt):
        return Lead(node.location, declaration_at(nodes, node.location), reason, node)
    if is_built_in(nodes, node):  # it has the place of whichever code used it first
        return Lead(0, None, reason, node)
    return Lead(node.location, declaration_of(nodes, node), reason, node)


def from_exprs(nodes: Nodes, frames: Sequence[Frame]) -> Iterator[Lead]:
    """Yield the expressions in the frames' registers, innermost first."""
    for node, frame in held.in_registers(nodes, frames):
        if isinstance(node, Stmt):
            yield lead_to(nodes, node, f"frame #{frame.index} holds one of its expressions")


def from_decls(nodes: Nodes, frames: Sequence[Frame]) -> Iterator[Lead]:
    """Yield the declarations in the frames' registers, innermost first."""
    for node, frame in held.in_registers(nodes, frames):
        if isinstance(node, Decl):
            yield lead_to(nodes, node, f"frame #{frame.index} holds it, or a part of it")


def from_slots(nodes: Nodes, slots: Iterable[int]) -> Iterator[Lead]:
    """Yield the declarations in stack slots. An Expr there is too often of an earlier function."""
    for decl in map(nodes.ast.decl_at, dict.fromkeys(slots)):
        if decl and decl.location:
            yield lead_to(nodes, decl, "it is on the stack")


def _from_entry(nodes: Nodes, entry: Entry) -> Lead | None:
    if decl := entries.decl_of_entry(nodes, entry):
        return lead_to(nodes, decl, "clang's stack entry names it")
    if location := entries.location_of_entry(nodes, entry):
        is_token = _NAMES_TOKEN.search(nodes.compiler.entry_text(entry))
        reason = "the parser is in it" if is_token else "clang's stack entry gives a place in it"
        return Lead(location, declaration_at(nodes, location), reason)
    return None


def from_entries(nodes: Nodes, innermost_first: Sequence[Entry]) -> Iterator[Lead]:
    """Yield what clang's stack entries name."""
    for entry in innermost_first[:_MAX_ENTRIES]:
        if lead := _from_entry(nodes, entry):
            yield lead


def from_token(nodes: Nodes) -> Iterator[Lead]:
    """Yield the parser's token. Its entry is among the outermost, though it is the most exact."""
    for entry in nodes.compiler.entries[-_MAX_ENTRIES:]:
        is_token = _NAMES_TOKEN.search(nodes.compiler.entry_text(entry))
        if is_token and (lead := _from_entry(nodes, entry)):
            yield lead


def from_context(nodes: Nodes, sema: int) -> Iterator[Lead]:
    """Yield Sema's current context, after the parser's token if that is further in."""
    context = current_context(nodes.compiler.memory, nodes.ast, sema)
    if not context or not context.location:
        return
    # The parser first skips over the bodies of methods, in the context of their class.
    for token in from_token(nodes):
        if token.declaration and context in token.declaration.innermost.path[:-1]:
            yield token
    yield lead_to(nodes, context, "it is Sema's current context")


def from_instantiations(nodes: Nodes, stack: Sequence[Instantiation]) -> Iterator[Lead]:
    """Yield each template, and then the code that needs it."""
    for entity, point, is_of_template in stack:
        at_point = declaration_at(nodes, point)
        # While it checks a concept, the entity is the template that the concept constrains.
        if at_point and nodes.kind_of(at_point.owner) == "Concept":
            yield Lead(point, at_point, "Sema is checking it")
        reason = "Sema is instantiating it" if is_of_template else "Sema is working on it"
        yield lead_to(nodes, entity, reason)
        if point:
            yield Lead(point, at_point, "it needs what Sema is working on")


def from_runaway_instantiation(nodes: Nodes, stack: Sequence[Instantiation]) -> Iterator[Lead]:
    """Yield the templates that recur, the commonest first, each by its outermost instantiation."""
    outermost = {each.entity.location: each.entity for each in stack}
    for location, count in Counter(each.entity.location for each in stack).most_common():
        if count >= _MIN_IN_CYCLE:
            reason = f"it is on the instantiation stack {count:,} times"
            yield lead_to(nodes, outermost[location], reason)


def from_recursion(nodes: Nodes, frames: Sequence[Frame]) -> Iterator[Lead]:
    """Yield the declarations that many of the innermost frames hold, the commonest first."""
    frames = frames[:_FRAMES_OF_CYCLE]
    counts = Counter(node for node, _ in held.in_registers(nodes, frames))
    by_owner: dict[int, Counter[Lead]] = {}
    for node, count in counts.items():
        lead = lead_to(nodes, node, "the frames of the recursion hold it")
        # What every frame has is only handed down, by the code that began the recursion.
        if lead.declaration and count < len(frames):
            by_owner.setdefault(lead.declaration.owner.location, Counter())[lead] = count
    for alike in sorted(by_owner.values(), key=lambda each: -sum(each.values())):
        if sum(alike.values()) >= _MIN_IN_CYCLE:
            yield alike.most_common(1)[0][0]

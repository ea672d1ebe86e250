"""Turns clang's own stack entries back into the Decls and locations that they print."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from lldb_helpers.base.integers import WORD, high_half, low_half
from lldb_helpers.llvm.pretty_stack import Entry
from lldb_helpers.process.stack import registers_then_slots
from lldb_helpers.subjects.clang.held import nodes_among
from lldb_helpers.subjects.clang.nodes import Nodes, Stmt
from lldb_helpers.subjects.clang.objects import Decl

# As in `a.c:3:5: current parser token`, or clang-tidy's `CallExpr : <a.c:3:5, col:9>`.
_PLACE = re.compile(r"\A(?P<first>[^\n]+?:\d+:\d+)(:| <Spelling=)|<(?P<range>[^<\n]+?:\d+:\d+)")
_PARSER_WORDS = 48  # a Parser has its current token among these
_MAX_TRIES = 300
_ANALYZER_STACK = "While analyzing stack"
_LOCATION_CONTEXT_WORDS = 4  # its AnalysisDeclContext is among these
_ANALYZED_DECL = WORD  # in an AnalysisDeclContext


def _analyzed_function(nodes: Nodes, location_context: int) -> Decl | None:
    """Return the function of one of the analyzer's stack frames."""
    memory = nodes.compiler.memory
    for pointer in memory.pointers(memory.words(location_context, _LOCATION_CONTEXT_WORDS)):
        if decl := nodes.ast.decl_at(memory.word_or_zero(pointer + _ANALYZED_DECL)):
            return decl
    return None


def decl_of_entry(nodes: Nodes, entry: Entry) -> Decl | None:
    """Return the declaration that an entry names, such as "Generating code for declaration"."""
    if nodes.compiler.entry_text(entry).startswith(_ANALYZER_STACK):
        return _analyzed_function(nodes, entry.fields[0])
    decls = (nodes.ast.decl_at(field) for field in entry.fields[:2])
    decl = next(filter(None, decls), None)
    # A shorter entry is followed by whatever else its frame holds.
    return decl if decl and nodes.compiler.entry_text(entry).endswith("'") else None


def _candidates(nodes: Nodes, entry: Entry) -> Iterator[int]:
    """Yield what may be the entry's location: its own, its Parser's, then those of held nodes."""
    memory = nodes.compiler.memory
    yield from (low_half(field) for field in entry.fields if not memory.is_pointer(field))
    if " token" in nodes.compiler.entry_text(entry):
        for word in memory.words(entry.fields[0], _PARSER_WORDS):
            if not memory.is_pointer(word):
                yield from (low_half(word), high_half(word))
    frames = nodes.compiler.stack.frames_without_recursion()
    for node in nodes_among(nodes, registers_then_slots(frames)):
        yield node.range.begin if isinstance(node, Stmt) else nodes.range_of(node).begin


def location_of_entry(nodes: Nodes, entry: Entry) -> int | None:
    """Return the location that prints as the first place in an entry's text."""
    found = _PLACE.search(nodes.compiler.entry_text(entry))
    if not found:
        return None
    place = found["first"] or found["range"]
    for location in islice(_candidates(nodes, entry), _MAX_TRIES):
        if nodes.locations.expansion_text(location) == place:
            return nodes.locations.in_file(location)
    return None

"""Reads Sema's own record of its work: its current context, and its instantiation stack.

Their offsets differ in every release, so each is found by its shape.
"""

from __future__ import annotations

from typing import NamedTuple

from lldb_helpers.base.integers import WORD, high_half, low_half
from lldb_helpers.process.memory import Memory
from lldb_helpers.process.scan import reachable_pointers
from lldb_helpers.subjects.clang.find import AST, held_values
from lldb_helpers.subjects.clang.nodes import Nodes
from lldb_helpers.subjects.clang.objects import Decl
from lldb_helpers.subjects.clang.routines import SEMA_VTABLE

_VTABLE_HEADER = 2 * WORD
_SEMA_WORDS = 2048  # as far as CodeSynthesisContexts is in any release, and not beyond Sema
_INLINE_CONTEXTS = 16
_MAX_GROWTHS = 12
# A SmallVector grows to twice its capacity, and one more.
_GROWN_CAPACITIES = {
    ((_INLINE_CONTEXTS + 1) << growths) - 1 for growths in range(1, _MAX_GROWTHS + 1)
}
# A CodeSynthesisContext.
_STRIDES = range(6 * WORD, 12 * WORD, WORD)
_POINT = WORD
_ENTITY = 2 * WORD
_TEMPLATE_INSTANTIATION = 0  # its first kind
_MAX_KIND = 63


class Instantiation(NamedTuple):
    """One entry of the stack, such as an instantiation, a substitution or a constraint's check."""

    entity: Decl
    point: int  # the location of the code that needs it
    is_of_template: bool  # and not, say, the declaring of a class's implicit members


def find_sema(nodes: Nodes) -> int | None:
    """Return the Sema of this AST, if the thread leads to it."""
    compiler = nodes.compiler
    memory = compiler.memory
    vtables = {each.address + _VTABLE_HEADER for each in compiler.symbols.definitions(SEMA_VTABLE)}
    for pointer in reachable_pointers(memory, held_values(compiler), depth=2):
        is_sema = memory.word_or_zero(pointer) in vtables
        if is_sema and nodes.ast.context in memory.words(pointer, _SEMA_WORDS):
            return pointer
    return None


def current_context(memory: Memory, ast: AST, sema: int) -> Decl | None:
    """Return `CurContext`, which is Sema's first pointer to a DeclContext."""
    for word in memory.words(sema, _SEMA_WORDS):
        if word in ast.arena and not ast.decls.identify(word) and (decl := ast.decl_at(word)):
            return decl
    return None


def _entries(memory: Memory, ast: AST, addresses: range) -> list[Instantiation]:
    """Return those that have an entity; none unless each one looks like an entry."""
    entries = []
    for address in addresses:
        pointer = memory.word_or_zero(address + _ENTITY)
        entity = ast.decls.identify(pointer) if pointer in ast.arena else None
        kind, point = memory.u32_or_zero(address), memory.u32_or_zero(address + _POINT)
        if kind > _MAX_KIND or (pointer and not entity):
            return []
        if entity:
            entries.append(Instantiation(entity, point, kind == _TEMPLATE_INSTANTIATION))
    return entries


def instantiation_stack(memory: Memory, ast: AST, sema: int) -> list[Instantiation]:
    """Return `CodeSynthesisContexts`, innermost first. It is a SmallVector with 16 in line."""
    words = memory.words(sema, _SEMA_WORDS)
    for index, (array, size_and_capacity) in enumerate(zip(words, words[1:])):
        size, capacity = low_half(size_and_capacity), high_half(size_and_capacity)
        is_inline = array == sema + (index + 2) * WORD
        fits = capacity == _INLINE_CONTEXTS if is_inline else capacity in _GROWN_CAPACITIES
        if not (fits and 0 < size <= capacity and memory.is_pointer(array)):
            continue
        by_stride = [
            _entries(memory, ast, range(array, array + size * stride, stride))
            for stride in _STRIDES
        ]
        if entries := max(by_stride, key=len):
            return entries[::-1]
    return []

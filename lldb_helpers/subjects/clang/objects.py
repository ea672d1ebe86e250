"""Recognises clang's Decls and Types, and walks its DeclContexts, by plain reads.

The offsets are the same from clang 14 to 22. Every link is checked from both of its ends, so where
they differ nothing is recognised.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lldb_helpers.base.integers import WORD
from lldb_helpers.process.memory import Memory

# A Decl.
_NEXT = WORD
_CONTEXT = 2 * WORD
_LOCATION = 3 * WORD
_KIND = _LOCATION + 4
_NAME = 5 * WORD  # of a NamedDecl
_TEMPLATED = 6 * WORD  # of a TemplateDecl
_FRIEND = 5 * WORD  # of a FriendDecl
# A DeclContext, which is a later base of a Decl.
_CONTEXT_KIND = WORD
_FIRST_CHILD = 2 * WORD
_CONTEXT_OFFSETS = range(5 * WORD, 13 * WORD, WORD)
# A SourceManager.
_DIAGNOSTICS = WORD  # after its count of references
_ENGINE_WORDS = 32  # a DiagnosticsEngine has its SourceManager among these

_KIND_MASK = 0x7F
_IS_IMPLICIT = 1 << 9  # beside the kind
_TAG_MASK = WORD - 1
_HAS_TWO_CONTEXTS = 4  # the tag of a pointer to the semantic context and the lexical one
_TYPE_ALIGNMENT = 16  # a QualType has its qualifiers in the low bits
_MAX_DEPTH = 200
_MAX_CHILDREN = 200_000


class Decl(NamedTuple):
    """A declaration whose parents lead to a translation unit."""

    address: int
    kind: int  # the numbers differ between releases
    location: int  # the SourceLocation of its name; 0 for a built-in
    parent: Decl | None  # the semantic one; None for the unit

    @property
    def path(self) -> list[Decl]:
        """The unit, and each declaration from there down to this one."""
        return [*self.parent.path, self] if self.parent else [self]


class Decls:
    """Reads the declarations of a process."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._known: dict[int, Decl | None] = {}

    def _kind_at(self, address: int) -> int:
        return self._memory.u32_or_zero(address) & _KIND_MASK

    def _has_vtable(self, address: int) -> bool:
        vtable = self._memory.vtable(address)
        return vtable is not None and self._memory.is_code(self._memory.word_or_zero(vtable))

    def _decl_of_context(self, context: int) -> int | None:
        """Return where the Decl starts. Both of its parts record the same kind."""
        kind = self._kind_at(context + _CONTEXT_KIND)
        for offset in _CONTEXT_OFFSETS:
            if self._has_vtable(context - offset):
                return context - offset if self._kind_at(context - offset + _KIND) == kind else None
        return None

    def _read(self, address: int, depth: int) -> Decl | None:
        memory = self._memory
        if depth > _MAX_DEPTH or not self._has_vtable(address):
            return None
        kind, location = self._kind_at(address + _KIND), memory.u32_or_zero(address + _LOCATION)
        context = memory.word_or_zero(address + _CONTEXT)
        if not context:
            is_unit = not location and self._decl_of_context(address + _NAME) == address
            return Decl(address, kind, location, None) if is_unit else None
        if context & _TAG_MASK == _HAS_TWO_CONTEXTS:
            context = memory.word_or_zero(context & ~_TAG_MASK)
        parent = self.of_context(context, depth + 1)
        return Decl(address, kind, location, parent) if parent else None

    def identify(self, address: int, depth: int = 0) -> Decl | None:
        """Return the Decl at `address`, if there is one."""
        if address not in self._known:
            self._known[address] = None  # which ends a cycle
            self._known[address] = self._read(address, depth)
        return self._known[address]

    def of_context(self, context: int, depth: int = 0) -> Decl | None:
        """Return the Decl that a pointer to a DeclContext points into."""
        address = self._decl_of_context(context) if self._memory.is_pointer(context) else None
        return self.identify(address, depth) if address else None

    def children(self, context: int) -> Iterator[Decl]:
        """Yield what is written directly in a DeclContext, in order."""
        address = self._memory.word_or_zero(context + _FIRST_CHILD)
        seen: set[int] = set()
        while address not in seen and len(seen) < _MAX_CHILDREN:
            child = self.identify(address)
            if not child:
                return
            seen.add(address)
            yield child
            address = self._memory.word_or_zero(address + _NEXT) & ~_TAG_MASK

    def is_implicit(self, decl: Decl) -> bool:
        """Return whether clang made the declaration up, as it does a lambda's class."""
        return bool(self._memory.u32_or_zero(decl.address + _KIND) & _IS_IMPLICIT)

    def declaration_name(self, named: Decl) -> int:
        """Return a NamedDecl's DeclarationName, which is 0 if it is anonymous."""
        return self._memory.word_or_zero(named.address + _NAME)

    def templated(self, template: Decl) -> Decl | None:
        """Return the function, class, variable or alias of a TemplateDecl."""
        return self.identify(self._memory.word_or_zero(template.address + _TEMPLATED) & ~_TAG_MASK)

    def befriended(self, friend: Decl) -> Decl | None:
        """Return the function or the template of a FriendDecl; None if it names a type."""
        return self.identify(self._memory.word_or_zero(friend.address + _FRIEND))


def type_of(memory: Memory, qual_type: int) -> int | None:
    """Return the Type that a QualType's value leads to. A Type starts with its own address."""
    base = memory.word_or_zero(qual_type - qual_type % _TYPE_ALIGNMENT)
    is_type = base and base % _TYPE_ALIGNMENT == 0 and memory.word_or_zero(base) == base
    return base if is_type else None


def is_source_manager(memory: Memory, address: int) -> bool:
    """Return whether the object has a DiagnosticsEngine that points back to it."""
    diagnostics = memory.word_or_zero(address + _DIAGNOSTICS)
    return memory.is_pointer(diagnostics) and address in memory.words(diagnostics, _ENGINE_WORDS)

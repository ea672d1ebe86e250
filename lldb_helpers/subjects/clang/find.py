"""Finds the AST that a thread is working on, by plain reads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.process.memory import Memory
from lldb_helpers.process.scan import reachable_pointers
from lldb_helpers.process.stack import Frame, Stack
from lldb_helpers.subjects.clang.arena import Arena, find_arena
from lldb_helpers.subjects.clang.objects import Decl, Decls, is_source_manager

_UNWALKED_WORDS = 8192
_FRAMES_WITH_REGISTERS = 1000  # lldb may seek a register through every frame further in
_UNIT_WORDS = 13  # a TranslationUnitDecl has its ASTContext among these
_CONTEXT_WORDS = 512  # an ASTContext has its SourceManager among these
_MAX_REFERENCES = 15  # fewer than the low half of any aligned pointer


class AST(NamedTuple):
    """One translation unit."""

    decls: Decls
    unit: Decl
    context: int  # the ASTContext
    source_manager: int
    arena: Arena

    def decl_at(self, address: int) -> Decl | None:
        """Return the unit's declaration that a pointer to a Decl or to a DeclContext means."""
        if address not in self.arena:
            return None
        decl = self.decls.identify(address) or self.decls.of_context(address)
        return decl if decl and decl.path[0] == self.unit else None


def is_in_clang(stack: Stack) -> bool:
    """Return whether any of the thread's frames is clang's, or takes one of its types."""
    return any(
        "clang::" in frame.symbol or "clang" in (frame.location.module or "")
        for frame in stack.frames_without_recursion()
    )


def unwalked_slots(stack: Stack) -> tuple[int, ...]:
    """Return the stack beyond the last frame that lldb finds.

    Without assertions, an llvm_unreachable runs into any code, from which nothing can unwind.
    """
    return stack.memory.words(stack.frames[-1].sp, _UNWALKED_WORDS) if stack.frames else ()


def values_in(frames: Iterable[Frame]) -> Iterator[int]:
    """Yield what each frame holds. Beyond a runaway recursion, that is only its slots."""
    for frame in frames:
        if frame.index < _FRAMES_WITH_REGISTERS:
            yield from frame.registers.values()
        yield from frame.slots


def held_values(compiler: Compiler) -> list[int]:
    """Return all that the thread holds, the innermost first."""
    stack = compiler.stack
    in_entries = [field for entry in compiler.entries for field in entry.fields]
    return [*values_in(stack.frames_without_recursion()), *in_entries, *unwalked_slots(stack)]


def _source_manager(memory: Memory, context: int) -> int | None:
    """Return the ASTContext's SourceManager, which starts with its count of references."""
    for candidate in memory.pointers(memory.words(context, _CONTEXT_WORDS)):
        is_counted = 0 < memory.u32_or_zero(candidate) <= _MAX_REFERENCES
        if is_counted and is_source_manager(memory, candidate):
            return candidate
    return None


def _ast_of(memory: Memory, decls: Decls, pointers: Iterable[int]) -> AST | None:
    """Return the AST of the first of `pointers` that is to a declaration."""
    for decl in filter(None, map(decls.identify, pointers)):
        if not decl.parent:  # any object with a vtable and then zeros looks like a unit
            continue
        unit = decl.path[0]
        for context in memory.pointers(memory.words(unit.address, _UNIT_WORDS)[::-1]):
            arena = find_arena(memory, context, unit.address)
            if arena and (source_manager := _source_manager(memory, context)):
                return AST(decls, unit, context, source_manager, arena)
    return None


def _search(compiler: Compiler) -> AST | None:
    memory, stack = compiler.memory, compiler.stack
    if not is_in_clang(stack):
        return None
    return _ast_of(memory, Decls(memory), reachable_pointers(memory, held_values(compiler)))


def find_ast(compiler: Compiler) -> AST | None:
    """Return the AST that the thread's innermost frames lead to."""
    return compiler.once(_search)

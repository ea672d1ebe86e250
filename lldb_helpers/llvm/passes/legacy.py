"""Names the pass that the legacy pass manager is running, as it does in every code generator."""

from __future__ import annotations

import re

from lldb_helpers.base.integers import WORD
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.passes.entries import PassEntry, unprinted_pass_entries
from lldb_helpers.llvm.passes.names import PassName, bare, outermost_class
from lldb_helpers.llvm.passes.objects import polymorphic_objects, returned_name, type_name
from lldb_helpers.process.memory import Memory
from lldb_helpers.process.stack import Frame

_MANAGER = re.compile(r"ManagerImpl::|\b(FP|CG|MP)PassManager::")
_OUTER_FRAMES = 4  # the pass's own method is this near the manager

# A Pass is {vtable, resolver, ID, kind}, and its ID is the address of a static.
PASS_ID = 2 * WORD
PASS_KIND = 3 * WORD
_PASS_KINDS = 7
CALL_GRAPH_KIND = 3
GET_PASS_NAME_SLOT = 2
VTABLE_SLOTS = 24  # up to runOnMachineFunction


def _class_by_rtti(compiler: Compiler, instance: int) -> str | None:
    name = type_name(compiler, instance)
    return name and bare(name)


def _is_a_manager(pass_name: str) -> bool:
    return pass_name.endswith("Pass Manager")


def is_pass(memory: Memory, instance: int) -> bool:
    """Return whether the object starts as a Pass does."""
    return (
        memory.vtable(instance) is not None
        and memory.in_module(memory.word_or_zero(instance + PASS_ID))
        and memory.u32_or_zero(instance + PASS_KIND) < _PASS_KINDS
    )


def _is_pass_of(compiler: Compiler, instance: int, frame: Frame) -> bool:
    memory = compiler.memory
    if not is_pass(memory, instance):
        return False
    # No analysis is of this kind, and the inliner's methods are lost to a chain of tail calls.
    if memory.u32_or_zero(instance + PASS_KIND) == CALL_GRAPH_KIND:
        return True
    methods = memory.words(memory.word_or_zero(instance), VTABLE_SLOTS)
    return any(map(frame.runs, methods))


def _by_object(compiler: Compiler, frames: list[Frame]) -> PassName | None:
    """Return the names of the Pass that one of the outermost of `frames` is a method of."""
    for frame in reversed(frames[-_OUTER_FRAMES:]):
        held = set(polymorphic_objects(compiler, frame))
        if frame.caller:
            held.update(polymorphic_objects(compiler, frame.caller))
        passes = [instance for instance in held if _is_pass_of(compiler, instance, frame)]
        if len(passes) == 1:  # passes that inherit a method can't be told apart by it
            name = returned_name(compiler, passes[0], GET_PASS_NAME_SLOT)
            if name and not _is_a_manager(name):
                return PassName(name, _class_by_rtti(compiler, passes[0]))
    return None


def _by_plain_reads(compiler: Compiler) -> PassName | None:
    entries = unprinted_pass_entries(compiler)
    if not entries or not entries[0].is_legacy:
        return None
    class_name = _class_by_rtti(compiler, entries[0].legacy_pass)
    return PassName(class_name, class_name) if class_name else None


def legacy_pass_name(
    compiler: Compiler, inside: list[Frame], manager: Frame | None, entry: PassEntry | None
) -> PassName | None:
    """Return the pass's names, or None if it isn't this manager's.

    `manager` and `entry` are the innermost of either manager; `inside` are the frames it called.
    """
    if not entry and (unprinted := _by_plain_reads(compiler)):
        return unprinted
    own_entry = entry if entry and entry.is_legacy else None
    # This manager gives no entry to a CGSCC pass, nor to any pass's set-up and finish.
    lacks_entry = not own_entry or not own_entry.name or _is_a_manager(own_entry.name)
    in_own_manager = manager is not None and _MANAGER.search(manager.symbol)
    if in_own_manager and lacks_entry and (asked := _by_object(compiler, inside)):
        return asked
    if not own_entry:
        return None
    class_name = _class_by_rtti(compiler, own_entry.legacy_pass) or outermost_class(inside)
    return PassName(own_entry.name, class_name)

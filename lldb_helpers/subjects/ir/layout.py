"""Works out where the IR classes keep their links, from the process's own objects.

A Module holds a list of Functions that point back to it, a Function one of blocks, and a block one
of instructions. Each is a Value, whose Type starts with the same context as the Module does.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lldb_helpers.base.integers import WORD
from lldb_helpers.llvm.adt.ilist import first_node, next_node, walk
from lldb_helpers.process.memory import Memory


def _offsets(first: int, last: int) -> range:
    return range(first, last + 1, WORD)


_MAX_CANDIDATES = 30_000  # about a second
_SEARCH_DEPTH = 4  # the seeds, and the three steps from an instruction to its module
_LINK_WORDS = 10  # an object's pointer to its parent is this near its start
_TYPE_OFFSETS = (0, 8, 16)  # in a Value; 0 until LLVM 18 moved the subclass ID to the front

# Where to look. Each range has the offsets of LLVM 10 to 22, with room for a fork's extra members.
_FUNCTION_LIST_IN_MODULE = _offsets(8, 56)
_MODULE_BEFORE_FUNCTION_NODE = _offsets(8, 48)
_NODE_IN_OWNER = range(16, 96 + 1)
_LIST_AFTER_OWNER_NODE = _offsets(16, 48)
_PARENT_AFTER_CHILD_NODE = _offsets(16, 64)


class ListOffsets(NamedTuple):
    """The offsets that tie one kind of object to its parent."""

    list: int  # of the sentinel, in the parent
    node: int  # of the list's node, in the child
    parent: int  # of the pointer to the parent, in the child


class Layout(NamedTuple):
    """The offsets in one copy of LLVM."""

    value_type: int
    function: ListOffsets
    block: ListOffsets
    instruction: ListOffsets

    @property
    def use_list(self) -> int:
        """The offset of a Value's first Use, which follows its type."""
        return self.value_type + WORD

    @property
    def header(self) -> int:
        """The offset of the word with a Value's SubclassID, its flags and its operand count."""
        return 0 if self.value_type else self.use_list + WORD

    @property
    def debug_location(self) -> int:
        """The offset of an instruction's DILocation, which follows its parent."""
        return self.instruction.parent + WORD


# What LLVM 10 to 22 all have. It is tested against a module that has no body to measure.
_USUAL_FUNCTION = ListOffsets(list=24, node=56, parent=40)
_USUAL_BLOCK_LIST = 72


class _Ownership(NamedTuple):
    """One way to read the object that has some list node as the owner of a further list."""

    owner: int
    list_offset: int
    child_node: int  # the first
    parent_after_node: int  # how far past its node the child keeps its pointer to the owner


def _ownerships(memory: Memory, node: int) -> Iterator[_Ownership]:
    for offset in _LIST_AFTER_OWNER_NODE:
        sentinel = node + offset
        child_node = first_node(memory, sentinel)
        if not child_node:
            continue
        for distance in _PARENT_AFTER_CHILD_NODE:
            owner = memory.word_or_zero(child_node + distance)
            if node - owner in _NODE_IN_OWNER:
                yield _Ownership(owner, sentinel - owner, child_node, distance)


def _type_offset(memory: Memory, module: int, values: Iterable[int]) -> int | None:
    """Return the offset at which all of `values` have a Type of the module's context."""
    context = memory.word_or_zero(module)
    for offset in _TYPE_OFFSETS:
        types = (memory.word_or_zero(value + offset) for value in values)
        if all(memory.word_or_zero(value_type) == context for value_type in types):
            return offset
    return None


def _from_body(memory: Memory, module: int, function_list: int, node: int) -> Layout | None:
    """Return the layout, if the function with that list node has a block with an instruction."""
    for function in _ownerships(memory, node):
        before_node = memory.words(function.owner, (node - function.owner) // WORD)
        if module not in before_node:
            continue
        parent = before_node.index(module) * WORD
        for block in _ownerships(memory, function.child_node):
            # A block's node and an instruction's both come straight after the Value.
            value_size = function.child_node - block.owner
            instruction = block.child_node - value_size
            value_type = _type_offset(memory, module, (function.owner, block.owner, instruction))
            # A Type starts with the context too, so one just before the Module could pass for it.
            if value_type is None or value_type == parent:
                continue
            return Layout(
                value_type,
                ListOffsets(function_list, node - function.owner, parent),
                ListOffsets(
                    function.list_offset, value_size, value_size + function.parent_after_node
                ),
                ListOffsets(block.list_offset, value_size, value_size + block.parent_after_node),
            )
    return None


def _from_module(memory: Memory, module: int) -> Layout | None:
    for offset in _FUNCTION_LIST_IN_MODULE:
        first = first_node(memory, module + offset)
        if not first:
            continue
        if any(
            memory.word_or_zero(first - back) == module for back in _MODULE_BEFORE_FUNCTION_NODE
        ):
            for node in walk(memory, module + offset).nodes:
                if layout := _from_body(memory, module, offset, node):
                    return layout
    return None


def _without_bodies(memory: Memory, module: int) -> Layout | None:
    """Return the usual layout if a module of declarations fits it. It knows nothing of blocks."""
    function = (first_node(memory, module + _USUAL_FUNCTION.list) or 0) - _USUAL_FUNCTION.node
    if memory.word_or_zero(function + _USUAL_FUNCTION.parent) != module:
        return None
    value_type = _type_offset(memory, module, [function])
    blocks = function + _USUAL_BLOCK_LIST
    if value_type is None or next_node(memory, blocks) != blocks:
        return None
    unknown = ListOffsets(0, 0, 0)
    return Layout(value_type, _USUAL_FUNCTION, unknown._replace(list=_USUAL_BLOCK_LIST), unknown)


class Calibration(NamedTuple):
    """A layout, and the Module that it was measured on."""

    layout: Layout
    module: int


def calibrate_on_module(memory: Memory, seeds: list[int]) -> Calibration | None:
    """Return the first Module among `seeds`, or among what they lead to, with its layout."""
    tried: dict[int, None] = {}  # a set that keeps its order
    candidates = memory.pointers(seeds)
    for _ in range(_SEARCH_DEPTH):
        candidates = [new for new in candidates if new not in tried]
        candidates = candidates[: _MAX_CANDIDATES - len(tried)]
        for candidate in candidates:
            tried[candidate] = None
            has_context = memory.word_or_zero(candidate) != 0
            if has_context and (layout := _from_module(memory, candidate)):
                return Calibration(layout, candidate)
        linked = [word for pointer in candidates for word in memory.words(pointer, _LINK_WORDS)]
        candidates = [pointer for pointer in memory.pointers(linked) if not memory.is_code(pointer)]
    for candidate in tried:
        if layout := _without_bodies(memory, candidate):
            return Calibration(layout, candidate)
    return None


def calibrate(memory: Memory, seeds: list[int]) -> Layout | None:
    """Return only that layout."""
    found = calibrate_on_module(memory, seeds)
    return found.layout if found else None

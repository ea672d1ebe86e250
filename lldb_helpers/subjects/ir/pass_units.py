"""What a pass is run on, and the functions in that, from the argument of its `run` method.

This is asked at every run of the pass, so it follows a few pointers and walks no list.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lldb_helpers.base.enums import TextEnum
from lldb_helpers.base.integers import WORD
from lldb_helpers.process.memory import Memory
from lldb_helpers.subjects.ir.in_frames import loop_header
from lldb_helpers.subjects.ir.names import entry_name, entry_value, name_entries
from lldb_helpers.subjects.ir.objects import IR

_MAX_SCC_NODES = 1 << 16
_NODE_FUNCTION = WORD  # a node of either call graph starts with its graph and its function
_LAZY_SCC_NODES = WORD  # a SmallVector, after the RefSCC
_LEGACY_SCC_NODES = 2 * WORD  # a std::vector, after the graph and a context
_REGION_FLAGS = 7  # a Region starts with its entry block, and borrows these bits
_NEST_LOOPS = WORD  # a SmallVector that starts with the outermost loop, after a depth


class UnitKind(TextEnum):
    """What a pass can be run on."""

    MODULE = "module"
    SCC = "SCC"
    FUNCTION = "function"
    LOOP = "loop"
    REGION = "region"
    MACHINE_FUNCTION = "machine function"


class PassUnit(NamedTuple):
    """A pass's argument."""

    kind: UnitKind
    address: int  # for a LoopNest, that of its outermost loop
    module: int
    functions: list[int]  # none for a module


def _module_of(ir: IR, function: int) -> int | None:
    """Return the module that `function` points to, if it is a Value of that module's context."""
    module = ir.memory.word_or_zero(function + ir.layout.function.parent)
    is_function = ir.is_module(module) and ir.context_of(function) == ir.module_context(module)
    return module if is_function else None


def _functions_of_nodes(ir: IR, nodes: int, count: int) -> list[int]:
    listed = ir.memory.words(nodes, count) if 0 < count <= _MAX_SCC_NODES else ()
    return list(filter(None, (ir.memory.word_or_zero(node + _NODE_FUNCTION) for node in listed)))


def _readings(ir: IR, unit: int) -> Iterator[tuple[UnitKind, int, list[int]]]:
    """Yield each thing that `unit` might be, with its address and functions if it is that."""
    word, parent = ir.memory.word_or_zero, ir.layout.block.parent
    yield UnitKind.FUNCTION, unit, [unit]
    yield UnitKind.MACHINE_FUNCTION, unit, [word(unit)]
    yield UnitKind.REGION, unit, [word((word(unit) & ~_REGION_FLAGS) + parent)]
    count = ir.memory.u32_or_zero(unit + _LAZY_SCC_NODES + WORD)
    yield UnitKind.SCC, unit, _functions_of_nodes(ir, word(unit + _LAZY_SCC_NODES), count)
    for loop in (word(word(unit + _NEST_LOOPS)), unit):
        # A loop's first subloop lies where a nest's outermost loop does, but points back to it.
        if word(loop) != unit:
            yield UnitKind.LOOP, loop, [word(loop_header(ir.memory, loop) + parent)]
    begin, end = word(unit + _LEGACY_SCC_NODES), word(unit + _LEGACY_SCC_NODES + WORD)
    yield UnitKind.SCC, unit, _functions_of_nodes(ir, begin, (end - begin) // WORD)


def pass_unit(ir: IR, unit: int) -> PassUnit | None:
    """Return what a pass's argument is; None if it has no function, as the outside's SCC."""
    if ir.is_module(unit):
        return PassUnit(UnitKind.MODULE, unit, unit, [])
    for kind, address, functions in _readings(ir, unit):
        modules = {_module_of(ir, function) for function in functions}
        if len(modules) == 1 and (module := modules.pop()):
            return PassUnit(kind, address, module, functions)
    return None


class FunctionNames:
    """Names functions over many stops, and reads a symbol table again only for a new one."""

    def __init__(self) -> None:
        self._entries: dict[int, int] = {}  # by function; 0 for one with no name

    def known_name(self, memory: Memory, address: int) -> str | None:
        """Return the name of what is at `address`, if a table that has been read still has it."""
        entry = self._entries.get(address)
        if not entry or entry_value(memory, entry) != address:
            return None
        return entry_name(memory, entry)

    def name(self, ir: IR, module: int, function: int) -> str | None:
        """Return the function's name, if it has one."""
        if self._entries.get(function) != 0 and not self.known_name(ir.memory, function):
            self._entries[function] = 0
            self._entries.update(name_entries(ir.memory, module, {function}))
        return self.known_name(ir.memory, function)

    def find(self, ir: IR, module: int, functions: Iterable[int], name: str) -> int | None:
        """Return the one of `functions` that has that name."""
        return next((each for each in functions if self.name(ir, module, each) == name), None)

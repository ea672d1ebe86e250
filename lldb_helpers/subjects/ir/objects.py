"""Recognises and walks IR objects by plain reads. One counts only if its parent lists it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from lldb_helpers.base.enums import TextEnum
from lldb_helpers.base.integers import WORD
from lldb_helpers.llvm.adt.ilist import NODE_BYTES, first_node, previous_node, walk
from lldb_helpers.process.memory import Memory
from lldb_helpers.subjects.ir.layout import Layout, ListOffsets
from lldb_helpers.subjects.ir.names import entry_name, name_entries

# A Use is {value, next, prev, user}. Before LLVM 11 there was no user.
USE_NEXT = WORD
_USE_USER = 3 * WORD
USE_BYTES = 4 * WORD
MAX_USES = 1 << 16  # more than any caller looks at


class ObjectKind(TextEnum):
    """What an IRObject is."""

    MODULE = "module"
    FUNCTION = "function"
    BLOCK = "block"
    INSTRUCTION = "instruction"
    OTHER_VALUE = "value"  # an argument, a constant or a global, which no list of ours holds


_PARENT_KIND = {
    ObjectKind.FUNCTION: ObjectKind.MODULE,
    ObjectKind.BLOCK: ObjectKind.FUNCTION,
    ObjectKind.INSTRUCTION: ObjectKind.BLOCK,
}


class Members(NamedTuple):
    """The contents of one parent's list."""

    positions: dict[int, int]  # by address, in the list's order
    damage: str | None
    sentinel: int
    nodes: list[int]


class IRObject(NamedTuple):
    """A validated object, and those that it is part of. A function is its own `function`."""

    kind: ObjectKind
    address: int
    module: int
    function: int | None = None
    block: int | None = None


class IR:
    """Reads the IR of one copy of LLVM, at one stop."""

    def __init__(self, memory: Memory, layout: Layout) -> None:
        self.memory = memory
        self.layout = layout
        self._offsets = {
            ObjectKind.FUNCTION: layout.function,
            ObjectKind.BLOCK: layout.block,
            ObjectKind.INSTRUCTION: layout.instruction,
        }
        self._members: dict[int, Members] = {}
        self._names: dict[int, dict[int, int]] = {}
        self._functions_by_name: dict[int, dict[str | None, IRObject]] = {}
        self._identified: dict[int, IRObject | None] = {}

    def _list(self, parent: int, offsets: ListOffsets) -> Members:
        def has_that_parent(node: int) -> bool:
            return self.memory.word_or_zero(node - offsets.node + offsets.parent) == parent

        sentinel = parent + offsets.list
        if sentinel not in self._members:
            nodes, damage = walk(self.memory, sentinel, has_that_parent)
            positions = {node - offsets.node: index for index, node in enumerate(nodes)}
            self._members[sentinel] = Members(positions, damage, sentinel, nodes)
        return self._members[sentinel]

    def functions(self, module: int) -> Members:
        """Return a module's list of functions, declarations included."""
        return self._list(module, self.layout.function)

    def variables_sentinel(self, module: int) -> int:
        """Return the sentinel of a module's global variables, just before its functions'."""
        return module + self.layout.function.list - NODE_BYTES

    def blocks(self, function: int) -> Members:
        """Return a function's list of blocks."""
        return self._list(function, self.layout.block)

    def instructions(self, block: int) -> Members:
        """Return a block's list of instructions."""
        return self._list(block, self.layout.instruction)

    def functions_in(self, module: int) -> list[IRObject]:
        """Return a module's functions, in order."""
        return [self.function_at(module, address) for address in self.functions(module).positions]

    def body(self, function: int) -> list[int]:
        """Return all of a function's instructions, in order."""
        blocks = self.blocks(function).positions
        return [address for block in blocks for address in self.instructions(block).positions]

    def has_body(self, function: int) -> bool:
        """Return whether it is a definition, and not only a declaration."""
        return bool(self.blocks(function).nodes)

    def type_of(self, value: int) -> int:
        """Return the address of a Value's Type."""
        return self.memory.word_or_zero(value + self.layout.value_type)

    def context_of(self, value: int) -> int:
        """Return the LLVMContext of a Value, which its Type starts with."""
        return self.memory.word_or_zero(self.type_of(value))

    def module_context(self, module: int) -> int:
        """Return the LLVMContext that a Module starts with."""
        return self.memory.word_or_zero(module)

    def debug_location(self, instruction: int) -> int:
        """Return an instruction's DILocation; 0 if it has none."""
        return self.memory.word_or_zero(instruction + self.layout.debug_location)

    def is_module(self, address: int) -> bool:
        """Return whether its first or last function points back to it, and has its context."""
        offsets = self.layout.function
        sentinel = address + offsets.list
        first = first_node(self.memory, sentinel)
        context = self.module_context(address)
        if not first or not context:
            return False
        ends = (node - offsets.node for node in (first, previous_node(self.memory, sentinel)))
        return any(
            self.memory.word_or_zero(end + offsets.parent) == address
            and self.context_of(end) == context
            for end in ends
        )

    def _identify_as(self, address: int, kind: ObjectKind) -> IRObject | None:
        if kind is ObjectKind.MODULE:
            return self.module_at(address) if self.is_module(address) else None
        offsets = self._offsets[kind]
        # The offset is unknown where the layout came from a module with no bodies.
        pointer = self.memory.word_or_zero(address + offsets.parent) if offsets.parent else 0
        parent = self._identify_as(pointer, _PARENT_KIND[kind]) if pointer else None
        if not parent or address not in self._list(pointer, offsets).positions:
            return None
        block = address if kind is ObjectKind.BLOCK else parent.block
        return IRObject(kind, address, parent.module, parent.function or address, block)

    def identify(self, address: int) -> IRObject | None:
        """Return the module, function, block or instruction at `address`, if it really is one."""
        if address not in self._identified:
            kinds = (ObjectKind.MODULE, *self._offsets)
            readings = (self._identify_as(address, kind) for kind in kinds)
            self._identified[address] = next(filter(None, readings), None)
        return self._identified[address]

    def identify_pointer(self, pointer: int) -> IRObject | None:
        """Return what `identify` does, or the object whose list node an iterator points at."""
        if identified := self.identify(pointer):
            return identified
        for kind, offsets in self._offsets.items():
            behind = self.identify(pointer - offsets.node)
            if behind and behind.kind is kind:
                return behind
        return None

    def first_of_kind(self, addresses: Iterable[int], kind: ObjectKind) -> IRObject | None:
        """Return the first of `addresses` that is an object of that kind."""
        identified = filter(None, map(self.identify, addresses))
        return next((found for found in identified if found.kind is kind), None)

    def name(self, value: IRObject) -> str | None:
        """Return a value's name, without its `@` or `%`; None if it has none."""
        if value.function is None:
            return None
        is_global = value.kind is ObjectKind.FUNCTION
        owner = value.module if is_global else value.function
        if owner not in self._names:
            if is_global:
                members = set(self.functions(owner).positions)
            else:
                members = {*self.blocks(owner).positions, *self.body(owner)}
            self._names[owner] = name_entries(self.memory, owner, members)
        entry = self._names[owner].get(value.address)
        return entry_name(self.memory, entry) if entry else None

    def module_at(self, address: int) -> IRObject:
        """Return the object for an address that is known to be a module's."""
        return IRObject(ObjectKind.MODULE, address, address)

    def function_at(self, module: int, address: int) -> IRObject:
        """Return the object for an address that is known to be a function's."""
        return IRObject(ObjectKind.FUNCTION, address, module, address)

    def function_of(self, value: IRObject) -> IRObject | None:
        """Return the function that a value is, or is part of."""
        return None if value.function is None else self.function_at(value.module, value.function)

    def function_named(self, module: int, name: str) -> IRObject | None:
        """Return the module's function of that name."""
        if module not in self._functions_by_name:
            functions = reversed(self.functions_in(module))
            self._functions_by_name[module] = {self.name(each): each for each in functions}
        return self._functions_by_name[module].get(name)

    def first_use(self, value: int) -> int:
        """Return the head of a value's use list; 0 if it has no use."""
        return self.memory.word_or_zero(value + self.layout.use_list)

    def uses(self, value: int) -> list[int]:
        """Return the Uses in a value's list."""
        seen: dict[int, None] = {}  # a set that keeps its order
        use = self.first_use(value)
        while self.memory.word_or_zero(use) == value and use not in seen and len(seen) < MAX_USES:
            seen[use] = None
            use = self.memory.word_or_zero(use + USE_NEXT)
        return list(seen)

    def user_of(self, use: int) -> int:
        """Return the User that a Use is an operand of."""
        return self.memory.word_or_zero(use + _USE_USER)

    def users(self, value: int) -> list[IRObject]:
        """Return the instructions that use `value`."""
        users = map(self.identify, map(self.user_of, self.uses(value)))
        return [user for user in users if user and user.kind is ObjectKind.INSTRUCTION]

    def operand_slots(self, instruction: int) -> list[int]:
        """Return the Uses that are allocated in front of an instruction, so not a phi's."""
        slots: list[int] = []
        slot = instruction - USE_BYTES
        while self.user_of(slot) == instruction and len(slots) < MAX_USES:
            slots.append(slot)
            slot -= USE_BYTES
        return list(reversed(slots))

"""Which entry of a worklist the pass is working on."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from lldb_helpers.base.integers import WORD, unsigned
from lldb_helpers.llvm.adt.containers import Read, Vector
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.process.stack import Frame, register_values
from lldb_helpers.process.variables import (
    Variable,
    object_address,
    plain_type,
    variable_named,
    variables,
)
from lldb_helpers.subjects.worklists.search import WorklistLocation

ERASES = re.compile(r"llvm::(Instruction::eraseFromParent|Value::deleteValue)\(")
_SROA_DRAIN = re.compile(r"SROA(Pass)?::deleteDeadInstructions\(")
_SROA_OTHER_WORK = re.compile(r"::runOnAlloca\(|::promoteAllocas\(|PromoteMemToReg\(")
_REGISTER_FRAMES = 4  # an entry in use is in a register of one of the innermost few
_VARIABLE_FRAMES = 16  # unoptimised, LLVM's inline accessors and casts take many
_LOOP_FRAMES = 32  # the loop is this near, since its body only erases
_AFTER_CALL_BYTES = 24  # a call, and the few instructions that end its statement
# A range-for's range and iterator: GCC's names, and clang's, which have the depth of the block.
_LOOP_VARIABLES = {
    "__for_range": "__for_begin",
    **{f"__range{depth}": f"__begin{depth}" for depth in range(1, 9)},
}


class Popped(NamedTuple):
    """The entry that was taken off a list's end."""

    address: int
    frame: Frame | None  # the one whose variable holds it, if any does


def _pointer_variables(frame: Frame) -> Iterator[Variable]:
    for variable in variables(frame):
        if not variable.is_member and plain_type(variable.value.GetType()).IsPointerType():
            yield variable


def _local_pointers(frame: Frame) -> dict[str, int]:
    local = (variable for variable in _pointer_variables(frame) if not variable.is_argument)
    return {variable.name: variable.value.GetValueAsUnsigned(0) for variable in local}


def near_registers(frames: list[Frame]) -> set[int]:
    """Return what is in the registers of the innermost frames."""
    return set(register_values(frames[:_REGISTER_FRAMES]))


def near_pointers(frames: list[Frame]) -> set[int]:
    """Return what the innermost frames have in their registers, arguments and local variables."""
    near = (each for frame in frames[:_VARIABLE_FRAMES] for each in _pointer_variables(frame))
    return {variable.value.GetValueAsUnsigned(0) for variable in near} | near_registers(frames)


def _has_just_erased(compiler: Compiler, frame: Frame) -> bool:
    """Return whether the frame is in a call that erases, or has just returned from one."""
    start = frame.pc - _AFTER_CALL_BYTES
    code = compiler.memory.read_some(start, _AFTER_CALL_BYTES)
    branches = compiler.platform.arch.direct_branches(code, start)
    called = [compiler.symbols.locate(b.target).symbol or "" for b in branches if b.is_call]
    called += [callee.symbol for callee in compiler.stack.callees(frame)]
    return any(map(ERASES.match, called))


def may_use_popped(compiler: Compiler, popped: Popped) -> bool:
    """Return whether the pass has yet to erase the entry. Only SROA is known to do that last."""
    frame = popped.frame
    if not frame or not _SROA_DRAIN.search(frame.symbol):
        return False
    return not _has_just_erased(compiler, frame)


def popped_entry(
    compiler: Compiler, location: WorklistLocation, frames: list[Frame]
) -> Popped | None:
    """Return the entry being processed.

    The slot past the end may be stale, so it counts only if the pass holds the same pointer.
    """
    drain = None
    if location.is_dead_insts:
        drain = next((frame for frame in frames if _SROA_DRAIN.search(frame.symbol)), None)
    if drain and (current := _local_pointers(drain).get("I")):
        return Popped(current, drain)  # its operands may have been pushed over its slot by now
    container = location.container
    last = container.past_the_end(compiler.memory.read) if isinstance(container, Vector) else None
    if not last or location.is_anonymous:
        return None
    if any(_SROA_OTHER_WORK.search(frame.symbol) for frame in frames):
        return None
    if location.is_unfamiliar:  # its frame may be a callee of the one that pops
        return Popped(last, None) if last in near_pointers(frames) else None
    if location.frame and not location.frame.is_optimized:
        is_held = last in _local_pointers(location.frame).values()
        return Popped(last, location.frame) if is_held else None
    return Popped(last, None) if last in near_registers([drain] if drain else frames) else None


def _iterator_over(frame: Frame, address: int) -> str | None:
    """Return the name of the iterator of the frame's range-for over the list at `address`."""
    for range_name, iterator_name in _LOOP_VARIABLES.items():
        looped = variable_named(frame, range_name)
        if looped is not None and object_address(looped) == address:
            return iterator_name
    return None


def _iterator_index(frame: Frame, name: str, vector: Vector, read: Read) -> int | None:
    """Return the index that an iterator is at, which is a pointer or a class around one."""
    iterator = variable_named(frame, name)
    if iterator is None:
        return None
    pointer = unsigned(bytes(iterator.GetData().uint8s[:WORD]))
    begin, size, _ = vector.extent(read)
    index, remainder = divmod(pointer - begin, vector.element.size)
    return index if 0 <= index < size and not remainder else None


def loop_position(
    location: WorklistLocation, listed: list[int], frames: list[Frame], read: Read
) -> int | None:
    """Return the index that a range-for over the list has reached.

    Some passes, such as GVN, erase the entries in such a loop and only then clear the list.
    """
    if not location.frame:
        return None
    for frame in frames[:_LOOP_FRAMES]:
        iterator = _iterator_over(frame, location.address)
        if not iterator:
            continue
        if isinstance(location.container, Vector):  # which can have one pointer several times
            index = _iterator_index(frame, iterator, location.container, read)
            if index is not None:
                return index
        held = _local_pointers(frame).values()
        return next((at for at, entry in enumerate(listed) if entry and entry in held), None)
    return None

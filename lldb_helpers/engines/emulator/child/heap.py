"""The stand-ins for the allocator that are seldom called. The guest code has the others."""

from __future__ import annotations

from lldb_helpers.base.integers import PAGE, WORD
from lldb_helpers.engines.confined.wire import CallEnd
from lldb_helpers.engines.emulator import layout
from lldb_helpers.engines.emulator.child.ending import CallEnded
from lldb_helpers.engines.emulator.child.memory import GuestMemory

# Unicorn's TLB is indexed by the low bits of an address, so the classes start at different ones.
_STAGGER = 17 * PAGE
_FULL = 1 << (layout.CLASS_SHIFT - 1)  # this bit is set in the upper half of a class's range


def _list_of(table: int, size_class: int) -> int:
    return layout.HOME + table + size_class * WORD


def start_heap(memory: GuestMemory) -> None:
    """Give each size class its first block."""
    for size_class in range(layout.SMALLEST_CLASS, layout.CLASSES):
        offset = size_class * _STAGGER
        offset -= offset % (1 << size_class)
        start = layout.HOME + (size_class << layout.CLASS_SHIFT)
        memory.set_word(_list_of(layout.NEXT_BLOCKS, size_class), start + offset)


def _class_of(block: int) -> int | None:
    """Return a block's size class, or None if it is one of the process's own."""
    if layout.HOME <= block < layout.HOME_END:
        return (block - layout.HOME) >> layout.CLASS_SHIFT
    return None


def _class_for(size: int) -> int:
    size_class = max(size.bit_length(), layout.SMALLEST_CLASS)
    if size_class >= layout.CLASSES:
        raise CallEnded(CallEnd.NO_MEMORY)
    return size_class


def unused_block(memory: GuestMemory, size: int) -> int:
    """Return a block that was never given before. It is all zeros, and aligned to its size."""
    size_class = _class_for(size)
    block = memory.word(_list_of(layout.NEXT_BLOCKS, size_class))
    if block & _FULL:
        raise CallEnded(CallEnd.NO_MEMORY)
    memory.set_word(_list_of(layout.NEXT_BLOCKS, size_class), block + (1 << size_class))
    return block


def malloc(memory: GuestMemory, size: int) -> int:
    """Return a new block, as the guest code's `malloc` would."""
    free_list = _list_of(layout.FREE_BLOCKS, _class_for(size))
    if block := memory.word(free_list):
        memory.set_word(free_list, memory.word(block))
        return block
    return unused_block(memory, size)


def free(memory: GuestMemory, block: int) -> None:
    """Give a block back, as the guest code's `free` would."""
    size_class = _class_of(block)
    if size_class is not None:
        free_list = _list_of(layout.FREE_BLOCKS, size_class)
        memory.set_word(block, memory.word(free_list))
        memory.set_word(free_list, block)


def usable_size(memory: GuestMemory, block: int) -> int:
    """Return a block's size; 0 for one of the process's own, whose size isn't known."""
    size_class = _class_of(block)
    return 0 if size_class is None else 1 << size_class


def calloc(memory: GuestMemory, count: int, size: int) -> int:
    """Return a new block of zeros."""
    block = malloc(memory, count * size)
    memory.write(block, bytes(count * size))
    return block


def realloc(memory: GuestMemory, old: int, size: int) -> int:
    """Return a new block with the contents of the old one.

    The size of a block of the process's isn't known, so the copy may run off the end of its heap.
    """
    block = malloc(memory, size)
    if old:
        had = usable_size(memory, old) or size
        memory.write(block, memory.read_some(old, min(had, size)))
        free(memory, old)
    return block


def posix_memalign(memory: GuestMemory, result: int, alignment: int, size: int) -> int:
    """Put the address of a new, aligned block at `result`."""
    memory.set_word(result, malloc(memory, size | alignment))
    return 0

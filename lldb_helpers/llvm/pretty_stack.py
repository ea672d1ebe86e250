"""LLVM's pretty stack trace: a thread-local chain of stack objects that say what it is doing."""

from __future__ import annotations

from typing import NamedTuple

from lldb_helpers.process.memory import PAGE, WORD
from lldb_helpers.process.stack import Stack

_STATIC_TLS_BYTES = 64 << 10
_MAX_TLS_MODULES, _TLS_BLOCK_WORDS = 32, 512
_MAX_ENTRIES = 10_000
_FIELDS = 3
_PRINT_SLOT = 2  # after the two destructors
# Returns the head, for platforms whose thread storage we can't read. Static builds may lack it.
SAVE_STATE = "_ZN4llvm20SavePrettyStackStateEv"


class Entry(NamedTuple):
    address: int
    print_method: int
    fields: tuple[int, ...]  # its first few members, among them any IR unit that it names


def chain(stack: Stack, head: int) -> list[Entry]:
    memory, address = stack.memory, head
    entries: list[Entry] = []
    while address:
        vtable, following, *fields = (*memory.words(address, 2 + _FIELDS), 0, 0)[: 2 + _FIELDS]
        method = memory.word(vtable + _PRINT_SLOT * WORD)
        if not memory.in_module(vtable) or not memory.is_code(method) or not stack.holds(address):
            return []
        if len(entries) >= _MAX_ENTRIES or following == head:
            return []
        entries.append(Entry(address, method, tuple(fields)))
        address = following
    return entries


def _thread_locals(stack: Stack, thread_pointer: int) -> list[int]:
    memory, lowest = stack.memory, thread_pointer - _STATIC_TLS_BYTES
    if lowest < stack.frames[-1].sp < thread_pointer:
        lowest = stack.frames[-1].sp  # a worker thread's storage sits right above its frames
    values: list[int] = []
    for page in range(lowest - lowest % PAGE, thread_pointer, PAGE):
        start = max(page, lowest)
        values += memory.words(start, (min(page + PAGE, thread_pointer) - start) // WORD)
    # A library loaded by dlopen has its block elsewhere, listed in glibc's table of 16-byte rows.
    table = memory.word(thread_pointer + WORD)
    for block in memory.pointers(memory.words(table + 2 * WORD, 2 * _MAX_TLS_MODULES)[::2]):
        if not lowest <= block < thread_pointer:
            values += memory.words(block, _TLS_BLOCK_WORDS)
    return values


def entries_in_thread_storage(stack: Stack) -> list[Entry] | None:
    """The entries, innermost first; None if the thread's storage can't be found."""
    if stack.thread_pointer is None:
        return None
    heads = filter(stack.holds, set(_thread_locals(stack, stack.thread_pointer)))
    return max((chain(stack, head) for head in sorted(heads)), key=len, default=[])

"""glibc in a copy: its allocator, its locale, and the routines that it picked for a CPU."""

from __future__ import annotations

import contextlib
from typing import NamedTuple

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.integers import pack_words
from lldb_helpers.corefile.elf.image import PT_INTERP
from lldb_helpers.corefile.elf.modules import open_binary
from lldb_helpers.corefile.elf.sections import static_resolvers
from lldb_helpers.corefile.elf.symbol_tables import SymbolTables
from lldb_helpers.engines import routines
from lldb_helpers.engines.confined.replica import Replica
from lldb_helpers.engines.confined.runtime import Runtime
from lldb_helpers.engines.confined.wire import MAX_REPLY_BYTES
from lldb_helpers.engines.image import ThreadImage
from lldb_helpers.process.memory import Unreadable
from lldb_helpers.process.snapshot import Snapshot
from lldb_helpers.process.stack import Stack

_LC_ALL_MASK = 0x1FBF
_MAX_CPU_RECORD_BYTES = 1 << 14
_BLANK_THREAD_BYTES = 384 << 10  # zig's variables take 260 KiB

_ALLOCATORS = {
    "malloc": routines.MALLOC,
    "calloc": routines.CALLOC,
    "realloc": routines.REALLOC,
    "memalign": routines.MEMALIGN,
    "aligned_new": routines.ALIGNED_NEW,
    "posix_memalign": routines.POSIX_MEMALIGN,
    "free": routines.FREE,
    "usable_size": routines.USABLE_SIZE,
}


class _CpuDependent(NamedTuple):
    """The functions that pick routines for the CPU, and the memory that they go by."""

    resolvers: list[int]
    records: list[range]


def _any_thread_pointer(snapshot: Snapshot, preferred: Stack) -> int:
    """Return a thread's pointer, or 0. Stack guards and errno need one, but not this thread's."""
    pointers = (stack.thread_pointer for stack in snapshot.stacks(first=preferred))
    return next(filter(None, pointers), 0)


def _blank_thread(replica: Replica) -> int:
    """Return the pointer of a thread whose variables are all zeros, on whichever side they lie."""
    pointer = replica.store(bytes(2 * _BLANK_THREAD_BYTES)) + _BLANK_THREAD_BYTES
    replica.write(pointer, pack_words(pointer))
    return pointer


class Glibc(Runtime):
    """Linux's C library, whose own code runs in the copy. It serves for a static musl too."""

    def __init__(self, snapshot: Snapshot, stack: Stack, own_heap: bool) -> None:
        super().__init__(snapshot, stack, own_heap)
        self._thread_pointer = stack.thread_pointer or _any_thread_pointer(snapshot, stack)
        # glibc keeps its character tables there. musl has nothing there that printing needs.
        if not self._thread_pointer and self._cpu_dependent():
            raise HelperError(
                "replay needs thread-local storage, which is missing; use a full core"
            )

    def prepare(self, replica: Replica) -> None:
        """Give the copy a thread, a heap and a locale."""
        replica.set_thread_pointer(self._thread_pointer or _blank_thread(replica))
        if self._snapshot.symbols.address(routines.ASAN_INIT):
            # Such a program is linked dynamically, so a thread's storage is near the top of memory.
            address_bits = self._thread_pointer.bit_length()
            replica.asan_shadow = self._snapshot.platform.system.asan_shadow(address_bits)
        if not self._own_heap:
            return
        self._replace_allocators(replica)
        core = self._snapshot.core_file
        if core and any("/locale" in file.path for file in core.files):
            self._use_c_locale(replica)

    def _replace_allocators(self, replica: Replica) -> None:
        for stand_in, routine in _ALLOCATORS.items():
            # In a sanitizer's runtime, `malloc` may be only a jump to `__interceptor_malloc`.
            for name in (*routine.symbols, routines.INTERCEPTOR_PREFIX + routine.symbols[0]):
                for symbol in self._snapshot.symbols.definitions(name):
                    self._redirect(replica, symbol, replica.stand_ins[stand_in])
        if not self._snapshot.symbols.address(routines.MALLOC.symbols[0]):
            self._replace_searched_allocators(replica)

    def _replace_searched_allocators(self, replica: Replica) -> None:
        """Replace those of a static, stripped program, if a search has found them."""
        image = ThreadImage(self._stack)
        if not image.searched(routines.MALLOC):
            return
        for stand_in, routine in _ALLOCATORS.items():
            for address in image.searched(routine):
                jump = self._snapshot.platform.arch.absolute_jump(replica.stand_ins[stand_in])
                replica.write(address, jump)

    def _use_c_locale(self, replica: Replica) -> None:
        """Make `isalnum`, which the printers call, read glibc's own table.

        A core omits the locale's, and this machine's file of that name may be another, or absent.
        """
        image = ThreadImage(self._stack)
        make = image.address_of(routines.NEW_LOCALE)
        use = image.address_of(routines.USE_LOCALE)
        if make and use:
            made = replica.call_briefly(make, _LC_ALL_MASK, replica.store(b"C\0"))
            replica.call_briefly(use, made.value)

    def _resolvers(self) -> list[int]:
        """Return the functions that pick glibc's string routines."""
        memory = self._snapshot.memory
        segment = memory.segment(self._snapshot.symbols.address(routines.IN_C_LIBRARY) or 0)
        elf = open_binary(segment.path) if segment and segment.path else None
        if not segment or not segment.path or not elf:
            return []
        bias = memory.segments_of(segment.path)[0].start - elf.base
        return [address + bias for address in SymbolTables(elf, segment.path).resolvers()]

    def _cpu_dependent(self) -> _CpuDependent | None:
        """Return None for a static program that picks no routines, as one with musl doesn't."""
        memory, symbols = self._snapshot.memory, self._snapshot.symbols
        program = self._snapshot.executable or ""
        elf = None if symbols.address(routines.IN_C_LIBRARY) else open_binary(program)
        segments = memory.segments_of(program)
        if not elf or elf.first_of_kind(PT_INTERP) or not segments:
            records = [
                range(record.address, record.address + min(record.size, _MAX_CPU_RECORD_BYTES))
                for name in routines.CPU_RECORDS
                for record in symbols.definitions(name)
            ]
            return _CpuDependent(self._resolvers(), records)
        bias = segments[0].start - elf.base
        resolvers = [address + bias for address in static_resolvers(elf)]
        # Without symbols, the record could be any of the program's variables.
        variables = [range(each.start, each.end) for each in segments if each.writable]
        return _CpuDependent(resolvers, variables) if resolvers else None

    def use_portable_routines(self, replica: Replica) -> bool:
        """Make each string routine jump to the one that glibc picks for a CPU with no features.

        Each has a resolver, which picks by glibc's record of the CPU. So it is asked twice: as
        things are, and with that record blank.
        """
        memory = self._snapshot.memory
        dependent = self._cpu_dependent()
        if not dependent:
            return True
        resolvers, records = dependent
        answers = {resolver: replica.call_briefly(resolver) for resolver in resolvers}
        if not records or not answers or not all(answer.returned for answer in answers.values()):
            return False
        # One resolver picks nothing. It fills tables from the record, so it must not see a blank.
        picked = {
            at: answer.value for at, answer in answers.items() if memory.is_code(answer.value)
        }
        try:
            portable = _ask_without(replica, list(picked), records)
        except Unreadable:
            return False
        if not all(map(memory.is_code, portable)):
            return False
        for old, new in zip(picked.values(), portable):
            if old != new:
                with contextlib.suppress(Unreadable):  # then it can't run either
                    replica.write(old, self._snapshot.platform.arch.absolute_jump(new))
        return True


def _ask_without(replica: Replica, resolvers: list[int], records: list[range]) -> list[int]:
    """Return what the resolvers pick while the records are all zeros."""
    saved = {
        start: replica.read(start, min(MAX_REPLY_BYTES, record.stop - start))
        for record in records
        for start in record[::MAX_REPLY_BYTES]
    }
    for address, data in saved.items():
        replica.write(address, bytes(len(data)))
    answers = [replica.call_briefly(resolver).value for resolver in resolvers]
    for address, data in saved.items():
        replica.write(address, data)
    return answers

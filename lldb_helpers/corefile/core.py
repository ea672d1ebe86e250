"""What a core holds, whatever its format."""

from __future__ import annotations

import bisect
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from lldb_helpers.base.integers import PAGE
from lldb_helpers.corefile.raw import Buffer, WordFormat, name_at

# Tags of the auxiliary vector, which Linux gives every process.
AT_PHDR = 3  # the address of the program's headers
AT_PAGESZ = 6
AT_BASE = 7  # the address of the dynamic linker
AT_EXECFN = 31  # the address of the path that was given to execve

DELETED_SUFFIX = " (deleted)"  # what Linux adds to the path of a mapped file that is gone

# At any other signal, lldb would resume the dead process, and wait for ever for its next stop.
# Linux's SIGALRM, SIGCHLD, SIGCONT, SIGPROF and SIGWINCH are left out. 0 is for no signal.
SIGNALS_THAT_STOP = frozenset(range(32)) - {14, 17, 18, 27, 28}


class MemoryRange(NamedTuple):
    """A range of the process's memory, of which the core may hold all, the start or nothing."""

    address: int
    offset: int  # in the core
    saved_size: int  # by the core's headers; a truncated core holds less
    is_code: bool = False


class MappedFile(NamedTuple):
    """A part of a file that the process had mapped."""

    start: int
    end: int
    offset: int  # in that file
    path: str


@dataclass
class CoreFile:
    """A dead process: its memory, its threads and its files."""

    data: Buffer
    full_size: int = 0  # by its own headers
    words: WordFormat = field(default_factory=WordFormat)
    machine: int | None = None  # ELF's number for it
    ranges: list[MemoryRange] = field(default_factory=list)
    files: list[MappedFile] = field(default_factory=list)  # in the order of their addresses
    thread_ids: list[int] = field(default_factory=list)  # the one that got the signal is first
    signal: int = 0
    auxv: dict[int, int] = field(default_factory=dict)
    siginfo: bytes = b""
    timed_out: bool = False
    passed_memory_limit: bool = False
    damage: str | None = None  # what is wrong with its headers, beyond being cut short
    is_minidump: bool = False
    at_breakpoint: bool = False  # lldb then takes the breakpoint's number for a signal
    # An ELF core has none of these.
    command: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    build_ids: dict[int, bytes] = field(default_factory=dict)  # by the module's address
    stack_starts: set[int] = field(default_factory=set)

    @property
    def is_truncated(self) -> bool:
        """Whether the file is shorter than its headers say."""
        return len(self.data) < self.full_size

    def check_signal(self, signal: int) -> None:
        """Note the damage, unless a Linux process can have dumped core at that signal."""
        if signal not in SIGNALS_THAT_STOP:
            self.damage = self.damage or f"its signal is {signal}, which leaves no core"

    @property
    def executable(self) -> str | None:
        """The path that the program had when it died."""
        headers = self.auxv.get(AT_PHDR, self.files[0].start if self.files else 0)
        for file in self.files:
            if file.path and file.start <= headers < file.end:
                return file.path.removesuffix(DELETED_SUFFIX)
        return self.c_string(self.auxv.get(AT_EXECFN, 0))

    def range_at(self, address: int) -> MemoryRange | None:
        """Return the range in which the core should have `address`, even if it is cut off."""
        ranges = (each for each in self.ranges if 0 <= address - each.address < each.saved_size)
        return next(ranges, None)

    @cached_property
    def _saved(self) -> list[tuple[int, int, int]]:
        """The start, end and file offset of each range that is really there. None overlap."""
        saved = []
        previous_end = 0
        for memory in sorted(self.ranges, key=lambda memory: memory.address):
            start = max(memory.address, previous_end)
            end = memory.address + min(memory.saved_size, len(self.data) - memory.offset)
            if start < end:
                saved.append((start, end, memory.offset + start - memory.address))
                previous_end = end
        return saved

    def read(self, address: int, size: int) -> bytes:
        """Return up to `size` bytes. It stops at the first that was left out or cut off."""
        parts = []
        # The last range that starts at or before the address.
        index = bisect.bisect_left(self._saved, (address + 1,)) - 1
        while size > 0 and 0 <= index < len(self._saved):
            start, end, offset = self._saved[index]
            if not start <= address < end:
                break
            count = min(size, end - address)
            position = offset + address - start
            parts.append(self.data[position : position + count])
            address += count
            size -= count
            index += 1
        return b"".join(parts)

    def read_pages(self, start: int, size: int) -> bytes:
        """Return what `read` does, but a whole page where a stack begins in the middle of one.

        The stacks that lldb saves begin so. What lies below is not in use, so it reads as zeros.
        """
        if data := self.read(start, size):
            return data
        for stack_start in self.stack_starts:
            if start < stack_start < start + PAGE:
                used = self.read(stack_start, start + size - stack_start)
                return bytes(stack_start - start) + used if used else b""
        return b""

    def read_words(self, address: int, count: int) -> tuple[int, ...]:
        """Return up to `count` words."""
        return self.words.unpack(self.read(address, count * self.words.size))

    def c_string(self, address: int) -> str | None:
        """Return the path or name at `address`, or None if it is empty or not all there."""
        return name_at(self.read(address, PAGE))

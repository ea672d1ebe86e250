"""Reads the files that clang has read, out of its SourceManager.

It takes only plain reads, so it works with no symbols and before there is an AST. The manager's
table proves itself: each file takes as many source locations as its buffer has bytes, plus one.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lldb_helpers.base.encoding import decode
from lldb_helpers.base.integers import WORD, high_half, low_half
from lldb_helpers.corefile.core import DELETED_SUFFIX
from lldb_helpers.corefile.omitted import file_at
from lldb_helpers.process.memory import Memory
from lldb_helpers.process.scan import reachable_pointers
from lldb_helpers.process.snapshot import Snapshot
from lldb_helpers.report.capture import SourceFile
from lldb_helpers.subjects.clang.objects import is_source_manager

_MANAGER_WORDS = 48  # LocalSLocEntryTable is among these
_ENTRY = struct.Struct("<I12xQ")  # an SLocEntry: its offset, and a file's ContentCache
_IS_EXPANSION = 1 << 31  # in the offset
_FIRST_OFFSET = 2  # the table starts with a dummy expansion, which takes those before it
_KIND_BITS = 7  # in the pointer to a ContentCache
_CACHE_WORDS = 5  # Buffer, OrigEntry, ContentsEntry, and the two of Filename
_MAX_ENTRIES = 1 << 22  # most are expansions of macros
_MAX_NAME_BYTES = 4096
_MAX_TOTAL_BYTES = 256 << 20


class Buffer(NamedTuple):
    """Where a file's text is."""

    name: str
    start: int
    size: int
    is_file: bool  # and not stdin, or text of clang's own such as <built-in>


class _Table(NamedTuple):
    """A SourceManager's LocalSLocEntryTable."""

    begin: int
    size: int


def _buffer_of(memory: Memory, cache: int) -> Buffer | None:
    """Return the buffer of a ContentCache, or None if it has none."""
    words = memory.words(cache & ~_KIND_BITS, _CACHE_WORDS)
    if len(words) < _CACHE_WORDS or not memory.vtable(words[0]):
        return None
    buffer, file_entry, _, name, name_size = words
    start, end = (memory.word_or_zero(buffer + index * WORD) for index in (1, 2))
    if start > end or name_size > _MAX_NAME_BYTES:
        return None
    path = decode(memory.read_some(name, name_size))
    return None if "\0" in path else Buffer(path, start, end - start, bool(file_entry))


def _buffers(memory: Memory, table: _Table) -> Iterator[Buffer | None]:
    """Yield the buffer of each entry that is a file's, or None if it isn't of the entry's size."""
    data = memory.read_some(table.begin, min(table.size, _MAX_ENTRIES) * _ENTRY.size)
    count = len(data) // _ENTRY.size
    for index, (offset, cache) in enumerate(_ENTRY.iter_unpack(data[: count * _ENTRY.size])):
        if offset & _IS_EXPANSION:
            continue
        buffer = _buffer_of(memory, cache)
        if buffer and index + 1 < count:
            next_offset, _ = _ENTRY.unpack_from(data, (index + 1) * _ENTRY.size)
            if next_offset & ~_IS_EXPANSION != offset + buffer.size + 1:
                buffer = None
        yield buffer


def _table_of(memory: Memory, manager: int) -> _Table | None:
    """Return the table of a SourceManager, or None if the address is not one's."""
    if not is_source_manager(memory, manager):
        return None
    words = memory.words(manager, _MANAGER_WORDS)
    for begin, counts in zip(words, words[1:]):
        if not (1 < low_half(counts) <= high_half(counts) and memory.is_pointer(begin)):
            continue
        offsets = memory.u32_or_zero(begin), memory.u32_or_zero(begin + _ENTRY.size)
        if offsets == (_IS_EXPANSION, _FIRST_OFFSET):
            return _Table(begin, low_half(counts))
    return None


def source_buffers(memory: Memory, held: Iterable[int]) -> list[Buffer]:
    """Return the main file's buffer and then each header's, for the compile that `held` leads to.

    `held` is what a stack holds, outermost first: further in, clang may be building a module.
    """
    for pointer in reachable_pointers(memory, held, depth=2):
        table = _table_of(memory, pointer)
        buffers = list(_buffers(memory, table)) if table else []
        # Module maps may be read before the source.
        sources = [each for each in buffers if not (each and each.name.endswith(".modulemap"))]
        if sources and (main := sources[0]):
            headers = [each for each in sources[1:] if each and each.is_file]
            return list(dict.fromkeys([main, *headers]))
    return []


def source_files(snapshot: Snapshot, buffers: Iterable[Buffer]) -> list[SourceFile]:
    """Return each buffer's file, with its text unless a core has left that out."""
    core = snapshot.core_file
    files = []
    room = _MAX_TOTAL_BYTES
    for buffer in buffers:
        file = SourceFile(buffer.name, buffer.size)
        files.append(file)
        if buffer.size > room:
            continue
        # Memory would fill in a mapped file from disk, and not say so.
        read = core.read if core else snapshot.memory.read_some
        data = read(buffer.start, buffer.size)
        room -= len(data)
        if len(data) == buffer.size:
            file.text = decode(data)
        elif core and (mapping := file_at(core, buffer.start)):
            file.mapped_path = mapping.path.removesuffix(DELETED_SUFFIX)
    return files

"""Reads a Linux minidump, as lldb's `process save-core` and Breakpad write them.

The structures are those of llvm/BinaryFormat/Minidump.h.
"""

from __future__ import annotations

import enum
import os
import re
import struct
from typing import Any

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.integers import unsigned
from lldb_helpers.corefile.core import SIGNALS_THAT_STOP, CoreFile, MappedFile, MemoryRange
from lldb_helpers.corefile.raw import Buffer, WordFormat, rows, unpack

MAGIC = b"MDMP"


class _Stream(enum.IntEnum):
    """The types of stream that we read."""

    THREAD_LIST = 3
    MODULE_LIST = 4
    MEMORY_LIST = 5
    EXCEPTION = 6
    SYSTEM_INFO = 7
    MEMORY_64_LIST = 9
    LINUX_CMD_LINE = 0x47670006
    LINUX_AUXV = 0x47670008
    LINUX_MAPS = 0x47670009


# Each layout skips the fields that we don't need.
_HEADER = struct.Struct("<8xII")  # the number of streams, and the directory's offset
_DIRECTORY = struct.Struct("<III")  # a stream's type, size and offset
_THREAD = struct.Struct("<I20xQII8x")  # its id, and its stack's address, size and offset
_MODULE = struct.Struct("<Q68xII24x")  # its address, and its CodeView record's size and offset
_MEMORY = struct.Struct("<QII")  # address, size and offset
_MEMORY_64_HEADER = struct.Struct("<QQ")  # the number of ranges, and the offset of the first
_MEMORY_64 = struct.Struct("<QQ")  # address and size
_EXCEPTION = struct.Struct("<I4xI")  # the thread's id, and the signal
_FULL_HEADER_SIZE = 32
_COUNT_SIZE = 4
_PADDED_COUNT_SIZE = 8

_32_BIT_PROCESSORS = (b"\0\0", b"\5\0")  # x86 and ARM, as SYSTEM_INFO starts
# lldb marks an exception with its own name, and then puts the stop's description in it.
_AT_BREAKPOINT = re.compile(rb".{12}BDLL.{24}(break|watch)point", re.DOTALL)
_DUMP_REQUESTED = 0xFFFFFFFF  # in place of a signal, if the process had not crashed
_ELF_BUILD_ID = b"LEpB"  # starts a CodeView record that holds one
_MAPPING = re.compile(rb"^([0-9a-f]+)-([0-9a-f]+) (\S+) ([0-9a-f]+) \S+ \d+ +(/.*)", re.MULTILINE)

# Each is far more than a real dump has, and bounds the work on a damaged one.
_MAX_STREAMS = 4096
_MAX_STREAM_BYTES = 16 << 20
_MAX_CODEVIEW_BYTES = 256


def _listed_rows(layout: struct.Struct, stream: bytes) -> list[tuple[Any, ...]]:
    """Return the rows of a list stream. They follow a count, which some writers pad."""
    count = unsigned(stream[:_COUNT_SIZE])
    is_padded = len(stream) == _PADDED_COUNT_SIZE + count * layout.size
    start = _PADDED_COUNT_SIZE if is_padded else _COUNT_SIZE
    return rows(layout, stream[start : start + count * layout.size])


def _read_streams(core: CoreFile) -> dict[int, bytes]:
    """Return each stream that we read, empty if it is absent, and note where the streams end."""
    count, directory = unpack(_HEADER, core.data)
    directory_end = directory + _DIRECTORY.size * min(count, _MAX_STREAMS)
    core.full_size = max(_FULL_HEADER_SIZE, directory_end)
    streams: dict[int, bytes] = dict.fromkeys(_Stream, b"")
    unread: set[int] = set(_Stream)
    for kind, size, offset in rows(_DIRECTORY, core.data[directory:directory_end]):
        core.full_size = max(core.full_size, offset + size)
        if kind in unread:
            unread.remove(kind)
            streams[kind] = core.data[offset : offset + min(size, _MAX_STREAM_BYTES)]
    return streams


def _add_range(core: CoreFile, address: int, size: int, offset: int) -> None:
    core.ranges.append(MemoryRange(address, offset, size))
    core.full_size = max(core.full_size, offset + size)


def _add_stop(core: CoreFile, exception: bytes) -> None:
    """Note which thread had stopped, and why."""
    stopped, code = _EXCEPTION.unpack_from(exception)
    core.thread_ids.sort(key=lambda thread: thread != stopped)
    core.at_breakpoint = bool(_AT_BREAKPOINT.match(exception))
    if core.at_breakpoint and code not in SIGNALS_THAT_STOP:
        raise HelperError(
            "lldb can't load this minidump, since it takes the number of the breakpoint at which "
            "it was saved for a signal; save it at the signal, or use `run --save-core`"
        )
    if not core.at_breakpoint and code != _DUMP_REQUESTED:
        core.signal = code
        core.check_signal(code)


def _add_threads(core: CoreFile, threads: bytes, exception: bytes) -> None:
    for thread, stack_start, size, offset in _listed_rows(_THREAD, threads):
        core.thread_ids.append(thread)
        core.stack_starts.add(stack_start)
        _add_range(core, stack_start, size, offset)
    if len(exception) >= _EXCEPTION.size:
        _add_stop(core, exception)


def _add_memory_64(core: CoreFile, stream: bytes) -> None:
    """Add the ranges of a full dump, whose bytes lie one after another."""
    count, offset = unpack(_MEMORY_64_HEADER, stream)
    for address, size in rows(_MEMORY_64, stream[_MEMORY_64_HEADER.size :])[:count]:
        _add_range(core, address, size, offset)
        offset += size


def _add_build_ids(core: CoreFile, modules: bytes) -> None:
    for address, size, offset in _listed_rows(_MODULE, modules):
        record = core.data[offset : offset + min(size, _MAX_CODEVIEW_BYTES)]
        if record.startswith(_ELF_BUILD_ID):
            core.build_ids[address] = record.removeprefix(_ELF_BUILD_ID)


def _add_files(core: CoreFile, maps: bytes) -> None:
    """Add the files in a copy of /proc/PID/maps, which alone says where the code was."""
    for start_text, end_text, access, offset, path in _MAPPING.findall(maps):
        start = int(start_text, 16)
        core.files.append(MappedFile(start, int(end_text, 16), int(offset, 16), os.fsdecode(path)))
        if b"x" in access:
            core.ranges.append(MemoryRange(start, offset=0, saved_size=0, is_code=True))


def parse_minidump(data: Buffer) -> CoreFile:
    """Return what a minidump holds, however little of it is left."""
    core = CoreFile(data, is_minidump=True)
    streams = _read_streams(core)
    if streams[_Stream.SYSTEM_INFO].startswith(_32_BIT_PROCESSORS):
        core.words = WordFormat(size=4)
    _add_threads(core, streams[_Stream.THREAD_LIST], streams[_Stream.EXCEPTION])
    for address, size, offset in _listed_rows(_MEMORY, streams[_Stream.MEMORY_LIST]):
        _add_range(core, address, size, offset)
    _add_memory_64(core, streams[_Stream.MEMORY_64_LIST])
    _add_build_ids(core, streams[_Stream.MODULE_LIST])
    _add_files(core, streams[_Stream.LINUX_MAPS])
    core.auxv = core.words.pairs(streams[_Stream.LINUX_AUXV])
    core.command = os.fsdecode(streams[_Stream.LINUX_CMD_LINE]).split("\0")[:-1]
    return core

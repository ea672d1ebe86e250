"""What every 64-bit Mach-O file has, a core or a program: a header and load commands.

The constants have their names from <mach-o/loader.h>.
"""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from lldb_helpers.corefile.raw import Buffer, map_if_readable, rows, unpack

MAGIC = b"\xcf\xfa\xed\xfe"

CPU_TYPE_X86_64 = 0x1000007
CPU_TYPE_ARM64 = 0x100000C

MH_EXECUTE = 2
MH_CORE = 4
MH_DYLIB = 6
MH_DYLINKER = 7
MH_BUNDLE = 8
LOADABLE_KINDS = (MH_EXECUTE, MH_DYLIB, MH_DYLINKER, MH_BUNDLE)

LC_SYMTAB = 0x2
LC_THREAD = 0x4
LC_DYSYMTAB = 0xB
LC_ID_DYLIB = 0xD
LC_ID_DYLINKER = 0xF
LC_SEGMENT_64 = 0x19
LC_UUID = 0x1B
LC_FUNCTION_STARTS = 0x26
LC_NOTE = 0x31
LC_RPATH = 0x8000001C
LC_DYLD_EXPORTS_TRIE = 0x80000033
LC_DYLD_CHAINED_FIXUPS = 0x80000034

VM_PROT_READ = 1
VM_PROT_WRITE = 2
VM_PROT_EXECUTE = 4

_SG_READ_ONLY = 0x10
_SECTION_TYPE = 0xFF

# Each layout skips the fields that we don't need.
HEADER = struct.Struct("<4xI4xIII8x")  # cputype, filetype, ncmds and sizeofcmds
LINKEDIT_DATA = struct.Struct("<8xII")  # offset and size
_COMMAND = struct.Struct("<II")  # cmd and cmdsize
_SEGMENT = struct.Struct("<8x16sQQQQ4xI4xI")
_SECTION = struct.Struct("<16s16xQQI12xII8x")
_STRING_OFFSET = struct.Struct("<8xI")
_UUID = struct.Struct("<8x16s")

# A universal file starts with a table of its slices. These give each one's offset.
_FAT_ARCHS = {
    b"\xca\xfe\xba\xbe": struct.Struct(">8xI8x"),
    b"\xca\xfe\xba\xbf": struct.Struct(">8xQ16x"),
}
_FAT_HEADER = struct.Struct(">4sI")

# Each is far more than a real file has, and bounds the work on a damaged one.
_MAX_COMMANDS = 1 << 20
_MAX_SLICES = 16
_MAX_NUMBER_BYTES = 9


def uleb128(data: bytes, at: int) -> tuple[int, int]:
    """Return the ULEB128 number there and its end; for a bad one, 0 and an end past the data."""
    value = 0
    for index, byte in enumerate(data[at : at + _MAX_NUMBER_BYTES]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, at + index + 1
    return 0, len(data) + 1


def text(data: bytes) -> str:
    """Return the name or path that `data` starts with."""
    return os.fsdecode(data.partition(b"\0")[0])


class Section(NamedTuple):
    """A section, at the address that it is linked for."""

    name: str
    address: int
    size: int
    offset: int  # in the slice
    kind: int
    first_indirect_symbol: int


class Segment(NamedTuple):
    """A segment, at the address that it is linked for. A core's is a range of memory."""

    name: str
    address: int
    size: int
    offset: int  # in the slice
    file_size: int
    access: int
    is_constant: bool  # dyld makes it read-only once it is linked
    sections: list[Section]


def _segment(command: bytes) -> Segment:
    name, address, size, offset, file_size, access, flags = unpack(_SEGMENT, command)
    headers = rows(_SECTION, command[_SEGMENT.size :])
    sections = [
        Section(text(section), start, length, position, kind & _SECTION_TYPE, first)
        for section, start, length, position, kind, first in headers
    ]
    is_constant = bool(flags & _SG_READ_ONLY)
    return Segment(text(name), address, size, offset, file_size, access, is_constant, sections)


class MachOFile:
    """A Mach-O file, one slice of a universal one, or a header that was read from memory."""

    def __init__(self, data: Buffer, start: int = 0) -> None:
        self.data = data
        self.start = start
        fields: tuple[int, ...] = unpack(HEADER, data, start)
        self.cpu_type, self.kind, self._count, size = fields
        self.header_size = HEADER.size + size
        self._commands = list(self._read_commands())

    def _read_commands(self) -> Iterator[tuple[int, bytes]]:
        at, end = HEADER.size, min(self.header_size, self.size)
        for _ in range(min(self._count, _MAX_COMMANDS)):
            kind, size = unpack(_COMMAND, self.data, self.start + at)
            if size < _COMMAND.size or at + size > end:
                return
            yield kind, self.read(at, size)
            at += size

    @property
    def size(self) -> int:
        """The bytes from the header to the end of the data."""
        return len(self.data) - self.start

    @property
    def has_all_commands(self) -> bool:
        """Whether as many could be read as the header counts."""
        return len(self._commands) == self._count

    def read(self, offset: int, size: int) -> bytes:
        """Return up to `size` bytes, from an offset as the load commands give it."""
        return self.data[self.start + offset : self.start + offset + size]

    def commands(self, *kinds: int) -> list[bytes]:
        """Return the load commands of those kinds, each whole."""
        return [command for kind, command in self._commands if kind in kinds]

    def fields(self, kind: int, layout: struct.Struct) -> tuple[Any, ...]:
        """Return the fields of the first command of that kind; zeros if there is none."""
        return unpack(layout, next(iter(self.commands(kind)), b""))

    def strings(self, *kinds: int) -> list[str]:
        """Return the path that each command of those kinds holds."""
        return [text(each[unpack(_STRING_OFFSET, each)[0] :]) for each in self.commands(*kinds)]

    @cached_property
    def segments(self) -> list[Segment]:
        """The segments, in the order of their commands."""
        return [_segment(command) for command in self.commands(LC_SEGMENT_64)]

    @property
    def sections(self) -> list[Section]:
        """The sections of all the segments."""
        return [section for segment in self.segments for section in segment.sections]

    @property
    def base(self) -> int:
        """The address that the header is linked for."""
        return next((segment.address for segment in self.segments if segment.name == "__TEXT"), 0)

    @property
    def uuid(self) -> bytes | None:
        """What tells this build from every other, if the linker gave it one."""
        (uuid,) = self.fields(LC_UUID, _UUID)
        return bytes(uuid) if any(uuid) else None


def parse_macho(data: Buffer, start: int = 0) -> MachOFile | None:
    """Return the file whose header is at `start`, or None if there is none."""
    is_header = data[start : start + len(MAGIC)] == MAGIC and len(data) >= start + HEADER.size
    return MachOFile(data, start) if is_header else None


def slices(data: Buffer) -> list[MachOFile]:
    """Return each 64-bit slice of a universal file, or else the file itself if it is Mach-O."""
    magic, count = unpack(_FAT_HEADER, data)
    starts = [0]
    if (arch := _FAT_ARCHS.get(magic)) and count <= _MAX_SLICES:  # Java's classes share the magic
        table = data[_FAT_HEADER.size : _FAT_HEADER.size + count * arch.size]
        starts = [offset for (offset,) in rows(arch, table)]
    return [image for start in starts if (image := parse_macho(data, start))]


def open_slices(path: str) -> list[MachOFile]:
    """Return the slices of the program or library at `path`; none if there is none to read."""
    return [image for image in slices(map_if_readable(path)) if image.kind in LOADABLE_KINDS]

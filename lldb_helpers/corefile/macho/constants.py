"""Rebuilds the pages of __DATA_CONST that a core of changed pages leaves out.

They hold the vtables. Since macOS 13 the kernel applies chained fixups as it reads such a page in,
so the page stays clean. It is then read-only, so the file and its fixups tell all that it holds.
That is true of no other writable page: one that is missing may have been changed and compressed.
"""

from __future__ import annotations

import os
import struct
from functools import cached_property
from typing import NamedTuple

from lldb_helpers.base.integers import ADDRESS_SPACE, U32, WORD, pack_words, unsigned
from lldb_helpers.corefile.macho import image as macho
from lldb_helpers.corefile.macho.exports import Exports
from lldb_helpers.corefile.raw import unpack

# Stands for a pointer into one of the system's libraries. No process has memory there.
UNKNOWN_POINTER = 0x3B00_0000_0000

# The offsets of the starts, the imports and their names; then the imports' and the names' formats.
_FIXUPS_HEADER = struct.Struct("<4xIII4xII")
_STARTS_IN_SEGMENT = struct.Struct("<4xHH12xH")  # page_size, pointer_format and page_count
_PAGE_START = struct.Struct("<H")
_NO_FIXUPS = 0xFFFF
_PTR_64 = 2  # a rebase holds the address that its target is linked for
_PTR_64_OFFSET = 6  # it holds the target's distance from the header
_STRIDE = 4

# The commands that name a library. An import counts them from 1.
_LIBRARY_COMMANDS = (0xC, 0x80000018, 0x8000001F, 0x80000023)


class _ImportFormat(NamedTuple):
    """How an import is packed: its library's ordinal in the low bits, its name in the high."""

    layout: struct.Struct  # those two, and then any addend
    ordinal_bits: int
    name_shift: int


_IMPORT_FORMATS = {
    1: _ImportFormat(struct.Struct("<I"), 8, 9),
    2: _ImportFormat(struct.Struct("<Ii"), 8, 9),
    3: _ImportFormat(struct.Struct("<Qq"), 16, 32),
}


def _bits(value: int, first: int, count: int) -> int:
    return value >> first & (1 << count) - 1


class LinkedFile:
    """A file that is proved to be one of the process's, at its address there."""

    def __init__(self, file: macho.MachOFile, address: int) -> None:
        self.file = file
        self.address = address
        self.slide = address - file.base

    @cached_property
    def exports(self) -> Exports:
        """What other images can bind to."""
        return Exports(self.file)

    @cached_property
    def fixups(self) -> bytes:
        """Its chained fixups; empty if it has the older kind, which leave their pages changed."""
        offset, size = self.file.fields(macho.LC_DYLD_CHAINED_FIXUPS, macho.LINKEDIT_DATA)
        return self.file.read(offset, size) if offset + size <= self.file.size else b""


class ConstantPages:
    """Those pages, of all the process's own images. `files` are in the order of their loading."""

    def __init__(self, files: list[LinkedFile]) -> None:
        self._files = files

    def _providers(self, importer: LinkedFile, ordinal: int) -> list[LinkedFile]:
        """Return the files in which dyld looks for an import."""
        libraries = importer.file.strings(*_LIBRARY_COMMANDS)
        if ordinal == 0:
            return [importer]
        if ordinal > len(libraries):  # it is negative: a weak or flat lookup, or the program
            return self._files
        name = os.path.basename(libraries[ordinal - 1])
        return [
            each
            for each in self._files
            if name in map(os.path.basename, each.file.strings(macho.LC_ID_DYLIB))
        ]

    def _bound(self, importer: LinkedFile, index: int) -> int | None:
        """Return the address of an import, or None if it is the system's."""
        _, imports, names, kind, _ = unpack(_FIXUPS_HEADER, importer.fixups)
        layout, ordinal_bits, name_shift = _IMPORT_FORMATS[kind]
        packed, *addend = unpack(layout, importer.fixups, imports + index * layout.size)
        start = names + (packed >> name_shift)
        name = importer.fixups[start : importer.fixups.find(b"\0", start)]
        for provider in self._providers(importer, _bits(packed, 0, ordinal_bits)):
            if (offset := provider.exports.offset_of(name)) is not None:
                return provider.address + offset + int(sum(addend))
        return None

    def _pointer(self, linked: LinkedFile, fixup: int, pointer_format: int) -> int:
        """Return what dyld makes of a dyld_chained_ptr_64_bind or a dyld_chained_ptr_64_rebase."""
        if _bits(fixup, 63, 1):
            target = self._bound(linked, _bits(fixup, 0, 24))
            return UNKNOWN_POINTER if target is None else target + _bits(fixup, 24, 8)
        base = linked.slide if pointer_format == _PTR_64 else linked.address
        return base + _bits(fixup, 0, 36) + (_bits(fixup, 36, 8) << 56)

    def _linked_part(self, linked: LinkedFile, index: int, part: range) -> bytes | None:
        """Return a part of a segment as it was in memory, given its offsets in the segment."""
        segment = linked.file.segments[index]
        starts, _, _, import_format, name_format = unpack(_FIXUPS_HEADER, linked.fixups)
        entry = starts + (1 + index) * U32
        info = unsigned(linked.fixups[entry : entry + U32])
        if not info:  # the segment has no fixups
            return linked.file.read(segment.offset + part.start, len(part))
        page_size, pointers, count = unpack(_STARTS_IN_SEGMENT, linked.fixups, starts + info)
        is_known = pointers in (_PTR_64, _PTR_64_OFFSET) and import_format in _IMPORT_FORMATS
        if not is_known or name_format or not page_size:
            return None
        data = b""
        for number in range(part.start // page_size, (part.stop - 1) // page_size + 1):
            page = bytearray(linked.file.read(segment.offset + number * page_size, page_size))
            table = starts + info + _STARTS_IN_SEGMENT.size
            (at,) = unpack(_PAGE_START, linked.fixups, table + number * _PAGE_START.size)
            while number < count and at != _NO_FIXUPS and at + WORD <= len(page):
                fixup = unsigned(bytes(page[at : at + WORD]))
                pointer = self._pointer(linked, fixup, pointers)
                page[at : at + WORD] = pack_words(pointer % ADDRESS_SPACE)
                step = _bits(fixup, 51, 12) * _STRIDE
                at = at + step if step else _NO_FIXUPS
            data += page
        return data[part.start % page_size :][: len(part)]

    def read_pages(self, start: int, size: int) -> bytes | None:
        """Return whole pages, or None unless they are all of that kind."""
        for linked in self._files:
            for index, segment in enumerate(linked.file.segments):
                offset = start - (segment.address + linked.slide)
                is_inside = offset >= 0 and offset + size <= segment.file_size
                if is_inside and segment.is_constant and linked.fixups:
                    data = self._linked_part(linked, index, range(offset, offset + size))
                    return data if data and len(data) == size else None
        return None

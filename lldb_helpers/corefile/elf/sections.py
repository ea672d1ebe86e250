"""The sections of a 64-bit ELF program or library."""

from __future__ import annotations

import struct
from typing import NamedTuple

from lldb_helpers.corefile.elf.image import ElfFile
from lldb_helpers.corefile.raw import name_at, rows

_TABLE = "40xQ12xHH"  # the file header's e_shoff, e_shnum and e_shstrndx
_SECTION = "IIQQQQI20x"
_SHT_RELA = 4
_RELOCATION = struct.Struct("<8xI4xQ")  # its type, and r_addend
_IRELATIVE = (37, 1032)  # on x86-64, and on AArch64


class Section(NamedTuple):
    """A section header."""

    name: str
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int


def sections_of(elf: ElfFile) -> list[Section]:
    """Return the sections in the table's order; none if the file has no whole table."""
    data, order = elf.data, elf.words.order
    if elf.words.size != 8:
        return []
    start, count, names_index = struct.unpack_from(order + _TABLE, data)
    header = struct.Struct(order + _SECTION)
    table = data[start : start + count * header.size]
    if len(table) < count * header.size or names_index >= count:
        return []
    headers = rows(header, table)
    names = Section(*headers[names_index]).offset
    return [Section(name_at(data, names + name) or "", *fields) for name, *fields in headers]


def contents_of(elf: ElfFile, section: Section) -> bytes:
    """Return as much of a section as the file has."""
    return elf.data[section.offset : section.offset + section.size]


def debug_link(elf: ElfFile) -> str | None:
    """Return the file name that `objcopy --add-gnu-debuglink` recorded."""
    for section in sections_of(elf):
        if section.name == ".gnu_debuglink":
            return name_at(elf.data, section.offset)
    return None


def static_resolvers(elf: ElfFile) -> list[int]:
    """Return the resolvers that a static program runs as it starts. Stripping keeps their list."""
    resolvers = []
    for section in sections_of(elf):
        if section.kind == _SHT_RELA:
            relocations = rows(_RELOCATION, contents_of(elf, section))
            resolvers += [addend for kind, addend in relocations if kind in _IRELATIVE]
    return sorted(set(resolvers))

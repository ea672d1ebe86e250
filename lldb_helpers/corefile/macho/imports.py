"""What dyld fills in for a Mach-O file: its imports' pointers, and its thread-local variables."""

from __future__ import annotations

import struct
from typing import NamedTuple

from lldb_helpers.base.integers import U32, WORD
from lldb_helpers.corefile.macho import image as macho
from lldb_helpers.corefile.raw import name_at, rows, unpack

# The kinds of section.
_POINTERS = (0x6, 0x7, 0x14)  # to imports: non-lazy, lazy, and thread-local
_THREAD_LOCAL_DATA = (0x11, 0x12)  # with and without initial values
_THREAD_LOCAL_DESCRIPTORS = 0x13

_SYMTAB = struct.Struct("<8xIIII")  # the symbols' offset and number, the names' offset and size
_DYSYMTAB = struct.Struct("<56xII")  # the indirect symbols' offset and number
_INDEX = struct.Struct("<I")
_SYMBOL = struct.Struct("<I12x")  # the offset of its name
_DESCRIPTOR = struct.Struct("<16xQ")  # the variable's offset in the image's block


class ImportTable(NamedTuple):
    """A section of pointers that dyld fills. The address is the one that it is linked for."""

    address: int
    names: list[str | None]  # as in C, with no underscore; None for a pointer to the file's own


class ThreadLocals(NamedTuple):
    """An image's thread-local variables. The addresses are those that it is linked for."""

    initial: range  # the values that a thread's block starts with
    block_size: int  # zeros follow them
    offsets: dict[int, int]  # each variable's in the block, by its descriptor's address


def import_tables(file: macho.MachOFile) -> list[ImportTable]:
    """Return each section of pointers, with the names that the indirect symbol table gives them."""
    symbols, symbol_count, names, _ = file.fields(macho.LC_SYMTAB, _SYMTAB)
    indirect, _ = file.fields(macho.LC_DYSYMTAB, _DYSYMTAB)

    def name_of(index: int) -> str | None:
        if index >= symbol_count:
            return None
        (start,) = unpack(_SYMBOL, file.data, file.start + symbols + index * _SYMBOL.size)
        name = name_at(file.data, file.start + names + start) if start else None
        return name.removeprefix("_") if name else None

    tables = []
    for section in file.sections:
        if section.kind in _POINTERS:
            start = indirect + section.first_indirect_symbol * U32
            indexes = rows(_INDEX, file.read(start, section.size // WORD * U32))
            tables.append(ImportTable(section.address, [name_of(index) for (index,) in indexes]))
    return tables


def thread_locals(file: macho.MachOFile) -> ThreadLocals | None:
    """Return the file's variables. dyld has two layouts for descriptors, but the file has one."""
    data = [section for section in file.sections if section.kind in _THREAD_LOCAL_DATA]
    if not data:
        return None
    start, end = data[0].address, data[-1].address + data[-1].size
    offsets = {}
    for section in file.sections:
        if section.kind == _THREAD_LOCAL_DESCRIPTORS:
            descriptors = rows(_DESCRIPTOR, file.read(section.offset, section.size))
            for index, (offset,) in enumerate(descriptors):
                if offset <= end - start:
                    offsets[section.address + index * _DESCRIPTOR.size] = offset
    initial_end = max((each.address + each.size for each in data if each.offset), default=start)
    return ThreadLocals(range(start, min(initial_end, end)), end - start, offsets)

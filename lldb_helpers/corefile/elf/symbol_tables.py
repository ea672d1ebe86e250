"""Looks up functions in a 64-bit ELF program or library, quickly enough to do at its every start.

The constants have their names from <elf.h>.
"""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator, Sequence
from functools import cache

from lldb_helpers.corefile.elf.debug_files import debug_files
from lldb_helpers.corefile.elf.image import ElfFile, parse_elf
from lldb_helpers.corefile.elf.sections import Section, contents_of, sections_of
from lldb_helpers.corefile.raw import map_if_readable, rows, unpack

_SHT_SYMTAB = 2
_SHT_DYNSYM = 11
_SHT_GNU_HASH = 0x6FFFFFF6
_STT_FUNC = 2
_STT_GNU_IFUNC = 10
_STT_MASK = 0xF
_SHN_UNDEF = 0

_SYMBOL = struct.Struct("=IBxHQ8x")  # st_name, st_info, st_shndx and st_value
_HASH_HEADER = struct.Struct("=III4x")  # the buckets, the first hashed symbol, the filter's words
_HASH_ENTRY = struct.Struct("=I")
_FILTER_WORD_BYTES = 8
_LAST_IN_CHAIN = 1


@cache
def _gnu_hash(name: bytes) -> int:
    value = 5381
    for byte in name:
        value = (value * 33 + byte) & 0xFFFFFFFF
    return value


class _Table:
    """One symbol table, and its strings."""

    def __init__(self, elf: ElfFile, symbols: Section, strings: Section) -> None:
        self._elf = elf
        self._symbols = symbols
        self._strings = strings
        self.length = symbols.size // _SYMBOL.size

    def _function(self, index: int) -> tuple[bytes, int] | None:
        """Return a symbol's name and address, if it defines a function."""
        position = self._symbols.offset + index * _SYMBOL.size
        name_offset, info, section, address = _SYMBOL.unpack_from(self._elf.data, position)
        if info & _STT_MASK != _STT_FUNC or section == _SHN_UNDEF:
            return None
        start = self._strings.offset + name_offset
        end = self._elf.data.find(b"\0", start, self._strings.offset + self._strings.size)
        return (self._elf.data[start:end], address) if end > start else None

    def starting_with(self, prefixes: tuple[bytes, ...]) -> list[tuple[bytes, int]]:
        """Return the name and address of each function whose name starts with one of these."""
        text = contents_of(self._elf, self._strings)
        words = memoryview(contents_of(self._elf, self._symbols)).cast("I")
        offsets = words[:: _SYMBOL.size // words.itemsize].tolist()
        found = [index for index, at in enumerate(offsets) if text.startswith(prefixes, at)]
        return list(filter(None, map(self._function, found)))

    def resolvers(self) -> set[int]:
        """Return the address of each indirect function's resolver."""
        symbols = rows(_SYMBOL, contents_of(self._elf, self._symbols))
        return {
            address
            for _, info, section, address in symbols
            if info & _STT_MASK == _STT_GNU_IFUNC and section != _SHN_UNDEF
        }

    def may_have(self, prefix: bytes) -> bool:
        """Return False if no name starts so. This is much quicker than `starting_with`."""
        start = self._strings.offset
        return self._elf.data.find(prefix, start, start + self._strings.size) >= 0


class _HashedTable(_Table):
    """The exported symbols, with the index by which the dynamic linker finds one."""

    def __init__(self, elf: ElfFile, symbols: Section, strings: Section, index: Section) -> None:
        super().__init__(elf, symbols, strings)
        self._bucket_count, self._first, words = unpack(_HASH_HEADER, elf.data, index.offset)
        self._buckets = index.offset + _HASH_HEADER.size + words * _FILTER_WORD_BYTES

    def _entry(self, number: int) -> int:
        """Return a bucket, or one of the chains' entries, which follow the buckets."""
        position = self._buckets + number * _HASH_ENTRY.size
        return int(unpack(_HASH_ENTRY, self._elf.data, position)[0])

    def named(self, name: bytes) -> Iterator[tuple[bytes, int]]:
        """Yield the name and address of each function of that name."""
        wanted = _gnu_hash(name)
        start = self._entry(wanted % self._bucket_count) if self._bucket_count else 0
        if not start:
            return
        for index in range(start, self.length):
            entry = self._entry(self._bucket_count + index - self._first)
            is_match = entry | _LAST_IN_CHAIN == wanted | _LAST_IN_CHAIN
            if is_match and (function := self._function(index)) and function[0] == name:
                yield function
            if entry & _LAST_IN_CHAIN:
                return


def _first_of_kind(sections: list[Section], kind: int) -> Section | None:
    return next((section for section in sections if section.kind == kind), None)


def _table_of(elf: ElfFile, sections: list[Section], kind: int) -> _Table | None:
    """Return the symbol table of that kind, if the file has all of it and of its strings."""
    symbols = _first_of_kind(sections, kind)
    if not symbols or symbols.size % _SYMBOL.size or symbols.link >= len(sections):
        return None
    strings = sections[symbols.link]
    if any(section.offset + section.size > len(elf.data) for section in (symbols, strings)):
        return None
    if kind == _SHT_DYNSYM and (index := _first_of_kind(sections, _SHT_GNU_HASH)):
        return _HashedTable(elf, symbols, strings, index)
    return _Table(elf, symbols, strings)


def _table_in_debug_file(elf: ElfFile, path: str) -> _Table | None:
    """Return the symbols in a separate debug file of this very build."""
    build_id = elf.build_id
    if not build_id:
        return None
    for candidate in debug_files(path, elf):
        debug = parse_elf(map_if_readable(candidate))
        if not debug or debug.build_id != build_id:
            continue
        if table := _table_of(debug, sections_of(debug), _SHT_SYMTAB):
            return table
    return None


class SymbolTables:
    """The symbols of one file, which has this machine's byte order. A damaged one has fewer."""

    def __init__(self, elf: ElfFile, path: str, *, with_debug_file: bool = True) -> None:
        sections = sections_of(elf)
        self._exported = _table_of(elf, sections, _SHT_DYNSYM)
        self._unstripped = _table_of(elf, sections, _SHT_SYMTAB)
        if with_debug_file and not self._unstripped:
            self._unstripped = _table_in_debug_file(elf, path)

    @property
    def search_length(self) -> int:
        """How many symbols `functions` must read one by one, since they have no hash table."""
        return self._unstripped.length if self._unstripped else 0

    def resolvers(self) -> list[int]:
        """Return the linked addresses of the resolvers: the exported ones, if there are any."""
        exported = self._exported.resolvers() if self._exported else None
        return sorted(exported or (self._unstripped.resolvers() if self._unstripped else ()))

    def functions(self, names: Sequence[str], prefixes: Sequence[str]) -> dict[str, list[int]]:
        """Return the linked addresses of each function with one of these mangled names or starts.

        A stripped file is searched for `prefixes` only if it has one of `names`.
        """
        exact = [name.encode() for name in names]
        starts = tuple(prefix.encode() for prefix in prefixes)
        exported = self._exported
        found: list[tuple[bytes, int]] = []
        if isinstance(exported, _HashedTable):
            found += [function for name in exact for function in exported.named(name)]
            if found and not self._unstripped and any(map(exported.may_have, starts)):
                found += exported.starting_with(starts)
        for table in (exported, self._unstripped):
            if table and not isinstance(table, _HashedTable):
                found += table.starting_with((*(name + b"\0" for name in exact), *starts))
        functions: dict[str, list[int]] = {}
        for name, address in dict.fromkeys(found):
            functions.setdefault(os.fsdecode(name), []).append(address)
        return functions

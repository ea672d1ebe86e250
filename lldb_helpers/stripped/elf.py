"""An ELF file for the search. Its unwind tables say where its functions begin."""

from __future__ import annotations

import struct

from lldb_helpers.corefile.elf.image import ET_EXEC, ElfFile
from lldb_helpers.corefile.elf.sections import Section, contents_of, sections_of
from lldb_helpers.stripped.file import FunctionStarts, Span, StrippedFile

_PROCESSORS = {62: "x86_64", 183: "aarch64"}  # by e_machine
_SHT_PROGBITS = 1
_SHF_EXECINSTR = 4

# The version, and the encodings that every linker uses: 32 bits each, the table's from its start.
_USUAL_HEADER = bytes.fromhex("011b033b")
_HEADER = struct.Struct("<8xI")  # the number of rows
_ROW_BYTES = 8  # a function, and its record in .eh_frame
# A record's length, its CIE or 0 if it is one, and its function's offset from that last field.
_RECORD = struct.Struct("<IIi")
_LENGTH_BYTES = 4
_FUNCTION_FIELD = 8


def _starts_in_index(index: bytes, address: int) -> FunctionStarts:
    """Return the first column of `.eh_frame_hdr`, which is sorted already."""
    (count,) = _HEADER.unpack_from(index)
    count = min(count, (len(index) - _HEADER.size) // _ROW_BYTES)
    table = memoryview(index)[_HEADER.size : _HEADER.size + count * _ROW_BYTES]
    return FunctionStarts(address, table.cast("i")[::2])


def _starts_in_records(records: bytes, address: int) -> FunctionStarts:
    """Return the function of each record in `.eh_frame`. A static program may have no index."""
    offsets = []
    at = 0
    while at + _RECORD.size <= len(records):
        length, cie, function = _RECORD.unpack_from(records, at)
        if length and cie:
            offsets.append(at + _FUNCTION_FIELD + function)
        at += _LENGTH_BYTES + length
    return FunctionStarts(address, sorted(offsets))


class StrippedElf(StrippedFile):
    """A program or a library."""

    def __init__(self, path: str, elf: ElfFile) -> None:
        super().__init__(path, elf.data)
        self._elf = elf
        self._sections = sections_of(elf)
        self.processor = _PROCESSORS.get(elf.machine, "")
        self.build_id = elf.build_id
        self.is_fixed = elf.kind == ET_EXEC
        in_file = [section for section in self._sections if section.kind == _SHT_PROGBITS]
        self.code = [
            self._span_of(section) for section in in_file if section.flags & _SHF_EXECINSTR
        ]
        # BOLT renames the original `.bolt.org.rodata`.
        self.constants = [self._span_of(section) for section in in_file if "rodata" in section.name]
        self.zero_filled = [
            range(section.address, section.address + section.size)
            for section in self._sections
            if section.name == ".bss"
        ]

    def _span_of(self, section: Section) -> Span:
        return self._span(section.address, section.offset, section.size)

    def _section(self, name: str) -> tuple[bytes, int]:
        """Return a section's contents and address; no bytes if there is none."""
        for section in self._sections:
            if section.name == name:
                return contents_of(self._elf, section), section.address
        return b"", 0

    def _read_function_starts(self) -> FunctionStarts:
        index, address = self._section(".eh_frame_hdr")
        if index.startswith(_USUAL_HEADER) and len(index) >= _HEADER.size:
            return _starts_in_index(index, address)
        return _starts_in_records(*self._section(".eh_frame"))

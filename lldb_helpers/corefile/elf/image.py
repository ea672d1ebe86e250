"""What every ELF file has, a core or a program: a header, segments and notes.

The constants have their names from <elf.h>.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from lldb_helpers.corefile.raw import Buffer, WordFormat, rows

MAGIC = b"\x7fELF"
HEADER_SIZE = 64  # of a 64-bit file. No 32-bit file of any use is shorter

_EI_CLASS = 4
_EI_DATA = 5
_EI_NIDENT = 16
_ELFCLASS32 = 1
ELFCLASS64 = 2
ELFDATA2LSB = 1
_ELFDATA2MSB = 2

ET_EXEC = 2
ET_DYN = 3
ET_CORE = 4

PT_LOAD = 1
PT_DYNAMIC = 2
PT_INTERP = 3
PT_NOTE = 4
PT_PHDR = 6
PT_GNU_RELRO = 0x6474E552

PF_X = 1
PF_W = 2
PF_R = 4

PN_XNUM = 0xFFFF  # in e_phnum: the true number of segments is in the first section's sh_info
NOTE_ALIGNMENT = 4
_NT_GNU_BUILD_ID = 3

# Each is far more than a real file has, and bounds the work on a damaged one.
_MAX_SEGMENTS = 1 << 20
_MAX_PROGRAM_NOTE_SEGMENTS = 16
_MAX_PROGRAM_NOTE_BYTES = 1 << 16


class _Layout(NamedTuple):
    """What differs between 32-bit and 64-bit files. The strings are formats for `struct`."""

    word_size: int
    header: str  # after e_ident: e_type, e_machine, e_phoff, e_shoff and e_phnum
    program_header: str
    sh_info_offset: int


_LAYOUTS = {
    _ELFCLASS32: _Layout(4, "HH4x4xII8xH", "IIIIIIII", 28),
    ELFCLASS64: _Layout(8, "HH4x8xQQ8xH", "IIQQQQQQ", 44),
}
_BYTE_ORDERS = {ELFDATA2LSB: "<", _ELFDATA2MSB: ">"}


class Segment(NamedTuple):
    """A program header, with its fields in the order of Elf64_Phdr."""

    kind: int
    flags: int
    offset: int
    address: int
    physical_address: int
    file_size: int
    size: int
    alignment: int


class Note(NamedTuple):
    """One note. What its kind means depends on its owner."""

    owner: bytes
    kind: int
    contents: bytes


def note_padding(size: int) -> int:
    """Return the number of bytes that follow a note's name or contents of this size."""
    return -size % NOTE_ALIGNMENT


def notes_and_ends(data: bytes, words: WordFormat) -> Iterator[tuple[Note, int]]:
    """Yield each whole note in the contents of a PT_NOTE segment, and where it ends there."""
    header = struct.Struct(f"{words.order}III")
    position = 0
    while position + header.size <= len(data):
        name_size, size, kind = header.unpack_from(data, position)
        name_start = position + header.size
        start = name_start + name_size + note_padding(name_size)
        if start + size > len(data) or not (name_size or size or kind):
            return
        owner = data[name_start:start].partition(b"\0")[0]  # QEMU pads with garbage
        position = start + size + note_padding(size)
        yield Note(owner, kind, data[start : start + size]), position


def read_notes(data: bytes, words: WordFormat) -> Iterator[Note]:
    """Yield each whole note in the contents of a PT_NOTE segment."""
    return (note for note, _ in notes_and_ends(data, words))


class ElfFile(NamedTuple):
    """An ELF file's header and segments."""

    data: Buffer  # the file, or only its start
    words: WordFormat
    kind: int
    machine: int
    segments: list[Segment]
    table_end: int  # of the program headers; past `data` if some are missing

    def of_kind(self, kind: int) -> list[Segment]:
        """Return the segments of one kind, such as PT_LOAD."""
        return [segment for segment in self.segments if segment.kind == kind]

    def first_of_kind(self, kind: int) -> Segment | None:
        """Return the first segment of one kind, if there is any."""
        return next(iter(self.of_kind(kind)), None)

    def contents(self, segment: Segment, limit: int) -> bytes:
        """Return up to `limit` of a segment's bytes."""
        return self.data[segment.offset : segment.offset + min(segment.file_size, limit)]

    def file_offset(self, address: int) -> int | None:
        """Return where the file has the byte that is linked at `address`, if it has it."""
        for load in self.of_kind(PT_LOAD):
            if load.address <= address < load.address + load.file_size:
                return load.offset + address - load.address
        return None

    @property
    def full_size(self) -> int:
        """How long the file has to be to hold all that its headers promise."""
        ends = [part.offset + part.file_size for part in self.segments if part.file_size]
        return max([self.table_end, *ends])

    @property
    def base(self) -> int:
        """The address that the start of the file is linked at."""
        load = self.first_of_kind(PT_LOAD)
        return load.address - load.offset if load else 0

    @property
    def build_id(self) -> bytes | None:
        """The id that the linker gave this build, if it gave one."""
        for segment in self.of_kind(PT_NOTE)[:_MAX_PROGRAM_NOTE_SEGMENTS]:
            for note in read_notes(self.contents(segment, _MAX_PROGRAM_NOTE_BYTES), self.words):
                if note.owner == b"GNU" and note.kind == _NT_GNU_BUILD_ID:
                    return note.contents
        return None


def _segment(fields: tuple[int, ...], words: WordFormat) -> Segment:
    """Return the segment that a program header of either size describes."""
    if words.size == 8:
        return Segment(*fields)
    kind, offset, address, physical_address, file_size, size, flags, alignment = fields
    return Segment(kind, flags, offset, address, physical_address, file_size, size, alignment)


def parse_elf(data: Buffer) -> ElfFile | None:
    """Return the ELF file in `data`, or None unless that starts with a whole ELF header."""
    if len(data) < HEADER_SIZE or data[: len(MAGIC)] != MAGIC:
        return None
    layout = _LAYOUTS.get(data[_EI_CLASS])
    order = _BYTE_ORDERS.get(data[_EI_DATA])
    if not layout or not order:
        return None
    words = WordFormat(order, layout.word_size)
    header = struct.unpack_from(order + layout.header, data, _EI_NIDENT)
    kind, machine, table_start, sections_start, count = header

    sh_info = struct.Struct(f"{order}I")
    sh_info_start = sections_start + layout.sh_info_offset
    if count == PN_XNUM and sh_info_start + sh_info.size <= len(data):
        count = min(sh_info.unpack_from(data, sh_info_start)[0], _MAX_SEGMENTS)

    entry = struct.Struct(order + layout.program_header)
    table_end = table_start + count * entry.size
    segments = [_segment(fields, words) for fields in rows(entry, data[table_start:table_end])]
    return ElfFile(data, words, kind, machine, segments, table_end)

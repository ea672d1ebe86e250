"""Reads the program headers and notes of a 64-bit little-endian ELF core."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from lldb_helpers.errors import HelperError

IDENTITY = b"\x7fELF\x02\x01"
HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
PROGRAM_HEADER = struct.Struct("<IIQQQQQQ")
ET_CORE, EM_X86_64 = 4, 62
PT_LOAD, PT_NOTE = 1, 4
NT_PRSTATUS, NT_PRPSINFO, NT_AUXV, NT_SIGINFO, NT_FILE = 1, 3, 6, 0x53494749, 0x46494C45
PRSTATUS_PID = 32
AT_PHDR = 3
# Our own note, in the cores that `run --save-core` writes of a command that timed out.
OUR_NOTES, NT_TIMED_OUT = b"LLDB_HELPERS", 1
MAX_NOTE_BYTES = 256 << 20


class Segment(NamedTuple):
    kind: int
    flags: int
    offset: int
    address: int
    physical_address: int
    file_size: int
    size: int
    alignment: int


class MappedFile(NamedTuple):
    start: int
    end: int
    offset: int
    path: str


@dataclass
class CoreFile:
    path: str
    machine: int
    segments: list[Segment]
    files: list[MappedFile] = field(default_factory=list)
    thread_ids: list[int] = field(default_factory=list)  # the one that got the signal is first
    auxv: dict[int, int] = field(default_factory=dict)
    siginfo: bytes = b""
    timed_out: bool = False

    @property
    def executable(self) -> str | None:
        """The path that the program had when it died."""
        headers = self.auxv.get(AT_PHDR, 0)
        paths = (file.path for file in self.files if file.start <= headers < file.end)
        return next((path.removesuffix(" (deleted)") for path in paths), None)


def notes(data: bytes) -> Iterator[tuple[bytes, int, bytes]]:
    """Each whole note's owner, type and contents."""
    position = 0
    while position + 12 <= len(data):
        name_size, size, kind = struct.unpack_from("<III", data, position)
        start = position + 12 + name_size + -name_size % 4
        if start + size > len(data):
            return
        yield data[position + 12 : start].rstrip(b"\0"), kind, data[start : start + size]
        position = start + size + -size % 4


def _mapped_files(note: bytes) -> list[MappedFile]:
    count, page_size = struct.unpack_from("<QQ", note.ljust(16, b"\0"))
    names_start = 16 + 24 * count
    if names_start > len(note):
        return []
    ranges = struct.iter_unpack("<QQQ", note[16:names_start])
    return [
        MappedFile(start, end, page * page_size, os.fsdecode(name))
        for (start, end, page), name in zip(ranges, note[names_start:].split(b"\0"))
    ]


def _add_note(core: CoreFile, owner: bytes, kind: int, note: bytes) -> None:
    if (owner, kind) == (OUR_NOTES, NT_TIMED_OUT):
        core.timed_out = True
    elif owner != b"CORE":
        return
    elif kind == NT_PRSTATUS:
        core.thread_ids.append(int.from_bytes(note[PRSTATUS_PID : PRSTATUS_PID + 4], "little"))
    elif kind == NT_SIGINFO:
        core.siginfo = core.siginfo or note
    elif kind == NT_AUXV:
        core.auxv = dict(struct.iter_unpack("<QQ", note[: len(note) // 16 * 16]))
    elif kind == NT_FILE:
        core.files = _mapped_files(note)


def read_core(path: str) -> CoreFile:
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        header = file.read(HEADER.size)
        if not header:
            raise HelperError(f"{path} is empty; set `ulimit -c unlimited` and crash again")
        fields = HEADER.unpack(header.ljust(HEADER.size, b"\0"))
        if not header.startswith(IDENTITY) or fields[1] != ET_CORE:
            raise HelperError(
                f"{path} is not a 64-bit core dump; give the core that the crash left"
            )
        file.seek(min(fields[5], size))
        table = file.read(fields[10] * PROGRAM_HEADER.size)
        table = table[: len(table) - len(table) % PROGRAM_HEADER.size]
        core = CoreFile(path, fields[2], [Segment(*s) for s in PROGRAM_HEADER.iter_unpack(table)])
        allowance = MAX_NOTE_BYTES
        for segment in core.segments:
            if segment.kind == PT_NOTE and segment.offset < size:
                file.seek(segment.offset)
                data = file.read(min(segment.file_size, allowance, size))
                allowance -= len(data)
                for note in notes(data):
                    _add_note(core, *note)
    return core

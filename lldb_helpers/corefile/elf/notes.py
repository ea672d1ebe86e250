"""Reads an ELF core and its notes: the kernel's, gdb's, QEMU's or our own."""

from __future__ import annotations

import os
import struct

from lldb_helpers.corefile.core import CoreFile, MappedFile, MemoryRange
from lldb_helpers.corefile.elf.image import PF_X, PT_LOAD, PT_NOTE, ElfFile, Note, notes_and_ends
from lldb_helpers.corefile.raw import WordFormat, unpack

KERNEL_NOTES = b"CORE"
NT_PRSTATUS = 1
NT_PRPSINFO = 3
NT_AUXV = 6
NT_SIGINFO = 0x53494749
NT_FILE = 0x46494C45

REGISTER_NOTES = b"LINUX"
NT_ARM_TLS = 0x401
NT_ARM_PAC_MASK = 0x406
NT_NONE = 0  # no kernel writes it, so debuggers skip it

# Our own notes, in the cores that `run --save-core` writes of a command that it stopped.
OUR_NOTES = b"LLDB_HELPERS"
NT_TIMED_OUT = 1
NT_MEMORY_LIMIT = 2

_MAX_NOTE_BYTES = 256 << 20  # in all segments together; it bounds the work on a damaged core
_FILE_HEADER_WORDS = 2  # the number of mappings, and the page size
_FILE_ENTRY_WORDS = 3  # a mapping's start, its end, and its offset in pages


def _mapped_files(contents: bytes, words: WordFormat) -> list[MappedFile] | None:
    """Return the mappings in an NT_FILE note, or None if it is damaged.

    It has a header, a table and then the paths.
    """
    table_start = _FILE_HEADER_WORDS * words.size
    if len(contents) < table_start:
        return None
    count, page_size = words.unpack(contents[:table_start])
    paths_start = table_start + count * _FILE_ENTRY_WORDS * words.size
    if paths_start > len(contents):
        return None
    table = words.unpack(contents[table_start:paths_start])
    paths = contents[paths_start:].split(b"\0")
    files = []
    for index, path in zip(range(0, len(table), _FILE_ENTRY_WORDS), paths):
        start, end, page = table[index : index + _FILE_ENTRY_WORDS]
        files.append(MappedFile(start, end, page * page_size, os.fsdecode(path)))
    return sorted(files)  # with `kernel.core_sort_vma`, they come in the order of their sizes


def _signal_and_thread(contents: bytes, words: WordFormat) -> tuple[int, int]:
    """Return pr_cursig and pr_pid of an NT_PRSTATUS note. Two signal masks lie between them."""
    layout = struct.Struct(f"{words.order}12xH2x{2 * words.size}xI")
    signal, thread = unpack(layout, contents)
    return signal, thread


def _add_kernel_note(core: CoreFile, note: Note) -> None:
    if note.kind == NT_PRSTATUS:
        signal, thread = _signal_and_thread(note.contents, core.words)
        core.signal = core.signal or signal
        core.thread_ids.append(thread)
    elif note.kind == NT_SIGINFO:
        core.siginfo = core.siginfo or note.contents
    elif note.kind == NT_AUXV:
        core.auxv = core.words.pairs(note.contents)
    elif note.kind == NT_FILE:
        files = _mapped_files(note.contents, core.words)
        if files is None:
            core.damage = "its list of mapped files is longer than the note that holds it"
        core.files = files or []


def _read_segment(core: CoreFile, data: bytes) -> bool:
    """Add what the notes in a PT_NOTE segment say, and return whether they fill it."""
    end = 0
    for note, note_end in notes_and_ends(data, core.words):
        end = note_end
        if note.owner == KERNEL_NOTES:
            _add_kernel_note(core, note)
        elif note.owner == OUR_NOTES and note.kind == NT_TIMED_OUT:
            core.timed_out = True
        elif note.owner == OUR_NOTES and note.kind == NT_MEMORY_LIMIT:
            core.passed_memory_limit = True
    return not data[end:].strip(b"\0")


def parse_elf_core(image: ElfFile) -> CoreFile:
    """Return what an ELF core holds, however little of it is left."""
    core = CoreFile(image.data, image.full_size, image.words, image.machine)
    for load in image.of_kind(PT_LOAD):
        saved_size = min(load.file_size, load.size)
        is_code = bool(load.flags & PF_X)
        core.ranges.append(MemoryRange(load.address, load.offset, saved_size, is_code))
    allowance = _MAX_NOTE_BYTES
    for segment in image.of_kind(PT_NOTE):
        data = image.contents(segment, allowance)
        allowance -= len(data)
        is_whole = len(data) == segment.file_size
        if not _read_segment(core, data) and is_whole:
            core.damage = "a note runs past the end of its segment"
    if not core.thread_ids and not core.is_truncated:
        core.damage = core.damage or "its headers lead to no thread"
    (signal_of_siginfo,) = unpack(struct.Struct(f"{core.words.order}I"), core.siginfo)
    core.check_signal(signal_of_siginfo or core.signal)
    return core

"""Reads a Mach-O core: the kernel's, or one from lldb's `process save-core`."""

from __future__ import annotations

import struct

from lldb_helpers.base.integers import ADDRESS_SPACE, PAGE
from lldb_helpers.corefile.core import MemoryRange
from lldb_helpers.corefile.macho import image as macho
from lldb_helpers.corefile.macho.core import MachOCore, Mapping
from lldb_helpers.corefile.macho.loaded import images_in_memory, images_in_note
from lldb_helpers.corefile.macho.start_up import start_up
from lldb_helpers.corefile.macho.thread_states import registers_in
from lldb_helpers.corefile.raw import unpack

_NOTE = struct.Struct("<8x16sQQ")  # its owner, and its offset and size in the file
_IMAGES_NOTE = "all image infos"
# lldb looks for dyld in every page that a segment claims, which takes it a second for a few GiB.
_MAX_ABSENT_BYTES = 64 << 30


def _add_memory(core: MachOCore, header: macho.MachOFile) -> None:
    for segment in sorted(header.segments, key=lambda segment: segment.address):
        if segment.address + segment.size > ADDRESS_SPACE:
            continue
        saved_size = min(segment.file_size, segment.size)
        is_code = bool(segment.access & macho.VM_PROT_EXECUTE)
        core.ranges.append(MemoryRange(segment.address, segment.offset, saved_size, is_code))
        core.full_size = max(core.full_size, segment.offset + segment.file_size)
        if segment.address % PAGE:
            core.stack_starts.add(segment.address)
        start, end = segment.address - segment.address % PAGE, segment.address + segment.size
        last = core.mappings[-1] if core.mappings else None
        if last and last.end >= start and last.access == segment.access:
            core.mappings[-1] = last._replace(end=max(end, last.end))
        else:
            core.mappings.append(Mapping(start, end, segment.access))


def _note_offsets(core: MachOCore, header: macho.MachOFile) -> dict[str, int]:
    """Return where each note is, by its owner."""
    offsets = {}
    for command in header.commands(macho.LC_NOTE):
        owner, offset, size = unpack(_NOTE, command)
        offsets[macho.text(owner)] = offset
        core.full_size = max(core.full_size, offset + size)
    return offsets


def _damage(core: MachOCore, header: macho.MachOFile) -> str | None:
    if header.size < header.header_size:  # it is only cut short
        return None
    if not header.has_all_commands:
        return "a load command runs past the end of its header"
    if not core.threads or not all(core.threads):
        return "its headers lead to no thread"
    if sum(segment.size for segment in header.segments) > header.size + _MAX_ABSENT_BYTES:
        return "its segments claim far more memory than it holds"
    return None


def parse_macho_core(header: macho.MachOFile) -> MachOCore:
    """Return what a Mach-O core holds, however little of it is left."""
    core = MachOCore(header.data, header.header_size, cpu_type=header.cpu_type)
    _add_memory(core, header)
    notes = _note_offsets(core, header)
    commands = header.commands(macho.LC_THREAD)
    core.threads = [registers_in(command, header.cpu_type) for command in commands]
    # lldb loads no other, and crashes on one that ends within its notes, which precede the memory.
    has_memory = any(each.saved_size and each.offset < header.size for each in core.ranges)
    if header.has_all_commands and (has_memory or not core.is_truncated):
        core.thread_ids = list(range(len(core.threads)))
    core.damage = _damage(core, header)
    core.program, core.command, core.environment = start_up(core)
    listed = images_in_note(core, notes[_IMAGES_NOTE]) if _IMAGES_NOTE in notes else []
    images = listed or images_in_memory(core)
    core.images = sorted(images, key=lambda image: not image.module.is_program)
    if core.images and core.images[0].module.is_program and "/" in core.images[0].module.path:
        core.program = core.images[0].module.path
    # A whole core has each image's header.
    core.is_partial = not all(core.mapping_at(image.module.address) for image in listed)
    return core

"""The program and the libraries that the dead process had loaded."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator

from lldb_helpers.base.integers import PAGE
from lldb_helpers.corefile.core import AT_BASE, AT_PHDR, DELETED_SUFFIX, CoreFile, MappedFile
from lldb_helpers.corefile.elf import image as elf
from lldb_helpers.corefile.modules import LoadedModule
from lldb_helpers.corefile.raw import map_if_readable, name_at

_NOT_FILES = ("/memfd:", "/dev/zero", "/SYSV")
_DT_DEBUG = 21  # points to the dynamic linker's r_debug, whose second word is its first link_map
_LINK_MAP_WORDS = 4  # l_addr, l_name, l_ld and l_next
_MAX_LIBRARIES = 4096  # a damaged list may have a cycle


def open_binary(path: str) -> elf.ElfFile | None:
    """Return the program or library at `path`, or None if there is none that we can read."""
    image = elf.parse_elf(map_if_readable(path))
    return image if image and image.kind in (elf.ET_EXEC, elf.ET_DYN) else None


def _is_module(core: CoreFile, parts: list[MappedFile], code_addresses: list[int]) -> bool:
    """Return whether these mappings of one file are a loaded binary, and not only data."""
    first = parts[0]
    if first.offset != 0 or first.path.startswith(_NOT_FILES):
        return False
    end = max(part.end for part in parts)
    next_code = bisect.bisect_left(code_addresses, first.start)
    has_code = next_code < len(code_addresses) and code_addresses[next_code] < end
    magic = core.read(first.start, len(elf.MAGIC))
    if not magic:
        return has_code
    # gdb lists no segment for unsaved code. A linker maps its inputs too, but in one piece.
    is_split = len({(part.offset, part.end - part.start) for part in parts}) > 1
    return magic == elf.MAGIC and (has_code or is_split)


def _from_mapped_files(core: CoreFile) -> list[LoadedModule]:
    """Return the modules among the files that the core lists."""
    code_addresses = sorted(memory.address for memory in core.ranges if memory.is_code)
    program = core.executable
    modules = []
    for listed_path, group in itertools.groupby(core.files, lambda file: file.path):
        parts = list(group)
        if _is_module(core, parts, code_addresses):
            path = listed_path.removesuffix(DELETED_SUFFIX)
            was_deleted = path != listed_path
            modules.append(LoadedModule(path, parts[0].start, path == program, was_deleted))
    return sorted(modules, key=lambda module: not module.is_program)


def _program_slide(core: CoreFile, program: elf.ElfFile) -> int | None:
    """Return how far the program was loaded from where it is linked, or None if unknown."""
    if program.kind == elf.ET_EXEC:
        return 0
    headers = program.first_of_kind(elf.PT_PHDR)
    if headers and AT_PHDR in core.auxv:
        return core.auxv[AT_PHDR] - headers.address
    return None


def _linked_libraries(core: CoreFile, dynamic: elf.Segment, slide: int) -> Iterator[LoadedModule]:
    """Yield the libraries in the dynamic linker's list, which the program's `.dynamic` leads to."""
    tags = core.words.pairs(core.read(dynamic.address + slide, min(dynamic.size, PAGE)))
    r_debug = core.read_words(tags.get(_DT_DEBUG, 0), 2)
    if len(r_debug) < 2:
        return
    _, link_map = r_debug
    for _ in range(_MAX_LIBRARIES):
        fields = core.read_words(link_map, _LINK_MAP_WORDS)
        if not link_map or len(fields) < _LINK_MAP_WORDS:
            return
        address, name, _, link_map = fields
        path = core.c_string(name)
        if path and "/" in path:  # not the vDSO
            yield LoadedModule(path, address)


def _from_link_map(core: CoreFile, path: str, program: elf.ElfFile) -> list[LoadedModule]:
    """Return the program at `path`, the libraries that it had linked, and the dynamic linker."""
    slide = _program_slide(core, program)
    if slide is None:
        return []
    start = program.base + slide
    by_address = {start: LoadedModule(path, start, is_program=True)}
    if dynamic := program.first_of_kind(elf.PT_DYNAMIC):
        for library in _linked_libraries(core, dynamic, slide):
            by_address.setdefault(library.address, library)
    interpreter = program.first_of_kind(elf.PT_INTERP)
    linker_address = core.auxv.get(AT_BASE)
    linker_path = name_at(program.data, interpreter.offset) if interpreter else None
    if linker_path and linker_address:
        by_address.setdefault(linker_address, LoadedModule(linker_path, linker_address))
    return list(by_address.values())


def loaded_modules(core: CoreFile, program: str | None) -> list[LoadedModule]:
    """Return the modules that the process had loaded, the program first.

    The file `program` is read only for a core that lists no files, such as QEMU's.
    """
    if core.files:
        return _from_mapped_files(core)
    if program and (image := open_binary(program)):
        return _from_link_map(core, core.executable or program, image)
    return []

"""Tells whether a file is the build that a core's process ran. lldb itself doesn't check."""

from __future__ import annotations

from lldb_helpers.base.integers import PAGE
from lldb_helpers.corefile.core import AT_BASE, CoreFile
from lldb_helpers.corefile.elf import image as elf
from lldb_helpers.corefile.elf.modules import open_binary
from lldb_helpers.corefile.modules import FOREIGN, REBUILT, Binary, LoadedModule, Match

_DT_RELA = 7
_DT_RELACOUNT = 0x6FFFFFF9  # how many relative relocations start that table
_RELA_WORDS = 3  # r_offset, r_info and r_addend
_SAMPLED_RELOCATIONS = 2000  # libLLVM has too many to read them all, and a rebuild moves most
_BLOCK_BYTES = 1 << 20


def _saved_bytes_agree(core: CoreFile, slide: int, image: elf.ElfFile) -> bool:
    """Return whether the read-only bytes that the core holds are the file's.

    gdb and minidumps save code and constants. The kernel saves only the first page.
    """
    for load in image.of_kind(elf.PT_LOAD):
        if load.flags & elf.PF_W:
            continue
        # Stripping changes the file's header, and nothing else that is loaded.
        skipped = 0 if load.offset else image.table_end
        for start in range(skipped, min(load.file_size, len(image.data)), _BLOCK_BYTES):
            size = min(_BLOCK_BYTES, load.file_size - start)
            saved = core.read(slide + load.address + start, size)
            if saved != image.data[load.offset + start : load.offset + start + len(saved)]:
                return False
    return True


def _sampled_relocations(image: elf.ElfFile) -> list[tuple[int, int]]:
    """Return some of the file's relative relocations: where each pointer is, and its target."""
    dynamic = image.first_of_kind(elf.PT_DYNAMIC)
    if not dynamic:
        return []
    tags = image.words.pairs(image.contents(dynamic, PAGE))
    table = image.file_offset(tags.get(_DT_RELA, 0))
    if table is None:
        return []
    entry_size = _RELA_WORDS * image.words.size
    count = min(tags.get(_DT_RELACOUNT, 0), (len(image.data) - table) // entry_size)
    relocations = []
    for index in range(0, count, max(1, count // _SAMPLED_RELOCATIONS)):
        start = table + index * entry_size
        place, _, target = image.words.unpack(image.data[start : start + entry_size])
        relocations.append((place, target))
    return relocations


def _pointers_agree(core: CoreFile, slide: int, image: elf.ElfFile) -> bool | None:
    """Return whether the core's vtables point where the file's relocations say; None if unknown."""
    constants = image.first_of_kind(elf.PT_GNU_RELRO)
    if not constants:
        return None
    agreements = []
    for place, target in _sampled_relocations(image):
        is_constant = constants.address <= place < constants.address + constants.size
        if is_constant and (saved := core.read_words(slide + place, 1)):
            agreements.append(saved[0] == slide + target)
    return all(agreements) if agreements else None


def _lacks_code(image: elf.ElfFile) -> bool:
    """Return whether the file doesn't hold the code that its headers describe."""
    for load in image.of_kind(elf.PT_LOAD):
        is_left_out = load.file_size < load.size // 2  # as by `objcopy --only-keep-debug`
        is_cut_short = load.offset + load.file_size > len(image.data)
        if load.flags & elf.PF_X and (is_left_out or is_cut_short):
            return True
    return False


def _compare(core: CoreFile, module: LoadedModule, image: elf.ElfFile) -> tuple[Match, str]:
    """Return how well `image` matches the module and, if it is different, why."""
    if core.machine not in (None, image.machine) or core.words != image.words:
        return Match.DIFFERENT, FOREIGN
    if _lacks_code(image):
        return Match.DIFFERENT, "it is cut short, or holds only debug info"

    first_page = elf.parse_elf(core.read(module.address, PAGE))
    saved_id = first_page.build_id if first_page else core.build_ids.get(module.address)
    if saved_id and image.build_id:
        if saved_id != image.build_id:
            return Match.DIFFERENT, f"{REBUILT} (its build id differs)"
        return Match.SAME, ""

    headers = first_page if first_page and first_page.table_end <= PAGE else None
    if headers and headers.of_kind(elf.PT_LOAD) != image.of_kind(elf.PT_LOAD):
        return Match.DIFFERENT, f"{REBUILT} (its segments differ)"

    slide = module.address - image.base
    # The dynamic linker changes some of its own pointers before it makes them read-only.
    is_linker = module.address == core.auxv.get(AT_BASE)
    pointers_agree = None if is_linker else _pointers_agree(core, slide, image)
    if pointers_agree is False or not _saved_bytes_agree(core, slide, image):
        return Match.DIFFERENT, f"{REBUILT} (its contents differ)"
    if headers or pointers_agree:
        return Match.SAME_LAYOUT, ""
    return Match.UNCHECKED, ""


def examine(core: CoreFile, module: LoadedModule, file: str | None) -> Binary:
    """Return how well `file` matches one of the core's modules."""
    image = open_binary(file) if file else None
    if not image:
        return Binary(module, None, Match.MISSING)
    match, difference = _compare(core, module, image)
    return Binary(module, file, match, difference)

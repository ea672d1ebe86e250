"""The images that the dead process had loaded.

lldb's cores list them in a note. In the kernel's we read dyld's own list, as a debugger does of a
live process; and if the core has lost that, we look for their headers.
"""

from __future__ import annotations

import bisect
import os
import struct
from collections.abc import Iterator

from lldb_helpers.base.integers import ADDRESS_SPACE, PAGE, WORD
from lldb_helpers.corefile.macho import image as macho
from lldb_helpers.corefile.macho.core import LoadedImage, MachOCore, Mapping
from lldb_helpers.corefile.modules import BESIDE_PROGRAM, LoadedModule
from lldb_helpers.corefile.raw import name_at, rows, unpack

_SYSTEM_FOLDERS = ("/usr/lib/", "/System/", "/Library/Apple/")  # only Apple can write to these
_DYLD = "/usr/lib/dyld"

_NOTE_HEADER = struct.Struct("<4xIQI")  # the number of entries, their offset, and the size of each
_NOTE_ENTRY = struct.Struct("<Q16sQQI")  # path, UUID, address, and its segments' offset and number
_NOTE_SEGMENT = struct.Struct("<16sQ8x")  # name and address
_UNKNOWN_ADDRESS = ADDRESS_SPACE - 1

# dyld_all_image_infos: infoArrayCount, infoArray and dyldImageLoadAddress.
_ALL_IMAGE_INFOS = struct.Struct("<4xIQ16xQ")
_IMAGE_INFO_WORDS = 3  # the header's address, the path's, and a date

# Each is far more than a real process has, and bounds the work on a damaged core.
_MAX_IMAGES = 4096
_MAX_SEGMENTS = 64
_MAX_HEADER_BYTES = 64 << 10
_MAX_SEGMENT_BYTES = 64 << 20  # for one whose end we must guess
_MAX_HEADERS = 16_384  # the shared cache holds every library of the system, loaded or not


def header_at(core: MachOCore, address: int) -> macho.MachOFile | None:
    """Return the load commands of the image at `address`, if the core holds them all."""
    start = macho.parse_macho(core.read(address, macho.HEADER.size))
    if not start or start.kind not in macho.LOADABLE_KINDS:
        return None
    header = macho.MachOFile(core.read(address, min(start.header_size, _MAX_HEADER_BYTES)))
    return header if header.has_all_commands else None


def is_system_path(path: str) -> bool:
    """Return whether a library there is part of macOS."""
    return path.startswith(_SYSTEM_FOLDERS)


def _module(path: str, address: int, is_program: bool) -> LoadedModule:
    is_system = is_system_path(path) and not is_program
    return LoadedModule(path, address, is_program, is_system=is_system)


def segments_at(header: macho.MachOFile, address: int) -> list[Mapping]:
    """Return the code and data of an image whose header is at `address`."""
    slide = address - header.base
    return [
        Mapping(each.address + slide, each.address + slide + each.size, each.access)
        for each in header.segments
        if each.access and each.name != "__LINKEDIT"
    ]


def _from_header(header: macho.MachOFile, address: int, path: str) -> LoadedImage:
    module = _module(path, address, header.kind == macho.MH_EXECUTE)
    return LoadedImage(module, header.uuid, segments_at(header, address))


def _guessed_segment(name: str, start: int, all_starts: list[int]) -> Mapping:
    """Return a segment of which the note has only the start. It ends before the next one does."""
    following = bisect.bisect_right(all_starts, start)
    end = min([start + _MAX_SEGMENT_BYTES, *all_starts[following : following + 1]])
    other_access = macho.VM_PROT_EXECUTE if name == "__TEXT" else macho.VM_PROT_WRITE
    return Mapping(start, end, macho.VM_PROT_READ | other_access)


def images_in_note(core: MachOCore, offset: int) -> list[LoadedImage]:
    """Return the images in lldb's note at that offset. The program is the first."""
    count, table, entry_size = unpack(_NOTE_HEADER, core.data, offset)
    if entry_size < _NOTE_ENTRY.size:
        return []
    entries = []
    for index in range(min(count, _MAX_IMAGES)):
        entry = table + index * entry_size
        path_offset, uuid, address, first, number = unpack(_NOTE_ENTRY, core.data, entry)
        listed = core.data[first : first + min(number, _MAX_SEGMENTS) * _NOTE_SEGMENT.size]
        starts = {macho.text(name): start for name, start in rows(_NOTE_SEGMENT, listed)}
        if address == _UNKNOWN_ADDRESS:
            address = starts.get("__TEXT", 0)
        if address and (path := name_at(core.data, path_offset)):
            entries.append((path, uuid, address, starts))

    all_starts = sorted(start for *_, starts in entries for start in starts.values())
    images: list[LoadedImage] = []
    for path, uuid, address, starts in entries:
        if header := header_at(core, address):
            images.append(_from_header(header, address, path))
            continue
        segments = [
            _guessed_segment(name, start, all_starts)
            for name, start in starts.items()
            if name not in ("__PAGEZERO", "__LINKEDIT")
        ]
        module = _module(path, address, is_program=not images)
        images.append(LoadedImage(module, uuid if any(uuid) else None, segments))
    return images


def _headers_in_code(core: MachOCore) -> Iterator[tuple[int, macho.MachOFile]]:
    """Yield each header that starts a page of code. A linker's inputs are mapped as data."""
    first_byte, count = macho.MAGIC[:1], 0
    for memory in core.ranges:
        if not memory.is_code:
            continue
        firsts = core.data[memory.offset : memory.offset + memory.saved_size : PAGE]
        page = firsts.find(first_byte)
        while page >= 0 and count < _MAX_HEADERS:
            address = memory.address + page * PAGE
            if header := header_at(core, address):
                count += 1
                yield address, header
            page = firsts.find(first_byte, page + 1)


def _listed_by_dyld(core: MachOCore, dyld: macho.MachOFile, address: int) -> list[LoadedImage]:
    """Return the images in the list of the dyld at `address`; none unless it is the one in use."""
    section = next((each for each in dyld.sections if each.name == "__all_image_info"), None)
    if not section:
        return []
    infos = core.read(section.address - dyld.base + address, _ALL_IMAGE_INFOS.size)
    count, array, dyld_address = unpack(_ALL_IMAGE_INFOS, infos)
    if dyld_address != address:
        return []
    images = {}
    for index in range(min(count, _MAX_IMAGES)):
        entry = core.read_words(array + index * _IMAGE_INFO_WORDS * WORD, 2)
        if len(entry) < 2:
            return []
        start, path = entry[0], core.c_string(entry[1])
        if header := header_at(core, start):
            images[start] = _from_header(header, start, path or _own_path(core, header, start))
        elif path:
            images[start] = LoadedImage(_module(path, start, is_program=not index), None, [])
    if images:
        images.setdefault(address, _from_header(dyld, address, _DYLD))
    return list(images.values())


def _own_path(core: MachOCore, header: macho.MachOFile, address: int) -> str:
    """Return what an image calls itself. A program or a plugin may have only its address."""
    if header.kind == macho.MH_EXECUTE and core.program:
        return core.program
    names = header.strings(macho.LC_ID_DYLIB, macho.LC_ID_DYLINKER)
    return names[0] if names else f"at {address:#x}"


def _resolved(path: str, program: str | None, run_paths: list[str]) -> str:
    """Return the file that the program means by an install name, such as @rpath/libLLVM.dylib."""
    paths = [path]
    if path.startswith("@rpath/") and run_paths:
        paths = [folder + path.removeprefix("@rpath") for folder in run_paths]
    paths = [each.replace("@loader_path/", BESIDE_PROGRAM) for each in paths]
    if not program:
        return paths[0]
    folder = os.path.join(os.path.dirname(program), "")
    paths = [each.replace(BESIDE_PROGRAM, folder) for each in paths]
    return os.path.normpath(next(filter(os.path.exists, paths), paths[0]))


def images_in_memory(core: MachOCore) -> list[LoadedImage]:
    """Return the images that dyld lists or, failing that, those whose headers the core has."""
    headers = {}
    for address, header in _headers_in_code(core):
        if header.kind == macho.MH_DYLINKER and (images := _listed_by_dyld(core, header, address)):
            return images
        headers[address] = header
    programs = [header for header in headers.values() if header.kind == macho.MH_EXECUTE]
    run_paths = programs[0].strings(macho.LC_RPATH) if programs else []
    images = []
    for address, header in headers.items():
        path = _resolved(_own_path(core, header, address), core.program, run_paths)
        images.append(_from_header(header, address, path))
    return images

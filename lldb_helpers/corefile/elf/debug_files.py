"""The separate files in which a debugger may find a binary's symbols and debug info."""

from __future__ import annotations

import os

from lldb_helpers.corefile.elf.image import ElfFile
from lldb_helpers.corefile.elf.sections import debug_link

_SYSTEM_FOLDER = "/usr/lib/debug"


def debug_files(path: str, image: ElfFile) -> list[str]:
    """Return the files that exist in the places where lldb looks for this binary's debug file."""
    own_folder = os.path.dirname(os.path.realpath(path))
    name = debug_link(image) or os.path.basename(path)
    places = [name, f".debug/{name}", f"{own_folder}/{name}"]
    if build_id := image.build_id:
        places.append(f".build-id/{build_id[:1].hex()}/{build_id[1:].hex()}.debug")
    folders = (own_folder, os.curdir, _SYSTEM_FOLDER)
    paths = (f"{folder}/{place}" for folder in folders for place in places)
    return list(filter(os.path.isfile, paths))

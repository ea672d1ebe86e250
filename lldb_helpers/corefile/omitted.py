"""The data files that a process had mapped, whose pages a core leaves out."""

from __future__ import annotations

import os
from functools import cached_property

from lldb_helpers.base.integers import PAGE
from lldb_helpers.corefile.core import CoreFile, MappedFile
from lldb_helpers.corefile.elf.modules import loaded_modules


def file_at(core: CoreFile, address: int) -> MappedFile | None:
    """Return the mapping of a file that has `address`."""
    return next((file for file in core.files if file.start <= address < file.end), None)


def unlisted_mappings(core: CoreFile) -> list[MappedFile]:
    """Return the mappings for which the core has not even an empty range, as in gdb's."""
    starts = {memory.address for memory in core.ranges}
    return [file for file in core.files if file.start not in starts]


def was_never_written(core: CoreFile, address: int) -> bool:
    """Return whether a binary's writable mapping is still as in its file, as patchelf's own is.

    The kernel saves every private mapping that was written, unless it is told to save none.
    """
    mapping = file_at(core, address)
    if not mapping or core.is_minidump:
        return False
    saved_sizes = {memory.address: memory.saved_size for memory in core.ranges}
    of_its_data = (file for file in core.files if file.path == mapping.path and file.offset)
    return saved_sizes.get(mapping.start) == 0 and any(
        saved_sizes.get(file.start) for file in of_its_data
    )


class OmittedFiles:
    """Reads those pages from the files, such as a source file or a lazily read module."""

    def __init__(self, core: CoreFile, core_path: str) -> None:
        self._core = core
        self._core_path = core_path

    @cached_property
    def _binaries(self) -> set[str]:
        """The programs and libraries, which may be read only once they are matched to the core."""
        return {module.path for module in loaded_modules(self._core, None)}

    def _is_as_it_was(self, file: MappedFile) -> bool:
        status = os.stat(file.path)
        is_long_enough = file.offset + file.end - file.start < status.st_size + PAGE
        return is_long_enough and status.st_mtime <= os.path.getmtime(self._core_path)

    def read_pages(self, start: int, size: int) -> bytes | None:
        """Return whole pages; None if their file is gone, or has been written since the core."""
        file = file_at(self._core, start)
        if not file or start + size > file.end or file.path in self._binaries:
            return None
        # A page that was saved may differ from the file.
        if self._core.range_at(start) or not os.path.isfile(file.path):
            return None
        try:
            if not self._is_as_it_was(file):
                return None
            with open(file.path, "rb", buffering=0) as contents:
                data = os.pread(contents.fileno(), size, file.offset + start - file.start)
        except OSError:
            return None
        return data.ljust(size, b"\0")

"""The bytes of a file of any format, and the words of the machine that wrote it."""

from __future__ import annotations

import errno
import mmap
import os
import struct
from typing import Any, BinaryIO, NamedTuple, Union

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.integers import PAGE
from lldb_helpers.base.memory_limit import out_of_memory

Buffer = Union[bytes, mmap.mmap]


class WordFormat(NamedTuple):
    """A machine's byte order, as `struct` spells it, and its word size."""

    order: str = "<"
    size: int = 8

    def unpack(self, data: bytes) -> tuple[int, ...]:
        """Return the whole words in `data`."""
        code = "Q" if self.size == 8 else "I"
        return struct.unpack_from(f"{self.order}{len(data) // self.size}{code}", data)

    def pairs(self, data: bytes) -> dict[int, int]:
        """Return each tag's value, up to the null tag, as in the auxiliary vector or `.dynamic`."""
        words = self.unpack(data)
        values = {}
        for tag, value in zip(words[::2], words[1::2]):
            if tag == 0:
                break
            values[tag] = value
        return values


def unpack(layout: struct.Struct, data: Buffer, offset: int = 0) -> tuple[Any, ...]:
    """Return the fields at that offset. What lies beyond the data's end reads as zeros."""
    return layout.unpack(data[offset : offset + layout.size].ljust(layout.size, b"\0"))


def rows(layout: struct.Struct, data: bytes) -> list[tuple[Any, ...]]:
    """Return the whole rows in `data`."""
    return list(layout.iter_unpack(data[: len(data) - len(data) % layout.size]))


def name_at(data: Buffer, offset: int = 0) -> str | None:
    """Return the name or path at that offset, or None if it is empty or not all there."""
    name, terminator, _ = data[offset : offset + PAGE].partition(b"\0")
    return os.fsdecode(name) if name and terminator else None


def map_file(path: str) -> Buffer:
    """Return a regular file's bytes, which are read only as they are needed."""
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size == 0:
            return b""  # mmap refuses an empty file
        try:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except OSError as error:
            if error.errno == errno.ENOMEM:
                raise HelperError(out_of_memory(f"there is no room to map {path}")) from None
            raise


def map_if_readable(path: str) -> Buffer:
    """Return the same, or no bytes if there is no regular file there that we may read."""
    try:
        return map_file(path) if os.path.isfile(path) else b""
    except OSError:
        return b""


def write_sparse(file: BinaryIO, block: bytes) -> None:
    """Write `block`, or leave a hole if it is all zeros. A final `truncate` keeps a last hole."""
    if block == bytes(len(block)):
        file.seek(len(block), os.SEEK_CUR)
    else:
        file.write(block)

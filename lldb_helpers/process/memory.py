"""A stopped process's memory, as bytes. Nothing here writes to it, or needs lldb."""

from __future__ import annotations

import bisect
import copy
import os
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Optional

from lldb_helpers.base.encoding import decode
from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.integers import ADDRESS_SPACE, PAGE, U32, WORD, unpack_words, unsigned
from lldb_helpers.platforms.protocol import MAX_STRING_BYTES

_ONE_WORD = struct.Struct("<Q")  # every walk reads its links with this, and it is the fastest way
_SHORT_STRING_BYTES = 256  # tried first, since most strings are short and a page may be slow
_MAX_DATA_BYTES = 256 << 10  # of one segment of a system's library

# Gives all of the whole pages that start at an address and have a size, or None.
Fetch = Callable[[int, int], Optional[bytes]]


class Unreadable(HelperError):
    """The process had nothing at that address, or its core lacks it."""

    def __init__(self, address: int) -> None:
        super().__init__(f"can't read memory at {address:#x}; it is unmapped, or not in the core")
        self.address = address


class Region(NamedTuple):
    """A range of addresses with the same permissions."""

    start: int
    end: int
    executable: bool
    writable: bool
    path: str | None = None  # for a module's segment: the file, and the offset of `start` in it
    offset: int = 0


def region_containing(regions: Sequence[Region], address: int) -> Region | None:
    """Return the one of the sorted `regions` that has `address`."""
    index = bisect.bisect_left(regions, (address + 1,)) - 1
    return regions[index] if index >= 0 and address < regions[index].end else None


class Memory:
    """The address space at one stop. What is missing from it is never filled in."""

    def __init__(
        self,
        regions: Sequence[Region],
        segments: Sequence[Region],
        fetch: Fetch,
        address_mask: int = ADDRESS_SPACE - 1,
        unlisted: range = range(0),
    ) -> None:
        """`regions` are what was mapped, and `segments` the parts of programs and libraries.

        An address may have a tag outside `address_mask`, which is ignored, as the CPU ignores it.
        In `unlisted`, more may have been mapped than `regions` tell.
        """
        self._tag_bits = (ADDRESS_SPACE - 1) ^ address_mask
        self._regions = sorted(regions)
        self._segments = sorted(segments)
        self._fetch = fetch
        self._unlisted = unlisted
        self._pages: dict[int, bytes | None] = {}

    def with_words(self, words: Mapping[int, int]) -> Memory:
        """Return a view in which the words at those addresses have other values."""

        def fetch(start: int, size: int) -> bytes | None:
            data = self._fetch(start, size)
            if data is None:
                return None
            changed = bytearray(data)
            for address, value in words.items():
                if start <= address < start + len(changed):
                    _ONE_WORD.pack_into(changed, address - start, value)
            return bytes(changed)

        view = copy.copy(self)
        view._fetch, view._pages = fetch, {}
        return view

    def untagged(self, address: int) -> int:
        """Return the address without its tag."""
        return address & ~self._tag_bits

    def region(self, address: int) -> Region | None:
        """Return the mapping that has `address`."""
        return region_containing(self._regions, address & ~self._tag_bits) or self.segment(address)

    def segment(self, address: int) -> Region | None:
        """Return the segment of a program or a library that has `address`."""
        return region_containing(self._segments, address)

    def segments_of(self, path: str) -> list[Region]:
        """Return the segments of the program or library with that file."""
        return [segment for segment in self._segments if segment.path == path]

    def library_words(self, name: str) -> list[int]:
        """Return the words of the variables of the library whose file has that name."""
        words: list[int] = []
        for segment in self._segments:
            if segment.writable and os.path.basename(segment.path or "") == name:
                start, end = segment.start, min(segment.end, segment.start + _MAX_DATA_BYTES)
                for page in range(start - start % PAGE, end, PAGE):  # a core may lack some
                    first = max(page, start + -start % WORD)
                    words += self.words(first, (min(page + PAGE, end) - first) // WORD)
        return words

    def in_module(self, address: int) -> bool:
        """Return whether `address` is in a program or a library, as a vtable or a static is."""
        return self.segment(address) is not None

    def is_code(self, address: int) -> bool:
        """Return whether `address` is in the code of a program or a library."""
        segment = self.segment(address)
        return segment is not None and segment.executable

    def is_pointer(self, value: int) -> bool:
        """Return whether `value` could point to an object: it is aligned, and mapped."""
        return value >= PAGE and value % WORD == 0 and self.region(value) is not None

    def lacks(self, address: int) -> bool:
        """Return whether the process had, or may have had, memory there that can't be had now."""
        was_mapped = self.region(address) is not None or address in self._unlisted
        return was_mapped and not self.read_some(address, 1)

    @property
    def mapped_bytes(self) -> int:
        """The size of all that was mapped."""
        return sum(region.end - region.start for region in self._regions)

    @property
    def has_code_outside_modules(self) -> bool:
        """Whether some code is in no module that lldb has read, as a JIT's is too."""
        return any(each.executable and not self.in_module(each.start) for each in self._regions)

    def pointers(self, values: Sequence[int]) -> list[int]:
        """Return those of `values` that could point to an object, once each and in order."""
        return [value for value in dict.fromkeys(values) if self.is_pointer(value)]

    def _page(self, start: int) -> bytes | None:
        if start not in self._pages:
            is_mapped = self.region(start) is not None
            self._pages[start] = self._fetch(self.untagged(start), PAGE) if is_mapped else None
        return self._pages[start]

    def pages_around(self, address: int, size: int) -> tuple[int, bytes]:
        """Return the start and contents of what is readable of the aligned block with `address`."""
        start = address - address % size
        end = start + size
        for region in (self.region(address), self.segment(address)):
            if region:
                start, end = max(start, region.start), min(end, region.end)
        data = None
        if start % PAGE == 0 and end % PAGE == 0 and self.region(address):
            data = self._fetch(start, end - start)
        if data is None:
            start = address - address % PAGE
            data = self._page(start)
        if data is None:
            raise Unreadable(address)
        return start, data

    def read_some(self, address: int, size: int) -> bytes:
        """Return up to `size` bytes: as many as can be read."""
        offset = address % PAGE
        if 0 < size <= PAGE - offset:  # nearly every read is within one page
            return (self._page(address - offset) or b"")[offset : offset + size]
        parts = []
        while size > 0:
            offset = address % PAGE
            page = self._page(address - offset)
            if page is None:
                break
            parts.append(page[offset : offset + size])
            address += PAGE - offset
            size -= PAGE - offset
        return b"".join(parts)

    def read(self, address: int, size: int) -> bytes:
        """Return exactly `size` bytes, or raise Unreadable."""
        data = self.read_some(address, size)
        if len(data) < size:
            raise Unreadable(address + len(data))
        return data

    def word_or_zero(self, address: int) -> int:
        """Return the word at `address`, or 0 if that is unreadable or misaligned.

        This suits a search, since no pointer check takes 0. It can't tell null from missing.
        """
        offset = address % PAGE
        page = self._page(address - offset)
        if page is None or offset % WORD:
            return 0
        word: int = _ONE_WORD.unpack_from(page, offset)[0]
        return word

    def u32_or_zero(self, address: int) -> int:
        """Return the 32-bit integer at `address`, or 0 if that is unreadable or misaligned."""
        return 0 if address % U32 else unsigned(self.read_some(address, U32))

    def words(self, address: int, count: int) -> tuple[int, ...]:
        """Return up to `count` words: as many as can be read."""
        return unpack_words(self.read_some(address, count * WORD))

    def vtable(self, instance: int) -> int | None:
        """Return the object's first word if that points into a module, as a vtable pointer does."""
        first = self.word_or_zero(instance)
        return first if self.in_module(first) else None

    def c_string(self, address: int, limit: int = MAX_STRING_BYTES) -> str | None:
        """Return the string at `address`, cut at `limit` bytes; None if it runs off the memory."""
        for size in (min(_SHORT_STRING_BYTES, limit), limit):
            data, terminator, _ = self.read_some(address, size).partition(b"\0")
            if terminator or len(data) == limit:
                return decode(data)
        return None

"""A program or a library as the search sees it, whatever its format."""

from __future__ import annotations

import bisect
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from lldb_helpers.base.finding import positions_of
from lldb_helpers.corefile.raw import Buffer

ERROR_BANNER = b"LLVM ERROR: "
# report_fatal_error prints the first, and each LLVMContext registers the second. A program that
# only links to LLVM, or reads its logs, doesn't have both.
_IN_EVERY_LLVM = (ERROR_BANNER, b"gc-transition")
# IR with its verifier has more code than this, so a smaller file needn't be read.
LEAST_CODE_BYTES = 512 << 10


class Span(NamedTuple):
    """A section."""

    address: int
    offset: int  # in the file
    size: int


class FunctionStarts(NamedTuple):
    """Where each function begins."""

    base: int
    offsets: Sequence[int]  # from the base, in rising order


class StrippedFile(ABC):
    """One file. Every address is the one that it is linked for."""

    processor: str  # as in LLVM's triples
    build_id: bytes | None
    is_fixed: bool  # it is not position-independent
    code: list[Span]
    constants: list[Span]
    zero_filled: list[range]  # the variables that start as zero

    def __init__(self, path: str, data: Buffer) -> None:
        self.path = path
        self.data = data

    def _span(self, address: int, offset: int, size: int) -> Span:
        """Return as much of a section as the file has. A damaged header may claim any size."""
        offset = min(offset, len(self.data))
        return Span(address, offset, min(size, len(self.data) - offset))

    @abstractmethod
    def _read_function_starts(self) -> FunctionStarts:
        """Return what the tables that stripping leaves say of that."""

    @cached_property
    def _starts(self) -> FunctionStarts:
        return self._read_function_starts()

    def _code_with(self, address: int) -> Span | None:
        return next((span for span in self.code if 0 <= address - span.address < span.size), None)

    def function_at(self, address: int) -> range | None:
        """Return the function that has `address`, with any padding that follows it."""
        base, offsets = self._starts
        span = self._code_with(address)
        following = bisect.bisect_right(offsets, address - base)
        if not span or not following or base + offsets[following - 1] < span.address:
            return None
        end = span.address + span.size
        if following < len(offsets):
            end = min(end, base + offsets[following])
        return range(base + offsets[following - 1], end)

    def read_code(self, addresses: range) -> bytes:
        """Return the code at those addresses, as far as one section has it."""
        span = self._code_with(addresses.start)
        if not span:
            return b""
        start = addresses.start - span.address
        end = min(start + len(addresses), span.size)
        return self.data[span.offset + start : span.offset + end]

    def addresses_of(self, wanted: bytes) -> Iterator[int]:
        """Yield each address at which the constants have those bytes."""
        for span in self.constants:
            for at in positions_of(self.data, wanted, span.offset, span.offset + span.size):
                yield span.address + at - span.offset

    @cached_property
    def holds_llvm(self) -> bool:
        """Whether a copy of LLVM is linked into it."""
        if sum(span.size for span in self.code) < LEAST_CODE_BYTES:
            return False
        return all(next(self.addresses_of(text), None) is not None for text in _IN_EVERY_LLVM)

"""Asks clang's SourceManager about SourceLocations.

A location is a number. Within one file it is the offset plus a constant, so locations compare.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from lldb_helpers.base.encoding import decode
from lldb_helpers.base.integers import high_half, low_half, pack_words
from lldb_helpers.engines.protocol import QUICK_SECONDS, STREAM
from lldb_helpers.engines.routines import Routine
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.report.model import SourceLine
from lldb_helpers.subjects.clang import routines
from lldb_helpers.subjects.clang.find import AST

_IS_IN_MACRO = 1 << 31
_FIRST_LOADED = 1 << 30  # those of precompiled files count down from the top
_PLACE = re.compile(r".+:\d+:(\d+)", re.DOTALL)
_USER_FILES = (0, 3)  # C_User and C_User_ModuleMap
_BYTES_AT_EACH_SIDE = 120  # of the caret; generated code has lines of megabytes
_MAX_INCLUDE_DEPTH = 32
_LINE_END = re.compile(rb"[\r\n\0]")
_BYTE_ORDER_MARK = "\ufeff"
_CUT = "..."


class Range(NamedTuple):
    """Where a node's first token starts, and where its last one does. Either is 0 if unknown."""

    begin: int
    end: int

    def has(self, location: int) -> bool:
        """Return whether the location is in the range."""
        return 0 < self.begin <= location <= self.end


def is_in_macro(location: int) -> bool:
    """Return whether the location is in the expansion of a macro, and so in no file."""
    return bool(location & _IS_IN_MACRO)


def is_precompiled(location: int) -> bool:
    """Return whether a location in a file is from a precompiled header or a module."""
    return location >= _FIRST_LOADED


class Locations:
    """The source files of one AST."""

    def __init__(self, compiler: Compiler, ast: AST) -> None:
        self._compiler = compiler
        self._manager = ast.source_manager
        self._answers: dict[tuple[Routine, tuple[int, ...]], int] = {}
        self._texts: dict[int, str] = {}

    def _ask(self, routine: Routine, *arguments: int) -> int:
        """Return what one of the SourceManager's methods does, or 0 if the call fails."""
        if (routine, arguments) not in self._answers:
            answer = self._compiler.call(routine, self._manager, *arguments, seconds=QUICK_SECONDS)
            self._answers[routine, arguments] = answer.value if answer.returned else 0
        return self._answers[routine, arguments]

    def in_file(self, location: int) -> int:
        """Return the location, or for one in a macro the place where the user wrote it."""
        if not is_in_macro(location):
            return location
        return low_half(self._ask(routines.FILE_LOCATION, location))

    def range_in_file(self, source_range: int) -> Range:
        """Return the same for a SourceRange, as a function returns it."""
        return Range(self.in_file(low_half(source_range)), self.in_file(high_half(source_range)))

    def with_includes(self, location: int) -> Iterator[int]:
        """Yield a location in a file, then that of the file's #include, and so on outwards."""
        yield location
        file = low_half(self._ask(routines.FILE_ID, location))
        for _ in range(_MAX_INCLUDE_DEPTH):
            file_and_offset = self._ask(routines.INCLUDED_FROM, file) if file else 0
            file = low_half(file_and_offset)
            start = self._ask(routines.LOCATION_OF_LINE, file, 1, 1) if file else 0
            if not start:
                return
            yield low_half(start) + high_half(file_and_offset)

    def _printed(self, location: int) -> str:
        if location not in self._texts:
            stored = self._compiler.engine.store(pack_words(location))
            printed = self._compiler.call(routines.PRINT_LOCATION, stored, STREAM, self._manager)
            self._texts[location] = printed.text if printed.returned else ""
        return self._texts[location]

    def text(self, location: int) -> str | None:
        """Return `file:line:col`, or None if clang knows no such location."""
        printed = self._printed(self.in_file(location)) if location else ""
        return printed if _PLACE.fullmatch(printed) else None

    def expansion_text(self, location: int) -> str:
        """Return the place that clang's stack entries give: in a macro, where its use starts."""
        return self._printed(location).partition(" <Spelling=")[0] if location else ""

    def is_in_system_header(self, location: int) -> bool:
        """Return whether the code is a library's, in which clang would give no warnings."""
        kind = self._ask(routines.FILE_CHARACTERISTIC, self.in_file(location))
        return low_half(kind) not in _USER_FILES

    def source_between(self, begin: int, end: int) -> bytes | None:
        """Return the text from one location up to a later one; None unless they share a file."""
        first, last = (self._ask(routines.CHARACTER_DATA, each) for each in (begin, end))
        if not first or not last or last - first != end - begin:
            return None
        return self._compiler.memory.read_some(first, end - begin)

    def source_line(self, location: int) -> SourceLine | None:
        """Return the line that has the location, as clang's own buffer holds it."""
        place = _PLACE.fullmatch(self.text(location) or "")
        address = self._ask(routines.CHARACTER_DATA, self.in_file(location)) if place else 0
        if not place or not address:
            return None
        memory, bytes_before = self._compiler.memory, int(place[1]) - 1
        kept = min(bytes_before, _BYTES_AT_EACH_SIDE)
        data = memory.read_some(address - kept, kept + _BYTES_AT_EACH_SIDE + 1)
        if len(data) <= kept or _LINE_END.search(data[:kept]):
            return None
        rest = _LINE_END.split(data[kept:])[0]
        before = decode(data[:kept]).removeprefix(_BYTE_ORDER_MARK)
        if kept < bytes_before:
            before = _CUT + before
        after = decode(rest) + (_CUT if len(rest) > _BYTES_AT_EACH_SIDE else "")
        return SourceLine(before + after, caret=len(before) + 1)

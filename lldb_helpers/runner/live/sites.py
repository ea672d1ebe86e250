"""Where in a program or library the tracer stops, whatever the file is called."""

from __future__ import annotations

import enum
import os
import re
from functools import cached_property
from typing import NamedTuple, Union

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.integers import PAGE, WORD
from lldb_helpers.corefile.elf.image import ElfFile, parse_elf
from lldb_helpers.corefile.elf.symbol_tables import SymbolTables
from lldb_helpers.corefile.raw import map_file
from lldb_helpers.engines.finders import find_routine
from lldb_helpers.engines.routines import Routine
from lldb_helpers.llvm import routines as llvm
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.reasons import Reason
from lldb_helpers.runner.live import identity
from lldb_helpers.runner.live.cpu import HOST
from lldb_helpers.stripped.elf import StrippedElf
from lldb_helpers.stripped.file import LEAST_CODE_BYTES
from lldb_helpers.subjects.bitcode import routines as bitcode
from lldb_helpers.subjects.ir.routines import ANY_CHECK_FAILED, VERIFIER_METHODS
from lldb_helpers.subjects.mlir import routines as mlir

_CODE_BYTES = 16  # of a site, to check that a process has this very file
_UNREADABLE = (OSError, HelperError, MemoryError)  # the last two under `ulimit -v`
_WORTH_CACHING = 4_000  # symbols take about as long to search as the cache takes to import


class Hook(enum.Enum):
    """A stop that the tracer deals with by itself."""

    LIBRARY_LOADED = enum.auto()
    PTRACE = enum.auto()  # a process can have only one tracer
    NEW_IDENTITY = enum.auto()
    LEAK_CHECK = enum.auto()  # LeakSanitizer is a tracer too, but makes the system call itself
    EXIT = enum.auto()
    IMMEDIATE_EXIT = enum.auto()


Role = Union[Reason, Hook]


class Stop(NamedTuple):
    """A routine to stop at, and why."""

    routine: Routine
    role: Role
    kind: Kind | None = None  # for the report, if lldb can't be had
    only_if: tuple[int, int] | None = None  # an argument's position and value


def _c_function(*symbols: str) -> Routine:
    return Routine(symbols[0], symbols)


_ERROR_CODE_ARGUMENT = 2

STOPS = (
    Stop(llvm.REPORT_FATAL_ERROR, Reason.SINK, Kind.FATAL_ERROR),
    Stop(llvm.REPORT_BAD_ALLOC, Reason.SINK, Kind.OUT_OF_MEMORY),
    Stop(llvm.UNREACHABLE, Reason.SINK, Kind.UNREACHABLE),
    Stop(llvm.FAILED_ASSERTION, Reason.SINK, Kind.ASSERTION),
    *(Stop(stop, Reason.SANITIZER_ERROR, Kind.SANITIZER) for stop in llvm.SANITIZER_STOPS),
    Stop(bitcode.READER_ERROR, Reason.SUBJECT_STOP),
    *(Stop(stop, Reason.SUBJECT_STOP) for stop in mlir.ERROR_STOPS),
    Stop(_c_function("_dl_debug_state"), Hook.LIBRARY_LOADED),
    Stop(_c_function("ptrace"), Hook.PTRACE),
    *(Stop(_c_function(call), Hook.NEW_IDENTITY) for call in identity.CALLS),
    Stop(_c_function("__lsan_do_leak_check"), Hook.LEAK_CHECK),
    Stop(_c_function("__lsan_do_recoverable_leak_check"), Hook.LEAK_CHECK),
    Stop(_c_function("exit"), Hook.EXIT),
    Stop(_c_function("_exit"), Hook.IMMEDIATE_EXIT),
)
_SYMBOLS = [symbol for stop in STOPS for symbol in stop.routine.symbols]


class Site(NamedTuple):
    """The first instruction of a routine that we stop at."""

    offset: int  # in the file
    code: bytes
    stop: Stop
    distance_to_return: int = 0  # in bytes, to any other return instruction; 0 if none is near


def _is_of_glibc(path: str) -> bool:
    """Return whether it is one of the libraries that export whatever we stop at in them."""
    return os.path.basename(path).startswith(("libc.so.", "libm.so.", "ld-linux"))


class _Image:
    """A file's functions, as a finder takes them."""

    def __init__(self, elf: ElfFile, path: str) -> None:
        self._elf = elf
        self._path = path
        tables = SymbolTables(elf, path, with_debug_file=not _is_of_glibc(path))
        if tables.search_length < _WORTH_CACHING:
            self.functions = tables.functions(_SYMBOLS, [VERIFIER_METHODS])
        else:
            from lldb_helpers.runner.live.symbol_cache import cached_functions

            self.functions = cached_functions(path, tables, _SYMBOLS, [VERIFIER_METHODS])

    def definitions(self, symbol: str) -> list[int]:
        return self.functions.get(symbol, [])

    @cached_property
    def _file(self) -> StrippedElf:
        return StrippedElf(self._path, self._elf)

    @cached_property
    def is_stripped_llvm(self) -> bool:
        if _is_of_glibc(self._path) or len(self._elf.data) < LEAST_CODE_BYTES:
            return False
        return not self.definitions(llvm.REPORT_FATAL_ERROR.symbols[0]) and self._file.holds_llvm

    def searched(self, routine: Routine) -> list[int]:
        if not routine.clue or not self.is_stripped_llvm:
            return []
        from lldb_helpers.stripped.findings import findings_of

        return findings_of(self._file).candidates(routine.name, routine.clue)


def _stops_by_address(symbols: _Image) -> dict[int, Stop]:
    stops = {address: stop for stop in STOPS for address in find_routine(stop.routine, symbols)}
    # A healthy compile makes such errors too, and lldb must not be started for those.
    for address in stops.keys() & find_routine(bitcode.CREATE_STRING_ERROR, symbols):
        condition = (_ERROR_CODE_ARGUMENT, bitcode.CORRUPTED_BITCODE)
        stops[address] = stops[address]._replace(only_if=condition)
    for name, addresses in symbols.functions.items():
        if name.startswith(VERIFIER_METHODS) and (check := re.match(ANY_CHECK_FAILED, name)):
            reason = Reason.DEBUG_INFO_CHECK if check["debug_info"] else Reason.VERIFIER_CHECK
            stops.update(dict.fromkeys(addresses, Stop(_c_function(name), reason)))
    return stops


def _distance_to_return(elf: ElfFile, offset: int) -> int:
    """Return how far on the same page the next return instruction is, or 0."""
    assert HOST
    rest_of_page = elf.data[offset : offset + PAGE - offset % PAGE]
    distance = rest_of_page.find(HOST.ret, len(HOST.trap))
    return distance if distance > 0 and distance % len(HOST.ret) == 0 else 0


def _sites_of(elf: ElfFile, image: _Image) -> list[Site]:
    sites = []
    for address, stop in _stops_by_address(image).items():
        offset = elf.file_offset(address)
        if offset is not None and offset + _CODE_BYTES <= len(elf.data):
            code = elf.data[offset : offset + _CODE_BYTES]
            sites.append(Site(offset, code, stop, _distance_to_return(elf, offset)))
    return sites


class CodeFile:
    """A file that some process runs. One that we can't read has no sites."""

    def __init__(self, path: str) -> None:
        self.sites: list[Site] = []
        self.holds_llvm = False  # it has LLVM's own code
        try:
            elf = parse_elf(map_file(path))
            if elf and HOST and elf.machine == HOST.elf_machine and elf.words.size == WORD:
                image = _Image(elf, path)
                if image.functions or image.is_stripped_llvm:
                    self.sites = _sites_of(elf, image)
                has_sink = any(site.stop.routine == llvm.REPORT_FATAL_ERROR for site in self.sites)
                self.holds_llvm = has_sink or image.is_stripped_llvm
        except _UNREADABLE:
            pass


class CodeFiles:
    """Reads each file once, for all the processes of a command."""

    def __init__(self) -> None:
        self._by_identity: dict[tuple[int, int, int], CodeFile] = {}

    def get(self, path: str, status: os.stat_result) -> CodeFile:
        """Return the file at `path`. A build may replace a compiler and run it again."""
        key = (status.st_dev, status.st_ino, status.st_ctime_ns)
        if key not in self._by_identity:
            self._by_identity[key] = CodeFile(path)
        return self._by_identity[key]

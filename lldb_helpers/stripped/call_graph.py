"""Which functions use a string, and which call which, from a scan of the code's bytes.

Nothing is disassembled, so an edge may be a chance match. A jump to another function is a call.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from lldb_helpers.base.integers import ADDRESS_SPACE
from lldb_helpers.base.memo import Memo
from lldb_helpers.platforms.detect import arch_of
from lldb_helpers.platforms.protocol import SCAN_BYTES
from lldb_helpers.stripped.clue import Clue
from lldb_helpers.stripped.file import ERROR_BANNER, StrippedFile

Function = range  # its addresses
_Scanner = Callable[[bytes, int], list[int]]  # gives addresses in the code that starts at one

_EVERYWHERE = range(ADDRESS_SPACE)
_NEAR_BYTES = 512 << 10  # most callers are in the same source file, which a linker keeps together
_CORE_BYTES = 8 << 20  # a linker puts Support and IR this near report_fatal_error
_OVERLAP_BYTES = 256  # between two pieces of a scan, for instructions that go together
_MAX_COPIES = 8  # of a string; a linker merges most
# A level with more functions than this has the users of the one that is sought.
_MAX_NEAR_LEVEL = 64
_MAX_FAR_LEVEL = 16
_MAX_FUNCTION_BYTES = 256 << 10


def _smallest_first(functions: Iterable[Function]) -> list[Function]:
    return sorted(set(functions), key=lambda function: (len(function), function.start))


def around(function: Function) -> range:
    """Return the addresses that are near a function."""
    return range(function.start - _NEAR_BYTES, function.stop + _NEAR_BYTES)


class CallGraph(Memo):
    """The functions of one file. Each list of them has the smallest first."""

    def __init__(self, file: StrippedFile) -> None:
        super().__init__()
        self._file = file
        self._arch = arch_of(file.processor)

    def _scan(self, scanner: _Scanner, within: range) -> list[Function]:
        """Return the functions in which the scanner finds something."""
        found = []
        for span in self._file.code:
            end = min(span.address + span.size, within.stop)
            for start in range(max(span.address, within.start), end, SCAN_BYTES - _OVERLAP_BYTES):
                code = self._file.read_code(range(start, min(start + SCAN_BYTES, end)))
                found += scanner(code, start)
        return _smallest_first(filter(None, map(self._file.function_at, found)))

    def _using(self, address: int, within: range) -> list[Function]:
        scanner = partial(self._arch.uses_of_address, address=address, is_fixed=self._file.is_fixed)
        return self._scan(scanner, within)

    def uses(self, function: Function, address: int) -> bool:
        """Return whether the function computes that address."""
        return bool(self._using(address, function))

    def _users_of(self, text: bytes, places: list[range]) -> list[Function]:
        copies = itertools.islice(self._file.addresses_of(text + b"\0"), _MAX_COPIES)
        users = (user for copy in copies for place in places for user in self._using(copy, place))
        return _smallest_first(users)

    def _llvms_core(self) -> list[range]:
        """Return where LLVM's basic libraries are. After BOLT, they are in no one place."""
        if sum(span.size > _NEAR_BYTES for span in self._file.code) > 1:
            return []
        users = self.mentioning(ERROR_BANNER)
        return [range(user.start - _CORE_BYTES, user.stop + _CORE_BYTES) for user in users]

    def _mentioning(self, text: bytes) -> list[Function]:
        likely = [] if text == ERROR_BANNER else self._llvms_core()
        return self._users_of(text, likely) or self._users_of(text, [_EVERYWHERE])

    def mentioning(self, text: bytes) -> list[Function]:
        """Return the functions that use a string: only those in LLVM's core, if any is there."""
        return self.once(CallGraph._mentioning, text)

    def _callers(self, function: Function, within: range) -> list[Function]:
        found = self._scan(partial(self._arch.branches_into, function=function), within)
        return [caller for caller in found if caller != function]

    def callers(self, function: Function, within: range = _EVERYWHERE) -> list[Function]:
        """Return the functions at those addresses that call `function`."""
        return self.once(CallGraph._callers, function, within)

    def callees(self, function: Function) -> list[Function]:
        """Return the functions that it calls directly."""
        code = self._file.read_code(function[:_MAX_FUNCTION_BYTES])
        targets = {branch.target for branch in self._arch.direct_branches(code, function.start)}
        found = filter(None, map(self._file.function_at, targets))
        return _smallest_first(each for each in found if each.start in targets and each != function)

    def _levels_up(self, text: bytes, distance: int, near: bool) -> list[Function]:
        level = self.mentioning(text)
        for _ in range(distance):
            if len(level) > (_MAX_NEAR_LEVEL if near else _MAX_FAR_LEVEL):
                return []
            level = _smallest_first(
                caller
                for function in level
                for caller in self.callers(function, around(function) if near else _EVERYWHERE)
            )
        return level

    def _levels_down(self, level: list[Function], distance: int) -> list[Function]:
        for _ in range(distance):
            level = _smallest_first(each for one in level for each in self.callees(one))
        return level

    def candidates(self, clue: Clue, far: bool = True) -> Iterator[Function]:
        """Yield each function that the clue may lead to, once, and the likeliest first.

        Callers that are `far` take a scan of all the code for each function, so they come last.
        """
        seen: set[Function] = set()
        for near in (True, False) if far else (True,):
            for up, down in itertools.product(clue.callers_up, clue.callees_down):
                level = self._levels_down(self._levels_up(clue.text, up, near), down)
                yield from (function for function in level if function not in seen)
                seen.update(level)

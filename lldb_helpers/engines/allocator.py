"""Finds the allocator of a static, stripped program, so that an engine can replace it.

The allocator may be locked or corrupt, so it is never what is tried. A candidate is replaced by
the helper's own function, and is proved if one of LLVM's functions then works through it.
"""

from __future__ import annotations

import itertools
import struct
from collections.abc import Callable, Iterable
from functools import partial

from lldb_helpers.base.integers import WORD, unsigned
from lldb_helpers.engines import routines
from lldb_helpers.engines.confined.engine import ConfinedEngine
from lldb_helpers.engines.routines import Routine
from lldb_helpers.engines.trials import Search, Trial
from lldb_helpers.stripped.call_graph import Function, around
from lldb_helpers.stripped.clue import Clue
from lldb_helpers.stripped.findings import searching

_CHECKS_ALLOCATION = b"Allocation failed"  # safe_malloc, safe_calloc and safe_realloc
_GROWS_VECTOR = Clue(b"SmallVector unable to grow. Requested capacity (", callers_up=(0, 1, 2))
_GROWS_VECTOR_BEFORE_11 = Clue(b"SmallVector capacity overflow during allocation")

_BLOCK_BYTES = 204  # the table of a StringMap of _BUCKETS; each proof asks for as much
_BUCKETS = 16
_ALIGNMENT = 16
_CONTENTS = b"contents"
_VECTOR = struct.Struct("<QII")  # its elements, its size and its capacity
_STRING_MAP = struct.Struct("<QIIII")  # its table, buckets, items, tombstones and an item's size
_MAX_TRIALS = 64  # for each function
_OPERATOR_NEW_BYTES = 256
_MAX_OPERATORS_NEW = 12  # with the forms for arrays, and those that don't throw
_GETTER_BYTES = 32  # of std::get_new_handler

# Calls the trial's function, and says whether that has used the block that is next to be given.
_Use = Callable[[Trial, int], bool]


def _first_word(engine: ConfinedEngine, address: int) -> int:
    return unsigned(engine.read(address, WORD))


def _grows(trial: Trial, block: int, from_inline_storage: bool) -> bool:
    """Return whether `SmallVectorBase::grow_pod` moves a vector's elements to the block."""
    engine = trial.engine
    elements = engine.store(_CONTENTS)
    vector = engine.store(_VECTOR.pack(elements, len(_CONTENTS), len(_CONTENTS)))
    inline_storage = elements if from_inline_storage else vector
    return (
        trial.call(vector, inline_storage, _BLOCK_BYTES, 1).returned
        and _first_word(engine, vector) == block
        and engine.read(block, len(_CONTENTS)) == _CONTENTS
    )


def _makes_table(trial: Trial, block: int) -> bool:
    """Return whether `StringMapImpl::init` takes the block for its table."""
    string_map = trial.engine.store(bytes(_STRING_MAP.size))
    made = trial.call(string_map, _BUCKETS)
    return made.returned and _first_word(trial.engine, string_map) == block


def _returns_table(trial: Trial, block: int) -> bool:
    """Return whether `createTable` gives the block, where `init` hasn't inlined that."""
    return trial.call(_BUCKETS).value == block


def _frees_table(trial: Trial, _block: int) -> bool:
    """Return whether `StringMapImpl::RehashTable` gives a full table back."""
    engine = trial.engine
    table = engine.store(bytes(_BLOCK_BYTES))
    string_map = engine.store(_STRING_MAP.pack(table, _BUCKETS, _BUCKETS, 0, WORD))
    return trial.call(string_map).returned and engine.store(bytes(_BLOCK_BYTES)) == table


def _returns_block(trial: Trial, block: int) -> bool:
    """Return whether an `operator new` gives the block."""
    return trial.call(_BLOCK_BYTES, _ALIGNMENT).value == block


class _Finder:
    """The search of one file."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self._graph = search.copy.findings.graph
        self._arch = search.snapshot.platform.arch
        self.found: dict[Routine, Function] = {}

    def with_room_for_jump(self, function: Function) -> Function:
        """Return the function, or the one that it only jumps to."""
        if len(function) >= len(self._arch.absolute_jump(0)):
            return function
        return next(iter(self._graph.callees(function)), function)

    def _works(self, trial: Trial, replaced: dict[Routine, Function], use: _Use) -> bool:
        engine = trial.engine
        for routine, function in replaced.items():
            jump = self._arch.absolute_jump(engine.stand_in(routine.name))
            engine.write(self.with_room_for_jump(function).start + self._search.copy.bias, jump)
        block = engine.store(bytes(_BLOCK_BYTES))
        engine.call(engine.stand_in(routines.FREE.name), block)  # so it is the next to be given
        return use(trial, block)

    def _find(
        self,
        routine: Routine,
        users: Iterable[Function],
        use: _Use,
        also_replaced: Iterable[Routine] = (),
    ) -> bool:
        """Look for the routine among the callees of `users`, and return whether it is proved."""
        others = {other: self.found[other] for other in also_replaced}
        pairs = (
            (user, callee)
            for user in users
            for callee in self._graph.callees(user)
            if callee not in self.found.values()
        )
        for user, callee in itertools.islice(pairs, _MAX_TRIALS):
            proof = partial(self._works, replaced={**others, routine: callee}, use=use)
            if self._search.holds(proof, user.start, own_heap=False):
                self.found[routine] = callee
                return True
        return False

    def _rehashers(self, users: list[Function]) -> list[Function]:
        """Return what may be `RehashTable`, which calls calloc itself or through `createTable`."""
        graph = self._graph
        direct = [user for user in users if self.found[routines.CALLOC] in graph.callees(user)]
        return direct + [caller for user in direct for caller in graph.callers(user, around(user))]

    def _operators_new(self) -> list[Function]:
        """Return each `operator new`. Like the plain one, all call `std::get_new_handler`."""
        graph = self._graph
        malloc = self.found[routines.MALLOC]
        is_plain_new = partial(self._works, replaced={routines.MALLOC: malloc}, use=_returns_block)
        for caller in graph.callers(malloc):
            if len(caller) > _OPERATOR_NEW_BYTES:
                break
            small = [each for each in graph.callees(caller) if len(each) <= _GETTER_BYTES]
            getters = [each for each in small if not graph.callees(each)]
            if getters and self._search.holds(is_plain_new, caller.start, own_heap=False):
                for siblings in map(graph.callers, getters):
                    if 1 < len(siblings) <= _MAX_OPERATORS_NEW:
                        return siblings
        return []

    def find_all(self) -> bool:
        """Return whether enough was found. Blocks of two allocators must never meet."""
        graph = self._graph
        users = graph.mentioning(_CHECKS_ALLOCATION)
        clues = (_GROWS_VECTOR, _GROWS_VECTOR_BEFORE_11)
        growers = [each for clue in clues for each in graph.candidates(clue, far=False)]
        growers = [each for each in growers if each in users]
        if not (
            self._find(routines.MALLOC, growers, partial(_grows, from_inline_storage=True))
            and self._find(routines.REALLOC, growers, partial(_grows, from_inline_storage=False))
        ):
            return False
        in_support = [user for user in users if user.start in around(growers[0])]
        uses = (_makes_table, _returns_table)
        if not any(self._find(routines.CALLOC, in_support, use) for use in uses):
            return False
        rehashers = self._rehashers(in_support)
        if not self._find(routines.FREE, rehashers, _frees_table, [routines.CALLOC]):
            return False
        # An LLVM that was built as C++14 has no aligned `new`.
        operators = self._operators_new()
        for aligned in (routines.MEMALIGN, routines.POSIX_MEMALIGN):
            if self._find(aligned, operators, _returns_block):
                break
        return True


def find_allocator(search: Search) -> None:
    """Keep the allocator's functions among the file's findings, if all of them can be proved."""
    findings = search.copy.findings
    if findings.get(routines.MALLOC.name) or not search.can_try_on_process_heap:
        return
    finder = _Finder(search)
    with searching(search.copy.file, routines.MALLOC.name):
        if not finder.find_all():
            return
    for routine, function in reversed(finder.found.items()):  # malloc says that all are there
        findings.keep(routine.name, [finder.with_room_for_jump(function).start])

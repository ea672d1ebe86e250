"""One thread of a stopped compiler, and the means to question it."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from functools import cached_property

from lldb_helpers.base.errors import error_line, wants_traceback
from lldb_helpers.base.memo import Memo
from lldb_helpers.base.memory_limit import memory_limit, out_of_memory
from lldb_helpers.engines.allocator import find_allocator
from lldb_helpers.engines.choice import open_engine
from lldb_helpers.engines.image import ThreadImage
from lldb_helpers.engines.protocol import (
    CALL_SECONDS,
    QUICK_SECONDS,
    STREAM,
    Argument,
    Ending,
    Engine,
    Result,
)
from lldb_helpers.engines.routines import MALLOC, STREAM_WRITE, Routine
from lldb_helpers.engines.trials import Proof, Search
from lldb_helpers.llvm import pretty_stack
from lldb_helpers.llvm.probe import writes_to_stream
from lldb_helpers.llvm.routines import SAVE_PRETTY_STACK
from lldb_helpers.llvm.unlinked_entries import unlinked_entries
from lldb_helpers.platforms.protocol import Platform
from lldb_helpers.process.snapshot import Snapshot
from lldb_helpers.process.stack import Stack

_NO_SYMBOL = "the binary has no symbol for LLVM's function; use a copy of it that isn't stripped"
_NO_COPY = (
    "the process holds several copies of LLVM, and this thread is in none of them; "
    "stop in the one that is compiling"
)
# To give a line of a precompiled header, clang opens its source, which a confined copy may not do.
_REFUSED_FILE = re.compile(r"(\x1b\[[\d;]*m)*fatal error: .*cannot open file .*\n")


class Compiler(Memo):
    """A thread's memory, frames and routines. Use it in a `with` block.

    Each part is set up when first needed. Whatever falls short of a full answer adds a warning.
    """

    def __init__(self, snapshot: Snapshot, stack: Stack, may_run_code: bool = True) -> None:
        """Without `may_run_code`, no engine that runs code in the process itself is used."""
        super().__init__()
        self.snapshot = snapshot
        self.stack = stack
        self.memory = snapshot.memory
        self.symbols = snapshot.symbols
        self.warnings = list(snapshot.integrity.warnings)
        self._image = ThreadImage(stack)
        self._may_run_code = may_run_code
        self._engine: Engine | None = None
        self._addresses: dict[Routine, int | None] = {}
        self._proofs: dict[Routine, Proof] = {}
        self._search: Search | None = None
        self._entry_texts: dict[int, str] = {}

    def __enter__(self) -> Compiler:
        return self

    def __exit__(self, *_: object) -> None:
        if self._engine:
            self._engine.close()
        if self._search:
            self._search.close()

    def warn(self, warning: str) -> None:
        """Tell the user, once, of something that is missing or doubtful."""
        if warning not in self.warnings:
            self.warnings.append(warning)

    @contextlib.contextmanager
    def warnings_apart(self) -> Iterator[list[str]]:
        """Give a list that gets the block's new warnings, in place of the compiler's own."""
        earlier = list(self.warnings)
        apart: list[str] = []
        try:
            yield apart
        finally:
            apart += self.warnings[len(earlier) :]
            self.warnings = earlier

    @contextlib.contextmanager
    def on_thread(self, stack: Stack) -> Iterator[Compiler]:
        """Give the compiler of one of the process's threads, whose warnings become this one's."""
        if stack is self.stack:
            yield self
            return
        with Compiler(self.snapshot, stack, self._may_run_code) as other:
            yield other
        for warning in other.warnings:
            self.warn(warning)

    @contextlib.contextmanager
    def optional_part(self) -> Iterator[None]:
        """Turn an error in the block into a warning: bad memory must not cost the whole report."""
        try:
            yield
        except Exception as error:
            if wants_traceback(error):
                raise
            self.warn(f"part of the report is missing: {error_line(error)}")

    @cached_property
    def platform(self) -> Platform:
        """The process's platform, with the C++ library of this thread's copy of LLVM."""
        return self.snapshot.platform_of_llvm(self._image.definitions)

    @property
    def engine(self) -> Engine:
        """The best engine that can serve, which is started at the first use."""
        if not self._engine:
            self._start_search()
            self._engine = open_engine(self.snapshot, self.stack, self._may_run_code)
            if self._engine.notice:
                self.warn(self._engine.notice)
        return self._engine

    @property
    def started_engine(self) -> Engine | None:
        """The engine, if anything has needed one yet."""
        return self._engine

    @property
    def is_stripped(self) -> bool:
        """Whether the copy of LLVM that this thread is in has no symbols at all."""
        return self._image.stripped is not None

    def _start_search(self) -> Search | None:
        """Return the search, if this copy of LLVM has no symbols.

        It starts with the routines that engines need themselves.
        """
        if not self._search and (copy := self._image.stripped):
            self._search = Search(self.snapshot, self.stack, copy)
            if not self._image.address_of(MALLOC):
                find_allocator(self._search)
            if not self._image.address_of(STREAM_WRITE):
                self._search.find(STREAM_WRITE, writes_to_stream)
        return self._search

    def offer_proof(self, routine: Routine, proof: Proof) -> None:
        """Say how to tell the routine from the other candidates, should it have no symbol."""
        if routine not in self._proofs:
            self._proofs[routine] = proof
            if self._addresses.get(routine) is None:
                self._addresses.pop(routine, None)  # so that it is looked for again

    def _find(self, routine: Routine) -> int | None:
        address = self._image.address_of(routine)
        if address is None and routine in self._proofs and (search := self._start_search()):
            address = search.find(routine, self._proofs[routine])
            if search.copy.findings.warning:
                self.warn(search.copy.findings.warning)
        return address

    def address_of(self, routine: Routine) -> int | None:
        """Return where the routine is, in the copy of LLVM that this thread is in."""
        if routine not in self._addresses:
            self._addresses[routine] = self._find(routine)
        return self._addresses[routine]

    @property
    def llvm_files(self) -> set[str]:
        """The file of each of the process's copies of LLVM, as far as symbols show them."""
        return self._image.llvm_files

    @property
    def why_not_found(self) -> str:
        """The cause and the remedy, for a routine that has no address."""
        if self._image.is_ambiguous:
            return _NO_COPY
        if memory_limit() and self.memory.has_code_outside_modules:
            return out_of_memory("lldb has not read the symbols of all the process's code")
        search = self._start_search()
        return search.why_not_found() if search else _NO_SYMBOL

    def has(self, routine: Routine) -> bool:
        """Return whether the routine was found, whether or not an engine can call it."""
        return self.address_of(routine) is not None

    def first_found(self, *routines: Routine) -> Routine | None:
        """Return the first of those that is there. None is searched for if another is known."""
        known = filter(self._image.address_of, routines)
        return next(known, None) or next(filter(self.has, routines), None)

    def can_call(self, routine: Routine) -> bool:
        """Return whether the routine was found, and an engine can call it."""
        return self.has(routine) and self.engine.can_call

    def call(self, routine: Routine, *arguments: Argument, seconds: float = CALL_SECONDS) -> Result:
        """Call one of the compiler's functions. Any may be missing, or fail with partial text."""
        address = self.address_of(routine)
        if address is None:
            return Result(Ending.NOT_FOUND, problem=self.why_not_found)
        return self.engine.call(address, *arguments, seconds=seconds)

    @cached_property
    def entries(self) -> list[pretty_stack.Entry]:
        """The pretty stack trace, innermost first."""
        entries = pretty_stack.entries_in_thread_storage(self.stack)
        if entries is None and self.has(SAVE_PRETTY_STACK):
            entries = pretty_stack.chain(self.stack, self.call(SAVE_PRETTY_STACK).value)
        if not entries and (copy := self._image.stripped):
            return unlinked_entries(self.stack, copy)
        return entries or []

    def entry_text(self, entry: pretty_stack.Entry) -> str:
        """Return what LLVM prints for an entry; empty if that can't be had."""
        if entry.address not in self._entry_texts:
            method = entry.print_method
            printed = self.engine.call(method, entry.address, STREAM, seconds=QUICK_SECONDS)
            is_cut = printed.ending is Ending.MISSING_MEMORY
            if is_cut:
                self.warn(f"an entry of LLVM's stack dump is left out: {printed.problem}")
            text = "" if is_cut else _REFUSED_FILE.sub("", printed.text)
            self._entry_texts[entry.address] = text.strip()
        return self._entry_texts[entry.address]

"""Who made a write: the code that meant it, with its pass and its backtrace."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from lldb_helpers.base.cxx_names import shorten
from lldb_helpers.base.integers import WORD
from lldb_helpers.diagnosis.blame.timeline import Event, arrival
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.passes.entries import pass_entries
from lldb_helpers.llvm.passes.running import frames_of_pass
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.process.after_write import frames_at_write
from lldb_helpers.process.backtrace import row_of
from lldb_helpers.process.stack import Frame
from lldb_helpers.report.model import BacktraceRow
from lldb_helpers.subjects.ir.plumbing import is_library, plumbing_depth

_MAX_ROWS = 12

# For names as `shorten` leaves them.
_READER = re.compile(
    r"llvm::(LLParser::|BitcodeModule::|parse(IR|Assembly|Bitcode)|getLazy(IR|Bitcode)"
    r"|(Module|GlobalValue)::materialize|MIRParser::parseIRModule)|BitcodeReader::"
)
COPIES = re.compile(r"llvm::Instruction::clone\(")
REMAPS = re.compile(r"llvm::ValueMapper::")
REPLACES_USES = re.compile(  # with a value that is meant to be equal
    r"llvm::(Value::(doRAUW|replace\w*Uses)|formLCSSA|SSAUpdater::|PredicateInfo)"
)
_LEGACY_METHODS = {  # by their manager
    "FPPassManager": "runOnFunction",
    "LPPassManager": "runOnLoop",
    "RGPassManager": "runOnRegion",
    "CGPassManager": "runOnSCC",
    "MPPassManager": "runOnModule",
    "PassManagerImpl": "runOnModule",
}
_LEGACY_MANAGER = re.compile("|".join(_LEGACY_METHODS))
_PASS_MODEL = "llvm::detail::PassModel<"


class Call(NamedTuple):
    """A call that has yet to return."""

    function: int | None  # its first instruction
    return_address: int
    callers_sp: int

    @property
    def end(self) -> Event:
        """The event of its return."""
        return arrival(self.return_address, self.callers_sp)

    def is_at_its_edge(self, sp: int) -> bool:
        """Return whether a stack pointer is that of its first or its last instruction."""
        return self.callers_sp - sp in (0, WORD)  # a call may push its return address


class Author(NamedTuple):
    """Who made a write."""

    call: Call | None  # its call of the plumbing; None if the plumbing is inlined in it
    pass_call: Call | None  # the pass manager's call of the pass
    returns: frozenset[Event]  # of all the thread's calls, which a tail call doesn't alter
    frame: int
    symbol: str | None
    source: str | None
    backtrace: list[BacktraceRow]  # from the plumbing that it called, out to the pass
    from_input: bool

    def is_within(self, function: re.Pattern[str]) -> bool:
        """Return whether the write was made by one of the functions with such a name."""
        return any(function.match(row.symbol or "") for row in self.backtrace)


def _call_of(frame: Frame) -> Call | None:
    caller = frame.caller
    while caller and caller.is_tail_call:
        caller = caller.caller
    if not caller or frame.is_inlined or frame.is_tail_call:
        return None
    return Call(frame.location.start, caller.pc, caller.sp)


def _outermost_call(frames: Sequence[Frame]) -> Call | None:
    return next(filter(None, map(_call_of, reversed(frames))), None)


def _frames_of_pass(compiler: Compiler, frames: list[Frame]) -> list[Frame] | None:
    """Return the innermost pass's frames. A manager with no name is known by its stack entry."""
    named = frames_of_pass(frames)
    if named is not None or not (entries := pass_entries(compiler)):
        return named
    return [frame for frame in frames if frame.sp <= entries[0].entry.address][:-1] or None


def running_pass_call(compiler: Compiler) -> Call | None:
    """Return the call of the innermost pass that is running."""
    frames = _frames_of_pass(compiler, compiler.stack.frames_without_recursion())
    return _outermost_call(frames or [])


def pass_entry_point(stop: Stop) -> str | None:
    """Return the running pass's method that its manager called, for when that has no symbol."""
    running = stop.running
    manager = running.frames[-1].caller if running.frames else None
    if not running.class_name or not manager:
        return None
    legacy = _LEGACY_MANAGER.search(manager.symbol)
    return f"{running.class_name}::{_LEGACY_METHODS[legacy[0]] if legacy else 'run'}"


def _best_named(frames: Sequence[Frame]) -> Frame | None:
    """Return the innermost with a line, as in a plugin that calls a stripped LLVM; or a name."""
    named = [
        frame
        for frame in frames
        if frame.symbol and not is_library(frame) and not frame.symbol.startswith(_PASS_MODEL)
    ]
    return next((frame for frame in named if frame.source), named[0] if named else None)


def author_of_write(compiler: Compiler) -> Author:
    """Return the author of the write that the thread has just made.

    All that a reader of the input does counts as one call of plumbing.
    """
    everything = frames_at_write(compiler.stack)
    in_pass = _frames_of_pass(compiler, everything)
    frames = in_pass or everything
    names = [shorten(frame.symbol) for frame in frames]
    readers = [index for index, name in enumerate(names) if _READER.match(name)]
    depth = readers[-1] + 1 if readers else plumbing_depth(frames)
    named = frames[readers[-1]] if readers else _best_named(frames[depth:])
    shown = [frame for frame in frames[max(0, depth - 1) :] if not frame.in_c_library]
    if len(shown) > 2 and shown[-1].symbol.startswith((_PASS_MODEL, "_start")):
        shown.pop()  # it is the same in every backtrace
    return Author(
        call=_outermost_call(frames[:depth]),
        pass_call=_outermost_call(in_pass or []),
        returns=frozenset(call.end for call in map(_call_of, everything) if call),
        frame=named.index if named and named.source else frames[min(depth, len(frames) - 1)].index,
        symbol=shorten(named.symbol) if named else None,
        source=named.source if named and not readers else None,
        backtrace=[row_of(frame) for frame in shown[:_MAX_ROWS]],
        from_input=bool(readers),
    )

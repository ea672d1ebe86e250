"""The frames that stand for a bug."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from lldb_helpers.base.cxx_names import shorten
from lldb_helpers.report.model import BacktraceRow
from lldb_helpers.report.signature.names import lasting_name

SEARCHED_FRAMES = 48  # enough to get past the inlined ones, and past a debug build's casts
_RAREST_IN_CYCLE = 100  # a function that is only one in so many frames is not part of the cycle
_MIN_IN_CYCLE = 4  # nested pass managers repeat, too

# Code that only follows the pointer it is given. Which part of it trips over a stale one is chance.
_ACCESSOR = re.compile(
    r"std::|__gnu_cxx::|llvm::(isa|cast|dyn_cast|Cast|simplify_type|ValueIsPresent|ilist|iplist"
    r"|simple_ilist|Small(Vector|PtrSet|Dense)|Dense(Map|Set)|SetVector|Pointer(IntPair|Union)"
    r"|(Value|User|Use|Type|Instruction|BasicBlock)::(get|has|is|op_|use_|user_))"
)
_ALLOCATOR = re.compile(r"(malloc|free|realloc|calloc|memalign|unlink_chunk)(\b|_)")
_MACOS_ALLOCATOR = "libsystem_malloc.dylib"
_C_LIBRARY = re.compile(r"lib(c|pthread|stdc\+\+|c\+\+(abi)?|gcc_s|system_\w+)[.-]")
_SINK = re.compile(r"llvm::(report_fatal_error|reportFatal\w+Error|llvm_unreachable_internal)\(")
# MLIR's inliner runs other passes on what it has made, before anything has verified that. Its
# damage then crashes whichever of them meets it first.
_RUNS_PASSES_UNVERIFIED = "mlir::Inliner::Impl::optimizeCallable"


class Site(NamedTuple):
    """One frame."""

    symbol: str | None
    module: str | None
    offset: int | str | None  # in the module, which is all that tells stripped functions apart


def _site(row: BacktraceRow) -> Site:
    return Site(row.symbol, row.module, row.offset)


def _in_c_library(row: BacktraceRow) -> bool:
    return bool(_C_LIBRARY.match(row.module or ""))


def sites_in_backtrace(backtrace: Sequence[BacktraceRow]) -> list[Site]:
    """Return a stored report's frames, from the one that failed outwards."""
    rows = backtrace[:SEARCHED_FRAMES]
    sinks = [index for index, row in enumerate(rows) if _SINK.match(row.symbol or "")]
    rows = rows[sinks[-1] + 1 :] if sinks else rows
    return [_site(row) for row in rows if not _in_c_library(row)]


def is_in_allocator(backtrace: Sequence[BacktraceRow]) -> bool:
    """Return whether the crash is in malloc or its kin, which only come upon earlier damage."""
    for row in backtrace:
        if not _in_c_library(row):
            break
        if _ALLOCATOR.search(row.symbol or "") or row.module == _MACOS_ALLOCATOR:
            return True
    return False


def named_sites(sites: Sequence[Site]) -> list[str]:
    """Return the names of the sites that have one, other than accessors."""
    symbols = [site.symbol for site in sites if site.symbol]
    return [lasting_name(symbol) for symbol in symbols if not _ACCESSOR.match(shorten(symbol))]


def crash_site(sites: Sequence[Site]) -> list[str]:
    """Return the function that failed, and its nearest caller that has a name."""
    if any(shorten(site.symbol or "") == _RUNS_PASSES_UNVERIFIED for site in sites):
        return [_RUNS_PASSES_UNVERIFIED]
    for index, site in enumerate(sites):
        if not site.symbol:
            # Its named callers are shared by too many bugs, so this holds for one build only.
            return [f"{site.module}+{site.offset}", *named_sites(sites[index:])[:1]]
        if not _ACCESSOR.match(shorten(site.symbol)):
            return named_sites(sites[index:])[:2]
    return []


def cycle(backtrace: Sequence[BacktraceRow]) -> list[str]:
    """Return the functions of a runaway recursion or, if none has a name, the one that began it."""
    keys = [row.symbol or f"{row.module}+{row.offset}" for row in backtrace]
    counts: Counter[str] = Counter()
    for key, row in zip(keys, backtrace):
        counts[key] += row.repeats
    fewest = max(_MIN_IN_CYCLE, sum(counts.values()) // _RAREST_IN_CYCLE)
    recursive = [index for index, key in enumerate(keys) if counts[key] > fewest]
    sites = [_site(row) for row in backtrace]
    if names := {lasting_name(symbol) for at in recursive if (symbol := sites[at].symbol)}:
        return sorted(names)
    return named_sites(sites[max(recursive, default=0) :])[:1]

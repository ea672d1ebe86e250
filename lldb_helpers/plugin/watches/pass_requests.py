"""What `pass-break` has been asked for, and what it has found of that so far."""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import lldb

from lldb_helpers.base.terminal import one_line
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.passes.managers import Manager
from lldb_helpers.llvm.passes.sites import PassSite
from lldb_helpers.plugin.watches import breakpoints
from lldb_helpers.report.text.words import at_name
from lldb_helpers.subjects.ir.layout import Layout
from lldb_helpers.subjects.ir.pass_units import FunctionNames

# The names of its breakpoints.
PIPELINES = f"{breakpoints.OURS}_pipeline_start"
PASSES = f"{breakpoints.OURS}_pass_start"
MLIR_PASSES = f"{breakpoints.OURS}_mlir_pass_start"

MAX_SUGGESTIONS = 3
_LIKENESS = 0.8  # the least for a suggestion, as difflib measures it


class Request(NamedTuple):
    """One `pass-break`."""

    name: str
    function: str | None
    after: bool

    def __str__(self) -> str:
        where = f" on {at_name(self.function)}" if self.function else ""
        return f"when {self.name} {'ends' if self.after else 'starts'}{where}"

    def covers(self, other: Request) -> bool:
        """Return whether `--off` with this one's arguments takes back the other."""
        is_same_place = self.name == other.name and self.function in (None, other.function)
        return is_same_place and (other.after or not self.after)


class Placed(NamedTuple):
    """A pass whose method has the breakpoint."""

    name: str
    site: PassSite
    layout: Layout


@dataclass
class Progress:
    """What has been found in one process."""

    requests: list[Request] = field(default_factory=list)  # the debugger's own list
    builders: dict[int, int] = field(default_factory=dict)  # the latest, by thread
    builders_seen: int = 0
    searched: set[tuple[str, Manager, int]] = field(default_factory=set)  # with a pipeline's key
    found: set[tuple[str, Manager]] = field(default_factory=set)
    seen_in_mlir: set[str] = field(default_factory=set)  # the names in its pipelines
    placed: dict[int, set[Placed]] = field(default_factory=dict)  # by entry
    names: FunctionNames = field(default_factory=FunctionNames)
    said: set[str] = field(default_factory=set)
    looked_up: set[str] = field(default_factory=set)  # the functions, to warn of a wrong name

    def say_once(self, text: str) -> None:
        """Print a note, unless it has been printed for this process."""
        if text not in self.said:
            self.said.add(text)
            print(one_line(f"pass-break: {text}"), flush=True)


# By debugger, and not by process: like the breakpoints, they outlive a run.
_requests: dict[int, list[Request]] = {}


def requests(target: lldb.SBTarget) -> list[Request]:
    """Return what the user has asked for, and not taken back."""
    listed = _requests.setdefault(target.GetDebugger().GetID(), [])
    if not all(breakpoints.named(target, name) for name in (PIPELINES, PASSES)):
        listed.clear()
    return listed


def not_found(compiler: Compiler, name: str, where: str, others: Sequence[str]) -> str:
    """Return the note for a pass that a search has missed, with any names that are like it."""
    note = f"{name} was not found in {where}"
    if not compiler.engine.works_on_copy:
        return f"{note}; without replay, a pass goes only by its class"
    names = set(others) - {name}
    close = difflib.get_close_matches(name, names, MAX_SUGGESTIONS, _LIKENESS)
    longer = sorted((each for each in names if name in each), key=len)
    if suggested := list(dict.fromkeys(close + longer))[:MAX_SUGGESTIONS]:
        return f"{note}; did you mean {' or '.join(suggested)}?"
    return f"{note}; any later one will be searched too"

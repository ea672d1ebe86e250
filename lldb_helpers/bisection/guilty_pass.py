"""The answer of a search, and its JSON form."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from lldb_helpers.base.enums import TextEnum
from lldb_helpers.base.errors import NoResult
from lldb_helpers.base.shell import shell_command
from lldb_helpers.toolchain import ir_text
from lldb_helpers.toolchain.command_line import LLVM_LIMIT, SIL_LIMIT, CompilerCommand, Stage
from lldb_helpers.toolchain.compilers import Tool
from lldb_helpers.toolchain.stderr import PrintedFailure, PrintedKind

_SCHEMA = 1
# The fields that JSON has under their own names, and that are null where there is no answer.
_NULLABLE_FIELDS = (
    "pass_class",
    "function",
    "index",
    "before",
    "after",
    "effect",
    "message",
    "option",
    "sub_pass",
    "stage",
    "confirmed",
)


class Effect(TextEnum):
    """What the guilty pass does."""

    BREAKS = "breaks"  # its output is invalid
    FAILS = "fails"  # the compile ends inside it
    TRIGGERS = "triggers"  # the failure comes later, and only if this pass has run


class NoPassToBlame(NoResult):
    """The failure is no pass's doing. `module` is the IR that the compiler refused, if known."""

    def __init__(self, message: str, module: str | None = None) -> None:
        super().__init__(message)
        self.module = module


@dataclass(frozen=True)
class Replay:
    """A command of opt or llc that runs the guilty pass apart from the compile, and its result."""

    tool: Tool
    program: str
    arguments: tuple[str, ...]  # without the module
    printing: tuple[str, ...]  # further options, with which it printed the IR
    failure: PrintedFailure | None


@dataclass(frozen=True)
class StaleAnalysis:
    """An analysis that the guilty pass leaves out of date, and the later pass that trusts it."""

    victim: str
    victim_effect: Effect
    pass_index: int | None  # the guilty pass's own number; the limit that fails may be the victim's
    analysis: str | None = None  # None if it is none of the usual ones


@dataclass
class MlirParts:
    """What a bundle needs of a search in MLIR's opt driver."""

    on_entry: str | None  # the module, in the form in which the pass does its damage
    alone: list[str] = field(default_factory=list)  # the flags that run only that pass
    input: str | None = None
    passes: list[str] = field(default_factory=list)  # the flags that run them all
    pipeline: str | None = None  # the same, expanded and with every option


@dataclass
class GuiltyPass:
    """The first pass execution that makes a compile fail, and what it did."""

    pass_name: str
    effect: Effect
    message: str
    option: str  # the option that `index` is a value of
    index: int | None  # None for a required pass
    failure: PrintedFailure  # that the search chased
    limit: int | None = None  # at which that shows
    pass_class: str | None = None
    pass_argument: str | None = None  # what options call a pass of the legacy manager
    function: str | None = None
    before: str | None = None
    after: str | None = None
    changed: list[str] = field(default_factory=list)
    sub_pass: int | None = None
    stage: Stage = Stage.COMPILE  # whose passes `index` counts
    command: list[str] = field(default_factory=list)  # the compile at the limit that fails
    to_see_it: str | None = None  # a shell's line that fails, from any folder
    notes: list[str] = field(default_factory=list)
    how_found: str | None = None  # in words, if no limit did it
    confirmed: bool | None = None  # whether it does the damage alone; None if that isn't known
    why_unconfirmed: str | None = None
    replay: Replay | None = None  # on `module_before`
    stale: StaleAnalysis | None = None
    # All that was printed around the pass. For a pass on LLVM IR, the whole module.
    module_before: str | None = None
    module_after: str | None = None
    # For running the user's command again.
    own_failure: PrintedFailure | None = None  # with no verifier added
    stdin: Path | None = None
    is_repeatable: bool = False  # false if its input came from a pipe
    # For a bundle.
    compiler: CompilerCommand | None = None
    stack_entries: list[str] = field(default_factory=list)  # of the compile at `limit`
    mlir: MlirParts | None = None
    last_module: str | None = None  # the last LLVM IR before the failure, if it was asked for

    @property
    def fails_test(self) -> bool:
        """Whether the compile itself succeeds, and it is the user's test that fails."""
        return self.failure.kind == PrintedKind.TEST

    @property
    def fails_later(self) -> bool:
        """Whether the compile fails after the pass has finished, with no damage to be seen."""
        return self.effect == Effect.TRIGGERS and not self.fails_test

    @property
    def breaks_llvm_ir(self) -> bool:
        """Whether the pass leads to invalid LLVM IR, by itself or through a later one."""
        if self.option != LLVM_LIMIT:
            return False
        if self.failure.kind == PrintedKind.VERIFIER:  # some damage is lost in a dump
            return True
        effect = self.stale.victim_effect if self.stale else self.effect
        return effect == Effect.BREAKS and ir_text.is_module(self.module_after or "")

    @property
    def can_be_bundled(self) -> bool:
        """Whether a bundle would hold more than the answer. No script shows a change to SIL."""
        return not (self.option == SIL_LIMIT and self.fails_test)

    def set_dumps(self, before: str, after: str | None, function: str | None) -> None:
        """Keep the dumps around the pass, and cut `function` out of them.

        Without `function`, those that the pass changed are cut out.
        """
        self.module_before = before
        self.module_after = after
        self.changed = ir_text.changed_functions(before, after) if after else []
        self.show(function, ir_text.functions(before), ir_text.functions(after or ""))

    def show(self, function: str | None, old: dict[str, str], new: dict[str, str]) -> None:
        """Take `before` and `after` from the texts of `function`, or else of those that changed."""
        if not function and len(self.changed) == 1:
            function = self.changed[0]
        self.function = function or None
        shown = [function] if function else self.changed
        self.before = "\n".join(old[name] for name in shown if name in old) or None
        self.after = "\n".join(new[name] for name in shown if name in new) or None


def to_json(guilty: GuiltyPass | None, reason: str | None = None) -> dict[str, object]:
    """Return the answer as JSON data. With no guilty pass, it has nulls and the `reason`."""
    return {
        "schema": _SCHEMA,
        "pass": guilty.pass_name if guilty else None,
        **{name: getattr(guilty, name, None) for name in _NULLABLE_FIELDS},
        "command": shell_command(guilty.command) if guilty else None,
        "stale_analysis": asdict(guilty.stale) if guilty and guilty.stale else None,
        "cwd": os.getcwd(),
        "changed": guilty.changed if guilty else [],
        "notes": guilty.notes if guilty else [],
        "reason": reason,
    }

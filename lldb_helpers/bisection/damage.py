"""Tells whether a pass, run apart from the compile, does what it is blamed for."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lldb_helpers.bisection.guilty_pass import Effect, GuiltyPass
from lldb_helpers.bisection.llvm_log import Execution
from lldb_helpers.toolchain import ir_text
from lldb_helpers.toolchain.same_failure import same_failure
from lldb_helpers.toolchain.stderr import INVALID_IR, PrintedFailure, PrintedKind

_SLOT_INDEX = re.compile(r"^(?:\d+B)?[ \t]*", re.M)  # printed only while that analysis is alive
_SYMBOL = re.compile(r"<mcsymbol [^>]*>")  # a temporary one is named only for assembly output


def is_same_damage(guilty: GuiltyPass, failure: PrintedFailure | None) -> bool:
    """Return whether a run of opt or llc failed as the guilty pass made the compile fail."""
    if failure is None:
        return False
    if guilty.effect == Effect.BREAKS and failure.kind in INVALID_IR:
        return True  # the compile may have died of that damage before any verifier saw it
    if failure.kind == guilty.failure.kind == PrintedKind.CRASH:
        return True  # a front end names a pass and its frames otherwise than opt does
    return same_failure(failure, guilty.failure)


def makes_same_change(guilty: GuiltyPass, executions: Sequence[Execution]) -> bool:
    """Return whether one of `executions` leaves the functions as the guilty pass did."""
    wanted = _changed_part(guilty, guilty.module_after or "")
    return any(
        _changed_part(guilty, execution.after.read()) == wanted
        for execution in executions
        if execution.after
    )


def changes_nothing(guilty: GuiltyPass, executions: Sequence[Execution]) -> bool:
    """Return whether `executions` leave the functions as they were before the guilty pass."""
    last = executions[-1].after if executions else None
    before = _changed_part(guilty, guilty.module_before or "")
    return last is not None and _changed_part(guilty, last.read()) == before


def machine_code(dump: str) -> list[str]:
    """Return the lines of a machine function, in a form that only a change to it changes."""
    text = _SYMBOL.sub("<mcsymbol>", _SLOT_INDEX.sub("", dump))
    return [line for line in text.splitlines() if line]


def _changed_part(guilty: GuiltyPass, dump: str) -> list[str]:
    """Return what the guilty pass changes of a dump, in a form that any tool prints alike."""
    if not guilty.changed:  # it changed only global variables, or metadata
        return [ir_text.canonical(dump)]
    functions = ir_text.functions(dump)
    return [
        ir_text.canonical(ir_text.with_attributes(functions.get(name, ""), dump))
        for name in guilty.changed
    ]

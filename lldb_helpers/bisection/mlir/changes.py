"""Cuts out of the modules around a pass the functions that are to be shown."""

from __future__ import annotations

from lldb_helpers.bisection.guilty_pass import GuiltyPass
from lldb_helpers.toolchain import mlir_text


def set_modules(guilty: GuiltyPass, before: str | None, after: str | None) -> None:
    """Keep the modules around the pass, with its function or else those that it changed."""
    if not before:
        return
    guilty.module_before, guilty.module_after = before, after
    old = mlir_text.comparable_functions(before)
    new = mlir_text.comparable_functions(after or "")
    if after:
        guilty.changed = [name for name in {**old, **new} if old.get(name) != new.get(name)]
    guilty.show(guilty.function, old, new)

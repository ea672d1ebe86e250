"""The changes made to copies of LLVM's files. None of them moves a line."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from recipe.steps import BuildError


class Edit(NamedTuple):
    purpose: str
    pattern: str
    replacement: str
    repeats: bool = False


def apply(edits: Iterable[Edit], text: str, name: str) -> str:
    for edit in edits:
        text, count = re.subn(edit.pattern, edit.replacement, text, flags=re.DOTALL)
        if count == 0 or (count > 1 and not edit.repeats):
            raise BuildError(
                f"the edit for {edit.purpose} matches {name} {count} times; use unmodified"
                " LLVM 19 source, or update demo_programs/recipe/edits.py"
            )
    return text


def _unless(fault: str, pattern: str) -> Edit:
    """Guards the statement that starts where `pattern` ends."""
    return Edit(f"DEMO_FAULT={fault}", pattern, rf'\g<0>if (!demoFault("{fault}")) ')


# Each switch skips one piece of bookkeeping.
FAULTS = {
    # A use iterator is left on a node that a recursive replacement has deleted.
    "SelectionDAG.cpp": _unless("rauw", r"class RAUWUpdateListener\b.*?(?=while\b)"),
    # A deleted node stays among the matched chain nodes.
    "SelectionDAGISel.cpp": _unless("isel-chain", r"(?=llvm::erase\(Chain,)"),
    # Metadata that should be loaded lazily becomes a forward reference that nothing resolves.
    "MetadataLoader.cpp": _unless(
        "md-forward-ref", r"\*getMetadataFwdRefOrLoad\([^)]*\) \{.*?(?=if \(ID < \()"
    ),
}

# Raw pointers, as up to LLVM 11: an entry outlives its instruction.
DANGLING_SROA = (
    Edit(
        "opt-dangling-sroa",
        r"SmallVector<WeakVH, 8>(?= DeadInsts;)",
        "SetVector<Instruction *, SmallVector<Instruction *, 8>>",
    ),
    Edit("opt-dangling-sroa", r"\bDeadInsts\.push_back\b", "DeadInsts.insert", repeats=True),
)

# Only builds with assertions have this virtual, and the vtables are Debian's.
RELEASE_VTABLE = Edit("the release vtable", r"virtual (?=void verifyTargetSDNode\b)", "")

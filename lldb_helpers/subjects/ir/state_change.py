"""Says in a phrase how one state of a function differs from the one before."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lldb_helpers.subjects.ir.state import IrState


class Difference(NamedTuple):
    """A phrase whose subject is the code that made a change, as in changes.py."""

    phrase: str
    instruction: int | None = None  # that `it` stands for
    text: str | None = None  # of that instruction


def _changed(before: IrState, after: IrState) -> set[int]:
    """Return the objects that have a word which differs."""
    return {after.owners[at] for at, value in after.words.items() if before.words.get(at) != value}


def _of_instructions(before: IrState, after: IrState) -> Iterator[Difference]:
    """Yield the instructions that have come, gone or changed. Being renumbered is no change."""
    written = _changed(before, after)
    are_renumbered = before.lines.keys() != after.lines.keys()
    for at, new in after.lines.items():
        old = before.lines.get(at)
        if not old:
            yield Difference(f"inserted it in {new.label}", at, new.text)
        elif old.block != new.block:
            yield Difference(f"moved it from {old.label} to {new.label}", at, new.text)
        elif old.text not in ("", new.text) and at in written and not are_renumbered:
            yield Difference(f"changed it from `{old.text}`", at, new.text)
    for at, old in before.lines.items():
        if at not in after.lines:
            yield Difference(f"took it out of {old.label}", at, old.text)


def _of_order(before: IrState, after: IrState) -> Difference | None:
    old, new = list(before.lines), list(after.lines)
    differing = [index for index, pair in enumerate(zip(old, new)) if pair[0] != pair[1]]
    if not differing:
        return None
    first, last = differing[0], differing[-1]
    moved = old[last] if new[first] == old[last] else old[first]
    return Difference("moved it within its block", moved, after.lines[moved].text)


def _of_the_rest(before: IrState, after: IrState, owners: set[int]) -> Difference:
    if not after.heading:
        if len(after.words) > len(before.words):
            return Difference("added a global to the module")
        return Difference("changed a global of the module")
    if not before.exists:
        return Difference("added the function to the module")
    if at := next((at for at in after.lines if at in owners), None):
        what = "its links" if not after.was_verified else "its attributes, or what it calls"
        return Difference(f"changed {what}", at, after.lines[at].text)
    if len(after.flow) > len(before.flow):
        return Difference("added a block")
    if owners & after.flow:
        return Difference("changed the function's blocks, or what branches to them")
    return Difference("changed the function's type, linkage or attributes")


def difference(before: IrState, after: IrState, written: set[int]) -> Difference:
    """Return what was done by some code that wrote those words, among any others."""
    # A word of an instruction that is in no block yet has no owner, but the rest of the step may.
    owners = {after.owners[at] for at in written if at in after.owners} or _changed(before, after)
    if before.exists and after.lines and not before.lines:
        return Difference("gave the function its body")
    blocks = {line.block for line in before.lines.values()} | before.flow
    added = [line for line in after.lines.values() if line.block not in blocks]
    if len(added) > 1:
        return Difference(f"added {added[1].label}, with its instructions, to the function")
    found = sorted(_of_instructions(before, after), key=lambda each: each.instruction not in owners)
    if len(found) > 1:
        others = "another instruction" if len(found) == 2 else f"{len(found) - 1} others"
        return found[0]._replace(phrase=f"{found[0].phrase}, and changed {others}")
    return found[0] if found else _of_order(before, after) or _of_the_rest(before, after, owners)

"""A function's blocks and edges, from its text as LLVM prints it."""

from __future__ import annotations

import re

from lldb_helpers.report.text.cfg import Block, Successor
from lldb_helpers.subjects.ir.text import LABEL_LINE, NAME, TERMINATOR, instruction_texts

# A string comes first, so that what inline assembly says is passed over.
_TARGET = re.compile(
    rf'"[^"]*"|(?:^ +i\d+ (?P<case>\S+), |(?P<unwind>unwind) )?label (?P<block>%{NAME}|<badref>)',
    re.MULTILINE,
)


def _successors(opcode: str, terminator: str) -> list[Successor]:
    targets = [target for target in _TARGET.finditer(terminator) if target["block"]]
    labels = [each["unwind"] or each["case"] or "" for each in targets]
    if opcode == "br" and len(targets) == 2:
        labels = ["true", "false"]
    elif opcode == "switch" and labels:
        labels[0] = "default"
    conditions: dict[str, list[str]] = {}
    for target, label in zip(targets, labels):
        conditions.setdefault(target["block"], []).append(label)
    return [Successor(block, ", ".join(filter(None, on))) for block, on in conditions.items()]


def _block(name: str, text: str) -> Block:
    instructions = instruction_texts(text)
    ending = TERMINATOR.match(instructions[-1]) if instructions else None
    if not ending:
        return Block(name, instructions, None, [])
    return Block(name, instructions, ending[1], _successors(ending[1], instructions[-1]))


def blocks_in(text: str, entry_name: str) -> list[Block]:
    """Return the blocks of a function's text. An unnamed entry has no label there."""
    before_labels, *rest = LABEL_LINE.split(text)
    blocks = [_block(f"%{name}", body) for name, body in zip(rest[::2], rest[1::2])]
    if blocks and blocks[0].name == entry_name and not instruction_texts(before_labels):
        return blocks
    return [_block(entry_name, before_labels), *blocks]

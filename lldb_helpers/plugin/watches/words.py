"""What the watches say of an instruction, of a change to it, and of the code that made that."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from lldb_helpers.base.cxx_names import shorten
from lldb_helpers.base.terminal import BOLD, one_line, paint
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.process.stack import Frame
from lldb_helpers.subjects.ir.changes import (
    Change,
    ChangeKind,
    Word,
)
from lldb_helpers.subjects.ir.local_values import texts_by_instruction
from lldb_helpers.subjects.ir.objects import IR, IRObject
from lldb_helpers.subjects.ir.printing import print_value
from lldb_helpers.subjects.ir.step_text import without_detail

_REWRITES = {ChangeKind.OPERAND_CHANGED, ChangeKind.OPERANDS_RESIZED, ChangeKind.OTHER_CHANGED}
_MAX_LABELS = 8  # a switch can have thousands of operands


@dataclass
class Operation:
    """One call of LLVM's plumbing, and what it has done to the instruction so far."""

    author: str
    pass_name: str | None
    phrases: dict[Change, str] = field(default_factory=dict)

    @property
    def kinds(self) -> set[ChangeKind]:
        """The kinds of its changes."""
        return {change.kind for change in self.phrases}


def instruction_text(compiler: Compiler, ir: IR, instruction: IRObject) -> str:
    """Return the instruction on one line, with the numbers that `ir-dump` gives."""
    listed = ir.identify(instruction.address)
    function = ir.function_of(listed) if listed else None
    text = function and texts_by_instruction(compiler, ir, function).get(instruction.address)
    text = text or print_value(compiler, instruction.address, instruction.module).text
    return " ".join(text.split()) or f"the instruction at {instruction.address:#x}"


def labels_of(words: Sequence[Word]) -> str:
    """Return a short list of the parts that the words hold."""
    labels = [word.label for word in words]
    if len(labels) > _MAX_LABELS:
        labels[_MAX_LABELS:] = [f"{len(labels) - _MAX_LABELS} more"]
    return ", ".join(labels)


def frame_words(frame: Frame) -> str:
    """Return a frame's function, with its line or else its offset."""
    where = os.path.basename(frame.source or "") or frame.location.module_and_offset
    return f"{shorten(frame.symbol) or 'a function with no symbol'} ({where})"


def author_words(frames: list[Frame]) -> str:
    """Return the first frame's function and line; if it has no name, a caller's too."""
    named = next((frame for frame in frames if frame.symbol), frames[0])
    under = "" if named is frames[0] else f", under {shorten(named.symbol)}"
    return frame_words(frames[0]) + under


def stop_text(operation: Operation, was: str, now: str, colour: bool) -> str:
    """Return the text of the stop. `was` and `now` are the instruction's."""
    changes = without_detail([(0, change) for change in operation.phrases])
    phrases = [operation.phrases[change] for _, change in changes]
    heading = f"{operation.pass_name or 'The compiler'} {', and '.join(phrases)}"
    is_rewritten = was != now and operation.kinds & _REWRITES  # else it may be only renumbered
    lines = [f"  was  {was}", f"  now  {now}"] if is_rewritten else [f"  {now}"]
    lines.append(f"  by {operation.author}")
    return "\n".join([paint(one_line(heading), BOLD, colour), *map(one_line, lines), ""])

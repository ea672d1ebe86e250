"""Machine code as text, from the compiler's own printer, and the instructions in that text."""

from __future__ import annotations

import re
from functools import cached_property
from typing import NamedTuple

from lldb_helpers.engines.protocol import STREAM
from lldb_helpers.engines.trials import Trial
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.subjects.mir.objects import MachineFunction
from lldb_helpers.subjects.mir.routines import FIRST_WORDS, PRINT_MACHINE_FUNCTION
from lldb_helpers.subjects.protocol import NOT_PRINTED, Listing

_PRINT_SECONDS = 20.0  # machine code has many lines for each of the IR's
# A slot index may come first on either.
_BLOCK_LINE = re.compile(r"(?:\d+B\t)?bb\.(\d+)")
_INSTRUCTION_LINE = re.compile(r"(\d*B?\t)?  +(?!successors: |liveins: )[^ ;}]")
# Alone, an instruction is printed with other metadata numbers, and maybe no location.
_NOISE = re.compile(r",? debug-location (!\d+|<0x\w+>|!DILocation\(.*?\))|;.*| \{$|!\d+|<0x\w+>")


def _prints(trial: Trial, function: MachineFunction) -> bool:
    """Return whether a candidate is `MachineFunction::print`. It needn't get to the end."""
    printed = trial.call(function.address, STREAM)
    return printed.text.startswith(FIRST_WORDS) and trial.needs_stream(function.address, STREAM)


def print_machine_function(compiler: Compiler, function: MachineFunction) -> Listing:
    """Return the function's machine code. If that is partial or missing, a warning says why."""
    if not compiler.engine.can_call:
        return NOT_PRINTED
    compiler.offer_proof(PRINT_MACHINE_FUNCTION, lambda trial: _prints(trial, function))
    printed = compiler.call(
        PRINT_MACHINE_FUNCTION, function.address, STREAM, 0, seconds=_PRINT_SECONDS
    )
    if printed.returned:
        return Listing(printed.text.strip("\n") + "\n", is_complete=True)
    if not printed.text:
        compiler.warn(f"no machine code: {printed.problem}")
        return NOT_PRINTED
    compiler.warn(f"LLVM's printer failed on the machine code: {printed.problem}")
    return Listing(f"{printed.text}  ; <{printed.problem}>\n", is_complete=False)


def _comparable(instruction: str) -> str:
    return " ".join(_NOISE.sub("", instruction).split())


class _Line(NamedTuple):
    number: int
    block: int
    text: str


class LineIndex:
    """Where the blocks and the instructions are in a function's text. Lines count from 1."""

    def __init__(self, text: str) -> None:
        self.labels: dict[int, int] = {}  # by the block's number
        self._instructions: list[_Line] = []
        block = None
        for number, line in enumerate(text.split("\n"), 1):
            if label := _BLOCK_LINE.match(line):
                block = int(label[1])
                self.labels[block] = number
            elif block is not None and _INSTRUCTION_LINE.match(line):
                self._instructions.append(_Line(number, block, line))

    @cached_property
    def _by_text(self) -> dict[tuple[int | None, str], list[int]]:
        """The lines of each instruction: in one block, and under None in all."""
        by_text: dict[tuple[int | None, str], list[int]] = {}
        for line in self._instructions:
            text = _comparable(line.text)
            for scope in (None, line.block):
                by_text.setdefault((scope, text), []).append(line.number)
        return by_text

    def lines_with(self, instruction: str, block: int | None = None) -> list[int]:
        """Return the lines that have an instruction which was printed alone."""
        return self._by_text.get((block, _comparable(instruction)), [])

    def lines_by_instruction(self, function: MachineFunction) -> dict[int, int]:
        """Return each instruction's line; none unless the text has exactly the function's."""
        if len(self._instructions) != len(function.instructions):
            return {}
        return dict(zip(function.instructions, (line.number for line in self._instructions)))

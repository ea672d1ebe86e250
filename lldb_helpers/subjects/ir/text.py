"""Finds the instructions in a function's text, as LLVM prints it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

NAME = r'(?:[-\w.$]+|"[^"]*")'  # of a value, after its `%`
LABEL_LINE = re.compile(rf"^({NAME}):.*", re.MULTILINE)
TERMINATOR = re.compile(
    rf"(?:%{NAME} = )?(ret|br|switch|indirectbr|invoke|callbr|resume|catchswitch|catchret"
    r"|cleanupret|unreachable)\b"
)
# Debug records, and the later lines of a switch or an invoke, are indented further.
INSTRUCTION_LINE = re.compile(r"  [^ \]]")
_CONTINUATION_LINE = re.compile(r"  \]|   +[^ #]")
_LEADING_COMMENTS = re.compile(r"\A(\n|;.*\n)+")
_ATTRIBUTE_NUMBER = re.compile(r"#\d+")
_ANY_NUMBER = re.compile(r"[!#]\d+")
# clang's AllocaInsertPt, which is in the entry block from StartFunction until FinishFunction.
_ALLOCA_INSERTION_POINT = re.compile(r"= bitcast i32 (undef|poison) to i32\b")


def without_leading_comments(text: str) -> str:
    """Return a function from `define` on. The comment before that only spells out attributes."""
    return _LEADING_COMMENTS.sub("", text)


def instruction_lines(text: str) -> list[int]:
    """Return the line, counted from 1, on which each instruction of a function starts."""
    lines = enumerate(text.split("\n"), 1)
    return [number for number, line in lines if INSTRUCTION_LINE.match(line)]


def instruction_texts(text: str) -> list[str]:
    """Return each instruction of a function, with all of its lines and without its indent."""
    instructions: list[str] = []
    for line in text.split("\n"):
        if INSTRUCTION_LINE.match(line):
            instructions.append(line.lstrip())
        elif instructions and _CONTINUATION_LINE.match(line):
            instructions[-1] += "\n" + line
    return instructions


def line_of(text: str, number: int) -> str:
    """Return one line of `text`, counted from 1, without its indent."""
    return text.split("\n")[number - 1].strip()


class LineIndex:
    """Finds in a function's text the instructions that were printed alone, with other numbers."""

    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")
        self._by_text: dict[re.Pattern[str], dict[str, list[int]]] = {}

    def _without(self, ignored: re.Pattern[str]) -> dict[str, list[int]]:
        if ignored not in self._by_text:
            by_text = self._by_text[ignored] = defaultdict(list)
            for number, line in enumerate(self._lines, 1):
                by_text[ignored.sub("", line.strip())].append(number)
        return self._by_text[ignored]

    def lines_with(self, instruction: str) -> list[int]:
        """Return the lines that have the instruction."""
        for ignored in (_ATTRIBUTE_NUMBER, _ANY_NUMBER):
            if lines := self._without(ignored).get(ignored.sub("", instruction.strip())):
                return lines
        return []


def lines_to_mark(complaints: Sequence[tuple[Hashable, Sequence[int]]]) -> list[int | None]:
    """Return a line for each complaint, which is given as its identity and the lines that fit it.

    Among identical instructions, a mark is a guess unless all of them drew the complaint.
    """
    totals = Counter(identity for identity, _ in complaints)
    marked: Counter[Hashable] = Counter()
    marks: list[int | None] = []
    for identity, lines in complaints:
        if len(lines) in (1, totals[identity]):
            marks.append(lines[marked[identity] % len(lines)])
            marked[identity] += 1
        else:
            marks.append(None)
    return marks


def is_being_emitted(function_text: str) -> bool:
    """Return whether a front end has begun the function, and not finished it."""
    return _ALLOCA_INSERTION_POINT.search(function_text) is not None

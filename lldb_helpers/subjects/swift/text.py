"""SIL as its printer writes it. Line numbers count from 1."""

from __future__ import annotations

import re

_LEADING_COMMENTS = re.compile(r"\A(?://.*\n)*")
_ARGUMENT = re.compile(r"%\d+ = argument of (bb\d+) ")


def without_leading_comments(text: str) -> str:
    """Return a function's text from `sil` on."""
    return _LEADING_COMMENTS.sub("", text)


def starts_function(text: str, name: str) -> bool:
    """Return whether the text starts as that function does, with or without a body."""
    header = without_leading_comments(text)
    return re.match(rf"sil [^\n]*@{re.escape(name)} : \$", header) is not None


def ends_function(text: str, name: str) -> bool:
    """Return whether the text ends with that function's body, or is only its declaration."""
    *earlier, last = without_leading_comments(text).rstrip("\n").split("\n")
    return last == f"}} // end sil function '{name}'" if earlier else not last.endswith("{")


def line_of(text: str, instruction: str) -> int | None:
    """Return the line of an instruction that was printed alone, or that of an argument's block.

    The printer gives every instruction a number, so no two lines are alike. Only the padding in
    front of the comment differs.
    """
    argument = _ARGUMENT.match(instruction)
    wanted = instruction.split()
    for number, line in enumerate(text.split("\n"), 1):
        is_its_block = argument and line.startswith(f"{argument[1]}(")
        if is_its_block or line.split() == wanted:
            return number
    return None

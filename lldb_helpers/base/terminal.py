"""Makes text from another process safe to show."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence

# C0 and C1 controls, bidirectional overrides, and the surrogates that stand for undecodable bytes.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[mK]")

# The styles that `paint` takes, as the parameters of an ANSI escape sequence.
BOLD = "1"
RED = "1;31"
GREEN = "32"
YELLOW = "33"


def _spelled_out(character: re.Match[str]) -> str:
    return ascii(character[0]).strip("'")


def escape(text: str) -> str:
    """Return `text` with its control characters spelled out, apart from newline and tab."""
    return _UNSAFE.sub(_spelled_out, text)


def one_line(text: str) -> str:
    """Return `text` escaped, with its newlines spelled out as well."""
    return escape(text).replace("\n", "\\n")


def wants_colour(is_terminal: bool) -> bool:
    """Return whether to use colour: only on a terminal that has it, and without NO_COLOR."""
    return is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def paint(text: str, style: str, colour: bool) -> str:
    """Return `text` in a style such as BOLD, or as it is if `colour` is false."""
    return f"\x1b[{style}m{text}\x1b[0m" if colour else text


def without_colour(text: str) -> str:
    """Return what a program would have written, had its output not been a terminal."""
    return _COLOUR_CODE.sub("", text)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a table of escaped cells. None is an empty cell."""
    from tabulate import tabulate  # slow to import, and not every command needs it

    cells = [["" if cell is None else one_line(str(cell)) for cell in row] for row in rows]
    lines = tabulate(cells, headers, disable_numparse=bool(cells)).split("\n")
    return "\n".join(line.rstrip() for line in lines)

"""The phrases that many parts of the output share."""

from __future__ import annotations

import re

from lldb_helpers.base.cxx_names import shorten
from lldb_helpers.base.manglings import SWIFT_NAME
from lldb_helpers.base.terminal import YELLOW, one_line, paint

GAP = "..."  # stands for what is left out
# About two lines of a terminal. A constant, or the name of a nested template, can run to megabytes.
LINE_WIDTH = 200
MESSAGE_WIDTH = 400  # an assertion has its file and its function in front of the news
MORE_IN_JSON = f"{GAP} more, which --json has"
_ELLIPSIS = f" {GAP}"


def at_name(name: str | None) -> str:
    """Return a function's name as it is typed in IR, and for `ir-dump`."""
    if name is None:
        return "a function of unknown name"
    if re.fullmatch(r"[-\w.$]+", name, re.ASCII):
        return f"@{name}"
    escaped = re.sub(r'[\x00-\x1f"\\]', lambda character: f"\\{ord(character[0]):02X}", name)
    return f'@"{one_line(escaped)}"'


def short_at_name(name: str | None) -> str:
    """Return the same for a sentence or a table, where a huge name is cut."""
    return cut_after(at_name(name), LINE_WIDTH)


def readable_name(name: str | None, demangled: str | None) -> str:
    """Return a function's short name in its source language, or else its name in IR, uncut."""
    if not name or not demangled or demangled == name:
        return at_name(name)
    # Swift's start with words that matter, such as "closure #1 in", and end with the return type.
    return demangled if SWIFT_NAME.fullmatch(name) else shorten(demangled)


def counted(count: int, noun: str, plural: str | None = None, *, commas: bool = False) -> str:
    """Return a count with its noun, such as "1 file" or "2 files".

    `plural` is for a noun that doesn't just take an s. With `commas`, a thousand is "1,000".
    """
    number = f"{count:,}" if commas else str(count)
    if count == 1:
        return f"{number} {noun}"
    return f"{number} {plural or noun + 's'}"


def repeated(text: str, count: int) -> str:
    """Return the text of a line or a cell that stands for `count` alike."""
    return f"{text} (x{count:,})" if count > 1 else text


def clipped(text: str, width: int, ellipsis: str = _ELLIPSIS) -> str:
    """Return `text`, cut if need be so that it fits in `width` together with the ellipsis."""
    if len(text) <= width:
        return text
    return text[: width - len(ellipsis)] + ellipsis


def cut_after(text: str, length: int) -> str:
    """Return the first `length` characters of `text`, and an ellipsis if there are more."""
    return text if len(text) <= length else text[:length] + _ELLIPSIS


def short_line(text: str, length: int = LINE_WIDTH) -> str:
    """Return the process's text as one safe line, cut after `length` characters."""
    return cut_after(one_line(text), length)


def without_middle(text: str, length: int) -> str:
    """Return `length` characters of `text`, half from each end, with a gap between them."""
    gap = f" {GAP} "
    if len(text) <= length + len(gap):
        return text
    return text[: length // 2] + gap + text[-length // 2 :]


def first_lines(lines: list[str], count: int) -> list[str]:
    """Return the first `count` lines, and a gap if there are more."""
    return [*lines[:count], GAP] if len(lines) > count else lines


def end_lines(lines: list[str], count: int, gap: str = GAP) -> list[str]:
    """Return `count` lines from each end with `gap` between them, if that is any shorter."""
    if len(lines) <= 2 * count + 1:
        return lines
    return [*lines[:count], gap, *lines[-count:]]


def more_in_lldb(count: int, command: str) -> str:
    """Return the line that follows a list of which `count` items are left out."""
    return f"and {count:,} more; `{command}` in lldb shows them all"


def warning_lines(warnings: list[str], colour: bool) -> list[str]:
    """Return a line for each warning."""
    return [f"{paint('Warning:', YELLOW, colour)} {one_line(warning)}" for warning in warnings]

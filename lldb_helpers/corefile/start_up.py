"""What execve left at the top of the first thread's stack.

That is argc, then the arguments and the environment as lists that each end in a null, then a list
of the system's own. All the texts come after those.
"""

from __future__ import annotations

import os
from typing import NamedTuple

from lldb_helpers.base.integers import unpack_words


class StartUp(NamedTuple):
    """How a process was started."""

    program: str | None
    command: list[str]
    environment: dict[str, str]


NO_START_UP = StartUp(None, [], {})


def _list_before(words: tuple[int, ...], end: int, texts: range) -> list[int] | None:
    """Return the pointers that lead up to the null at `end`; None if that is no null."""
    if end < 0 or words[end]:
        return None
    start = end
    while start and words[start - 1] in texts:
        start -= 1
    return list(words[start:end])


def parse_start_up(top: bytes, address: int, own_list: int, program: int) -> StartUp | None:
    """Return what `top` holds, given that it lies at `address`.

    `own_list` is the offset of the system's list, and `program` the address of the program's path.
    """

    def text_at(pointer: int) -> str:
        start = pointer - address
        return os.fsdecode(top[start : top.find(b"\0", start)])

    words = unpack_words(top[:own_list])
    texts = range(address + own_list, address + top.rfind(b"\0") + 1)  # a core may end within one
    variables = _list_before(words, len(words) - 1, texts)
    if variables is None:
        return None
    end = len(words) - len(variables) - 2
    arguments = _list_before(words, end, texts)
    if not arguments or words[end - len(arguments) - 1] != len(arguments):
        return None
    pairs = (text_at(variable).partition("=") for variable in variables)
    environment = {name: value for name, _, value in pairs if name}
    return StartUp(text_at(program), list(map(text_at, arguments)), environment)

"""Finds what execve left on the first thread's stack, for a program with no symbol that says."""

from __future__ import annotations

from lldb_helpers.base.integers import PAGE, WORD, pack_words
from lldb_helpers.corefile.core import AT_EXECFN, CoreFile
from lldb_helpers.corefile.start_up import NO_START_UP, StartUp, parse_start_up

_MAX_BYTES = 8 << 20  # Linux allows the arguments and the environment 6 MiB


def start_up(core: CoreFile) -> StartUp:
    """Return the arguments and the first environment. The auxiliary vector comes after them."""
    program = core.auxv.get(AT_EXECFN, 0)  # the last of the texts
    stack = core.range_at(program)
    if not program or not stack or core.words.size != WORD:
        return NO_START_UP
    address = max(stack.address, program - program % PAGE - _MAX_BYTES)
    top = core.read(address, program - address + PAGE)
    vector = top.rfind(pack_words(*(word for pair in core.auxv.items() for word in pair)))
    if vector < 0 or vector % WORD:
        return NO_START_UP
    return parse_start_up(top, address, vector, program) or NO_START_UP

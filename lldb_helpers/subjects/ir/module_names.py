"""Reads a Module's identifier and its source file, with no call."""

from __future__ import annotations

from typing import NamedTuple

from lldb_helpers.base.integers import WORD
from lldb_helpers.platforms.protocol import CxxLibrary
from lldb_helpers.process.memory import Memory

_MODULE_WORDS = 48  # a Module has its names within these


class ModuleNames(NamedTuple):
    """What a Module says of itself."""

    identifier: str
    source: str
    is_lazy: bool  # it still has its bitcode reader, so it is being loaded or imported from


def module_names(memory: Memory, cxx: CxxLibrary, module: int) -> ModuleNames | None:
    """Return the names, which are its first two strings in a row and follow its materializer."""
    for address in range(module, module + _MODULE_WORDS * WORD, WORD):
        name, source, triple = (
            cxx.read_string(memory, address + index * cxx.string_size) for index in range(3)
        )
        if cxx.zeros_are_a_string and not (name and source and triple):
            continue
        if name is not None and source is not None:
            is_lazy = memory.word_or_zero(address - WORD) != 0
            return ModuleNames(name, source, is_lazy) if name else None
    return None

"""Looks a name up among those that a Mach-O file exports, which it keeps in a trie."""

from __future__ import annotations

import struct

from lldb_helpers.corefile.macho import image as macho

_LC_DYLD_INFO_ONLY = 0x80000022
_DYLD_INFO_EXPORTS = struct.Struct("<40xII")
_WEAK_DEFINITION = 4  # the one flag that leaves an export a plain offset in the image


def _plain_offset(export: bytes) -> int | None:
    """Return the offset in a node's record, unless it has none or is of another kind."""
    flags, at = macho.uleb128(export, 0)
    offset, end = macho.uleb128(export, at)
    return offset if end <= len(export) and not flags & ~_WEAK_DEFINITION else None


class Exports:
    """The exports of one file."""

    def __init__(self, file: macho.MachOFile) -> None:
        offset, size = file.fields(macho.LC_DYLD_EXPORTS_TRIE, macho.LINKEDIT_DATA)
        if not size:
            offset, size = file.fields(_LC_DYLD_INFO_ONLY, _DYLD_INFO_EXPORTS)
        self._trie = file.read(offset, size)

    def _child(self, edges: int, rest: bytes) -> tuple[int, bytes] | None:
        """Return the node that the start of `rest` leads to, and what is then left of it."""
        trie, at = self._trie, edges + 1
        for _ in range(trie[edges] if edges < len(trie) else 0):
            end = trie.find(b"\0", at)
            if end <= at:
                return None
            label = trie[at:end]
            node, at = macho.uleb128(trie, end + 1)
            if node and rest.startswith(label):  # no edge leads back to the root
                return node, rest[len(label) :]
        return None

    def offset_of(self, name: bytes) -> int | None:
        """Return how far a function or a variable is from the header, if this file defines it."""
        node, rest = 0, name
        while True:
            size, at = macho.uleb128(self._trie, node)
            if not rest:
                return _plain_offset(self._trie[at : at + size])
            child = self._child(at + size, rest)
            if not child:
                return None
            node, rest = child

"""Reads ThinLTO's ModuleSummaryIndex, which is all that the thin link has of its modules."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lldb_helpers.base.encoding import decode
from lldb_helpers.base.integers import WORD
from lldb_helpers.llvm.adt.string_map import entry_key, string_map_entries
from lldb_helpers.process.memory import Memory

# The index starts with a std::map from GUIDs to summaries, and then a StringMap of modules' paths.
_MAP_SIZES = (6 * WORD, 3 * WORD)  # libstdc++'s and libc++'s
_PATH_ENTRY_HEADS = (4 * WORD, 5 * WORD)  # a length and a hash; until LLVM 17, a number too
# In both libraries, a node of the map has its links among its first four words. The GUID follows,
# and then the value's name and its vector of summaries.
_LINK_WORDS = 4
_NODE_NAME = 5 * WORD
_NODE_SUMMARIES = 7 * WORD
_VALUE_INFO_FLAGS = 7  # a ValueInfo is a pointer to the GUID, with these bits borrowed
# A GlobalValueSummary has a vtable, its kind and flags, its name's hash, and its module's path.
_SUMMARY_KIND = WORD
_SUMMARY_NAME_HASH = 2 * WORD
_SUMMARY_PATH = 3 * WORD
_KINDS = ("alias", "function", "variable")

_NODES_TO_CONFIRM = 256  # a declaration's has no summary
_MAX_NODES = 100_000  # about a second
_MAX_COPIES = 1000  # of an inline function, one for each module
_MAX_NAME = 1 << 16


class Summary(NamedTuple):
    """A GlobalValueSummary whose module the index lists."""

    address: int
    kind: str
    module: str


class Index(NamedTuple):
    """A ModuleSummaryIndex."""

    memory: Memory
    address: int
    paths: dict[int, str]  # of its modules, by the address of their text

    def summary_at(self, address: int) -> Summary | None:
        """Return the summary at `address`, if it really is one."""
        path = self.paths.get(self.memory.word_or_zero(address + _SUMMARY_PATH))
        kind = self.memory.u32_or_zero(address + _SUMMARY_KIND)
        if path is None or kind >= len(_KINDS) or self.memory.vtable(address) is None:
            return None
        return Summary(address, _KINDS[kind], path)

    def summaries_behind(self, pointer: int) -> list[Summary]:
        """Return the summaries that a ValueInfo, or an iterator of a list of them, leads to."""
        if listed := self.summary_at(self.memory.word_or_zero(pointer)):
            return [listed]
        return self._summaries_of((pointer & ~_VALUE_INFO_FLAGS) - _LINK_WORDS * WORD)

    def _summaries_of(self, node: int) -> list[Summary]:
        begin = self.memory.word_or_zero(node + _NODE_SUMMARIES)
        count = (self.memory.word_or_zero(node + _NODE_SUMMARIES + WORD) - begin) // WORD
        if not 0 < count <= _MAX_COPIES:
            return []
        return list(filter(None, map(self.summary_at, self.memory.words(begin, count))))

    def _nodes(self) -> Iterator[int]:
        """Yield the map's header and its nodes, breadth first."""
        queue, seen = [self.address], {self.address}
        for node in itertools.islice(queue, _MAX_NODES):
            yield node
            links = set(self.memory.pointers(self.memory.words(node, _LINK_WORDS))) - seen
            seen |= links
            queue += sorted(links)

    @property
    def has_summaries(self) -> bool:
        """Whether its map leads to a summary, which tells it from any other StringMap's owner."""
        return any(map(self._summaries_of, itertools.islice(self._nodes(), _NODES_TO_CONFIRM)))

    def name_of(self, summary: Summary) -> str | None:
        """Return the name of a summary's value, if it can be read and has the right hash."""
        node = next((node for node in self._nodes() if summary in self._summaries_of(node)), None)
        if node is None:
            return None
        text, length = self.memory.words(node + _NODE_NAME, 2)
        name = self.memory.read_some(text, min(length, _MAX_NAME))
        guid = hashlib.md5(name, usedforsecurity=False).digest()[:WORD]
        is_right = guid == self.memory.read_some(summary.address + _SUMMARY_NAME_HASH, WORD)
        return decode(name) if is_right else None


def find_index(memory: Memory, candidates: Iterable[int]) -> Index | None:
    """Return the first of `candidates` that is an index."""
    for address in candidates:
        for map_size, head in itertools.product(_MAP_SIZES, _PATH_ENTRY_HEADS):
            entries = string_map_entries(memory, address + map_size, head)
            keys = {entry + head: entry_key(memory, entry, head) for entry in entries}
            index = Index(memory, address, {at: key for at, key in keys.items() if key})
            if index.paths and index.has_summaries:
                return index
    return None

"""Makes the files that MLIR's options name reachable from a script that runs in any folder."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from lldb_helpers.toolchain.mlir_command import option_name
from lldb_helpers.toolchain.options import needs_note

_VALUE = re.compile(r"""(?<=[=,{])[^\s=,{}()"']+(?=[\s,})]|$)""")  # of an option, or of a pass's
_WRITES = re.compile(r".*(dump|output|export|write).*")


@dataclass
class Paths:
    """Rewrites the words of a command that ran in `folder`, and notes what they need."""

    folder: str
    # For a core, whose command may be a stranger's: the only files that a word may name.
    only: Sequence[str] | None = None
    notes: list[str] = field(default_factory=list)

    def options(self, words: Sequence[str]) -> list[str]:
        """Return the options with absolute paths, and without those that write a file."""
        kept = []
        for word in words:
            if "=" in word and _WRITES.fullmatch(option_name(word)):
                continue
            value = word.partition("=")[2]
            path = os.path.join(self.folder, value)
            if value and os.path.isfile(path) and self._may_name(path):
                kept.append(f"--{option_name(word)}={self._needed(path)}")
            elif "/" in value and self.only is not None:
                self._note(f"repro.sh lacks {word}, since it names a file")
            else:
                kept.append(word)
        return kept

    def passes(self, words: Sequence[str]) -> list[str]:
        """Return the flags of passes, with absolute paths in the passes' own options."""
        return [_VALUE.sub(lambda value: self._value(value[0]), word) for word in words]

    def _value(self, value: str) -> str:
        if self.only is not None and "/" in value:  # the pass might write there
            self._note(f"repro.sh lacks the path {value}, which a pass was given")
            return ""
        path = os.path.join(self.folder, value)
        is_file = self.only is None and ("." in value or "/" in value) and os.path.isfile(path)
        if not is_file:
            return value
        return f'"{self._needed(path)}"' if " " in path else self._needed(path)

    def _may_name(self, path: str) -> bool:
        return self.only is None or os.path.realpath(path) in map(os.path.realpath, self.only)

    def _needed(self, path: str) -> str:
        path = os.path.abspath(path)
        self._note(needs_note(path))
        return path

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

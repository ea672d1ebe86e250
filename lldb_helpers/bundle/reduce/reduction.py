"""The result of `reduce`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lldb_helpers.base.encoding import encode
from lldb_helpers.report.text.words import counted


@dataclass(frozen=True)
class Reduction:
    """What became of a bundle's module or source."""

    # To give to the script: reduced.ll, or reduced.bc if it reads bitcode. Swift's takes no file.
    failing_file: Path | None
    text_file: Path  # or a folder of them; the script is beside it
    original: str
    reduced: str
    also_needed: list[str]  # functions that the report doesn't blame, but that couldn't be dropped
    # None for source, in which only a compiler could find the functions.
    functions_of: Callable[[str], dict[str, str]] | None
    listing: str | None = None  # to show in place of `reduced`, with the names of its files


def source_size(source: str) -> str:
    """Return a size such as "12 lines, 340 bytes"."""
    lines = counted(len(source.splitlines()), "line", commas=True)
    return f"{lines}, {counted(len(encode(source)), 'byte', commas=True)}"

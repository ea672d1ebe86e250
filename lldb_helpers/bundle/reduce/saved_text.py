"""Reads a bundle's text files, which may have come through Windows or a mail program."""

from __future__ import annotations

import codecs
from collections.abc import Sequence
from pathlib import Path

from lldb_helpers.base.shell import shell_command


def read_text(path: Path) -> str:
    """Return a file's text with LF line ends and no byte order mark, as sh and LLVM need it."""
    return path.read_text(encoding="utf-8-sig", errors="surrogateescape")


def script_line(script: Path, arguments: Sequence[str]) -> str:
    """Return the shell's line that runs a script, however that was saved."""
    data = script.read_bytes()
    mark = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
    if not mark and b"\r" not in data:
        return shell_command(["sh", str(script), *arguments])
    contents = shell_command(["tail", "-c", f"+{mark + 1}", str(script)])
    mend_line_ends = "tr -d '\\r'" if b"\n" in data else "tr '\\r' '\\n'"
    return f"{contents} | {mend_line_ends} | {shell_command(['sh', '-s', *arguments])}"

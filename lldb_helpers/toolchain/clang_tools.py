"""Finds the clang or clang-tidy that repeats a failure, and runs it for its answers."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lldb_helpers.base.errors import HelperError
from lldb_helpers.toolchain.compilers import CLANG, CLANG_TIDY, Tool
from lldb_helpers.toolchain.run import TimeLimit, run_compile
from lldb_helpers.toolchain.tools import (
    overriding_tool,
    places_of_release,
    plainest_name,
    usual_name,
)

_PROBE_DEADLINE = TimeLimit(60)
_VERSION_LINE = re.compile(r"^.*\b(?:clang|LLVM) version (\d+)\.\d.*", re.M)
_NAMES = {
    CLANG_TIDY: re.compile(r"(.*-)?clang-tidy([-.].*)?"),
    CLANG: re.compile(r"(.*-)?clang(\+\+|-cl|-cpp)?(-[\d.]+)?"),
}


class ClangProgram(NamedTuple):
    """A clang or a clang-tidy that runs here."""

    name: str  # its usual one, which others are likelier to have, or else its path
    version: str  # such as "Debian clang version 19.1.7 (3~deb12u1)"


def clang_tool_by_name(program: str | None) -> Tool | None:
    """Return which of clang and clang-tidy a program is named like."""
    name = os.path.basename(program or "")
    return next((tool for tool, pattern in _NAMES.items() if pattern.fullmatch(name)), None)


def output_of(command: Sequence[str], scratch: Path, folder: str | None = None) -> str:
    """Return all that a quick command prints, or nothing if it can't be run or fails."""
    cwd = Path(folder) if folder and os.path.isdir(folder) else scratch
    try:
        ran = run_compile(command, scratch / "probe", _PROBE_DEADLINE, cwd=cwd, log_stdout=True)
    except HelperError:
        return ""
    return ran.stderr if ran.status == 0 else ""


def find_program(
    tool: Tool, failed: str | None, release: int | None, scratch: Path
) -> ClangProgram | None:
    """Return the tool that the user chose, else the one that `failed`, else one of its release.

    A program is run only if it is named like the tool, since its path may come from a core.
    """
    if chosen := overriding_tool(tool):
        banner = _VERSION_LINE.search(output_of([chosen, "--version"], scratch))
        return ClangProgram(chosen, banner[0].strip() if banner else "")
    own_build = []
    if failed:
        is_the_tool = clang_tool_by_name(failed) == tool
        own_build = [failed if is_the_tool else os.path.join(os.path.dirname(failed), tool)]
    for path in filter(None, map(shutil.which, [*own_build, *places_of_release(tool, release)])):
        banner = _VERSION_LINE.search(output_of([path, "--version"], scratch))
        # A vendor may number its clang in its own way.
        if banner and (path in own_build or int(banner[1]) == release):
            return ClangProgram(plainest_name(path, usual_name(tool, release)), banner[0].strip())
    return None

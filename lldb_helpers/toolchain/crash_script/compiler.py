"""Chooses the clang for a crash script, which may come from another machine."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.janitor import scratch_folder
from lldb_helpers.toolchain.clang_tools import find_program, output_of
from lldb_helpers.toolchain.compilers import CLANG, release_by_banner
from lldb_helpers.toolchain.crash_script.text import ScriptText
from lldb_helpers.toolchain.tools import override_variable, overriding_tool

_VERSION = re.compile(r"(?:Apple )?clang version \S+")


def find_clang(script: Path, text: ScriptText, notes: list[str]) -> str:
    """Return the user's choice, else the script's own clang, else one of the same release.

    A note says so if that isn't the script's own, or isn't the version that crashed.
    """
    if chosen := overriding_tool(CLANG):
        return chosen
    named, crashed = text.command[0], _version(text.banner)
    with scratch_folder() as scratch:
        if own := shutil.which(str(script.parent / named) if "/" in named else named):
            version = _version(output_of([own, "--version"], Path(scratch)))
            if version and crashed and version != crashed:
                notes.append(f"{named} is {version}, and the crash was in {crashed}")
            return os.path.abspath(own)
        if clang := find_program(CLANG, None, release_by_banner(text.banner), Path(scratch)):
            path, version = os.path.abspath(shutil.which(clang.name) or ""), _version(clang.version)
            other = "" if version == crashed else f", though the crash was in {crashed}"
            notes.append(f"{named} is not here, so {path} is used: {version}{other}")
            return path
    raise HelperError(
        f"{script.name} runs {named}, which is not here; install {crashed or 'that compiler'}, "
        f"or set {override_variable(CLANG)} to the clang to use"
    )


def _version(banner: str) -> str | None:
    version = _VERSION.search(banner)
    return version[0] if version else None

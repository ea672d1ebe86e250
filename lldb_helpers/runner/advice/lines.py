"""Spells the lines that start lldb-helpers or lldb."""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import tempfile
from collections.abc import Sequence

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.shell import our_command, shell_command, shell_word
from lldb_helpers.runner.advice.reruns import Rerun

_BUNDLE_NAME = "bug"


def rerun_line(words: Sequence[str], rerun: Rerun) -> str:
    """Return the line for `lldb-helpers WORDS -- COMMAND`."""
    start = ["env", *rerun.our_variables] if rerun.our_variables else []
    line = shell_command([*start, our_command(), *words, "--", *rerun.with_variables], rerun.folder)
    return f"{line} < {shell_word(rerun.stdin)}" if rerun.stdin else line


def lldb_option(requested: str | None) -> list[str]:
    """Return the words that repeat the user's --lldb, from any folder."""
    if not requested:
        return []
    return ["--lldb", os.path.abspath(requested) if "/" in requested else requested]


def lldb_with_plugin(requested: str | None) -> list[str]:
    """Return the words that start lldb with our commands, whatever ~/.lldbinit holds."""
    from lldb_helpers.runner.lldb_search import PACKAGE_PARENT, find_lldb

    program = requested or "lldb"
    with contextlib.suppress(HelperError):
        program = os.path.abspath(find_lldb(requested))
    if shutil.which(os.path.basename(program)) == program:
        program = os.path.basename(program)
    package = os.path.join(PACKAGE_PARENT, "lldb_helpers")
    return [program, "-O", f"command script import {shlex.quote(package)}"]


def watch_line(watch: str, rerun: Rerun, lldb: str | None) -> str:
    """Return the line that runs a process in lldb, after the command `watch`."""
    commands = [f"env {shlex.quote(variable)}" for variable in rerun.variables]
    launch = f"process launch -i {shlex.quote(rerun.stdin)}" if rerun.stdin else "run"
    options = [word for command in [*commands, watch, launch] for word in ("-o", command)]
    return shell_command([*lldb_with_plugin(lldb), *options, "--", *rerun.command], rerun.folder)


def free_bundle_name(folder: str, promised: set[str]) -> str:
    """Return a name for a new bundle, to use in `folder`, and add its path to `promised`."""
    parent = "" if os.access(folder, os.W_OK) else tempfile.gettempdir()
    number = 1
    while True:
        name = os.path.join(parent, _BUNDLE_NAME if number == 1 else f"{_BUNDLE_NAME}-{number}")
        path = os.path.join(folder, name)
        if path not in promised and not os.path.lexists(path):
            promised.add(path)
            return name
        number += 1

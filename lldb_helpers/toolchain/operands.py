"""Tells from a compiler's command line what it reads, and so whether it can be run again."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

_INPUT_SUFFIX = re.compile(
    r"\.(ll|bc|mir|mlir|sil|swift|rs|zig|[cCmiSs]|cc|cpp|cxx|c\+\+|cppm|mm|ii|cu|hip|cl"
    r"|[fF](90|95)?|o|obj|a|rlib)$"
)
# The word after one of these is written, or is only a name.
_NO_INPUT_FOLLOWS = re.compile(
    r"--?(o|M[FTQ]|main-file-name|dumpdir|soname|index-unit-output-path|output|emit-module-path)"
)
STDIN_NAMES = ("-", "/dev/stdin", "/dev/fd/0")
_DESCRIPTOR = re.compile(r"/(dev|proc/self)/fd/([1-9]\d*)")  # as for the shell's <(...)
# LLVM's tools read stdin when they are given no file.
_FILTER = re.compile(r"(.*-)?(opt|llc|lli|llvm-(as|dis|mc|extract)|mlir-translate)([-_.].*)?")
_TAKES_A_PLUGIN = re.compile(r"--?load(-pass-plugin)?")


def _operands(command: Sequence[str]) -> list[str]:
    """Return the words that may name an input: no option, and no option's output or plugin."""
    return [
        word
        for previous, word in zip(command, command[1:])
        if (word == "-" or not word.startswith("-"))
        and not _NO_INPUT_FOLLOWS.fullmatch(previous)
        and not _TAKES_A_PLUGIN.fullmatch(previous)
    ]


def named_inputs(command: Sequence[str]) -> list[str]:
    """Return the paths of the sources, modules, objects and response files that a command names."""
    return [
        word.removeprefix("@")
        for word in _operands(command)
        if word.startswith("@") or _INPUT_SUFFIX.search(word)
    ]


def reads_stdin(command: Sequence[str], folder: str | None, *, is_filter: bool = False) -> bool:
    """Return whether a command that ran in `folder` takes its input from stdin.

    `is_filter` says that its program is one of LLVM's tools, whatever its name.
    """
    operands = _operands(command)
    if any(word in STDIN_NAMES for word in operands):
        return True
    is_filter = is_filter or _FILTER.fullmatch(os.path.basename(command[0])) is not None
    if not is_filter or named_inputs(command):
        return False
    return not any(
        _DESCRIPTOR.fullmatch(word) or os.path.exists(os.path.join(folder or "", word))
        for word in operands
    )


def reads_descriptor(command: Sequence[str]) -> bool:
    """Return whether a command reads a descriptor, other than stdin, that its caller had open."""
    return any(_DESCRIPTOR.fullmatch(word) for word in _operands(command))


def has_its_files(command: Sequence[str], folder: str | None) -> bool:
    """Return whether a command's inputs, and the folder of its output, are there to run it again.

    With no `folder`, a relative path leads nowhere.
    """
    outputs = [word for previous, word in zip(command, command[1:]) if previous == "-o"]
    paths = [*named_inputs(command), *filter(None, map(os.path.dirname, outputs))]
    if folder:
        paths = [folder, *(os.path.join(folder, path) for path in paths)]
    return all(os.path.isabs(path) and os.path.exists(path) for path in paths)

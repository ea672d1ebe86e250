"""Keeps valid source from turning invalid, which would make a lesser bug of the crash.

A compiler that crashes says nothing of the code after that point, and clang-tidy holds back all its
errors until the end. So where some compiler accepts the whole source, it must accept each step too.
"""

from __future__ import annotations

import glob
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from lldb_helpers.bundle.folder import Manifest
from lldb_helpers.toolchain.clang_languages import PREPROCESSED_INPUT, language_of
from lldb_helpers.toolchain.compilers import CLANG
from lldb_helpers.toolchain.run import TimeLimit, run_compile
from lldb_helpers.toolchain.stderr import ERROR_LINE
from lldb_helpers.toolchain.tools import overriding_tool

_PARTICULARS = re.compile(r" \(aka '.*?'\)|; did you mean .*|'.*?'|\d+")
_NO_FAULT_OF_THE_SOURCE = re.compile(r"^error in backend: |\[-Werror")
# The options that decide what the source means, and that a driver takes just as -cc1 does.
_DIALECT = re.compile(
    r"--?std=.*|-[DU].+|--target=.*|-f(no-)?(blocks|openmp(-simd|-version=.*)?|ms-extensions"
    r"|ms-compatibility|declspec|objc-arc|objc-runtime=.*|char8_t|coroutines|sized-deallocation"
    r"|enable-matrix|signed-char)"
)
_GCC = "gcc"


def error_kinds(stderr: str) -> set[str]:
    """Return the errors that a compile printed, without their names and numbers."""
    errors = (
        error for error in ERROR_LINE.findall(stderr) if not _NO_FAULT_OF_THE_SOURCE.search(error)
    )
    return {_PARTICULARS.sub("", error) for error in errors}


def is_valid(checker: Sequence[str], source: Path, seconds: float, scratch: Path) -> bool:
    """Return whether the command `checker` accepts a source."""
    command = [*checker, str(source.absolute())]
    return run_compile(command, scratch / "log", TimeLimit(seconds), cwd=scratch).status == 0


def find_checker(manifest: Manifest, source: Path, seconds: float, scratch: Path) -> list[str]:
    """Return a command that accepts the source, which goes last. It is empty if none does."""
    language = language_of(manifest.source or "", manifest.arguments)
    language = language.removesuffix(PREPROCESSED_INPUT)  # -cc1 has names that a driver lacks
    options = ["-fsyntax-only", "-w", *_dialect(manifest.arguments), "-x", language]
    for program in _compilers(manifest):
        checker = [program, *options]
        if os.path.basename(program) == _GCC:  # it has one target
            checker = [word for word in checker if not word.startswith("--target=")]
        else:
            checker.append("-fno-crash-diagnostics")
        if is_valid(checker, source, seconds, scratch):
            return checker
    return []


def _dialect(arguments: Sequence[str]) -> list[str]:
    joined = {"-D": "-D", "-U": "-U", "-triple": "--target=", "-target": "--target="}
    words = [
        joined[previous] + word if previous in joined else word
        for previous, word in zip(["", *arguments], arguments)
    ]
    return [word for word in words if _DIALECT.fullmatch(word)]


def _compilers(manifest: Manifest) -> Iterator[str]:
    """Yield the clang that failed, whose parser may be sound, then the others, and then gcc."""
    own = overriding_tool(CLANG) or (manifest.program if manifest.tool == CLANG else None)
    numbered = {
        os.path.basename(path)
        for folder in os.get_exec_path()
        for path in glob.glob(os.path.join(glob.escape(folder), "clang-[0-9][0-9]"))
    }
    names = [own, f"clang-{manifest.llvm_release}", *sorted(numbered, reverse=True), "clang", _GCC]
    seen = set()
    for path in filter(None, map(shutil.which, filter(None, names))):
        if os.path.realpath(path) not in seen:
            seen.add(os.path.realpath(path))
            yield os.path.abspath(path)

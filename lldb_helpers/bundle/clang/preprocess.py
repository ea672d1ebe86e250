"""Has clang's preprocessor make one file of a compile's sources, or list them."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lldb_helpers.base.encoding import decode, encode
from lldb_helpers.bundle.clang.names import PublicNames
from lldb_helpers.bundle.clang.tree import read_file
from lldb_helpers.bundle.folder import MAX_FILE_BYTES
from lldb_helpers.report.capture import SourceFile
from lldb_helpers.toolchain.clang_command import Compile, Role
from lldb_helpers.toolchain.run import Compiled, TimeLimit, run_compile
from lldb_helpers.toolchain.stderr import PrintedKind

_STRING = r'"((?:[^"\\\n]|\\.)*)"'
_LINE_MARKER = re.compile(rf"^# \d+ {_STRING}", re.M)
_NEEDS_ESCAPE = re.compile(rb'[^ -~]|["\\]')
_INCLUDED = re.compile(r"^\.+ (.+)", re.M)  # a line of -H
_MAKE_WORD = re.compile(r"(?:\\.|[^\s\\])+")
_BLOCK_BYTES = 512  # the unit of `ulimit -f`


class OneFile(NamedTuple):
    """What the preprocessor wrote."""

    text: str
    error: str | None  # its first


@dataclass(frozen=True)
class Preprocessor:
    """Runs clang -E, within bounds: it may be the preprocessor that ran away."""

    clang: str
    scratch: Path
    seconds: float
    address_space_kb: int | None

    def one_file(self, compile: Compile, *options: str) -> OneFile | None:
        """Return the compile's sources as one text, or None if the preprocessor breaks down.

        An error doesn't count: a core has no header that comes after the failure.
        """
        ran = self._run(compile, list(options))
        failure = ran.failure
        text = read_file(str(self.scratch / "output"))
        if not text or (failure and failure.kind != PrintedKind.ERROR):
            return None
        return OneFile(_with_public_names(text, compile), failure.message if failure else None)

    def files_read(self, compile: Compile) -> list[SourceFile]:
        """Return the source and the headers that it includes, as far as the preprocessor gets."""
        ran = self._run(compile, ["-H", "-sys-header-deps"] if compile.is_cc1 else ["-H"])
        first_headers = [option.path for option in compile.having(Role.FIRST_HEADER)]
        return _on_disk(compile, [compile.source, *first_headers, *_INCLUDED.findall(ran.stderr)])

    def files_of_modules(self, compile: Compile, known: Sequence[SourceFile]) -> list[SourceFile]:
        """Return the other files that the compile needs: those that its modules are built from."""
        rule = self.scratch / "dependencies"
        start = ["-sys-header-deps", "-dependency-file"] if compile.is_cc1 else ["-MD", "-MF"]
        self._run(compile, [*start, str(rule), "-MT", "target"])
        words = _MAKE_WORD.findall(read_file(str(rule)) or "")[1:]
        names = [re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words]
        paths = {os.path.normpath(os.path.join(compile.folder, file.name)) for file in known}
        return [
            file
            for file in _on_disk(compile, names)
            if os.path.normpath(os.path.join(compile.folder, file.name)) not in paths
        ]

    def _run(self, compile: Compile, options: list[str]) -> Compiled:
        arguments = compile.without(Role.ACTION).arguments
        if compile.having(Role.IMPLICIT_MODULES):
            options = [*options, f"-fmodules-cache-path={self.scratch / 'modules'}"]
        if not compile.is_cc1:  # it is clang-tidy's
            options = [*options, "-D__clang_analyzer__", "-fno-crash-diagnostics"]
        command = [self.clang, *arguments, "-E", "-w", *options, compile.source]
        limits = f"ulimit -f {MAX_FILE_BYTES // _BLOCK_BYTES}"
        if self.address_space_kb:
            limits += f" && ulimit -v {self.address_space_kb}"
        # With -o, clang would delete its output after an error.
        shell = ["/bin/sh", "-c", f'{limits} && exec "$@" >"$0"', str(self.scratch / "output")]
        log, folder = self.scratch / "log", Path(compile.folder)
        return run_compile([*shell, *command], log, TimeLimit(self.seconds), cwd=folder)


def _on_disk(compile: Compile, names: Sequence[str]) -> list[SourceFile]:
    paths = {name: os.path.join(compile.folder, name) for name in names}
    return [
        SourceFile(name, os.path.getsize(path))
        for name, path in paths.items()
        if os.path.isfile(path)
    ]


def _unescaped(literal: str) -> str:
    return decode(codecs.decode(encode(literal), "unicode_escape").encode("latin-1", "replace"))


def _escaped(name: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda byte: b"\\%03o" % ord(byte[0]), encode(name)).decode()


def _as_file_macro(name: str) -> str:
    """Return a name as __FILE__ spells it, which escapes less than a line marker does."""
    return re.sub(r'["\\]', r"\\\g<0>", name).replace("\n", "\\n")


def _with_public_names(text: str, compile: Compile) -> str:
    """Return the text without the user's folders in its line markers and for its __FILE__s."""
    literals = [name for name in dict.fromkeys(_LINE_MARKER.findall(text)) if name[:1] != "<"]
    paths = {literal: _unescaped(literal) for literal in literals}
    names = PublicNames(compile.folder, compile.source, paths.values())
    public = {}
    for literal, path in paths.items():
        public[literal] = public[_as_file_macro(path)] = f'"{_escaped(names.of_file(path))}"'

    def renamed(string: re.Match[str]) -> str:
        return public.get(string[1], string[0])

    return re.sub(_STRING, renamed, text)

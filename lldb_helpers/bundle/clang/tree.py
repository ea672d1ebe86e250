"""Lays out the files that clang had read as a tree of their own, with a compile that runs in it."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lldb_helpers.base.encoding import decode, encode
from lldb_helpers.bundle.clang.names import PublicNames
from lldb_helpers.bundle.folder import MAX_FILE_BYTES
from lldb_helpers.report.capture import SourceFile
from lldb_helpers.toolchain.clang_command import STDIN, Compile, Option, Role
from lldb_helpers.toolchain.clang_languages import suffix_of

_ABSOLUTE_INCLUDE = re.compile(r'(#[ \t]*(?:include|import|embed)[ \t]*)["<](/[^">\n]+)[">]')
_PLACEHOLDER = ".keep"  # makes a folder that a path only passes through
_PRECOMPILED = ("-include-pch", "-fmodule-file")
_SYSTEM = "/usr/"
_NAMES_IN_A_NOTE = 3


@dataclass(frozen=True)
class Tree:
    """Source files, and the compile of them from the tree's root."""

    texts: dict[str, str]  # by relative path
    compile: Compile
    notes: list[str]

    @property
    def main_file(self) -> str:
        """The path of the source."""
        return os.path.normpath(self.compile.source)


def read_file(path: str) -> str | None:
    """Return the text of an ordinary file; None if there is none, or it is too large."""
    try:
        if os.path.isfile(path) and os.path.getsize(path) <= MAX_FILE_BYTES:
            return decode(Path(path).read_bytes())
    except OSError:
        pass
    return None


def text_of(file: SourceFile, folder: str) -> str | None:
    """Return a file's text from clang's buffer, or else from disk if it has the same size there."""
    if file.text is not None:
        return file.text
    text = read_file(file.mapped_path or os.path.join(folder, file.name))
    return text if text is not None and len(encode(text)) == file.size else None


def _some_of(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_IN_A_NOTE
    own_first = sorted(names, key=lambda name: name.startswith(_SYSTEM))
    shown = ", ".join(map(os.path.basename, own_first[:_NAMES_IN_A_NOTE]))
    return f"{shown} and {more} more" if more > 0 else shown


def _is_under(path: str, folder: str) -> bool:
    return path.startswith(folder.rstrip("/") + "/")


def _in_folder(compile: Compile, path: str) -> str:
    """Return a path in full, with each `..` still in it."""
    return str(Path(compile.folder, path))


def _used_folders(compile: Compile, files: Sequence[str]) -> list[str]:
    """Return the search folders in which clang found a file."""
    paths = [_in_folder(compile, name) for name in files]
    paths += map(os.path.normpath, list(paths))  # a file has only the last of its names
    used = []
    for option in compile.having(Role.SEARCH_FOLDER):
        folder = _in_folder(compile, option.path)
        spellings = (folder, os.path.normpath(folder))
        if any(_is_under(path, spelling) for path in paths for spelling in spellings):
            used.append(option.path)
    return used


def _with_relative_includes(path: str, text: str, names: PublicNames, known: set[str]) -> str:
    """Return a file's text with the tree's files in place of absolute ones, as CMake writes."""

    def relative(match: re.Match[str]) -> str:
        if names.absolute(match[2]) not in known:
            return match[0]
        here = os.path.dirname(f"/{names.of_file(path)}")
        return f'{match[1]}"{os.path.relpath(f"/{names.of_file(match[2])}", here)}"'

    return _ABSOLUTE_INCLUDE.sub(relative, text)


def _moved_options(
    compile: Compile, names: PublicNames, known: set[str], folders: Sequence[str]
) -> list[Option]:
    """Return the options with their paths in the tree, and without those that lead out of it."""
    options = []
    for option in compile.without(Role.LOCAL).options:
        if option.role == Role.SEARCH_FOLDER:
            if option.path in folders:
                options.append(option.with_path(names.of_folder(option.path)))
        elif option.role not in (Role.FIRST_HEADER, Role.INPUT_FILE):
            options.append(option)
        elif names.absolute(option.path) in known:
            options.append(option.with_path(names.of_file(option.path)))
        elif option.role == Role.FIRST_HEADER and not os.path.isabs(option.path):
            options.append(option)  # it is in one of the search folders
    if any(option.name in _PRECOMPILED for option in options):  # whose sources have moved
        options.append(Option("-fno-validate-pch", is_for_cc1=not compile.is_cc1))
    if compile.having(Role.IMPLICIT_MODULES):
        options.append(
            Option("-fmodules-cache-path", "module-cache", "=", role=Role.IMPLICIT_MODULES)
        )
    return options


def _notes(files: Sequence[SourceFile], texts: dict[str, str], is_from_core: bool) -> list[str]:
    left_out = [file.name for file in files if file.text is None]
    notes = []
    if from_disk := [name for name in left_out if name in texts]:
        cause = " (a core omits the files that clang maps)" if is_from_core else ""
        notes.append(f"taken from disk, and may have changed: {_some_of(from_disk)}{cause}")
    if missing := [name for name in left_out if name not in texts]:
        notes.append(f"not in the core, and gone or changed on disk: {_some_of(missing)}")
    return notes


def make_tree(compile: Compile, files: Sequence[SourceFile]) -> Tree | None:
    """Return the tree of `files`, of which the first is the source; None if that can't be had."""
    source = compile.source
    if source == STDIN:
        source = "stdin" + suffix_of(compile.language)
    files = [replace(file, name=source) for file in files[:1]] + list(files[1:])
    folders = _used_folders(compile, [file.name for file in files[1:]])
    texts = {}
    for file in files:
        if (text := text_of(file, compile.folder)) is not None:
            texts[file.name] = text
    if source not in texts:
        return None
    notes = _notes(files, texts, any(file.mapped_path for file in files))
    inputs = {}
    for option in compile.having(Role.INPUT_FILE):
        if (text := read_file(_in_folder(compile, option.path))) is not None:
            inputs[option.path] = text
        else:
            notes.append(f"{option.path}, which the compile read, is gone or too large to copy")
    names = PublicNames(compile.folder, source, [*texts, *inputs], folders)
    known = set(map(names.absolute, [*texts, *inputs]))
    tree = {names.of_file(path): text for path, text in inputs.items()}
    for path, text in texts.items():
        tree[names.of_file(path)] = _with_relative_includes(path, text, names, known)
    for folder in map(names.of_folder, folders):
        if folder != os.curdir and not any(_is_under(path, folder) for path in tree):
            tree[f"{folder}/{_PLACEHOLDER}"] = ""
    # A source that is given to the script in its place must find the same headers.
    beside_source = Option("-iquote", os.path.dirname(names.of_file(source)) or os.curdir)
    options = [replace(beside_source, role=Role.SEARCH_FOLDER)]
    options += _moved_options(compile, names, known, folders)
    moved = replace(compile, source=names.of_file(source), options=tuple(options))
    return Tree({os.path.normpath(path): text for path, text in tree.items()}, moved, notes)

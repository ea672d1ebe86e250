"""The forms in which a compile's source could go into a bundle, from the plainest to the truest."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lldb_helpers.bundle.attempts import write_texts
from lldb_helpers.bundle.clang.preprocess import OneFile, Preprocessor
from lldb_helpers.bundle.clang.tree import Tree, make_tree
from lldb_helpers.bundle.folder import CLANG_SOURCES, PREPROCESSED, SourceForm
from lldb_helpers.report.capture import SourceFile
from lldb_helpers.toolchain.clang_command import Compile, Role
from lldb_helpers.toolchain.clang_languages import PREPROCESSED_INPUT, suffix_of

_NOT_FOR_ONE_FILE = (
    Role.SEARCH_FOLDER,
    Role.SEARCH_RULE,
    Role.FIRST_HEADER,
    Role.INPUT_FILE,
    Role.LOCAL,
)
_ALL_FROM_DISK = "the source and its headers are taken from disk, and may have changed"


class Candidate(NamedTuple):
    """Files for a bundle, and the compile of them."""

    form: SourceForm
    source: str  # one of `texts`
    texts: dict[str, str]  # by their paths in the bundle
    arguments: list[str]
    notes: list[str]


def _single_files(
    compile: Compile, preprocessor: Preprocessor, notes: list[str]
) -> Iterator[Candidate]:
    """Yield the source preprocessed, and then with its macros and comments left in."""
    name = PREPROCESSED + suffix_of(compile.language)

    def candidate(form: SourceForm, output: OneFile, of_it: Compile) -> Candidate:
        lacks = [f"{name} may lack a part, after an error: {output.error}"] if output.error else []
        arguments = of_it.without(*_NOT_FOR_ONE_FILE).arguments
        return Candidate(form, name, {name: output.text}, arguments, notes + lacks)

    textual = compile.without(Role.IMPLICIT_MODULES)
    if output := preprocessor.one_file(textual):
        expanded = textual.without(Role.MACRO)
        if compile.is_cc1 and not compile.language.endswith(PREPROCESSED_INPUT):
            expanded = replace(expanded, language=compile.language + PREPROCESSED_INPUT)
        yield candidate(SourceForm.PREPROCESSED, output, expanded)
    if output := preprocessor.one_file(textual, "-frewrite-includes"):
        yield candidate(SourceForm.INCLUDES_EXPANDED, output, textual)


def _single_files_of(tree: Tree, preprocessor: Preprocessor) -> Iterator[Candidate]:
    root = preprocessor.scratch / "tree"
    write_texts(root, tree.texts)
    return _single_files(replace(tree.compile, folder=str(root)), preprocessor, tree.notes)


def _as_files(tree: Tree) -> Candidate:
    texts = {f"{CLANG_SOURCES}/{path}": text for path, text in tree.texts.items()}
    source = f"{CLANG_SOURCES}/{tree.main_file}"
    return Candidate(SourceForm.FILES, source, texts, tree.compile.arguments, tree.notes)


def _is_on_disk(compile: Compile) -> bool:
    """Return whether the source can be read again. Another process's /dev/stdin is not ours."""
    path = os.path.abspath(Path(compile.folder, compile.source))
    is_descriptor = path.startswith(("/dev/fd/", "/dev/stdin", "/proc/"))
    return os.path.isdir(compile.folder) and os.path.isfile(path) and not is_descriptor


def candidates(
    compile: Compile,
    files: Sequence[SourceFile],
    preprocessor: Preprocessor | None,
    was_just_run: bool,
) -> Iterator[Candidate]:
    """Yield what might reproduce the compile's failure, best first. `files` are those it had read.

    Right after a run the disk comes first, since it has the headers that clang had yet to read.
    """
    tree = make_tree(compile, files)
    is_on_disk = _is_on_disk(compile)
    if preprocessor:
        if is_on_disk and was_just_run:
            yield from _single_files(compile, preprocessor, [])
        if tree:
            yield from _single_files_of(tree, preprocessor)
        if is_on_disk and not was_just_run:
            yield from _single_files(compile, preprocessor, [_ALL_FROM_DISK])
        if is_on_disk and not tree:
            tree = make_tree(compile, preprocessor.files_read(compile))
        elif is_on_disk and compile.having(Role.IMPLICIT_MODULES):
            tree = make_tree(compile, [*files, *preprocessor.files_of_modules(compile, files)])
    if tree:
        yield _as_files(tree)

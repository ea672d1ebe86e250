"""The bundle of a failure in Swift's own half of swift-frontend: its sources, and its command.

SIL from the middle of a pipeline needs the module's declarations, and often can't be parsed back.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lldb_helpers.base.encoding import decode
from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.janitor import scratch_folder
from lldb_helpers.bundle.attempts import try_bundle
from lldb_helpers.bundle.folder import (
    MAX_FILE_BYTES,
    SCRIPT,
    SIL_AT_FAILURE,
    SWIFT_SOURCES,
    Manifest,
)
from lldb_helpers.bundle.script import swift_script_text
from lldb_helpers.report.kinds import Kind, Language
from lldb_helpers.report.model import Report
from lldb_helpers.report.stack_entries import failed_in_llvm
from lldb_helpers.report.wire import Invocation
from lldb_helpers.toolchain.compilers import Family, Tool, family_by_name
from lldb_helpers.toolchain.options import needs_note
from lldb_helpers.toolchain.same_failure import fails_alike
from lldb_helpers.toolchain.stderr import PrintedKind, read_failure, stack_entries
from lldb_helpers.toolchain.swift_command import PortableCommand, portable_command

_ADDRESS = re.compile(r"0x[0-9a-f]+")
_ANY_FOLDER = "(?:.*/)?"


class _Attempt(NamedTuple):
    """A script with its sources, and how it did."""

    tool: Tool
    program: str
    command: PortableCommand
    texts: dict[str, str]  # by file name
    reproduces: bool
    outcome: str


def failed_in_swift(report: Report) -> bool:
    """Return whether swift-frontend failed, and not in one of LLVM's passes."""
    is_swift = family_by_name(report.executable or "") == Family.SWIFT
    return is_swift and not failed_in_llvm(report)


def _read_source(word: str, folder: str) -> str:
    path = Path(folder, word)
    if not path.is_file():
        raise HelperError(f"its source {word} is gone")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise HelperError(f"its source {word} is too large to copy")
    return decode(path.read_bytes())


def _at_same_entry(report: Report, sources: Iterable[str], stderr: str) -> bool:
    """Return whether the innermost stack entries agree, apart from the sources' folders."""
    entries = stack_entries(stderr)
    if not entries or not report.stack_entries:
        return False
    original = _ADDRESS.sub("", report.stack_entries[-1].partition("\n")[0]).strip()
    before_a_name = f"(?={'|'.join(map(re.escape, sources))})"
    parts = re.split(before_a_name, _ADDRESS.sub("", entries[-1]).strip())
    return bool(re.fullmatch(_ANY_FOLDER.join(map(re.escape, parts)), original))


def fails_alike_in_swift(
    sources: Iterable[str], report: Report, status: int | None, stderr: str
) -> bool:
    """Return whether it is the report's failure. Outside a pass, only the stack entry tells."""
    if fails_alike(report, status, stderr):
        return True
    failure = read_failure(status, stderr)
    if not failure or failure.kind == PrintedKind.ERROR or report.kind == Kind.SIL_VERIFIER:
        return False
    has_message = (report.message or "").partition("\n")[0] in stderr
    return has_message and _at_same_entry(report, sources, stderr)


def _try(report: Report, compile: Invocation, is_trusted: bool, seconds: float) -> _Attempt:
    """Return the attempt at a script that runs this command, or raise why there can be none."""
    name, *arguments = compile.command
    folder = compile.cwd or os.getcwd()
    program = shutil.which(os.path.join(folder, name) if os.sep in name else name)
    if not program:
        raise HelperError(f"{name} is gone")
    command = portable_command([program, *arguments], folder, keeps_plugins=is_trusted)
    if not command.sources:
        raise HelperError("its command names no source file")
    tool = Tool("swift-frontend" if "-frontend" in arguments[:1] else "swiftc")
    texts = {SCRIPT: swift_script_text(tool, program, command.arguments)}
    for name, word in command.sources.items():
        texts[f"{SWIFT_SOURCES}/{name}"] = _read_source(word, folder)
    with scratch_folder() as scratch:
        ran = try_bundle(Path(scratch), texts, seconds)
        is_alike = fails_alike_in_swift(command.sources, report, ran.status, ran.stderr)
        return _Attempt(tool, program, command, texts, is_alike, ran.outcome)


def _attempts(
    report: Report, manifest: Manifest, compiles: Sequence[Invocation], is_trusted: bool
) -> Iterator[_Attempt]:
    """Yield an attempt for each command until one reproduces. If there are none, note why."""
    problems = []
    for compile in compiles:
        try:
            attempt = _try(report, compile, is_trusted, manifest.run_seconds)
        except (HelperError, OSError) as error:
            problems.append(f"the compile can't be run again: {error}")
            continue
        yield attempt
        if attempt.reproduces:
            return
    if len(problems) == len(compiles):
        manifest.notes += problems[:1] or ["the compiler's command line is unknown"]


def swift_reproducer(
    report: Report, manifest: Manifest, compiles: Sequence[Invocation], is_trusted: bool
) -> dict[str, str]:
    """Return the SIL, the sources and the script, by file name, and describe them in the manifest.

    `compiles` are the commands that should fail so, best first. `is_trusted` says that the user has
    just run them, and that they don't come from a core.
    """
    function = report.function
    sil = function.ir if function and function.language == Language.SIL else None
    texts = {SIL_AT_FAILURE: sil} if sil else {}
    attempts = _attempts(report, manifest, compiles, is_trusted)
    best = max(attempts, key=lambda attempt: attempt.reproduces, default=None)
    report.reproduces = bool(best and best.reproduces)
    if not best:
        return texts
    command = best.command
    manifest.tool, manifest.program, manifest.outcome = best.tool, best.program, best.outcome
    manifest.arguments, manifest.sources = command.arguments, list(command.sources)
    manifest.notes += map(needs_note, dict.fromkeys(command.needs))
    manifest.notes += [
        f"repro.sh lacks the macro plugin {plugin}; `lldb-helpers run --bundle` keeps it"
        for plugin in command.plugins_left_out
    ]
    return {**texts, **best.texts}

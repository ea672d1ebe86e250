"""What a bundle says of itself: a few lines for the terminal, and report.md."""

from __future__ import annotations

import dataclasses
import os
import re
from typing import NamedTuple

from lldb_helpers.base.shell import our_command, shell_command
from lldb_helpers.base.terminal import escape, one_line
from lldb_helpers.bundle.clang.script import pasted_command
from lldb_helpers.bundle.folder import (
    CLANG_SOURCES,
    MLIR_REDUCED,
    MODULE,
    REDUCED,
    SCRIPT,
    SWIFT_REDUCED,
    SWIFT_SOURCES,
    Manifest,
    Origin,
    Shows,
    SourceForm,
)
from lldb_helpers.report.blame import Blame
from lldb_helpers.report.kinds import Kind, Language
from lldb_helpers.report.model import Report
from lldb_helpers.report.text.backtrace import backtrace_table
from lldb_helpers.report.text.blame import blame_text
from lldb_helpers.report.text.clang import declaration_name
from lldb_helpers.report.text.crash import TITLES, report_text, title_of
from lldb_helpers.report.text.python import frame_line
from lldb_helpers.report.text.stack_dump import numbered_entries
from lldb_helpers.report.text.words import cut_after, short_at_name
from lldb_helpers.toolchain.clang_languages import SOURCE_SUFFIXES
from lldb_helpers.toolchain.tools import override_variable

_MAX_INLINE = 20_000  # GitHub takes 65,536 characters in all
_MAX_ENTRY = 4_000  # an optimisation pipeline, spelled out
_MAX_FRAMES = 40  # as a rule, enough to reach the pass manager
_FENCE_TICKS = 3
_TOO_LONG = "It is too long to paste: attach the file."
# In report.md: a module's command up to its file, and what follows any command: the block of facts,
# and the listing if there is one.
_MODULE_COMMAND = r"(?P<command>^## To reproduce\n\n`{3,}sh\n[^\n]* )(module|reduced)\.(ll|bc|mlir)"
_AFTER_COMMAND = (
    r"(?P<facts>\n`{3,}\n\n(?P<fence>`{3,})text\n.*?\n(?P=fence)$)"
    r"(\n\n<details><summary>(module|reduced|preprocessed|The main file)[./][^\n]*</summary>\n\n"
    r"((?P<ticks>`{3,})\w+\n.*?\n(?P=ticks)|[^\n]*)\n\n</details>)?"
)
_BLAME_HEADING = "## Who wrote it"
_BLAME = re.compile(rf"^{_BLAME_HEADING}\n\n(`{{3,}})text\n.*?\n\1\n+", re.MULTILINE | re.DOTALL)
_ORIGINS = {
    Origin.MEMORY: "recovered from memory at the failure",
    Origin.PASS_ENTRY: "captured by running again",
    Origin.INPUT: "the command's own input",
}
_SOURCE_FORMS = {
    SourceForm.PREPROCESSED: "is your code, preprocessed",
    SourceForm.INCLUDES_EXPANDED: "is your code, with its headers pasted in",
    SourceForm.FILES: "and the files around it are your code, as clang read it",
}


class SourceListing(NamedTuple):
    """The texts that report.md may show of a source bundle."""

    whole: str  # of the file that the script compiles
    main_file: str | None  # as it was written


def _verdict(report: Report, manifest: Manifest) -> str:
    """Return the line that says whether the script reproduces the failure."""
    if not manifest.tool:
        return f"there is no {SCRIPT}"
    if report.reproduces is None and manifest.outcome:
        return f"{SCRIPT} was not tried: {manifest.outcome}"
    if report.reproduces is None:
        variable = override_variable(manifest.tool)
        if not manifest.llvm_release:
            cause = f"this LLVM's version is unknown; set {variable} to its {manifest.tool}"
        else:
            missing = f"no {manifest.tool} of LLVM {manifest.llvm_release} was found"
            cause = f"{missing}; install it, or set {variable}"
        return f"{SCRIPT} was not tried: {cause}"
    if manifest.shows == Shows.CHANGE:
        result = "makes" if report.reproduces else "does NOT make"
        return f"{SCRIPT} was tried, and {result} the same change"
    if report.reproduces and report.kind == Kind.HANG and manifest.seconds:
        return f"{SCRIPT} was tried, and it too was still running after {manifest.seconds:g} s"
    if report.reproduces:
        return f"{SCRIPT} was tried, and fails as the original did"
    return (
        f"{SCRIPT} was tried, and does NOT reproduce the failure (its result: {manifest.outcome})"
    )


def _facts(report: Report, manifest: Manifest) -> list[str]:
    """Return the lines on where the module came from, what it shows, and what fell short."""
    lines = []
    if manifest.sources:
        lines.append(
            f"it compiles {SWIFT_SOURCES}/, which is your code: look before you publish it"
        )
    if manifest.source_form:
        form = _SOURCE_FORMS[manifest.source_form]
        lines.append(f"{manifest.source} {form}: look before you publish it")
    if manifest.origin:
        entry = f', on entry to "{manifest.guilty_pass}"' if manifest.guilty_pass else ""
        lines.append(f"{manifest.text_module} is {_ORIGINS[manifest.origin]}{entry}")
    if manifest.shows == Shows.SYMPTOM and report.reproduces:
        lines.append("it is already broken, so it shows only the symptom, not the guilty pass")
    elif manifest.shows == Shows.SYMPTOM:
        lines.append("it is not valid IR")
    elif manifest.shows == Shows.PASS and report.reproduces:
        shown = "guilty pass at work" if manifest.guilty_pass else "whole failure"
        lines.append(f"it is valid IR, so it shows the {shown}")
    return lines + manifest.notes


def summary_text(folder: str, report: Report, manifest: Manifest) -> str:
    """Return the lines that follow the report in a terminal."""
    lines = [f"Bundle in {folder}: {_verdict(report, manifest)}"]
    lines += [f"  {line}" for line in _facts(report, manifest)]
    has_input = manifest.module or manifest.source or manifest.sources
    if report.reproduces and has_input and manifest.shows != Shows.CHANGE:
        lines.append(f"Next: {shell_command([our_command(), 'reduce', os.path.abspath(folder)])}")
    return "\n" + "".join(f"{one_line(line)}\n" for line in lines)


def _ticks(text: str, least: int) -> str:
    """Return at least `least` backticks, and more than any run of them in `text`."""
    longest = max((len(run) for run in re.findall("`+", text)), default=0)
    return "`" * max(least, longest + 1)


def _block(text: str, language: str = "text") -> str:
    """Return a fenced block that `text` can't end."""
    fence = _ticks(text, _FENCE_TICKS)
    return f"{fence}{language}\n{escape(text).rstrip()}\n{fence}"


def _code(text: str) -> str:
    """Return a code span that `text` can't end."""
    ticks = _ticks(text, 1)
    padding = " " if "`" in text else ""
    return f"{ticks}{padding}{one_line(text)}{padding}{ticks}"


def _listing(name: str, module: str, summary: str | None = None) -> str:
    """Return a module or a source file, folded away under its name."""
    suffix = os.path.splitext(name)[1]
    language = suffix[1:] if suffix in (".mlir", ".swift", ".sil", *SOURCE_SUFFIXES) else "llvm"
    contents = _block(module, language) if len(module) <= _MAX_INLINE else _TOO_LONG
    return f"<details><summary>{summary or name}</summary>\n\n{contents}\n\n</details>"


def _source_listing(manifest: Manifest, source: SourceListing) -> str:
    """Return the source that the script compiles or, if that is too long, its main file."""
    if manifest.source_form == SourceForm.FILES:
        summary = f"The main file. Attach {CLANG_SOURCES}/ for the rest"
    elif len(source.whole) <= _MAX_INLINE or not source.main_file:
        return _listing(manifest.source or "", source.whole.replace("\r\n", "\n"))
    else:
        summary = f"The main file. Attach {manifest.source}, which is too long to paste"
    text = (source.main_file or source.whole).replace("\r\n", "\n").removeprefix("\ufeff")
    return _listing(manifest.reduced_source, text, summary)


def _swift_command(manifest: Manifest, folder: str) -> str:
    return shell_command([str(manifest.tool), *manifest.arguments], folder)


def _title(report: Report, manifest: Manifest) -> str:
    if manifest.shows == Shows.CHANGE:
        title = "Wrong code"
    elif report.kind == Kind.HANG:  # without the profile, which may add a word of the process's
        title = title_of(dataclasses.replace(report, profile=None))
    else:
        title = TITLES.get(report.kind, "Failure")
    if not report.function:
        return title
    if manifest.source or report.function.language == Language.CLANG_AST:
        return f"{title} in {_code(declaration_name(report.function))}"
    return f"{title} in {_code(short_at_name(report.function.name))}"


def markdown_text(
    report: Report, manifest: Manifest, module: str | None, source: SourceListing | None = None
) -> str:
    """Return report.md, to paste in a bug report.

    The process's text goes only into code spans and blocks, where it can't link or mention.
    """
    program = _code(os.path.basename(report.executable or "unknown"))
    version = report.llvm_version or manifest.llvm_release
    llvm = f", LLVM {version}" if version else ""
    signature = f" Signature: {_code(report.signature)}." if report.signature else ""
    parts = [f"# {_title(report, manifest)}", f"Program: {program}{llvm}.{signature}"]
    if manifest.version:
        parts.append(f"Version: {_code(manifest.version)}")
    if manifest.shows != Shows.CHANGE:
        text = report_text(
            dataclasses.replace(report, next_steps=[], stack_entries=[], python_traceback=[])
        )
        parts.append(_block(text))
    if report.stack_entries:
        # Each is cut on its own, or a long command would crowd out the rest.
        entries = numbered_entries(report.stack_entries, whole=True)
        parts += ["## Stack dump", _block("\n".join(cut_after(e, _MAX_ENTRY) for e in entries))]
    if report.python_traceback:
        frames = "\n".join(map(frame_line, report.python_traceback))
        parts += ["## Python traceback", _block(cut_after(frames, _MAX_INLINE))]
    parts.append("## To reproduce")
    if manifest.tool and manifest.sources:
        parts.append(_block(_swift_command(manifest, SWIFT_SOURCES), "sh"))
    elif manifest.tool and manifest.source:
        parts.append(_block(pasted_command(manifest, manifest.source), "sh"))
    elif manifest.tool:
        command = [manifest.tool, *manifest.arguments, manifest.module or MODULE]
        parts.append(_block(shell_command(command), "sh"))
    facts = [_verdict(report, manifest), *_facts(report, manifest)]
    parts.append(_block("\n".join(map(one_line, facts))))
    if source:
        parts.append(_source_listing(manifest, source))
    elif module:
        parts.append(_listing(manifest.text_module, module))
    if manifest.pipeline:
        parts += ["## Whole pipeline", _block(cut_after(manifest.pipeline, _MAX_INLINE))]
    if report.command:
        parts += [
            "## Original command",
            _block(cut_after(shell_command(report.command), _MAX_INLINE), "sh"),
        ]
    if report.backtrace:
        parts += ["## Backtrace", _block(backtrace_table(report.backtrace[:_MAX_FRAMES]))]
    return "\n\n".join(parts) + "\n"


def with_reduced_module(markdown: str, module: str, failing_file: str) -> str | None:
    """Return report.md with `module` in place of the whole one, and a command on `failing_file`.

    The rest stays, since the user may have added to it. None if they have rewritten this part.
    """
    match = re.search(_MODULE_COMMAND + _AFTER_COMMAND, markdown, re.MULTILINE | re.DOTALL)
    if not match:
        return None
    listing = _listing(MLIR_REDUCED if failing_file == MLIR_REDUCED else REDUCED, module)
    part = f"{match['command']}{failing_file}{match['facts']}\n\n{listing}"
    return markdown[: match.start()] + part + markdown[match.end() :]


def with_reduced_source(markdown: str, manifest: Manifest, source: str) -> str | None:
    """Return a source bundle's report.md with `source` as its listing, and a command on that.

    The rest stays, since the user may have added to it. None if they have rewritten this part.
    """
    whole = pasted_command(manifest, manifest.source or "")
    reduced = pasted_command(manifest, manifest.reduced_source)
    return _with_command(markdown, whole, reduced, _listing(manifest.reduced_source, source))


def with_reduced_swift(markdown: str, manifest: Manifest, sources: str) -> str | None:
    """Return a Swift bundle's report.md as `with_reduced_source` does. `sources` is all of them."""
    folder = f"{SWIFT_REDUCED}/{SWIFT_SOURCES}"
    whole, reduced = _swift_command(manifest, SWIFT_SOURCES), _swift_command(manifest, folder)
    return _with_command(markdown, whole, reduced, _listing(manifest.sources[0], sources, folder))


def _with_command(markdown: str, whole: str, reduced: str, listing: str) -> str | None:
    """Return report.md with the command `reduced` and a listing, if it has either command."""
    pattern = f"^({re.escape(whole)}|{re.escape(reduced)}){_AFTER_COMMAND}"
    match = re.search(pattern, markdown, re.MULTILINE | re.DOTALL)
    if not match:
        return None
    part = f"{reduced}{match['facts']}\n\n{listing}"
    return markdown[: match.start()] + part + markdown[match.end() :]


def with_blame(markdown: str, blame: Blame) -> str:
    """Return report.md with the answer of `blame`, in place of any earlier one. The rest stays."""
    section = f"{_BLAME_HEADING}\n\n{_block(blame_text(blame))}\n\n"
    markdown = _BLAME.sub("", markdown.replace("\r\n", "\n"))
    before, heading, after = markdown.partition("\n## To reproduce\n")
    return f"{before.rstrip()}\n\n{section}{heading.lstrip()}{after}"

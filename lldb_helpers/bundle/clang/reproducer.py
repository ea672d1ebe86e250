"""Finds the form of the source with which clang or clang-tidy fails again."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from lldb_helpers.base.errors import HelperError, error_line
from lldb_helpers.base.janitor import scratch_folder
from lldb_helpers.bundle import refusals
from lldb_helpers.bundle.attempts import try_bundle
from lldb_helpers.bundle.clang.candidates import Candidate, candidates
from lldb_helpers.bundle.clang.original import Original, find_original
from lldb_helpers.bundle.clang.preprocess import Preprocessor
from lldb_helpers.bundle.clang.script import script_text
from lldb_helpers.bundle.clang.tree import text_of
from lldb_helpers.bundle.folder import MODULE, SCRIPT, Manifest, Origin
from lldb_helpers.bundle.markdown import SourceListing
from lldb_helpers.report.capture import ClangCapture, ProcessCapture
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.model import Report
from lldb_helpers.toolchain.clang_failure import fails_alike_in_clang
from lldb_helpers.toolchain.tools import usual_name

_KB = 1024
_MEMORY_MARGIN = 1.25  # a compile that only just passed its limit is no runaway
_MIN_PREPROCESS_SECONDS = 10.0
_NO_SOURCE = (
    "the source is neither in the process's memory nor on disk as it was; a core from "
    "`lldb-helpers run --save-core` has all of it"
)


def source_reproducer(
    report: Report, capture: ProcessCapture, manifest: Manifest, was_just_run: bool
) -> tuple[dict[str, str], SourceListing | None]:
    """Return the bundle's texts by file name, and what report.md shows. Fill in the manifest.

    `was_just_run` says that the failure is of a command that we ran, so its files are likely there.
    """
    texts = {}
    if capture.module:  # it had got as far as generating IR
        manifest.origin, texts[MODULE] = Origin.MEMORY, capture.module
    clang = capture.clang or ClangCapture()
    if report.kind == Kind.OUT_OF_MEMORY and clang.mapped_bytes:
        manifest.address_space_kb = int(clang.mapped_bytes * _MEMORY_MARGIN) // _KB
    with scratch_folder() as scratch:
        try:
            original = find_original(report, capture, manifest.llvm_release, Path(scratch))
            best = _best_candidate(report, original, manifest, Path(scratch), was_just_run)
        except (HelperError, OSError) as error:
            report.reproduces = None if refusals.no_failure_note(report) else False
            manifest.notes.append(f"the failure is in clang's front end, but {error_line(error)}")
            return texts, None
    _describe(best, original, manifest)
    manifest.notes += [*best.notes, *original.notes]
    texts.update({**best.texts, SCRIPT: script_text(manifest)})
    main_file = text_of(clang.files[0], original.compile.folder) if clang.files else None
    return texts, SourceListing(best.texts[best.source], main_file)


def _describe(candidate: Candidate, original: Original, manifest: Manifest) -> None:
    """Give the manifest the command of a candidate."""
    manifest.tool = original.tool
    manifest.program = usual_name(original.tool, manifest.llvm_release)
    if original.program:
        manifest.program, manifest.version = original.program
    manifest.source, manifest.source_form = candidate.source, candidate.form
    manifest.arguments = original.arguments_for(candidate.arguments)


def _why_no_trial(report: Report, manifest: Manifest) -> str | None:
    """Return why the script is not to be run, or None if it is."""
    if report.kind != Kind.OUT_OF_MEMORY:
        return refusals.no_failure_note(report)
    if not manifest.address_space_kb:
        return refusals.NO_MEMORY_LIMIT
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if manifest.address_space_kb * _KB > memory // 2:
        return "it would take over half of this machine's memory"
    return None


def _best_candidate(
    report: Report, original: Original, manifest: Manifest, scratch: Path, was_just_run: bool
) -> Candidate:
    """Return the first candidate that fails alike. Set `report.reproduces`, and the outcome."""
    preprocessor = None
    if original.clang:
        seconds = max(manifest.run_seconds, _MIN_PREPROCESS_SECONDS)
        preprocessor = Preprocessor(original.clang, scratch, seconds, manifest.address_space_kb)
    found = candidates(original.compile, original.files, preprocessor, was_just_run)
    manifest.outcome = _why_no_trial(report, manifest)
    if manifest.outcome or not original.program:
        best = next(found, None)
    else:
        best = _first_that_fails(found, report, original, manifest, scratch)
    if not best:
        raise HelperError(_NO_SOURCE)
    return best


def _first_that_fails(
    found: Iterable[Candidate],
    report: Report,
    original: Original,
    manifest: Manifest,
    scratch: Path,
) -> Candidate | None:
    """Return the first that fails alike, or else the last, which is closest to the original."""
    tried: list[Candidate] = []
    for candidate in found:
        if any(candidate._replace(notes=earlier.notes) == earlier for earlier in tried):
            continue
        tried.append(candidate)
        trial = replace(manifest)
        _describe(candidate, original, trial)
        texts = {**candidate.texts, SCRIPT: script_text(trial)}
        ran = try_bundle(scratch / f"trial-{len(tried)}", texts, manifest.run_seconds)
        manifest.outcome = ran.outcome
        report.reproduces = fails_alike_in_clang(report, ran.status, ran.stderr)
        if report.reproduces:
            break
    return tried[-1] if tried else None

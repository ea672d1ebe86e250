"""Puts a bundle together, tries it, and writes it."""

from __future__ import annotations

import re
from typing import NamedTuple

from lldb_helpers.bundle import folder as files
from lldb_helpers.bundle import refusals
from lldb_helpers.bundle.attempts import HANG_SECONDS
from lldb_helpers.bundle.clang.reproducer import source_reproducer
from lldb_helpers.bundle.folder import Manifest, Origin
from lldb_helpers.bundle.from_process import llvm_reproducer
from lldb_helpers.bundle.markdown import markdown_text
from lldb_helpers.bundle.mlir.from_process import failed_in_mlir, mlir_reproducer
from lldb_helpers.bundle.module_state import SecondRun
from lldb_helpers.bundle.swift import failed_in_swift, swift_reproducer
from lldb_helpers.report.capture import ProcessCapture
from lldb_helpers.report.json_form import json_text
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.model import Report
from lldb_helpers.report.wire import Invocation
from lldb_helpers.toolchain.tools import llvm_release, release_in_name

_MIN_HANG_SECONDS = 2.0  # any less, and a tool's start-up could pass for a hang
_BUNDLE_STEP = re.compile(r"\b(run|core|attach|crash-explain) --bundle ")


class Bundle(NamedTuple):
    """A bundle that is ready to be written."""

    manifest: Manifest
    texts: dict[str, str]  # by file name


def make_bundle(folder: str, report: Report, capture: ProcessCapture) -> Manifest:
    """Write the bundle of `assemble_bundle` into `folder`, and return its manifest."""
    bundle = assemble_bundle(report, capture)
    files.write_files(folder, bundle.texts)
    return bundle.manifest


def assemble_bundle(
    report: Report,
    capture: ProcessCapture,
    *,
    can_rerun: bool = False,
    timeout: float | None = None,
    driver: Invocation | None = None,
) -> Bundle:
    """Return the bundle for a failure, and set `report.reproduces`.

    With `can_rerun`, the compiler's command may be run again here for earlier IR, or that of
    `driver` if the compiler's inputs are gone. `timeout` is how long a command that hung had run.
    """
    manifest = Manifest(llvm_release=_release(report, capture))
    if report.kind == Kind.HANG:
        manifest.seconds = max(timeout, _MIN_HANG_SECONDS) if timeout else HANG_SECONDS
    second_run = SecondRun(timeout, driver) if can_rerun else None
    source = None
    if capture.clang and not failed_in_swift(report):  # which imports C with a clang of its own
        texts, source = source_reproducer(report, capture, manifest, was_just_run=can_rerun)
    else:
        texts = _reproducer(report, capture, manifest, second_run)
    # Each step is a command, and the one that makes a bundle has now been taken.
    report.next_steps = [step for step in report.next_steps if not _BUNDLE_STEP.search(step)]
    module = texts.get(manifest.text_module)
    texts[files.MARKDOWN] = markdown_text(report, manifest, module, source)
    texts[files.REPORT] = json_text(files.bundle_data(report, manifest))
    return Bundle(manifest, texts)


def _release(report: Report, capture: ProcessCapture) -> int | None:
    """Return the major version in the names of this LLVM's tools."""
    if not capture.llvm_file:
        return llvm_release(capture.files)
    # A vendor may number its library and tools in its own way.
    if named := release_in_name(capture.llvm_file):
        return named
    if report.llvm_version:
        return int(report.llvm_version.partition(".")[0])
    return llvm_release([capture.llvm_file])


def _reproducer(
    report: Report, capture: ProcessCapture, manifest: Manifest, second_run: SecondRun | None
) -> dict[str, str]:
    """Return the best module and script, by file name, and describe them in the manifest."""
    if reason := refusals.no_failure_note(report):
        return refusals.without_script(capture, manifest, reason)
    report.reproduces = False
    if report.kind == Kind.OUT_OF_MEMORY:
        reason = f"{refusals.NO_MEMORY_LIMIT}, so none was run"
        return refusals.without_script(capture, manifest, reason)
    if failed_in_mlir(report, capture):
        return mlir_reproducer(report, capture, manifest, second_run)
    if failed_in_swift(report):
        job = Invocation([report.executable or "", *report.command[1:]], capture.folder)
        compiles = [job, second_run.driver] if second_run and second_run.driver else [job]
        texts = swift_reproducer(report, manifest, compiles, is_trusted=second_run is not None)
        if capture.module:  # it had got as far as generating IR
            manifest.origin, texts[files.MODULE] = Origin.MEMORY, capture.module
        return texts
    return llvm_reproducer(report, capture, manifest, second_run)

"""Why a bundle has no script, where one would mislead."""

from __future__ import annotations

from lldb_helpers.bundle.folder import MLIR_AT_FAILURE, MODULE, Manifest, Origin
from lldb_helpers.report.capture import ProcessCapture
from lldb_helpers.report.kinds import Kind, Progress
from lldb_helpers.report.model import Report

NO_MEMORY_LIMIT = "a trial would have no limit on its memory"


def no_failure_note(report: Report) -> str | None:
    """Return why there is no failure to reproduce, or None if there is one."""
    if report.kind == Kind.NONE:
        return "nothing has failed"
    if report.progress == Progress.ADVANCING:
        return "the compile was slow but advancing, so there is no hang to reproduce"
    if report.profile and report.profile.waiting_in:
        return "the process was waiting, and not at work on the module"
    return None


def without_script(capture: ProcessCapture, manifest: Manifest, reason: str) -> dict[str, str]:
    """Return the files of a bundle that has no script, and say why in the manifest."""
    manifest.notes = [reason, *capture.warnings]
    texts = {MLIR_AT_FAILURE: capture.mlir_module} if capture.mlir_module else {}
    if capture.module:
        manifest.origin, texts[MODULE] = Origin.MEMORY, capture.module
    return texts

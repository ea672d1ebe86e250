"""Writes an answer to the files that the user has asked for.

The bundle's code is imported only when it is needed, since `run` may wrap every compile of a build.
"""

from __future__ import annotations

import copy
import dataclasses
import os
from typing import TYPE_CHECKING, Any, NamedTuple

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.files import check_json_path, check_writable
from lldb_helpers.report import wire
from lldb_helpers.report.capture import ProcessCapture
from lldb_helpers.report.json_form import to_data, write_json
from lldb_helpers.report.kinds import Kind

if TYPE_CHECKING:
    from lldb_helpers.bundle.make import Bundle

_RANDOM_NAME_BYTES = 6  # for a name that is unique even when machines pool their folders


class OutputPaths(NamedTuple):
    """Where the results of `run` or `core` go. None is for one that isn't wanted."""

    json: str | None = None
    bundle: str | None = None
    save_core: str | None = None
    report_dir: str | None = None
    bundle_dir: str | None = None

    def check(self) -> None:
        """Refuse a bad path, before the work that would be lost to it."""
        check_json_path(self.json)
        if self.bundle is not None:
            from lldb_helpers.bundle.folder import check_free

            check_free(self.bundle)
        if self.save_core:
            check_writable(self.save_core)
        for option, folder in ("--report-dir", self.report_dir), ("--bundle-dir", self.bundle_dir):
            if folder and os.path.isfile(folder):
                raise HelperError(f"{option} {folder} is a file; give a folder")

    @property
    def wants_capture(self) -> bool:
        """Whether lldb must send what a bundle needs."""
        return self.bundle is not None or bool(self.bundle_dir)


class OutputWriter:
    """Writes one answer. Each method does nothing unless its output was asked for.

    `can_rerun` and `timeout` are as for `assemble_bundle`.
    """

    def __init__(
        self,
        answer: wire.Answer,
        paths: OutputPaths,
        *,
        can_rerun: bool = False,
        timeout: float | None = None,
    ) -> None:
        self.paths = paths
        self.report = answer.report
        self._answer = answer
        self._can_rerun = can_rerun
        self._timeout = timeout
        self._name = f"{self.report.signature or self.report.kind}-{_random_name()}"
        self._bundle: Bundle | None = None
        self._bundle_report = copy.copy(answer.report)  # making a bundle sets some fields
        self._bundle_folder: str | None = None  # once one has been written

    def write_bundle(self) -> None:
        """Write the bundle of --bundle."""
        if self.paths.bundle is not None:
            self._write_bundle_in(self.paths.bundle)

    def add_to_bundle_dir(self) -> None:
        """Add the bundle to the folder of --bundle-dir, under a name of its own."""
        if self.paths.bundle_dir:
            self._write_bundle_in(os.path.join(self.paths.bundle_dir, self._name))

    def _write_bundle_in(self, folder: str) -> None:
        if self.report.kind == Kind.NONE and not self._answer.capture:
            return  # a command that didn't fail gets none, so `run` can wrap a build
        from lldb_helpers.bundle.folder import check_free, write_files
        from lldb_helpers.bundle.make import assemble_bundle
        from lldb_helpers.runner.advice.reruns import find_reruns

        check_free(folder)  # assembling is slow
        if not self._bundle:
            capture = self._answer.capture or ProcessCapture()
            rerun = find_reruns(self._answer, self.report.cwd).compile
            self._bundle = assemble_bundle(
                self._bundle_report,
                capture,
                can_rerun=self._can_rerun,
                timeout=self._timeout,
                driver=wire.Invocation(rerun.command, rerun.folder) if rerun else None,
            )
        write_files(folder, self._bundle.texts)
        self.report = self._bundle_report
        self._bundle_folder = self._bundle_folder or folder

    def json_data(self) -> dict[str, Any]:
        """Return the report as JSON data, with the manifest of the bundle if one was written."""
        if not (self._bundle and self._bundle_folder):
            return to_data(self.report)
        from lldb_helpers.bundle.folder import bundle_data

        return bundle_data(self.report, self._bundle.manifest)

    def text(self, colour: bool, *, brief: bool = False) -> str:
        """Return the report's text, and then what there is to say of its bundle."""
        from lldb_helpers.report.text.crash import brief_text, report_text

        text = (brief_text if brief else report_text)(self.report, colour)
        if not (self._bundle and self._bundle_folder):
            return text
        from lldb_helpers.bundle.markdown import summary_text

        return text + summary_text(self._bundle_folder, self.report, self._bundle.manifest)

    def add_to_report_dir(self) -> None:
        """Add the report to the folder for triage, under a name of its own."""
        folder = self.paths.report_dir
        if not folder:
            return
        # The bundle doesn't travel with this copy, so it keeps the advice to make one.
        report = dataclasses.replace(self._answer.report, reproduces=self.report.reproduces)
        os.makedirs(folder, exist_ok=True)
        write_json(os.path.join(folder, f"{self._name}.json"), to_data(report))


def _random_name() -> str:
    return os.urandom(_RANDOM_NAME_BYTES).hex()

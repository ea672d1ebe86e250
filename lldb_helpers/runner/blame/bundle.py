"""For `blame --bundle`: puts the answer in a bundle, which is first written if there is none."""

from __future__ import annotations

import os
from pathlib import Path

from lldb_helpers.base.encoding import decode
from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.files import write_text
from lldb_helpers.base.terminal import one_line
from lldb_helpers.bundle.folder import MARKDOWN, has_bundle, read_bundle
from lldb_helpers.bundle.markdown import summary_text, with_blame
from lldb_helpers.report.blame import Blame
from lldb_helpers.runner.advice.advise import advise_after_run
from lldb_helpers.runner.blame.repeat import RepeatedCommand
from lldb_helpers.runner.outputs import OutputPaths, OutputWriter


def _write_bundle(folder: str, command: RepeatedCommand) -> None:
    failures = command.run(wants_capture=True).failures
    if not failures:
        raise HelperError(
            f"the command does not fail, so {folder} was not written; "
            "`lldb-helpers bisect --test ... --bundle` writes a bundle for wrong code"
        )
    advise_after_run(failures[:1])
    OutputWriter(failures[0], OutputPaths(bundle=folder), can_rerun=True).write_bundle()


def add_to_bundle(folder: str, blame: Blame, command: RepeatedCommand) -> str:
    """Put the answer in the bundle's report.md, and return the lines that describe both."""
    if has_bundle(folder):
        report, _ = read_bundle(Path(folder))
        if blame.signature and report.signature not in (None, blame.signature):
            raise HelperError(f"{folder} is the bundle of another failure; give --bundle a new one")
    else:
        _write_bundle(folder, command)
    path = os.path.join(folder, MARKDOWN)
    write_text(path, with_blame(decode(Path(path).read_bytes()), blame))
    summary = summary_text(folder, *read_bundle(Path(folder)))
    return f"\nThe answer is in {one_line(path)}\n{summary}"

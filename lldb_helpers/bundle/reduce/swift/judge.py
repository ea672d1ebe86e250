"""Tells whether smaller sources of Swift or SIL still show a bundle's failure."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from lldb_helpers.base.terminal import without_colour
from lldb_helpers.bundle.attempts import write_texts
from lldb_helpers.bundle.folder import SCRIPT, SWIFT_SOURCES, Manifest
from lldb_helpers.bundle.reduce.clang.crash_site import common_site
from lldb_helpers.bundle.reduce.clang.judge import Judge as SourceJudge
from lldb_helpers.bundle.reduce.clang.validity import error_kinds
from lldb_helpers.bundle.reduce.interestingness import SITE_TRIALS, first_trial, run_script
from lldb_helpers.bundle.swift import fails_alike_in_swift
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.model import Report
from lldb_helpers.toolchain.stderr import RUNAWAYS, stack_entries

# In its own style Swift holds each error back until the next, so a crash would hide the last one.
_PRINT_ERRORS_AT_ONCE = "-diagnostic-style=llvm"
# What changes as code is dropped: an address, a line, a pass's or a value's number, a quotation.
_POSITIONS = re.compile(r'0x[0-9a-f]+|:\d+:\d+|[#%]\d+| RangeText=".*')
_PASS = re.compile(r"While running pass ")
# As in `SIL function "@f"`, `'f()' (at a.swift:1:1)` and `Request(main.(file).f()@a.swift:1:6)`.
_DECLARATION = re.compile(r""""@|' \((at|in) |\.\(file\)\.""")

Place = set[tuple[str, Optional[str]]]


def _place(stderr: str) -> Place:
    """Return what the compiler was at: its innermost stack entry of each sort, by that sort."""
    entries = [_POSITIONS.sub("", entry) for entry in reversed(stack_entries(stderr))]
    return {
        ("any", next(iter(entries), None)),
        ("pass", next(filter(_PASS.match, entries), None)),
        ("declaration", next(filter(_DECLARATION.search, entries), None)),
    }


@dataclass(frozen=True)
class Judge:
    """Has the demands of clang's judge, and also demands the same message and stack entries."""

    general: SourceJudge
    message: str  # Swift's own, such as the note after "fatal error encountered"; it may be empty
    place: Place  # as far as that is the same in every run
    options: list[str]  # for the script
    scratch: Path  # has a copy of the bundle's script and sources

    def accepts(self, sources: dict[str, str]) -> bool:
        """Return whether the script fails on these texts, by name, as it does on the whole ones."""
        write_texts(self.scratch / SWIFT_SOURCES, sources)
        ran = run_script(
            self.general.script, None, self.general.seconds, self.scratch, self.options
        )
        stderr = without_colour(ran.stderr)
        if not self.general.fails_alike(ran.status, stderr):
            return False
        return self.message in _POSITIONS.sub("", stderr) and self.place <= _place(stderr)


def judge_for(report: Report, manifest: Manifest, scratch: Path) -> Judge:
    """Return the judge for a bundle's copy. Raise NoResult if that does not fail as it says."""
    is_reported = functools.partial(fails_alike_in_swift, manifest.sources)
    test = first_trial(report, scratch / SCRIPT, None, manifest, scratch, is_reported)
    options = [_PRINT_ERRORS_AT_ONCE]
    ran = run_script(test.script, None, test.seconds, scratch, options)
    if not is_reported(report, ran.status, ran.stderr):  # the bug may be in Swift's own style
        options = []
    stderrs = [
        without_colour(run_script(test.script, None, test.seconds, scratch, options).stderr)
        for _ in range(1 if test.failure.kind in RUNAWAYS else SITE_TRIALS)
    ]
    general = SourceJudge(
        test.script,
        test.seconds,
        test.failure,
        is_killed=False,
        site=common_site(stderrs, report.kind == Kind.STACK_OVERFLOW),
        errors=sorted(set().union(*map(error_kinds, stderrs))),
        checker=[],
    )
    message = _POSITIONS.sub("", (report.message or "").partition("\n")[0])
    is_printed = all(message in _POSITIONS.sub("", stderr) for stderr in stderrs)
    place = set.intersection(*map(_place, stderrs))
    return Judge(general, message if is_printed else "", place, options, scratch)

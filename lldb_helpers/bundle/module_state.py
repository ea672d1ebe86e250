"""The states of the IR that a bundle could start from, and the run that gets an earlier one."""

from __future__ import annotations

from dataclasses import dataclass

from lldb_helpers.bundle.folder import Origin
from lldb_helpers.report.wire import Invocation

# For a bundle's notes.
NO_RERUN = "`lldb-helpers run --bundle` captures the IR on entry to the guilty pass"
RERUN_FAILED = "running again gave no earlier IR"


@dataclass(frozen=True)
class ModuleState:
    """One state of the IR that the script could start from."""

    text: str
    origin: Origin
    guilty_pass: str | None = None  # that it is about to enter
    bitcode: str | None = None


@dataclass(frozen=True)
class SecondRun:
    """What it takes to run a failed compile again, for an earlier state of its module."""

    timeout: float | None = None  # that a command which hung had run for
    driver: Invocation | None = None  # to run instead, if it has deleted the compiler's inputs

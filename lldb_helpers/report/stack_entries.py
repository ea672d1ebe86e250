"""What a report's stack dump says of the part of the compiler that failed."""

from __future__ import annotations

import re

from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.model import Report

# clang's stack entries. Its parser's stays on the stack while LLVM runs.
_IN_CLANG = re.compile(
    r"current parser token|parser at (?!source)|at annotation token|LLVM IR generation"
)
_IN_CLANGS_BACK_END = ("Optimizer", "Code generation", "Per-module optimization passes")
_KINDS_OF_PASSES = (Kind.VERIFIER, Kind.MACHINE_VERIFIER, Kind.ISEL)
_COMMAND = "Program arguments: "


def is_command_entry(entry: str) -> bool:
    """Return whether this is the entry in which InitLLVM gives the program's command line."""
    return entry.startswith(_COMMAND)


def failed_in_llvm(report: Report) -> bool:
    """Return whether the failure was seen to be in one of LLVM's passes or verifiers."""
    in_a_pass = any(entry.startswith("Running pass ") for entry in report.stack_entries)
    return in_a_pass or bool(report.pass_class) or report.kind in _KINDS_OF_PASSES


def failed_in_clang(report: Report) -> bool:
    """Return whether the entries put the failure in clang's front end or its IR generation."""
    entries = [entry.strip() for entry in report.stack_entries]
    if failed_in_llvm(report) or any(entry in _IN_CLANGS_BACK_END for entry in entries):
        return False
    return any(map(_IN_CLANG.search, entries))

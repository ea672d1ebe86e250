"""Checks each thing that lldb-helpers relies on, and says how to mend what is missing.

It ends with a self-test, which crashes a small program and explains it through the engine in use,
both live and from its core. The program is opt, on invalid IR: the one in LLVM_OPT, on PATH or
beside lldb. Without an opt it is a C program, or else Python, and the engine calls one of its
functions. The self-test's lines say what was proven, and what could not be tried.

The exit status is 0 if crashes can be explained, even with limits, and 2 if they can't.
"""

from __future__ import annotations

import argparse
import sys

from lldb_helpers.base.errors import FAILED_STATUS
from lldb_helpers.base.terminal import one_line
from lldb_helpers.cli.output import print_text
from lldb_helpers.report.wire import Health
from lldb_helpers.runner.doctor import run_checks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add nothing: `doctor` has no arguments of its own."""


def main(args: argparse.Namespace) -> int:
    """Print a line for each check, and return the exit status."""
    checks = run_checks(args.lldb)
    for check in checks:  # not a table: tabulate may be what is missing
        print_text(f"{check.health:8} {check.name:15} {one_line(check.detail)}\n", sys.stdout)
    return FAILED_STATUS if any(check.health == Health.BROKEN for check in checks) else 0

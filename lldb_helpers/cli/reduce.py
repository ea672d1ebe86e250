"""Shrinks a bundle's module or source while its repro.sh still fails in the same way.

Valid IR goes through llvm-reduce, into reduced.ll. Since llvm-reduce refuses invalid IR, that is
cut down to its broken functions. MLIR is cut down operation by operation, into reduced.mlir. Source
for clang goes through C-Vise or C-Reduce, into reduced.cpp or the like. Swift and SIL lose whole
declarations and statements, and go into reduced/ with a copy of repro.sh.

Given clang's crash script, the .sh file that it leaves after a crash, this first writes a bundle
beside the script. That runs the script's command, so read a stranger's script first.
"""

from __future__ import annotations

import argparse
import contextlib
import sys
from pathlib import Path

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.terminal import one_line
from lldb_helpers.bundle.reduce.reduce import reduce_bundle
from lldb_helpers.bundle.reduce.text import reduction_text
from lldb_helpers.cli.command import crash_script_in
from lldb_helpers.cli.output import print_progress, print_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `reduce`."""
    parser.add_argument(
        "--thorough",
        action="store_true",
        help="for clang's source, run the reducer's slow passes too",
    )
    parser.add_argument(
        "bundle", metavar="BUNDLE_DIR", type=Path, help="a bundle, or clang's crash script"
    )


def main(args: argparse.Namespace) -> int:
    """Reduce the bundle, print the result, and return the exit status."""
    folder = args.bundle
    if script := crash_script_in([str(args.bundle)]):
        from lldb_helpers.runner.script_bundle import bundle_script

        folder = bundle_script(script, args.lldb)
        print_text(one_line(f"Bundle in {folder}") + "\n", sys.stdout)
    reduction = reduce_bundle(
        folder, is_thorough=args.thorough, progress=print_progress, moved_aside=_print_move
    )
    print_text(f"{reduction_text(reduction)}\n", sys.stdout)
    return 0


def _print_move(old: Path, new: Path) -> None:
    with contextlib.suppress(OSError, HelperError):  # the new result has yet to be saved
        print_text(one_line(f"The earlier {old.name} is now {new}") + "\n", sys.stdout)

"""Finds the first pass execution that makes a compile fail, and shows what it did.

COMMAND runs opt, llc, clang, lld, rustc, swiftc or mlir-opt. It is run many times, and with --test
it rewrites its output file each time. The exit status is 0 if a pass is found, 1 if none is, and 2
if the input is unusable.

  lldb-helpers bisect -- opt -O2 input.ll -o /dev/null
  lldb-helpers bisect --test ./app -- clang -O2 app.c -o app
"""

from __future__ import annotations

import argparse
import math

from lldb_helpers.base.errors import HelperError, NoResult
from lldb_helpers.base.files import check_json_path
from lldb_helpers.bisection.find import find_guilty_pass
from lldb_helpers.bisection.guilty_pass import GuiltyPass, to_json
from lldb_helpers.bisection.text import to_text
from lldb_helpers.bundle.folder import check_free, check_spares_bundle
from lldb_helpers.bundle.from_bisection import write_bundle
from lldb_helpers.cli.arguments import add_command_argument, add_json_argument
from lldb_helpers.cli.command import command_in, crash_script_in
from lldb_helpers.cli.output import deliver_result, print_progress, save_no_result
from lldb_helpers.runner.advice.after_search import bundle_line, given_options, next_text, own_rerun
from lldb_helpers.runner.advice.lines import lldb_option, rerun_line
from lldb_helpers.runner.advice.reruns import Rerun
from lldb_helpers.runner.blame.addresses import can_fix_addresses
from lldb_helpers.toolchain.stderr import RUNAWAYS, PrintedKind

_NO_CRASH = (*RUNAWAYS, PrintedKind.ERROR)  # `blame` starts from a crash


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bisect`."""
    add_json_argument(parser, "answer")
    parser.add_argument(
        "--bundle",
        metavar="DIR",
        help="also write a bundle: the pass's input, and a script that fails again",
    )
    parser.add_argument(
        "--test",
        metavar="SHELL_COMMAND",
        help="run this after each compile; a non-zero status means a bad build",
    )
    parser.add_argument(
        "--timeout",
        metavar="S",
        type=float,
        help="a pass or a test has hung after S seconds (default: judged from the first runs)",
    )
    add_command_argument(parser)


def main(args: argparse.Namespace) -> int:
    """Search for the guilty pass, print it, and return the exit status."""
    command = command_in(args.command)
    if args.test is not None and not args.test.strip():
        raise HelperError("--test is empty; give a shell command that fails on a bad build")
    if args.timeout is not None and not 0 < args.timeout < math.inf:
        raise HelperError("--timeout is out of range; give a positive number of seconds")
    check_json_path(args.json)
    if script := crash_script_in(command, wants_output=args.test is not None):
        command = script.command
    script_path = script.path if script else None
    wants_bundle = args.bundle is not None
    if wants_bundle:
        check_free(args.bundle)
        check_spares_bundle(args.json, args.bundle)
    try:
        guilty = find_guilty_pass(
            command,
            test=args.test,
            timeout=args.timeout,
            progress=print_progress,
            for_bundle=wants_bundle,
            crash_script=script_path,
        )
    except NoResult as reason:
        if wants_bundle:
            print_progress("no bundle is written without a pass; `run --bundle` needs none")
        save_no_result(args.json, to_json(None, str(reason)), reason)
        raise
    _deliver(guilty, args, own_rerun(command, script_path, guilty.stdin))
    return 0


def _next_lines(guilty: GuiltyPass, args: argparse.Namespace, rerun: Rerun) -> list[str]:
    """Return the lines that lead on to the guilty write, and to a bundle."""
    if not guilty.is_repeatable:
        return []
    lines = []
    crashes = guilty.own_failure and guilty.own_failure.kind not in _NO_CRASH
    if guilty.breaks_llvm_ir and crashes and can_fix_addresses():
        lines.append(rerun_line(["blame", *lldb_option(args.lldb)], rerun))
    if guilty.can_be_bundled:
        options = given_options({"--test": args.test, "--timeout": args.timeout})
        lines.append(bundle_line("bisect", options, rerun))
    return lines


def _deliver(guilty: GuiltyPass, args: argparse.Namespace, rerun: Rerun) -> None:
    summary = "" if args.bundle else next_text(_next_lines(guilty, args, rerun))
    try:
        if args.bundle:
            summary = write_bundle(args.bundle, guilty, args.timeout)
    finally:  # a bundle that fails or is interrupted doesn't cost the answer
        deliver_result(lambda colour: to_text(guilty, colour) + summary, args.json, to_json(guilty))

"""Finds the code that wrote the instruction which a compile fails on, and shows its history.

The instruction is the one that the verifier rejects, that can't be selected, or that is used after
it was erased. For wrong code, name any instruction of the compile's result. COMMAND is run many
times, in silence, under hardware watchpoints. The exit status is 0 if a culprit is found, 1 if none
is, and 2 if the input is unusable or this machine can't do it.

  lldb-helpers blame -- opt -O2 input.ll -o /dev/null
  lldb-helpers blame --function f --instruction '%x = ashr' -- clang -O2 -c input.c
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from lldb_helpers.base.errors import NO_RESULT_STATUS, HelperError, NoResult
from lldb_helpers.base.files import check_json_path
from lldb_helpers.base.ir_names import unescape
from lldb_helpers.base.janitor import scratch_folder
from lldb_helpers.cli.arguments import add_command_argument, add_json_argument, checked
from lldb_helpers.cli.command import command_in, crash_script_in
from lldb_helpers.cli.output import deliver_result, print_text, save_no_result, text_stream
from lldb_helpers.report.blame import Blame
from lldb_helpers.report.json_form import to_data
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.text.blame import blame_text
from lldb_helpers.runner.advice.after_search import bundle_line, given_options, next_text, own_rerun
from lldb_helpers.runner.advice.lines import lldb_option
from lldb_helpers.runner.live.launch import find_program, occupy_closed_streams
from lldb_helpers.runner.live.request import parse_timeout
from lldb_helpers.runner.lldb_search import find_lldb

_DEFAULT_TIMEOUT_SECONDS = 300.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `blame`."""
    add_json_argument(parser, "answer")
    parser.add_argument(
        "--function",
        metavar="NAME",
        help="the function of --instruction, or which of several broken ones to ask about",
    )
    parser.add_argument(
        "--instruction",
        metavar="TEXT",
        help="ask about this instruction: its text, a part of that, or its %%name",
    )
    parser.add_argument(
        "--debug", action="store_true", help="open an lldb prompt at the guilty write"
    )
    parser.add_argument(
        "--bundle",
        metavar="DIR",
        help="put the answer in this bundle's report.md; write the bundle if there is none",
    )
    parser.add_argument(
        "--timeout",
        metavar="S",
        type=checked(parse_timeout),
        default=_DEFAULT_TIMEOUT_SECONDS,
        help=f"give up if one run takes over S seconds (default: {_DEFAULT_TIMEOUT_SECONDS:g})",
    )
    add_command_argument(parser)


def _function_name(typed: str | None) -> str | None:
    """Return a name that may have been copied from IR, as in @"a b"."""
    name = (typed or "").removeprefix("@")
    if name.startswith('"') and name.endswith('"'):
        name = unescape(name[1:-1])
    return name or None


def _check(args: argparse.Namespace, command: list[str]) -> None:
    if sys.platform != "linux":
        raise HelperError("`blame` runs only on Linux; try `ir-watch` in lldb")
    if args.instruction is not None and not args.instruction.strip():
        raise HelperError("--instruction is empty; give the instruction's text")
    if args.instruction and not _function_name(args.function):
        raise HelperError("--instruction needs --function; give the name of its function")
    find_program(command[0])
    check_json_path(args.json)
    if args.bundle is not None:
        from lldb_helpers.bundle.folder import check_free, check_spares_bundle, has_bundle

        if not args.bundle or not has_bundle(args.bundle):
            check_free(args.bundle)
        check_spares_bundle(args.json, args.bundle)


def _bundle_step(
    args: argparse.Namespace, command: list[str], script: Path | None, stdin: Path | None
) -> str:
    """Return the `Next:` line that asks the same again, and puts the answer in a new bundle."""
    timeout = None if args.timeout == _DEFAULT_TIMEOUT_SECONDS else args.timeout
    options = given_options(
        {"--function": args.function, "--instruction": args.instruction, "--timeout": timeout}
    )
    rerun = own_rerun(command, script, stdin)
    return next_text([bundle_line("blame", [*options, *lldb_option(args.lldb)], rerun)])


def main(args: argparse.Namespace) -> int:
    """Search for the guilty write, print it, and return the exit status."""
    command = command_in(args.command)
    occupy_closed_streams()
    if script := crash_script_in(command):
        command = script.command
    _check(args, command)
    from lldb_helpers.runner.blame.bundle import add_to_bundle
    from lldb_helpers.runner.blame.find import Asked, find_blame
    from lldb_helpers.runner.blame.repeat import RepeatedCommand

    def deliver(blame: Blame) -> None:
        ending = ""
        # Wrong code has no failure for a bundle to repeat.
        if not args.bundle and blame.kind != Kind.NONE and repeated.is_repeatable:
            script_path = script.path if script else None
            ending = "\n" + _bundle_step(args, command, script_path, repeated.stdin_file)
        deliver_result(lambda colour: blame_text(blame, colour) + ending, args.json, to_data(blame))

    asked = Asked(_function_name(args.function), args.instruction, args.debug)
    lldb = find_lldb(args.lldb)
    with scratch_folder() as scratch:
        repeated = RepeatedCommand(command, lldb, scratch, args.timeout)
        try:
            blame = find_blame(repeated, asked, lldb, deliver)
        except NoResult as reason:
            save_no_result(args.json, to_data(Blame(reason=str(reason))), reason)
            raise
        if args.bundle:
            print_text(add_to_bundle(args.bundle, blame, repeated), text_stream(args.json))
    return 0 if blame.culprit else NO_RESULT_STATUS

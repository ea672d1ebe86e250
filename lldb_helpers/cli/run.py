"""Runs a command, and explains its first crash on stderr.

The command keeps our stdin, stdout and stderr, and runs on to its own end. Drivers, shims and
scripts are followed to the compilers that they start. The exit status is the command's (128+N for
signal N), 124 after a timeout, or 125 if lldb-helpers itself failed.
"""

from __future__ import annotations

import argparse
import math
import os
import sys

from lldb_helpers.cli.debugger import find_lldb
from lldb_helpers.cli.output import add_output_arguments, deliver, prepare_outputs
from lldb_helpers.cli.supervision.launch import find_program
from lldb_helpers.cli.supervision.supervisor import supervise
from lldb_helpers.errors import HelperError
from lldb_helpers.report.files import check_writable
from lldb_helpers.report.model import Report
from lldb_helpers.report.serial import to_data


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output_arguments(parser)
    parser.add_argument("--save-core", metavar="FILE", help="write a core at the failure")
    parser.add_argument(
        "--timeout",
        metavar="S",
        type=_seconds,
        help="after S seconds, explain the hang and kill it",
    )
    parser.add_argument("command", metavar="-- COMMAND...", nargs=argparse.REMAINDER)


def main(args: argparse.Namespace) -> int:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise HelperError("there is no command to run; give it after `--`")
    program = find_program(command[0])
    job = prepare_outputs(args)
    if args.save_core:
        check_writable(args.save_core)
        job["save_core"] = os.path.abspath(args.save_core)
    outcome = supervise(command, find_lldb(args.lldb), job, args.timeout)
    if outcome.error and not outcome.answer:
        raise HelperError(outcome.error)
    answer = outcome.answer or {"report": to_data(Report(executable=program, command=command))}
    if outcome.answer and outcome.status == 0:
        answer["report"]["warnings"].append("the command recovered, and exited with status 0")
    deliver(answer, args, sys.stderr if outcome.answer else None, command)
    return outcome.status

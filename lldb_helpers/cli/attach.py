"""Says whether a running compiler is stuck or only slow, and where its time goes.

PID may be a driver, a shell or a build: its descendant that is at work is then sampled. The
process is paused for each sample, and is left as it was, running or stopped. No code is run in it.
"""

from __future__ import annotations

import argparse
import sys

from lldb_helpers.cli.arguments import add_output_arguments, positive_count
from lldb_helpers.cli.output import deliver, print_text
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.profile import DEFAULT_SAMPLES
from lldb_helpers.runner.advice.advise import advise_after_run, advise_attached
from lldb_helpers.runner.attach import explain_running
from lldb_helpers.runner.outputs import OutputPaths, OutputWriter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `attach`."""
    add_output_arguments(parser)
    parser.add_argument(
        "--samples",
        metavar="N",
        type=positive_count,
        default=DEFAULT_SAMPLES,
        help=f"take N samples, or up to 3N if those don't decide (default: {DEFAULT_SAMPLES})",
    )
    parser.add_argument("pid", metavar="PID", type=positive_count, help="the process's id")


def main(args: argparse.Namespace) -> int:
    """Explain the process, and return the exit status."""
    paths = OutputPaths(args.json, args.bundle)
    paths.check()
    pid, answer = explain_running(args.pid, args.samples, args.lldb, paths.wants_capture)
    if pid != args.pid:
        print_text(f"lldb-helpers: sampled process {pid}, at work under {args.pid}\n", sys.stderr)
    if answer.report.kind == Kind.HANG:
        advise_attached(answer, pid, args.lldb)
    else:  # it crashed while it was sampled, so it won't be there to attach to again
        advise_after_run([answer], lldb=args.lldb)
    deliver(OutputWriter(answer, paths), sys.stdout)
    return 0

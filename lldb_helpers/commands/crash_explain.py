"""Reports on the thread that failed: the kind of failure, its message, the running
pass, and the function with its IR and the evidence for it. The same on a live
process and on a core.
"""

from __future__ import annotations

import argparse
import os

from lldb_helpers.commands.invocation import Invocation
from lldb_helpers.diagnosis.explain import explain
from lldb_helpers.report.serial import to_data, write_json
from lldb_helpers.report.text import report_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--json", metavar="FILE", type=os.path.expanduser, help="also write the report as JSON"
    )


def run(invocation: Invocation, args: argparse.Namespace) -> None:
    with invocation.failing_compiler() as compiler:
        report = explain(compiler)
    invocation.print(report_text(report, invocation.colour))
    if args.json:
        write_json(args.json, to_data(report))

"""The options and the output that `run` and `core` share."""

from __future__ import annotations

import argparse
from typing import Any, TextIO

from lldb_helpers.report.files import check_writable
from lldb_helpers.report.serial import from_data, to_data, write_json
from lldb_helpers.report.terminal import wants_colour
from lldb_helpers.report.text import report_text


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", metavar="FILE", help="also write the report as JSON")


def prepare_outputs(args: argparse.Namespace) -> dict[str, Any]:
    """Refuses a bad path early, and gives what lldb's job must know of the outputs."""
    if args.json:
        check_writable(args.json)
    return {}


def deliver(
    answer: dict[str, Any], args: argparse.Namespace, stream: TextIO | None, command: list[str]
) -> None:
    """`command` can be run again here; it is empty for a core."""
    report = from_data(answer["report"])
    if args.json:
        write_json(args.json, to_data(report))
    if stream:
        text = report_text(report, wants_colour(stream.isatty()))
        stream.write(text.encode(stream.encoding, "backslashreplace").decode(stream.encoding))

"""Groups many failures by bug, and prints one row for each.

A PATH is a core, a report saved with --json, an earlier triage's JSON, or a folder that is searched
for all of those. A file that can't be read is listed, and the others are still grouped.
"""

from __future__ import annotations

import argparse

from lldb_helpers.base.errors import HelperError, NoResult
from lldb_helpers.base.files import check_json_path
from lldb_helpers.cli.arguments import add_core_arguments, add_json_argument, positive_count
from lldb_helpers.cli.output import deliver_result, save_json
from lldb_helpers.report.text.triage import triage_text
from lldb_helpers.report.triage_json import triage_data
from lldb_helpers.runner.cores import CoreOptions
from lldb_helpers.runner.triage import MAX_DEFAULT_JOBS, find_files, triage_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `triage`."""
    add_json_argument(parser, "groups")
    parser.add_argument(
        "-j",
        "--jobs",
        metavar="N",
        type=positive_count,
        help=f"read N cores at once (default: one for each CPU, up to {MAX_DEFAULT_JOBS})",
    )
    add_core_arguments(parser)
    parser.add_argument("paths", metavar="PATH", nargs="+", help="a core, a report or a folder")


def main(args: argparse.Namespace) -> int:
    """Print a row for each bug, and return the exit status."""
    options = CoreOptions(args.exe, args.sysroot, args.force, args.lldb)
    options.check()
    check_json_path(args.json)
    files = find_files(args.paths, args.json)
    triage = triage_files(files, options, args.jobs)
    is_unusable = bool(triage.unreadable) and not triage.groups and not triage.no_failure
    if not files or (is_unusable and len(triage.unreadable) == 1):  # a lone error needs no table
        save_json(args.json, triage_data(triage))
    else:
        deliver_result(lambda colour: triage_text(triage, colour), args.json, triage_data(triage))
    if not files:
        raise NoResult(f"there is no file in {', '.join(args.paths)}; nothing crashed, or check it")
    if is_unusable:
        raise HelperError(triage.unreadable[0]["reason"])
    return 0

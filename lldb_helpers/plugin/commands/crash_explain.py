"""Reports on the thread that failed: the kind of failure, its message, the running
pass, and the function with its IR and the evidence for it. The same on a live
process and on a core.
"""

from __future__ import annotations

import argparse

from lldb_helpers.api.inspection import Inspection
from lldb_helpers.base.files import STDOUT
from lldb_helpers.bundle.folder import bundle_data, check_free
from lldb_helpers.bundle.make import make_bundle
from lldb_helpers.bundle.markdown import summary_text
from lldb_helpers.plugin.invocation import Invocation, add_path_option
from lldb_helpers.report.json_form import json_text, write_json
from lldb_helpers.report.text.crash import report_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    add_path_option(parser, "--json", "also write the report as JSON; with -, print only that")
    add_path_option(
        parser,
        "--bundle",
        "also write the report, the module or source, and a script that fails again",
        metavar="DIR",
    )


def run(invocation: Invocation, args: argparse.Namespace) -> None:
    """Print the report, and write the files that were asked for."""
    if args.bundle is not None:
        check_free(args.bundle)
    with invocation.session() as session:
        report = Inspection(session).explain()
        capture = session.capture(report) if args.bundle else None
    shows_text = args.json != STDOUT
    if shows_text:
        invocation.print(report_text(report, invocation.colour))
    manifest = None
    try:
        if capture:
            manifest = make_bundle(args.bundle, report, capture)
            if shows_text:
                invocation.print(summary_text(args.bundle, report, manifest))
    finally:
        if not shows_text:
            invocation.print(json_text(bundle_data(report, manifest)))
        elif args.json:
            write_json(args.json, bundle_data(report, manifest))

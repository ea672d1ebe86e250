"""The parser for the whole command line.

Each subcommand's module has `add_arguments(parser)` and `main(args) -> int`, and its docstring is
its help.
"""

from __future__ import annotations

import argparse
import importlib
from typing import NoReturn

from lldb_helpers import __version__
from lldb_helpers.base.errors import HelperError
from lldb_helpers.cli.subcommands import SUBCOMMANDS


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise HelperError(f"{message}; see `{self.prog} --help`")


def make_parser(*chosen: str | None) -> argparse.ArgumentParser:
    """Return a parser that lists every subcommand, and has the arguments of the chosen ones."""
    parser = _Parser(prog="lldb-helpers", description="Explains why an LLVM-based compiler died.")
    lldb_help = "the debugger (default: $LLDB, or the newest on PATH whose Python works)"
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument("--lldb", metavar="FILE", help=lldb_help)
    subparsers = parser.add_subparsers(required=True, metavar="SUBCOMMAND")
    for name, summary in SUBCOMMANDS.items():
        subparser = subparsers.add_parser(
            name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        if name in chosen:  # importing them all would slow every start
            module = importlib.import_module(f"lldb_helpers.cli.{name}")
            subparser.description = module.__doc__
            subparser.add_argument(
                "--lldb", metavar="FILE", default=argparse.SUPPRESS, help=lldb_help
            )
            module.add_arguments(subparser)
            subparser.set_defaults(main=module.main)
    return parser

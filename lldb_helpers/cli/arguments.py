"""The arguments that several subcommands share, and their types."""

from __future__ import annotations

import argparse
from collections.abc import Callable

from lldb_helpers.base.errors import HelperError

COMMAND_METAVAR = "-- COMMAND..."


def checked(convert: Callable[[str], object]) -> Callable[[str], object]:
    """Return a `type` for argparse, which names the option in the HelperError of `convert`."""

    def convert_for_argparse(text: str) -> object:
        try:
            return convert(text)
        except HelperError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert_for_argparse


def positive_count(text: str) -> int:
    """Return the number in `text`, or refuse it as argparse expects."""
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def add_command_argument(parser: argparse.ArgumentParser) -> None:
    """Add COMMAND, which takes all the remaining words. `command_in` reads it."""
    parser.add_argument(
        "command",
        metavar=COMMAND_METAVAR,
        nargs=argparse.REMAINDER,
        help="the command and its arguments, or clang's crash script",
    )


def add_json_argument(parser: argparse.ArgumentParser, result: str) -> None:
    """Add --json. `result` is what its help calls the subcommand's result."""
    parser.add_argument(
        "--json", metavar="FILE", help=f"also write the {result} as JSON; - is stdout"
    )


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that say where one report goes."""
    add_json_argument(parser, "report")
    parser.add_argument(
        "--bundle",
        metavar="DIR",
        help="also write a bundle: the report, the input, and a script that fails again",
    )


def add_core_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that say where a core's binaries are."""
    parser.add_argument("--exe", metavar="FILE", help="the program, if it has moved")
    parser.add_argument(
        "--sysroot",
        metavar="DIR",
        help="a copy of the crashed machine's files, or of its libraries",
    )
    parser.add_argument(
        "--force",
        action="store_true",
        help="go on though a binary is missing or was rebuilt; nothing is then certain",
    )

"""Prints results and writes their JSON, for the subcommands that give reports.

Text and JSON never cost one another: if one can't be written, the other still is.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TextIO

from lldb_helpers.base.errors import HelperError, NoResult, error_line
from lldb_helpers.base.files import STDOUT, write_error
from lldb_helpers.base.terminal import one_line, wants_colour

if TYPE_CHECKING:
    from lldb_helpers.runner.outputs import OutputWriter


def print_text(text: str, stream: TextIO | None) -> None:
    """Write text at once, with escapes for the characters that the stream's encoding lacks.

    `stream` is None if it was closed when we started.
    """
    if stream is None:
        return
    try:
        stream.flush()
        # What stayed in the stream's own buffer would fail again at exit, and change the status.
        with open(stream.fileno(), "wb", closefd=False) as file:
            file.write(text.encode(stream.encoding, "backslashreplace"))
    except BrokenPipeError:
        raise  # the reader has had enough, which needs no message
    except OSError as error:
        raise write_error(stream.name, error) from None


def print_progress(line: str) -> None:
    """Print a line on stderr, if that can be written to. No such line is worth the result."""
    with contextlib.suppress(OSError, HelperError):
        print_text(f"{one_line(line)}\n", sys.stderr)


def print_error(error: Exception) -> None:
    """Print an error's one line on stderr, if that can be written to."""
    print_progress(f"lldb-helpers: {error_line(error)}")


def has_colour(stream: TextIO | None) -> bool:
    """Return whether the text for `stream` is to have colour."""
    return stream is not None and wants_colour(stream.isatty())


def save_json(path: str | None, data: object) -> None:
    """Write `data` to the FILE of --json, if there is one."""
    # Imported here, since every start of the CLI imports this module.
    from lldb_helpers.report.json_form import json_text, write_json

    if path == STDOUT:
        print_text(json_text(data), sys.stdout)
    elif path:
        write_json(path, data)


def save_no_result(path: str | None, data: object, reason: NoResult) -> None:
    """Write the JSON for no answer, or an earlier answer would pass for this one."""
    try:
        save_json(path, data)
    except HelperError:
        print_error(reason)  # the error about the file is about to take its place
        raise


def text_stream(json_path: str | None) -> TextIO:
    """Return where a result's text goes: stdout, or stderr if the JSON has taken that."""
    return sys.stderr if json_path == STDOUT else sys.stdout


def deliver_result(text: Callable[[bool], str], json_path: str | None, data: object) -> None:
    """Write `data` to the FILE of --json, and print `text(colour)`."""
    stream = text_stream(json_path)
    try:
        save_json(json_path, data)
    finally:
        print_text(text(has_colour(stream)), stream)


def deliver(writer: OutputWriter, stream: TextIO) -> None:
    """Write the bundle and the JSON of one report, and print it on `stream` if that is free."""
    json_path = writer.paths.json
    if json_path == STDOUT:
        stream = sys.stderr
    try:
        try:
            writer.write_bundle()
        finally:  # a bundle that fails or is interrupted doesn't cost the report
            if json_path:
                save_json(json_path, writer.json_data())
    finally:
        print_text(writer.text(has_colour(stream)), stream)

"""The `Next:` lines that follow an answer of `bisect` or of `blame`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from lldb_helpers.runner.advice.lines import free_bundle_name, rerun_line
from lldb_helpers.runner.advice.reruns import Rerun, script_rerun


def own_rerun(command: list[str], crash_script: Path | None, stdin: Path | None) -> Rerun:
    """Return how to give us this command again, or else the crash script that it came from."""
    if crash_script:
        return script_rerun(str(crash_script), os.getcwd())
    return Rerun(command, os.getcwd(), str(stdin) if stdin else None)


def bundle_line(subcommand: str, options: Sequence[str], rerun: Rerun) -> str:
    """Return the line that repeats a search with its `options`, and writes a bundle too."""
    name = free_bundle_name(os.getcwd(), set())
    return rerun_line([subcommand, "--bundle", name, *options], rerun)


def given_options(values: dict[str, str | float | None]) -> list[str]:
    """Return the words for those of the options that have a value."""
    words = []
    for option, value in values.items():
        if value is None:
            continue
        text = value if isinstance(value, str) else f"{value:g}"
        # argparse would take a separate word that starts with a dash for an option.
        words += [f"{option}={text}"] if text.startswith("-") else [option, text]
    return words


def next_text(lines: Sequence[str]) -> str:
    """Return the lines as they are printed."""
    return "".join(f"Next: {line}\n" for line in lines)

"""Reads the COMMAND of a subcommand, which may be the script that clang leaves after a crash."""

from __future__ import annotations

from lldb_helpers.base.errors import HelperError
from lldb_helpers.toolchain.crash_script.header import has_crash_header

TYPE_CHECKING = False  # importing `typing` takes time, and every compile of a build imports this
if TYPE_CHECKING:
    from lldb_helpers.toolchain.crash_script.script import CrashScript


def command_in(words: list[str]) -> list[str]:
    """Return the command in the words that follow the options. Raise HelperError if none."""
    command = words[1:] if words[:1] == ["--"] else words
    if not command:
        raise HelperError("there is no command to run; give it after `--`")
    return command


def crash_script_in(command: list[str], *, wants_output: bool = False) -> CrashScript | None:
    """Return the crash script that a command is, or None. Print where we depart from it."""
    if not has_crash_header(command[0]):
        return None
    from lldb_helpers.cli.output import print_progress
    from lldb_helpers.toolchain.crash_script.script import load_script

    script = load_script(command[0], wants_output=wants_output)
    if not script:
        return None
    if len(command) > 1:
        raise HelperError(
            f"clang's crash script takes no arguments, but {command[1]} follows it; "
            "put options before the script"
        )
    for note in script.notes:
        print_progress(f"Note: {note}")
    return script

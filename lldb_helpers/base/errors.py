"""The errors that a user sees."""

from __future__ import annotations

import os

from lldb_helpers.base.memory_limit import out_of_memory

NO_RESULT_STATUS = 1  # the CLI's exit status for NoResult
FAILED_STATUS = 2  # for any other error

_TRACEBACK_SETTING = "LLDB_HELPERS_TRACEBACK"
_LIBRARIES = ("tabulate", "psutil", "shtab")


class HelperError(Exception):
    """An error that is shown as one line, with no traceback: the cause, then the remedy."""


class NoResult(HelperError):
    """The input was fine but holds no answer."""


def _cause_and_remedy(error: Exception) -> str | None:
    """Return the line for an error that the user can mend, or None if it is a bug of ours."""
    if isinstance(error, HelperError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}; check the path and its permissions"
    if isinstance(error, MemoryError):
        return out_of_memory("Python ran out of memory")
    if isinstance(error, ModuleNotFoundError) and error.name in _LIBRARIES:
        return f"this Python lacks {error.name}; run install.sh, or install python3-{error.name}"
    return None


def error_line(error: Exception) -> str:
    """Return the line to show for any exception that reaches the top of a command."""
    line = _cause_and_remedy(error)
    if line is None:
        return f"internal error: {error!r}; set {_TRACEBACK_SETTING}=1 and report the output"
    return line


def wants_traceback(error: Exception) -> bool:
    """Return whether `error` is a bug of ours, and the user has asked for their tracebacks."""
    is_our_bug = _cause_and_remedy(error) is None
    return is_our_bug and bool(os.environ.get(_TRACEBACK_SETTING))

"""Hands the command line to a subcommand's module, and turns its errors into a status.

`run` may wrap every compile of a build, so this imports only what a healthy one needs.
"""

from __future__ import annotations

import gc
import os
import sys

from lldb_helpers.base.errors import FAILED_STATUS, NO_RESULT_STATUS, NoResult, wants_traceback
from lldb_helpers.base.plain_signal import signal
from lldb_helpers.cli.subcommands import SUBCOMMANDS
from lldb_helpers.runner.live.signals import INTERRUPTS, RUN_FAILED, SIGNAL_STATUS_BASE

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # more than a small compile makes, so it waits for none


def _dispatch(chosen: str | None) -> int:
    if sys.argv[1:2] == ["run"]:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        from lldb_helpers.cli import run, run_options

        if plain := run_options.parse_plain(sys.argv[2:]):
            if (status := run.main(plain)) == 0:
                os._exit(0)  # all is written and closed, and Python's own end takes a while
            return status

    from lldb_helpers.cli.parser import make_parser

    args = make_parser(chosen).parse_args()
    return int(args.main(args))


def _unwind(signal_number: int, _frame: object) -> None:
    """Exit through the `finally` blocks, so that children and temporary files go too."""
    raise SystemExit(SIGNAL_STATUS_BASE + signal_number)


def main() -> int:
    """Run the subcommand that sys.argv names, and return the exit status."""
    chosen = next((word for word in sys.argv[1:] if word in SUBCOMMANDS), None)
    for number in INTERRUPTS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _unwind)
    try:
        status = _dispatch(chosen)
        if sys.stdout:
            sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python complains again at exit
        return SIGNAL_STATUS_BASE + signal.SIGPIPE
    except Exception as error:
        if wants_traceback(error):
            raise
        from lldb_helpers.cli.output import print_error

        print_error(error)
        if chosen == "run":
            return RUN_FAILED
        return NO_RESULT_STATUS if isinstance(error, NoResult) else FAILED_STATUS

"""Makes hardware watchpoints with a callback. lldb's API has no way to give them one."""

from __future__ import annotations

import lldb

from lldb_helpers.base.integers import WORD
from lldb_helpers.plugin.registry import run_command
from lldb_helpers.plugin.watches.breakpoints import Callback


def watch_word(target: lldb.SBTarget, address: int, callback: Callback) -> int | None:
    """Have writes to a word call `callback`. Return the watchpoint's ID; None if none is free."""
    watchpoint = target.WatchAddress(address, WORD, False, True, lldb.SBError())
    if not watchpoint.IsValid():
        return None
    # Given only a function's name, lldb 16 would drop its result, and stop at every write.
    body = f"return {callback.__module__}.{callback.__name__}(frame, wp, internal_dict)"
    number = int(watchpoint.GetID())
    run_command(target.GetDebugger(), f"watchpoint command add -s python -o '{body}' {number}")
    return number

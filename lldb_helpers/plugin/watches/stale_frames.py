"""Has lldb forget frames that it may have kept from an earlier stop.

When a callback lets the process go on, lldb 21 and 22 read the stack for their status line while
the process is already running, and may then show those frames at the next stop. LLVM has since
mended this, in https://github.com/llvm/llvm-project/pull/191433.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable

import lldb

from lldb_helpers.plugin.registry import run_command

_NEEDS_NO_QUOTES = re.compile(r"/[\w/.+-]+", re.ASCII)
_HAS_THE_FAULT = re.match(r"lldb version 2[12]\.", lldb.SBDebugger.GetVersionString())


def forget_frames(thread: lldb.SBThread) -> None:
    """Have lldb unwind the stacks anew. It has no call for that, but does it on adding a module."""
    if not _HAS_THE_FAULT:
        return
    target = thread.GetProcess().GetTarget()
    for module in target.module_iter():
        path, uuid = module.GetFileSpec().fullpath or "", module.GetUUIDString()
        if uuid and _NEEDS_NO_QUOTES.fullmatch(path):
            # With its UUID, a module that the target has already is left as it is.
            run_command(target.GetDebugger(), f"target modules add --uuid {uuid} {path}")
            return


def with_fresh_frames(callback: Callable[..., bool]) -> Callable[..., bool]:
    """Return a breakpoint's or a watchpoint's callback that sees the frames of its own stop."""

    @functools.wraps(callback)
    def refreshed(frame: lldb.SBFrame, location: object, variables: object) -> bool:
        thread = frame.GetThread()
        forget_frames(thread)
        return callback(thread.GetFrameAtIndex(0), location, variables)

    return refreshed if _HAS_THE_FAULT else callback

"""The breakpoint on each failed check of the IR verifier."""

from __future__ import annotations

import re

import lldb

from lldb_helpers.plugin.watches.breakpoints import Resolver, entry_points
from lldb_helpers.plugin.watches.stale_frames import with_fresh_frames
from lldb_helpers.subjects.ir.routines import (
    ANY_CHECK_FAILED,
    CHECK_FAILED,
    DEBUG_INFO_CHECK_FAILED,
)

_CHECK = re.compile(ANY_CHECK_FAILED)
_PLAIN_CHECKS = (CHECK_FAILED, DEBUG_INFO_CHECK_FAILED)


def _check_of(symbol: lldb.SBSymbol) -> re.Match[str] | None:
    return _CHECK.match(symbol.GetMangledName() or "")


def _is_unoptimised(function: lldb.SBFunction) -> bool:
    """Return whether a plain check has no inner block, which only an inlined call would give it.

    Debug info itself says whether a function was optimised only on Apple's systems.
    """
    return bool(function.IsValid() and not function.GetBlock().GetFirstChild().IsValid())


def _last_statement(function: lldb.SBFunction) -> lldb.SBAddress | None:
    """Return where the line before the closing brace starts: `Broken... = true`, in both."""
    starts: dict[int, lldb.SBAddress] = {}
    address, end = function.GetStartAddress(), function.GetEndAddress().GetFileAddress()
    while address.GetFileAddress() < end and (entry := address.GetLineEntry()).IsValid():
        starts.setdefault(entry.GetLine(), entry.GetStartAddress())
        address = entry.GetEndAddress()
    body = sorted(starts)[1:-1]  # between the lines of the two braces
    return starts[body[-1]] if body else None


def _every_overload(module: lldb.SBModule) -> list[lldb.SBAddress]:
    starts = []
    for routine in _PLAIN_CHECKS:
        method = routine.name.rpartition("::")[2]
        for context in module.FindFunctions(method, lldb.eFunctionNameTypeAuto):
            check = _check_of(context.GetSymbol())
            start = context.GetSymbol().GetStartAddress()
            # Without debug info, there is no telling whether a debug-info failure is tolerated.
            if check and (not check["debug_info"] or start.GetFunction().IsValid()):
                starts.append(start)
    return starts


class VerifierCheck(Resolver):
    """the IR verifier's failed checks"""

    def addresses(self, module: lldb.SBModule) -> list[lldb.SBAddress]:
        """Return the statements that set `Broken`, or in optimised code every overload's start.

        There the plain check is inlined into the templates, so each needs its own.
        """
        functions = [address.GetFunction() for address in entry_points(module, _PLAIN_CHECKS)]
        if functions and all(map(_is_unoptimised, functions)):
            return [address for address in map(_last_statement, functions) if address]
        return _every_overload(module)


@with_fresh_frames
def is_new_failure(frame: lldb.SBFrame, _location: object, _dict: object) -> bool:
    """Return whether to stop: not for tolerated debug info, nor a second time in one check."""
    check = _check_of(frame.GetSymbol())
    is_fatal = frame.GetValueForVariablePath("this->TreatBrokenDebugInfoAsError")
    if check and check["debug_info"] and not is_fatal.GetValueAsUnsigned(0):
        return False
    if frame.GetPCAddress() != frame.GetSymbol().GetStartAddress():
        return True  # at the statement, which is the only stop
    caller = frame.get_parent_frame()
    while caller.IsValid() and caller.GetCFA() == frame.GetCFA():  # the same frame, inlined
        caller = caller.get_parent_frame()
    return not _check_of(caller.GetSymbol())

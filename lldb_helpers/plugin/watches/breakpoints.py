"""Makes and finds the plugin's breakpoints.

lldb keeps all their state, under breakpoint names, so importing the plugin again loses nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

import lldb

from lldb_helpers.engines.finders import find_routine
from lldb_helpers.engines.routines import CREATE_CONTEXT, Routine
from lldb_helpers.platforms.detect import arch_of
from lldb_helpers.stripped.findings import findings_of
from lldb_helpers.stripped.formats import open_llvm

OURS = "lldb_helpers"  # every breakpoint of the plugin has this name, and one of its own

# It gets the frame, the location and lldb's dictionary, and returns whether to stop.
Callback = Callable[[lldb.SBFrame, object, object], bool]


class Resolver:
    """Places a breakpoint. lldb calls it for each module, also for those that are loaded later.

    A subclass's docstring is what `breakpoint list` shows for it.
    """

    routines: Iterable[Routine] = ()

    def __init_subclass__(cls) -> None:
        # lldb 22 refuses a class that only inherits its callback.
        cls.__callback__ = cls.__callback__  # type: ignore[method-assign]

    def __init__(self, breakpoint: lldb.SBBreakpoint, _extra: object, _dict: object) -> None:
        self._breakpoint = breakpoint

    def addresses(self, module: lldb.SBModule) -> list[lldb.SBAddress]:
        """Return where to stop in the module: unless a subclass knows better, at `routines`."""
        return entry_points(module, self.routines)

    def __callback__(self, context: lldb.SBSymbolContext) -> None:
        for address in self.addresses(context.GetModule()):
            self._breakpoint.AddLocation(address)

    def get_short_help(self) -> str:
        """Return the breakpoint's description, for lldb."""
        return f"{OURS}: {self.__doc__}"


class _ModuleImage:
    """One module as lldb loads it, in its file addresses: it may have no place in memory yet."""

    def __init__(self, module: lldb.SBModule) -> None:
        self._module = module

    def definitions(self, symbol: str) -> list[int]:
        contexts = self._module.FindSymbols(symbol, lldb.eSymbolTypeCode)
        return [context.GetSymbol().GetStartAddress().GetFileAddress() for context in contexts]

    def searched(self, routine: Routine) -> list[int]:
        if not routine.clue or self.definitions(CREATE_CONTEXT.symbols[0]):
            return []
        processor = arch_of(self._module.GetTriple() or "").name
        file = open_llvm(self._module.GetFileSpec().fullpath or "", processor)
        return findings_of(file).candidates(routine.name, routine.clue) if file else []


def entry_points(module: lldb.SBModule, routines: Iterable[Routine]) -> list[lldb.SBAddress]:
    """Return the routines' first instructions, where the arguments are still in their registers."""
    image = _ModuleImage(module)
    addresses = (address for routine in routines for address in find_routine(routine, image))
    return [module.ResolveFileAddress(address) for address in addresses]


def named(target: lldb.SBTarget, name: str) -> list[lldb.SBBreakpoint]:
    """Return the target's breakpoints that have that name."""
    return [breakpoint for breakpoint in target.breakpoint_iter() if breakpoint.MatchesName(name)]


def stopped_at(thread: lldb.SBThread, name: str) -> bool:
    """Return whether the thread has just hit a breakpoint of that name."""
    if thread.GetStopReason() != lldb.eStopReasonBreakpoint:
        return False
    # The data are pairs of a breakpoint's ID and a location's.
    hit = [thread.GetStopReasonDataAtIndex(n) for n in range(0, thread.GetStopReasonDataCount(), 2)]
    target = thread.GetProcess().GetTarget()
    return any(breakpoint.GetID() in hit for breakpoint in named(target, name))


def add_location(target: lldb.SBTarget, name: str, address: int) -> None:
    """Have the breakpoints of that name stop at an address of the process too."""
    for breakpoint in named(target, name):
        breakpoint.AddLocation(target.ResolveLoadAddress(address))
        breakpoint.FindLocationByAddress(address).SetEnabled(True)


def may_disable(thread: lldb.SBThread) -> bool:
    """Return whether the thread's callback may turn a breakpoint off. If not, a later hit can.

    lldb stops for good if a breakpoint goes while another thread's hit of it is still pending.
    """
    others = (other for other in thread.GetProcess() if other != thread)
    return not any(other.GetStopReason() == lldb.eStopReasonBreakpoint for other in others)


def disable_when_safe(thread: lldb.SBThread, location: lldb.SBBreakpointLocation) -> None:
    """Turn off the location that the thread has hit, or leave that to its next hit."""
    if may_disable(thread):
        location.SetEnabled(False)


def disarm(target: lldb.SBTarget, name: str = OURS) -> None:
    """Delete the breakpoints of that name."""
    for breakpoint in named(target, name):
        target.BreakpointDelete(breakpoint.GetID())


def arm(
    target: lldb.SBTarget, name: str, resolver: type[Resolver], callback: Callback | None = None
) -> lldb.SBBreakpoint:
    """Make a breakpoint in place of any of that name. lldb finds both parts by their names."""
    disarm(target, name)
    nowhere = lldb.SBFileSpecList()
    created = target.BreakpointCreateFromScript(
        f"{resolver.__module__}.{resolver.__name__}", lldb.SBStructuredData(), nowhere, nowhere
    )
    created.AddName(OURS)
    created.AddName(name)
    if callback:
        created.SetScriptCallbackFunction(f"{callback.__module__}.{callback.__name__}")
    return created

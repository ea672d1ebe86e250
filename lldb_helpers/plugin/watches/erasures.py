"""Stops when an instruction is erased while a worklist still has a raw pointer to it."""

from __future__ import annotations

import lldb

from lldb_helpers.api.session import Session
from lldb_helpers.base.cxx_names import shorten
from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.terminal import BOLD, one_line, paint
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.plugin.invocation import uses_colour
from lldb_helpers.plugin.watches import breakpoints, scopes, stop_hook
from lldb_helpers.plugin.watches.scopes import PassRun, Scope
from lldb_helpers.plugin.watches.words import frame_words
from lldb_helpers.process.hit import Hit
from lldb_helpers.process.stack import Frame
from lldb_helpers.process.variables import object_address, variables
from lldb_helpers.process.watch_state import forget, state_of
from lldb_helpers.report.text.words import warning_lines
from lldb_helpers.report.text.worklists import worklist_lines
from lldb_helpers.subjects.ir.find import require_ir
from lldb_helpers.subjects.ir.values import context_values
from lldb_helpers.subjects.worklists import routines as watched
from lldb_helpers.subjects.worklists import search
from lldb_helpers.subjects.worklists.erasures import BREAKPOINT_NAME, Erasure, ErasureLog
from lldb_helpers.subjects.worklists.progress import ERASES, loop_position
from lldb_helpers.subjects.worklists.records import add_proofs_and_text, read_worklist, value_text
from lldb_helpers.subjects.worklists.search import DEAD_INSTS, WorklistLocation

_ENTRY_NAME = f"{breakpoints.OURS}_watch_entry"
_ROWS = 12  # of the list, so that the stop fits a screen


class SroaEntry(breakpoints.Resolver):
    """the start of SROA"""

    routines = (watched.RUN_SROA, watched.RUN_LEGACY_SROA)


class Erasing(breakpoints.Resolver):
    """the erasing of an instruction, while a worklist is watched"""

    routines = (watched.ERASE_FROM_PARENT, watched.DELETE_VALUE)


class Returning(breakpoints.Resolver):
    """the end of the pass whose worklist is watched"""

    # Its locations are added as scopes open: lldb can't make a new callback inside a callback.


def is_watching(target: lldb.SBTarget) -> bool:
    """Return whether the watch has been started, and not ended."""
    return bool(breakpoints.named(target, BREAKPOINT_NAME))


def _arm_erasing(target: lldb.SBTarget) -> None:
    if not is_watching(target):
        forget(target.GetProcess(), scopes.Scopes)
        forget(target.GetProcess(), ErasureLog)
        breakpoints.arm(target, BREAKPOINT_NAME, Erasing, on_erase).SetEnabled(False)
        breakpoints.arm(target, scopes.RETURN_NAME, Returning, on_return)


def watch_sroa(target: lldb.SBTarget) -> bool:
    """Watch every run of SROA, and return whether any module that is loaded so far has it."""
    _arm_erasing(target)
    return bool(breakpoints.arm(target, _ENTRY_NAME, SroaEntry, on_entry).GetNumLocations())


def _owner(stop: Stop, location: WorklistLocation) -> Frame:
    """Return the frame that the list lives in; for one on the heap, the pass's entry point."""
    stack, running = stop.compiler.stack, stop.running
    if stack.holds(location.address):
        return [frame for frame in stack.frames if frame.sp <= location.address][-1]
    if running.name and running.frames:
        return running.frames[-1]
    return location.frame or stack.frames[0]


def watch_now(stop: Stop, lists: list[WorklistLocation]) -> list[str]:
    """Watch lists that exist already, and return what was done with each."""
    compiler = stop.compiler
    _arm_erasing(compiler.snapshot.target)
    outcomes = []
    for location in lists:
        if location.container.element.is_handle:
            outcomes.append(f"{location.name} holds value handles, which can't dangle.")
            continue
        if not any(map(compiler.has, Erasing.routines)):
            raise HelperError(compiler.why_not_found)
        owner = _owner(stop, location)
        around = scopes.scopes_around(compiler.stack.frames[0].handle)
        addresses = {listed.address for scope in around for listed in scope.lists or ()}
        if location.address not in addresses:
            scopes.open_scope(owner.handle, [location])
        name = shorten(owner.symbol) or f"frame #{owner.index}"
        outcomes.append(f"Watching {location.name} until {name} returns.")
    return outcomes


@stop_hook.stopping_at_errors
def on_entry(frame: lldb.SBFrame, _location: object, _dict: object) -> bool:
    """Open a scope for this run of SROA, and never stop."""
    known = scopes.scopes_of(frame.GetThread())
    if not known.has_handles:
        hit = Hit(frame)
        is_new_manager = hit.mangled_name in watched.RUN_SROA.symbols  # it returns an object
        run = PassRun(hit.pc, frame.GetSP(), hit.argument(0, returns_object=is_new_manager))
        scopes.open_scope(frame, known.lists_by_run.get(run), run)
    return False


@stop_hook.stopping_at_errors
def on_return(frame: lldb.SBFrame, _location: object, _dict: object) -> bool:
    """Close the scopes that have ended, and never stop."""
    scopes.scopes_around(frame)
    return False


def _find_lists(frame: lldb.SBFrame, scope: Scope) -> None:
    with Session.at(frame, may_run_code=False) as session:
        stack = session.stop.compiler.stack
        in_scope = [inner for inner in stack.frames_without_recursion() if inner.sp < scope.end]
        in_pass = [inner for inner in in_scope if "SROA" in inner.symbol]
        lists = search.named_worklists(in_pass)[:1] or search.guess_in_sroa(stack.memory, in_scope)
    if not lists:
        scope.has_erased = True
        return  # an analysis may be running, before the pass's object is built
    known = scopes.scopes_of(frame.GetThread())
    scope.lists = [location for location in lists if not location.container.element.is_handle]
    if not scope.lists:
        known.has_handles = True
        known.say_once(f"This SROA's {DEAD_INSTS} holds value handles, which can't dangle.")
    known.lists_by_run[scope.run] = scope.lists
    scopes.switch_breakpoints(frame.GetThread())


def _sees(frame: Frame, location: WorklistLocation) -> bool:
    return any(object_address(variable.value) == location.address for variable in variables(frame))


def _has_gone_out_of_scope(location: WorklistLocation, frames: list[Frame]) -> bool:
    """Return whether it is a local variable whose block has ended, though its function has not."""
    if not location.frame or not location.name.isidentifier():
        return False
    for frame in frames:
        for local in frame.handle.GetVariables(False, True, False, False):  # in scope or not
            if local.GetName() == location.name and local.GetLoadAddress() == location.address:
                return not _sees(frame, location)
    return False


def _instruction_text(compiler: Compiler, address: int) -> str | None:
    if text := value_text(compiler, address, context_values(compiler, address).module):
        return text
    ir = require_ir(compiler)
    listed = ir.identify(address)
    name = ir.name(listed) if listed else None
    return f"%{name}" if name else None


def _announce(session: Session, location: WorklistLocation, erased: int) -> None:
    """Record the erasure, and have the stop hook show it with the list."""
    stop = session.thread_stop
    compiler, frames = stop.compiler, stop.thread_frames
    eraser = next(frame for frame in frames[1:] if not ERASES.match(frame.symbol))
    erasure = Erasure(_instruction_text(compiler, erased), frame_words(eraser))
    state_of(compiler.snapshot.process, ErasureLog).by_list[location.address][erased] = erasure

    if location.frame:  # that one is of an earlier stop
        seeing = next((frame for frame in frames if _sees(frame, location)), frames[0])
        location = location._replace(frame=seeing)
    reading = read_worklist(stop, location)
    add_proofs_and_text(compiler, reading)
    colour = uses_colour(compiler.snapshot.target.GetDebugger())
    heading = f"An instruction is being erased while {location.name} still lists it"
    lines = [
        paint(one_line(heading), BOLD, colour),
        one_line(f"  {erasure.text or hex(erased)}"),
        one_line(f"  erased by frame #{eraser.index}: {erasure.place}"),
        "",
        *worklist_lines(reading.record, colour, _ROWS),
        *warning_lines(session.warnings, colour),
    ]
    stop_hook.announce(compiler.stack.thread, "\n".join(lines) + "\n", eraser.index)


def _is_caught(hit: Hit, location: WorklistLocation) -> bool:
    """Return whether the list still has the instruction that is being erased, and if so say so."""
    erased = hit.argument(0)
    try:
        listed = location.container.values(hit.read)
    except HelperError:
        return False  # destroyed, or being rebuilt
    seen = state_of(hit.process, ErasureLog).by_list[location.address]
    for gone in seen.keys() - set(listed):
        del seen[gone]
    if erased not in listed:
        return False
    if erased in seen and hit.mangled_name in watched.DELETE_VALUE.symbols:
        return False  # eraseFromParent ends in deleteValue
    with Session.at(hit.frame, may_run_code=False) as session:
        frames = session.thread_stop.thread_frames
        position = loop_position(location, listed, frames, hit.read)
        is_its_turn = position is not None and listed[position] == erased
        comes_again = position is not None and erased in listed[position + 1 :]
        if (is_its_turn and not comes_again) or _has_gone_out_of_scope(location, frames):
            return False
        _announce(session, location, erased)
    return True


@stop_hook.stopping_at_errors
def on_erase(frame: lldb.SBFrame, _location: object, _dict: object) -> bool:
    """Return whether to stop: only if a watched list still has this instruction."""
    for scope in scopes.scopes_around(frame):
        if scope.lists is None:
            _find_lists(frame, scope)
        if any(_is_caught(Hit(frame), location) for location in scope.lists or ()):
            return True
    return False

"""Stops when one instruction is changed, moved or erased.

A watchpoint fires in the middle of one of LLVM's operations, with the lists half linked. So the
stop waits until that returns to the code which asked for it. An erase is stopped at once, while
the instruction still exists.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import lldb

from lldb_helpers.api.session import Session
from lldb_helpers.base.errors import HelperError
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.plugin.invocation import uses_colour
from lldb_helpers.plugin.watches import breakpoints, onward, stop_hook
from lldb_helpers.plugin.watches.watchpoints import watch_word
from lldb_helpers.plugin.watches.words import (
    Operation,
    author_words,
    instruction_text,
    labels_of,
    stop_text,
)
from lldb_helpers.process.after_write import frames_at_write
from lldb_helpers.process.hit import Hit
from lldb_helpers.process.stack import Frame
from lldb_helpers.subjects.ir.changes import (
    Change,
    ChangeKind,
    Role,
    Word,
    describe,
    read_write,
    words_of,
)
from lldb_helpers.subjects.ir.find import require_ir
from lldb_helpers.subjects.ir.focus import Focus, set_focus
from lldb_helpers.subjects.ir.layout import Layout
from lldb_helpers.subjects.ir.objects import IR, IRObject
from lldb_helpers.subjects.ir.plumbing import plumbing_depth
from lldb_helpers.subjects.ir.step_text import name_of
from lldb_helpers.subjects.worklists.routines import DELETE_VALUE

_DELETING = f"{breakpoints.OURS}_instruction_deleted"
_FREES = re.compile(r"(_int_|__libc_|__GI___libc_|c)?free\b|(llvm::User::)?operator delete")
_NEAR_FRAMES = 12  # an erase is this near its write, even in a debug build


@dataclass
class _Watch:
    """The one instruction that a debugger watches."""

    process: int  # lldb's unique ID
    instruction: IRObject
    layout: Layout
    first: Sequence[str]
    text: str  # as it was at the last stop
    words: dict[int, Word] = field(default_factory=dict)  # by watchpoint
    values: dict[Word, int] = field(default_factory=dict)
    operation: Operation | None = None

    @property
    def parent(self) -> Word:
        return next(word for word in self.values if word.role is Role.PARENT)

    @property
    def erasure(self) -> Change:
        """The change for an instruction that is deleted some time after its removal."""
        return Change(ChangeKind.ERASED, self.parent, 0, 0)


# By debugger, and not by process: lldb keeps the watchpoints of a run that has ended.
_watches: dict[int, _Watch] = {}


class Deleting(breakpoints.Resolver):
    """the deleting of a value, while the instruction of `ir-watch` is in no block"""

    routines = (DELETE_VALUE,)


def _watch_of(hit: Hit) -> _Watch | None:
    watch = _watches.get(hit.process.GetTarget().GetDebugger().GetID())
    return watch if watch and watch.process == hit.process.GetUniqueID() else None


def _delete_watchpoints(target: lldb.SBTarget, watch: _Watch) -> None:
    for number in watch.words:
        target.DeleteWatchpoint(number)
    watch.words.clear()


def end(target: lldb.SBTarget) -> bool:
    """End the watch, and return whether there was one."""
    breakpoints.disarm(target, _DELETING)
    watch = _watches.pop(target.GetDebugger().GetID(), None)
    if watch:
        _delete_watchpoints(target, watch)
    return watch is not None


def _aim(target: lldb.SBTarget, watch: _Watch, ir: IR) -> list[Word]:
    """Watch as many of the instruction's words as can be, and return the others."""
    _delete_watchpoints(target, watch)
    words = words_of(ir, watch.instruction.address)
    # Only the parent tells when the instruction is gone, so it is never left out.
    words.sort(key=lambda word: (word.role is not Role.PARENT, word.label not in watch.first))
    for word in words:
        number = watch_word(target, word.address, on_write)
        if number is None:
            break
        watch.words[number] = word
        watch.values[word] = ir.memory.word_or_zero(word.address)
    return words[len(watch.words) :]


def start(compiler: Compiler, instruction: IRObject, first: Sequence[str]) -> list[str]:
    """Watch the instruction in place of any other, and return what to tell the user."""
    target, ir = compiler.snapshot.target, require_ir(compiler)
    words = words_of(ir, instruction.address)
    if unknown := sorted(set(first) - {word.label for word in words}):
        raise HelperError(f"the instruction has no part `{unknown[0]}`; it has {labels_of(words)}")
    end(target)
    text = instruction_text(compiler, ir, instruction)
    watch = _Watch(compiler.snapshot.process.GetUniqueID(), instruction, ir.layout, first, text)
    left_out = _aim(target, watch, ir)
    if not watch.words:
        raise HelperError(
            "no hardware watchpoint could be set; free one with `watchpoint delete`, "
            "or use `ir-diff` if this machine has none"
        )
    _watches[target.GetDebugger().GetID()] = watch
    onward.arm(target)
    breakpoints.arm(target, _DELETING, Deleting, on_delete).SetEnabled(False)
    lines = [f"Watching {text}", f"  watched: {labels_of(list(watch.words.values()))}"]
    return [*lines, f"  no watchpoint left for: {labels_of(left_out)}"] if left_out else lines


def _authors(stop: Stop, has_written: bool = False) -> list[Frame]:
    """Return the frames from the one that called LLVM's plumbing outwards."""
    stack = stop.compiler.stack
    frames = frames_at_write(stack) if has_written else stack.frames_without_recursion()
    return frames[plumbing_depth(frames) :]


def _stop(session: Session, hit: Hit, watch: _Watch, selected: int) -> bool:
    """Have the stop hook tell of the operation, and then bring the watchpoints up to date."""
    operation, watch.operation = watch.operation, None
    if not operation:
        return False
    compiler, target = session.stop.compiler, session.snapshot.target
    ir = IR(compiler.memory, watch.layout)
    is_erased = ChangeKind.ERASED in operation.kinds
    listed = ir.identify(watch.instruction.address)
    text = watch.text if is_erased or not listed else instruction_text(compiler, ir, listed)
    report = stop_text(operation, watch.text, text, uses_colour(target.GetDebugger()))
    watch.text, watch.instruction = text, listed or watch.instruction
    set_focus(hit, Focus(watch.instruction.function or 0, "`ir-watch` saw a change to it"))

    def update() -> None:
        if is_erased:
            end(target)
        elif ChangeKind.OPERANDS_RESIZED in operation.kinds:
            _aim(target, watch, ir)

    stop_hook.announce(hit.frame.GetThread(), report, selected, update)
    return True


def _on_return(frame: lldb.SBFrame) -> bool:
    hit = Hit(frame)
    watch = _watch_of(hit)
    if not watch or not watch.operation:
        return False
    with Session.at(frame, may_run_code=False) as session:
        return _stop(session, hit, watch, _authors(session.stop)[0].index)


def _record(hit: Hit, watch: _Watch, change: Change) -> bool:
    """Add a change to the operation that is under way, and return whether to stop at once."""
    with Session.at(hit.frame, may_run_code=False) as session:
        compiler = session.stop.compiler
        authors = _authors(session.stop, has_written=not hit.is_at_entry)
        is_new = watch.operation is None
        operation = watch.operation or Operation(author_words(authors), session.stop.running.name)
        watch.operation = operation
        ir, module = IR(compiler.memory, watch.layout), watch.instruction.module
        operation.phrases[change] = describe(change, partial(name_of, compiler, ir, module))
        callees = compiler.stack.frames[: authors[0].index]
        if change.kind is ChangeKind.ERASED or (is_new and all(f.is_inlined for f in callees)):
            return _stop(session, hit, watch, authors[0].index)
        if is_new:
            call = max(frame.index for frame in callees if not frame.is_inlined)
            onward.on_return_to(compiler.stack.frames[call + 1].handle, _on_return)
    return False


def _near_symbols(thread: lldb.SBThread) -> list[str]:
    return [thread.GetFrameAtIndex(n).GetFunctionName() or "" for n in range(_NEAR_FRAMES)]


@stop_hook.stopping_at_errors
def on_write(frame: lldb.SBFrame, watchpoint: lldb.SBWatchpoint, _dict: object) -> bool:
    """Return whether to stop for a write to one of the instruction's words."""
    hit = Hit(frame)
    watch = _watch_of(hit)
    if not watch:
        return False
    ir, callers = IR(hit.unmapped_memory(), watch.layout), _near_symbols(frame.GetThread())
    must_stop = False
    # One instruction of the processor's can write several, and lldb then tells of only one.
    for word in watch.words.values():
        old, watch.values[word] = watch.values[word], ir.memory.word_or_zero(word.address)
        if old == watch.values[word] or must_stop:
            continue
        if word.role is Role.PARENT:
            for deleting in breakpoints.named(hit.process.GetTarget(), _DELETING):
                deleting.SetEnabled(not watch.values[word])
        change = read_write(ir, watch.instruction.address, word, old, callers)
        if any(map(_FREES.match, callers)) and not watch.values[watch.parent]:
            change = watch.erasure  # by a plain `delete`, which doesn't pass through deleteValue
        if change:
            must_stop = _record(hit, watch, change)
    return must_stop


@stop_hook.stopping_at_errors
def on_delete(frame: lldb.SBFrame, location: lldb.SBBreakpointLocation, _dict: object) -> bool:
    """Return whether to stop: only if it is the instruction, which had been removed before."""
    hit = Hit(frame)
    watch = _watch_of(hit)
    if not watch:  # it was of an earlier run
        breakpoints.disable_when_safe(frame.GetThread(), location)
    if not watch or hit.argument(0) != watch.instruction.address:
        return False
    return _record(hit, watch, watch.erasure)

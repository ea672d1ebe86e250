"""The stack of a thread in a macOS core, where lldb may not have the system's libraries.

They are in a shared cache, which only a Mac of the same release has. lldb stops at their first
frame, and it passes over the frame that a signal interrupted. So lldb unwinds the code that it
knows, we follow the frame records through the rest, and lldb goes on from an added thread.
"""

from __future__ import annotations

import os
from functools import cached_property
from typing import NamedTuple

from lldb_helpers.base.integers import WORD
from lldb_helpers.platforms.darwin import Darwin, SavedContext
from lldb_helpers.platforms.protocol import Platform
from lldb_helpers.process.added_threads import AddedThreads
from lldb_helpers.process.lldb_module import lldb
from lldb_helpers.process.memory import Memory
from lldb_helpers.process.stack import MAX_FRAMES, Frame, Stack
from lldb_helpers.process.symbols import Location, Symbols

_RECORD_BYTES = 2 * WORD  # the caller's frame pointer and the return address, at the frame's end
_MAX_ADDED_THREADS = 16  # for one stack; a handler or a callback takes one
_SAMPLE_FRAMES = 600  # lldb unwinds so many of a runaway recursion at its inner end
_OUTER_FRAMES = 100  # and so many at the other, since their variables may be read
_TRAMPOLINE = "_sigtramp"
_TRAMPOLINES_LIBRARY = "/libsystem_platform.dylib"


class _Place(NamedTuple):
    """Where a frame is."""

    registers: dict[str, int]  # pc, sp, fp and any others that are known
    is_interrupted: bool


class _BareFrame(Frame):
    """A frame that lldb doesn't have, so it has no variables."""

    def __init__(self, stack: MachOStack, index: int, place: _Place) -> None:
        super().__init__(stack, index)
        self.pc, self.sp = place.registers[stack.names.pc], place.registers[stack.names.sp]
        self.is_interrupted = place.is_interrupted
        self.context: SavedContext | None = None
        self._known = place.registers

    @cached_property
    def handle(self) -> lldb.SBFrame:
        """An invalid frame, which has no debug info."""
        return lldb.SBFrame()

    @property
    def is_signal_return(self) -> bool:
        """Whether the kernel's record of a signal follows the frame."""
        return self.context is not None

    def _name_in_call(self) -> str | None:
        """Return the import that the caller named, if that is in code that lldb knows."""
        stack, caller = self._stack, self.caller
        if not caller or caller.is_interrupted or caller.in_c_library:
            return None
        stub = stack.platform.arch.direct_callee(stack.memory, caller.pc)
        return stack.symbols.import_at(stub) if stub else None

    @cached_property
    def location(self) -> Location:
        """What lldb knows of the code, or else what the core's list of images and the caller do."""
        stack = self._stack
        known = stack.symbols.locate(self.pc if self.is_interrupted else self.pc - 1)
        segment = stack.memory.segment(self.pc)
        if known.start is not None or not segment or not segment.path:
            return known
        name = _TRAMPOLINE if self.context else self._name_in_call()
        return Location(name, None, os.path.basename(segment.path), self.pc - segment.start, None)

    def register(self, name: str) -> int | None:
        """Return a register's value, if it is one of the few that are known."""
        return self._known.get(name)


class _ResumedFrame(Frame):
    """A frame of an added thread that was started at a call, without the callee's registers."""

    def register(self, name: str) -> int | None:
        """Return a register's value. The thread was given 0 for those that weren't known."""
        return super().register(name) or None


class MachOStack(Stack):
    """One thread of a core. Without `added_threads`, the frames that lldb misses stay bare."""

    def __init__(
        self,
        thread: lldb.SBThread,
        memory: Memory,
        symbols: Symbols,
        platform: Platform,
        registers: dict[str, int],
        added_threads: AddedThreads | None,
    ) -> None:
        """`registers` are those of the core's record of the thread."""
        super().__init__(thread, memory, symbols, platform)
        assert isinstance(platform.system, Darwin) and platform.system.frame_registers
        self.system = platform.system
        self.names = platform.system.frame_registers
        self.registers = registers
        self.contexts: dict[int, SavedContext] = {}  # by the index of the trampoline's frame
        self._added_threads = added_threads
        self._added = 0

    def lldb_frame(self, index: int) -> lldb.SBFrame:
        """Return lldb's object for a frame, which is invalid if lldb has none."""
        return self.frames[index].handle if index < len(self.frames) else lldb.SBFrame()

    def _is_known(self, pc: int) -> bool:
        """Return whether lldb has the function, and so can unwind it."""
        return self.symbols.locate(pc).start is not None

    def _image_at(self, pc: int) -> str | None:
        segment = self.memory.segment(pc)
        return segment.path if segment and segment.executable else None

    def _context_after(self, pc: int, fp: int) -> SavedContext | None:
        """Return the signal's record if the frame is the trampoline, in which a handler starts."""
        if not (self._image_at(pc) or "").endswith(_TRAMPOLINES_LIBRARY):
            return None
        context = self.system.saved_context(self.memory, fp + _RECORD_BYTES)
        is_current = context and context.registers[self.names.fp] == self.memory.word_or_zero(fp)
        return context if is_current else None

    def _at(self, pc: int, sp: int, fp: int) -> _Place:
        """Return the place of a frame that has made a call."""
        pc = self.platform.arch.without_signature(pc)
        return _Place({self.names.pc: pc, self.names.sp: sp, self.names.fp: fp}, False)

    def _by_record(self, sp: int, fp: int) -> _Place | None:
        """Return the caller that the frame record at `fp` names."""
        record = self.memory.words(fp, 2) if fp >= sp and fp % WORD == 0 else ()
        if len(record) < 2:
            return None
        caller = self._at(record[1], fp + _RECORD_BYTES, record[0])
        return caller if caller.registers[self.names.pc] else None

    def _caller_of(self, place: _Place) -> _Place | None:
        """Return the caller of a frame whose code we can't read.

        An interrupted function may have no record. What looks like its return address is stale if
        it has called another since, but is then in its own image; so we take none that is.
        """
        pc, sp, fp = (place.registers[name] for name in self._linking_registers)
        recorded = self._by_record(sp, fp)
        leaf = self.system.leaf_caller(self.memory, place.registers)
        if not place.is_interrupted or not leaf:
            return recorded
        caller = self._at(*leaf, fp)
        return_address = caller.registers[self.names.pc]
        is_recorded = recorded and recorded.registers[self.names.pc] == return_address
        is_elsewhere = self._image_at(return_address) not in (None, self._image_at(pc))
        return caller if is_elsewhere and not is_recorded else recorded

    @property
    def _linking_registers(self) -> tuple[str, str, str]:
        return self.names.pc, self.names.sp, self.names.fp

    def _add_bare(self, frames: list[Frame], place: _Place) -> _Place | None:
        """Add one frame, and return its caller's place."""
        frame = _BareFrame(self, len(frames), place)
        frames.append(frame)
        if not place.is_interrupted:
            frame.context = self._context_after(frame.pc, place.registers[self.names.fp])
        if not frame.context:
            return self._caller_of(place)
        self.contexts[frame.index] = frame.context
        return _Place(frame.context.registers, is_interrupted=True)

    def _is_trampoline(self, pc: int, fp: int) -> bool:
        return self._context_after(pc, fp) is not None

    def _lldbs_frames(self, place: _Place, thread: lldb.SBThread, first: int) -> list[Frame]:
        """Return the thread's frames as far as lldb knows their code, or a sample of very many."""
        frames: list[Frame] = []
        frame_class = Frame if place.is_interrupted else _ResumedFrame
        is_innermost = True  # with the calls that are inlined in it
        while (handle := thread.GetFrameAtIndex(len(frames))).IsValid():
            pc = place.registers[self.names.pc] if is_innermost else int(handle.GetPC())
            if not is_innermost and (
                not self._is_known(pc - 1) or self._is_trampoline(pc, handle.GetFP())
            ):
                break
            frame = frame_class(self, first + len(frames))
            frame.handle, frame.pc = handle, pc
            frames.append(frame)
            if not frame.is_inlined and not frame.is_tail_call:
                is_innermost = False
                if len(frames) >= (_SAMPLE_FRAMES if self._added_threads else MAX_FRAMES):
                    break
        return frames

    def _add_from_lldb(
        self, frames: list[Frame], place: _Place, thread: lldb.SBThread
    ) -> _Place | None:
        """Add the frames that lldb gives from `place` on, and return their caller's place."""
        added = self._lldbs_frames(place, thread, len(frames))
        if not added:
            return self._add_bare(frames, place)
        frames += added
        last = next(frame for frame in reversed(added) if not frame.is_tail_call)
        if place.is_interrupted and all(frame.is_inlined for frame in added[:-1]):
            # Only lldb can tell whether an interrupted function has a record yet.
            caller = thread.GetFrameAtIndex(len(added))
            if not caller.IsValid():
                return self._caller_of(place)
            return self._at(caller.GetPC(), caller.GetSP(), caller.GetFP())
        following = self._by_record(last.sp, int(last.handle.GetFP()))
        if following and len(added) >= _SAMPLE_FRAMES:
            return self._skip_recursion(frames, following)
        return following

    def _skip_recursion(self, frames: list[Frame], place: _Place) -> _Place:
        """Add all but the outermost of a long run as bare frames, which is far faster than lldb."""
        places = [place]
        while len(frames) + len(places) < MAX_FRAMES:
            pc, sp, fp = (places[-1].registers[name] for name in self._linking_registers)
            caller = self._by_record(sp, fp)
            if not caller or not self._is_known(pc - 1) or self._is_trampoline(pc, fp):
                break
            places.append(caller)
        skipped = places[:-_OUTER_FRAMES]
        for each in skipped:
            frames.append(_BareFrame(self, len(frames), each))
        return places[len(skipped)]

    def _thread_at(self, place: _Place) -> lldb.SBThread | None:
        """Return a new thread from which lldb can unwind, if it knows the code there."""
        pc = place.registers[self.names.pc]
        if not place.is_interrupted:
            pc -= self.system.call_tail_bytes  # a call that never returns may end its function
        if not self._is_known(pc) or self._is_trampoline(pc, place.registers[self.names.fp]):
            return None
        if not self._added_threads or self._added >= _MAX_ADDED_THREADS:
            return None
        self._added += 1
        return self._added_threads.add({**place.registers, self.names.pc: pc})

    def _unwind(self) -> list[Frame]:
        if not set(self._linking_registers) <= self.registers.keys():
            return []
        frames: list[Frame] = []
        start = _Place(self.registers, is_interrupted=True)
        place: _Place | None = start
        pc = self.registers[self.names.pc]
        # lldb 21 reads no registers from the x86-64 kernel's cores.
        if self._is_known(pc) and self.thread.GetFrameAtIndex(0).GetPC() == pc:
            place = self._add_from_lldb(frames, start, self.thread)
        while place and len(frames) < MAX_FRAMES:
            if thread := self._thread_at(place):
                place = self._add_from_lldb(frames, place, thread)
            else:
                place = self._add_bare(frames, place)
        return frames

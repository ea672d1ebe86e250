"""A stopped process or a core, as the rest of the package sees it."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.integers import WORD
from lldb_helpers.corefile.core import CoreFile
from lldb_helpers.corefile.elf.start_up import start_up
from lldb_helpers.corefile.formats import read_core
from lldb_helpers.corefile.integrity import Integrity, assess
from lldb_helpers.corefile.macho.core import MachOCore
from lldb_helpers.platforms.detect import platform_of, with_llvms_cxx
from lldb_helpers.platforms.protocol import Platform
from lldb_helpers.process.added_threads import AddedThreads, added_threads_of, is_added
from lldb_helpers.process.binaries import loaded_binaries, place_dynamic_linker, program_file
from lldb_helpers.process.lldb_memory import check_interrupt, memory_of
from lldb_helpers.process.lldb_module import lldb
from lldb_helpers.process.macho_memory import memory_of_macho
from lldb_helpers.process.macho_stack import MachOStack
from lldb_helpers.process.stack import Stack
from lldb_helpers.process.symbols import Symbols
from lldb_helpers.report.traced_signal import TracedSignal

_CORE_PLUGINS = ("elf-core", "minidump", "mach-o-core")
_UNCHECKED = "the core was not checked against its binaries; make sure that none was rebuilt"


def is_stopped(process: lldb.SBProcess) -> bool:
    """Return whether the process can be read: it is a core, or live and not running."""
    return process.IsValid() and process.GetState() in (lldb.eStateStopped, lldb.eStateCrashed)


def is_stopped_frame(frame: object) -> bool:
    """Return whether a user's argument is one of lldb's frames, in a process that can be read."""
    if type(frame).__name__ != "SBFrame":  # checked by name, since lldb may not be there at all
        return False
    return isinstance(frame, lldb.SBFrame) and frame.IsValid() and is_stopped(frame.thread.process)


def is_core(process: lldb.SBProcess) -> bool:
    """Return whether lldb loaded the process from a core."""
    return process.GetPluginName() in _CORE_PLUGINS


def has_ended(process: lldb.SBProcess) -> bool:
    """Return whether lldb has no such process: it never started, has exited or was let go."""
    ended = (lldb.eStateInvalid, lldb.eStateExited, lldb.eStateDetached, lldb.eStateUnloaded)
    return process.GetState() in ended


class Snapshot:
    """A process at one stop. It is valid until the process moves."""

    def __init__(
        self,
        process: lldb.SBProcess,
        core_path: str | None = None,
        original: str | None = None,
        *,
        traced_signal: TracedSignal | None = None,
    ) -> None:
        """`original` is the user's file, where `core_path` is an unpacked copy of it."""
        self.process = process
        self.traced_signal = traced_signal  # which came before lldb attached
        self.target: lldb.SBTarget = process.GetTarget()
        self.is_core = is_core(process)
        self.triple: str = self.target.GetTriple() or ""
        self.platform = platform_of(self.triple)
        if process.GetAddressByteSize() != WORD and not self.is_core:
            raise HelperError("only 64-bit processes are supported; use lldb's own `bt`")
        self._core_path = core_path
        self._original = original
        if self.core_file and not core_path:  # the user's own lldb has loaded it
            place_dynamic_linker(self.target, self.core_file)
        if isinstance(self.core_file, MachOCore):
            if not self.platform.arch.name:  # lldb doesn't know this model of the processor
                self.triple = self.core_file.triple
                self.platform = platform_of(self.triple)
            self.memory = memory_of_macho(self.target, self.core_file)
        else:
            self.memory = memory_of(process, self.core_file, original or self.core_path)
        self.symbols = Symbols(self.target)
        self._stacks: dict[int, Stack] = {}
        self._stop_id = process.GetStopID()  # which expressions don't advance

    def with_words(self, words: Mapping[int, int]) -> Snapshot:
        """Return the same stop, as if the words at those addresses had other values."""
        view = copy.copy(self)
        view.memory, view._stacks = self.memory.with_words(words), {}
        return view

    @property
    def is_current(self) -> bool:
        """Whether the process is still at this stop."""
        return is_stopped(self.process) and self.process.GetStopID() == self._stop_id

    def stack(self, thread: lldb.SBThread) -> Stack:
        """Return the stack of one of lldb's threads."""
        index = thread.GetIndexID()
        if index not in self._stacks:
            self._stacks[index] = self._new_stack(thread)
        return self._stacks[index]

    @cached_property
    def _added_threads(self) -> AddedThreads | None:
        """The means to add threads to lldb's list, if this lldb is ours and has some already."""
        return added_threads_of(self.process)

    def _new_stack(self, thread: lldb.SBThread) -> Stack:
        parts = (thread, self.memory, self.symbols, self.platform)
        if isinstance(self.core_file, MachOCore) and not is_added(thread):
            registers = self.core_file.threads[thread.GetIndexID() - 1]
            return MachOStack(*parts, registers, self._added_threads)
        return Stack(*parts)

    def stacks(self, first: Stack | None = None) -> list[Stack]:
        """Return the stack of every real thread, starting with `first`."""
        stacks = [self.stack(thread) for thread in self.process if not is_added(thread)]
        return sorted(stacks, key=lambda stack: stack is not first)

    def platform_of_llvm(self, definitions: Callable[[str], Sequence[int]]) -> Platform:
        """Return the platform with the C++ library of the copy of LLVM that has those symbols."""
        return with_llvms_cxx(self.triple, definitions)

    def has_breakpoint(self, name: str) -> bool:
        """Return whether the target has a breakpoint of that name."""
        return any(breakpoint.MatchesName(name) for breakpoint in self.target.breakpoint_iter())

    def check_interrupt(self) -> None:
        """Raise KeyboardInterrupt if the user has pressed Ctrl-C."""
        check_interrupt(self.target.GetDebugger())

    @cached_property
    def core_path(self) -> str | None:
        """The core that lldb loaded, in the lldbs that tell."""
        if self._core_path or not self.is_core or not hasattr(self.process, "GetCoreFile"):
            return self._core_path
        return self.process.GetCoreFile().fullpath or None

    @cached_property
    def core_file(self) -> CoreFile | None:
        """The core as we read it ourselves: lldb keeps most of its notes to itself."""
        try:
            core = read_core(self.core_path) if self.core_path else None
        except (HelperError, OSError):
            return None
        # The next crash may have overwritten the file since lldb loaded it.
        thread = self.process.GetThreadAtIndex(0)
        if isinstance(core, MachOCore):  # the kernel's has no thread ids
            sp = thread.GetFrameAtIndex(0).GetSP()
            is_loaded = sp in (*core.stack_pointers[:1], lldb.LLDB_INVALID_ADDRESS)
            return core if is_loaded and core.threads else None
        return core if core and thread.GetThreadID() in core.thread_ids else None

    @cached_property
    def integrity(self) -> Integrity:
        """Whether a core is whole, and lldb has the binaries that it was made from."""
        core, path = self.core_file, self._original or self.core_path
        if core and path:
            return assess(core, path, loaded_binaries(self.target, core))
        return Integrity([_UNCHECKED] if self.is_core else [])

    @property
    def timed_out(self) -> bool:
        """Whether this is the core that `lldb-helpers run` saved of a command that hung."""
        return bool(self.core_file and self.core_file.timed_out)

    @property
    def pid(self) -> int:
        """The system's number for the process."""
        return int(self.process.GetProcessID())

    @cached_property
    def executable(self) -> str | None:
        """The path of the program."""
        recorded = self.core_file.executable if self.core_file else None
        return program_file(self.target, self.core_file) or recorded

    @property
    def files(self) -> list[str]:
        """The paths of the program and of its libraries."""
        modules = (module.GetFileSpec().fullpath for module in self.target.module_iter())
        return [path for path in dict.fromkeys([self.executable, *modules]) if path]

    @cached_property
    def command(self) -> list[str]:
        """The process's arguments; empty if they can't be had."""
        system = self.platform.system
        in_memory = system.command(self.memory, self.symbols.address)
        if in_memory is not None:
            return in_memory
        if self.is_core:  # ELF's notes have only the first 80 bytes, with the word breaks lost
            core = self.core_file
            return (core.command or start_up(core).command) if core else []
        return system.live_command(self.pid)

    @property
    def environment(self) -> dict[str, str]:
        """The process's variables; empty if they can't be had."""
        in_memory = self.platform.system.environment(self.memory, self.symbols.address)
        core = self.core_file
        if in_memory or not core:
            return in_memory
        return core.environment or start_up(core).environment

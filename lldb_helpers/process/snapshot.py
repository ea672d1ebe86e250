"""A stopped process or a core, as the rest of the package sees it."""

from __future__ import annotations

from functools import cached_property

import lldb

from lldb_helpers.corefile.elf import CoreFile, read_core
from lldb_helpers.errors import HelperError
from lldb_helpers.process.memory import PAGE, WORD, Memory, decode
from lldb_helpers.process.stack import Stack
from lldb_helpers.process.symbols import Symbols

_CORE_PLUGINS = ("elf-core", "minidump", "mach-o-core")
_MAX_ARGUMENTS = 100_000


def is_stopped(process: lldb.SBProcess) -> bool:
    return process.IsValid() and process.GetState() in (lldb.eStateStopped, lldb.eStateCrashed)


class Snapshot:
    """Valid until the process moves."""

    def __init__(self, process: lldb.SBProcess, core_path: str | None = None) -> None:
        if process.GetAddressByteSize() != WORD:
            raise HelperError("only 64-bit processes are supported; use lldb's own `bt`")
        self.process = process
        self.target: lldb.SBTarget = process.GetTarget()
        self.is_core = process.GetPluginName() in _CORE_PLUGINS
        self.triple: str = self.target.GetTriple() or ""
        self.memory = Memory(process)
        self.symbols = Symbols(self.target)
        self._core_path = core_path
        self._stacks: dict[int, Stack] = {}

    def stack(self, thread: lldb.SBThread) -> Stack:
        new = Stack(thread, self.memory, self.symbols)
        return self._stacks.setdefault(thread.GetIndexID(), new)

    def check_interrupt(self) -> None:
        """Lets Ctrl-C end a wait, in the lldbs that report it."""
        debugger = self.target.GetDebugger()
        if hasattr(debugger, "InterruptRequested") and debugger.InterruptRequested():
            raise KeyboardInterrupt

    @cached_property
    def core_path(self) -> str | None:
        if self._core_path or not self.is_core or not hasattr(self.process, "GetCoreFile"):
            return self._core_path
        return self.process.GetCoreFile().fullpath or None

    @cached_property
    def core_file(self) -> CoreFile | None:
        """The notes of an ELF core, most of which lldb keeps to itself."""
        try:
            return read_core(self.core_path) if self.core_path else None
        except (HelperError, OSError):
            return None

    @property
    def timed_out(self) -> bool:
        """True for the core that `lldb-helpers run` saved of a command that hung."""
        return bool(self.core_file and self.core_file.timed_out)

    @property
    def executable(self) -> str | None:
        return self.target.GetExecutable().fullpath or None

    @cached_property
    def command(self) -> list[str]:
        """The process's arguments, as the kernel laid them out at the top of its first stack."""
        stack_end = self.symbols.address("__libc_stack_end")
        start = self.memory.word(stack_end) if stack_end else 0
        count = self.memory.word(start)
        if 0 < count <= _MAX_ARGUMENTS:
            *pointers, terminator = self.memory.words(start + WORD, count + 1) or (1,)
            arguments = [self.memory.c_string(pointer, 32 * PAGE) for pointer in pointers]
            if not terminator and None not in arguments:
                return [argument or "" for argument in arguments]
        if self.is_core:
            return []  # its notes have only the first 80 bytes, with the word breaks lost
        try:
            with open(f"/proc/{self.process.GetProcessID()}/cmdline", "rb") as file:
                return decode(file.read()).split("\0")[:-1]
        except OSError:
            return []

"""What the helper needs of an emulated processor."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from unicorn import Uc, UcError, unicorn_const

from lldb_helpers.base.integers import ADDRESS_SPACE, PAGE
from lldb_helpers.engines.confined.wire import CallEnd
from lldb_helpers.engines.emulator.child.ending import CallEnded
from lldb_helpers.engines.emulator.child.memory import NOWHERE, GuestMemory

# Gives the result of a system call, from its name.
SystemCall = Callable[[str], int]

# Unicorn's buffer for translated code. It reserves 1 GiB by default, and LLVM needs a few MiB.
TRANSLATION_BYTES = 128 << 20

_FETCH = unicorn_const.UC_MEM_FETCH


class Cpu(ABC):
    """A processor, its calling convention and its memory."""

    name: ClassVar[str]  # of its listing
    address_mask: ClassVar[int] = ADDRESS_SPACE - 1  # the bits of an address that it heeds
    return_instruction: ClassVar[bytes]
    argument_registers: ClassVar[tuple[int, ...]]
    result_registers: ClassVar[tuple[int, int]]
    thread_pointer_register: ClassVar[int]
    system_calls: ClassVar[Mapping[int, str]]  # Linux's numbers for those that get an answer

    def __init__(
        self, uc: Uc, ask_for_page: Callable[[int], None], system_call: SystemCall
    ) -> None:
        self.uc = uc
        self.memory = GuestMemory(uc, self.address_mask, ask_for_page, self.inspect_code)
        self.pretend = system_call  # with the current arguments
        self._ended: CallEnded | None = None
        self._bad_page: int | None = None  # of an access whose offset is yet to be learnt
        # Set by a hook after which Unicorn can't go on by itself.
        self._resume_at: int | None = None
        uc.ctl_exits_enabled(True)  # with none set, `until` is ignored, and a jump to 0 is a fault
        uc.ctl_set_tlb_mode(unicorn_const.UC_TLB_VIRTUAL)
        self.hook(unicorn_const.UC_HOOK_TLB_FILL, self._on_tlb_miss)
        # Every store within the range of such a hook takes a slow path.
        self.hook(unicorn_const.UC_HOOK_MEM_UNMAPPED, self._on_bad_access, NOWHERE, NOWHERE + PAGE)

    def _on_tlb_miss(self, uc: Uc, address: int, access: int, entry: Any, _: object) -> bool:
        """Map the page. We aren't told where in it the access is, so a bad one must go on."""
        try:
            self.memory.translate(address, access, entry)
        except CallEnded as ended:
            if self._ended or ended.why != CallEnd.BAD_ADDRESS or access == _FETCH:
                raise
            self._ended, self._bad_page = ended, ended.details[0]
            uc.emu_stop()
            self.memory.lead_nowhere(entry)
        return True

    def _on_bad_access(self, uc: Uc, access: int, physical_address: int, *_: object) -> bool:
        if self._bad_page is not None:
            self._ended = CallEnded(CallEnd.BAD_ADDRESS, self._bad_page | physical_address % PAGE)
            self._bad_page = None
        return False

    def hook(
        self,
        event: int,
        callback: Callable[..., object],
        begin: int = 1,
        end: int = 0,
        aux: int = 0,
    ) -> None:
        """Have Unicorn call `callback`, which may raise CallEnded. The default range is all."""

        def guarded(*arguments: object) -> object:
            try:
                return callback(*arguments)
            except CallEnded as ended:
                self._ended = self._ended or ended
                self.uc.emu_stop()
                return False

        self.uc.hook_add(event, guarded, begin=begin, end=end, aux1=aux)

    def run(self, start: int) -> CallEnded | None:
        """Run until a hook ends the call, and return how. None means that something else did."""
        self._ended, self._bad_page, self._resume_at = None, None, start
        while self._resume_at is not None and not self._ended:
            start, self._resume_at = self._resume_at, None
            with contextlib.suppress(UcError):
                self.uc.emu_start(start, until=0)
        if self._ended and self._ended.why == CallEnd.BAD_ADDRESS:
            self.memory.flush_tlb()  # an entry may lead nowhere
        return self._ended

    def argument(self, position: int) -> int:
        """Return an argument of the function or system call that has just been entered."""
        return int(self.uc.reg_read(self.argument_registers[position]))

    def system_call_argument(self, position: int) -> int:
        """Return one of a system call's, where its registers aren't all those of a function."""
        return self.argument(position)

    def set_result(self, value: int) -> None:
        """Set what that function or system call returns."""
        self.uc.reg_write(self.result_registers[0], value % ADDRESS_SPACE)

    def _answer_system_call(self, number: int) -> None:
        self.set_result(self.pretend(self.system_calls.get(number, "")))

    @abstractmethod
    def inspect_code(self, page: int, code: bytes) -> None:
        """Guard against any instruction in a new page that Unicorn would run wrongly."""

    @abstractmethod
    def enter(self, stack_top: int, return_address: int) -> None:
        """Set the stack and the return address as a caller would."""


CpuMaker = Callable[[Callable[[int], None], SystemCall], Cpu]

"""What the rest of the package may ask of a platform.

Each class here is also the platform that nothing is known about, and answers "unknown". A port
overrides what it knows, so a gap in it costs an answer and never gives a wrong one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, Optional, Protocol

from lldb_helpers.base.integers import ADDRESS_SPACE, WORD

AddressOf = Callable[[str], Optional[int]]  # a symbol's address, by its name
RegisterValue = Callable[[str], Optional[int]]  # in one frame, by the register's name

MAX_STRING_BYTES = 1 << 16
SCAN_BYTES = 1 << 16  # over this much code, the offsets to one target share their high bytes
_CODE_AFTER_CALL = 32 << 10  # searched for jumps back; a cold path is near its function's end
_MAX_VARIABLES = 10_000
MAX_ARGUMENT_BYTES = 128 << 10  # Linux's limit on one argument or environment variable


class Reader(Protocol):
    """The reads of `process.memory.Memory` that a platform needs."""

    def read_some(self, address: int, size: int) -> bytes:
        """Return up to `size` bytes."""

    def word_or_zero(self, address: int) -> int:
        """Return the word at `address`, or 0 if it can't be read."""

    def u32_or_zero(self, address: int) -> int:
        """Return the 32-bit integer at `address`, or 0 if it can't be read."""

    def words(self, address: int, count: int) -> tuple[int, ...]:
        """Return up to `count` words."""

    def c_string(self, address: int, limit: int = MAX_STRING_BYTES) -> str | None:
        """Return the string at `address`."""

    def pointers(self, values: Sequence[int]) -> list[int]:
        """Return those of `values` that could point to an object."""

    def library_words(self, name: str) -> list[int]:
        """Return the words of the variables of the library whose file has that name."""


class CpuInstruction(NamedTuple):
    """One of the process's own instructions: its text from lldb, or else its bytes."""

    address: int
    size: int
    mnemonic: str = ""
    operands: str = ""
    is_branch: bool = False
    code: bytes = b""


class Branch(NamedTuple):
    """A call, or an unconditional jump, to an address that the instruction holds."""

    address: int
    target: int
    is_call: bool


class UnwindRegisters(NamedTuple):
    """The registers that unwind tables speak of."""

    by_dwarf_number: tuple[str, ...]
    pc: str
    sp: str
    fp: str
    link: str | None = None  # where a call leaves its return address, unless it pushes it


class Arch:
    """A processor and its calling convention."""

    name = ""  # as in LLVM's triples
    callee_saved: tuple[str, ...] = ()  # their values are known in every frame
    scratch: tuple[str, ...] = ()  # known only in a frame that was interrupted
    argument_registers: tuple[str, ...] = ()
    result_register: str | None = None
    # Whether a function that returns an object gets the place for it ahead of `this`.
    result_is_first_argument = False
    disassembly_flavor: str | None = None  # if the methods here read lldb's text, its syntax
    address_mask = ADDRESS_SPACE - 1  # the bits of a pointer that a load or a store heeds
    address_bits: int | None = None  # if a return address may be signed, the bits below that
    # Given only where a call pushes its return address, so that a recursion can be skipped.
    unwind_registers: UnwindRegisters | None = None
    # Whether code that was picked for one model can run on another, and give a different result.
    models_differ = False

    def absolute_jump(self, target: int) -> bytes:
        """Return code that can replace a function's start, and jumps to `target`."""
        raise NotImplementedError

    def direct_branches(self, code: bytes, start: int) -> list[Branch]:
        """Return what may be direct branches in `code`, which lies at `start`.

        `code` may begin in the middle of an instruction, so check each target before trusting it.
        """
        return []

    def _branch_targets(self, code: bytes, start: int) -> list[int]:
        """Return where the direct branches in `code` may lead, short and conditional ones too."""
        return []

    def joins_before(self, memory: Reader, start: int, pc: int) -> set[int]:
        """Return where the function at `start` may branch to, between there and `pc`."""
        code = memory.read_some(start, pc - start + _CODE_AFTER_CALL)
        return {target for target in self._branch_targets(code, start) if start <= target < pc}

    def branches_into(self, code: bytes, start: int, function: range) -> list[int]:
        """Return the address of what may be each call of `function`, or jump into it.

        This searches far faster than `direct_branches`, for `code` of up to SCAN_BYTES.
        """
        return []

    def uses_of_address(self, code: bytes, start: int, address: int, is_fixed: bool) -> list[int]:
        """Return where `code`, of up to SCAN_BYTES, may compute `address`.

        `is_fixed` says that the code is not position-independent.
        """
        return []

    def direct_callee(self, memory: Reader, return_address: int) -> int | None:
        """Return the target of the direct call that returns to `return_address`."""
        return None

    def imported_callee(self, memory: Reader, return_address: int) -> int | None:
        """Return the function in another library that that call reached, by a stub or a slot."""
        return None

    def is_indirect_branch(self, instruction: CpuInstruction) -> bool:
        """Return whether it calls or jumps through a register or memory."""
        return False

    def follows_system_call(self, memory: Reader, pc: int) -> bool:
        """Return whether the instruction before `pc` is a system call."""
        return False

    def instructions_before(
        self, memory: Reader, start: int, pc: int, count: int
    ) -> list[CpuInstruction]:
        """Return up to `count` that end at `pc` in the function at `start`, without lldb's help."""
        return []

    def argument_of_call(
        self, before: Sequence[CpuInstruction], position: int, register: RegisterValue
    ) -> int | None:
        """Return an argument of a call, from the instructions `before` it, in their order."""
        return None

    def stack_slots_named(
        self, instructions: Sequence[CpuInstruction], register: RegisterValue
    ) -> list[int]:
        """Return the addresses of the stack slots that the instructions read or write."""
        return []

    def without_signature(self, pointer: int) -> int:
        """Return the address in a pointer that may have been signed."""
        return pointer

    def is_outside_address_space(self, pointer: int) -> bool:
        """Return whether no process can have memory there."""
        return False


class Signal(NamedTuple):
    """A signal, and where it struck."""

    name: str
    address: int | None  # that could not be accessed
    frame: int  # the interrupted one; those inside it are a handler's
    is_sent: bool  # by kill or raise, as far as is known, and not by a faulting instruction


class SignalInfo(NamedTuple):
    """What the kernel said of a signal."""

    address: int | None  # that could not be accessed, if the signal is a memory fault
    is_sent: bool  # by kill or raise, and not by a faulting instruction


class SignalContext(NamedTuple):
    """What the kernel saved on the stack before it ran a signal's handler."""

    page_fault: int | None  # the address, if the signal came from one


class AssertionArguments(NamedTuple):
    """The position of each argument of the function that a failed `assert` calls."""

    condition: int
    file: int
    line: int
    function: int


def assertion_text(condition: str, file: str, line: int, function: str | None) -> str:
    """Return a failed assertion as glibc words it, which is how every report has it."""
    where = f"{file}:{line}: {function}" if function else f"{file}:{line}"
    return f"{where}: Assertion `{condition}' failed."


class System:
    """An operating system and its C library, on one processor."""

    thread_pointer_register: str | None = None
    sigreturn_code = b""  # that a signal's handler returns to
    signal_return_name: str | None = None  # if lldb unwinds through that code only by its name
    assertion_arguments = AssertionArguments(condition=0, file=1, line=2, function=3)

    def is_c_library(self, module: str) -> bool:
        """Return whether the file of that name is part of the C or C++ runtime."""
        return False

    def is_assertion(self, symbol: str) -> bool:
        """Return whether that is the function that a failed `assert` calls."""
        return False

    def is_abort(self, symbol: str) -> bool:
        """Return whether that function is `abort`, or an alias of it."""
        return symbol == "abort" or symbol.endswith("_abort")

    def is_waiting(self, symbol: str) -> bool:
        """Return whether that function of the C library blocks until something else happens."""
        return any(word in symbol for word in ("wait", "poll", "sleep", "join"))

    def is_signal_return(self, memory: Reader, pc: int, symbol: str | None) -> bool:
        """Return whether `pc` is in the code that a signal's handler returns to."""
        return False

    def signal_of_exception(self, description: str) -> str | None:
        """Return the signal that a stop would become, where lldb reports an exception."""
        return None

    def parse_siginfo(self, data: bytes, byte_order: str, word_size: int) -> SignalInfo | None:
        """Return what a `siginfo_t` says. `byte_order` is as `struct` spells it."""
        return None

    def signal_context(self, memory: Reader, sp: int) -> SignalContext | None:
        """Return the context in the signal return frame whose stack pointer is `sp`."""
        return None

    def is_thread_pointer(self, memory: Reader, pointer: int) -> bool:
        """Return whether the value of `thread_pointer_register` leads to a thread's storage."""
        return False

    def find_thread_pointer(
        self, memory: Reader, address_of: AddressOf, held: Sequence[int], thread_id: int
    ) -> int | None:
        """Return a thread's pointer without its register, from the values that its frames hold."""
        return None

    def thread_locals(self, memory: Reader, thread_pointer: int, outermost_sp: int) -> list[int]:
        """Return the words of a thread's storage, among others that lie near them."""
        return []

    def thread_locals_by_stack(
        self, memory: Reader, held: Sequence[int], sp: int
    ) -> list[int] | None:
        """Return the same without a thread pointer, for the thread whose stack has `sp`."""
        return None

    def asan_shadow(self, address_bits: int) -> range:
        """Return where AddressSanitizer notes which of that many addresses may be used."""
        return range(0)

    def allocation_sizes(self, memory: Reader, address: int) -> list[int]:
        """Return guesses at the size that malloc was asked for, for the block with `address`."""
        return []

    def abort_message(self, memory: Reader, address_of: AddressOf) -> str | None:
        """Return the C library's last words, such as a failed assertion or a corrupt heap."""
        return None

    def assertion_message(self, memory: Reader, address_of: AddressOf) -> str | None:
        """Return the text of the failed assertion, once the C library has printed it."""
        return None

    def command(self, memory: Reader, address_of: AddressOf) -> list[str] | None:
        """Return the process's arguments, from its memory."""
        return None

    def environment(self, memory: Reader, address_of: AddressOf) -> dict[str, str]:
        """Return the process's environment, from its memory."""
        array = memory.word_or_zero(address_of("__environ") or address_of("environ") or 0)
        variables = {}
        for slot in range(array, array + _MAX_VARIABLES * WORD, WORD):
            entry = memory.c_string(memory.word_or_zero(slot), MAX_ARGUMENT_BYTES)
            if entry is None:
                break
            name, _, value = entry.partition("=")
            if name:
                variables[name] = value
        return variables

    def live_command(self, pid: int) -> list[str]:
        """Return a live process's arguments, from the kernel."""
        return []

    def live_folder(self, pid: int) -> str | None:
        """Return a live process's working folder."""
        return None

    def live_stdin(self, pid: int) -> str | None:
        """Return the regular file that is a live process's standard input."""
        return None

    def live_stdin_inode(self, pid: int) -> int | None:
        """Return the inode of a live process's standard input, whatever that is."""
        return None


class CxxLibrary:
    """A C++ standard library."""

    string_size = 0  # sizeof(std::string)
    zeros_are_a_string = False  # if so, a search can't tell an empty string from other members

    def read_string(
        self, memory: Reader, address: int, limit: int = MAX_STRING_BYTES
    ) -> str | None:
        """Return the std::string at `address`; None unless it is one, with room below `limit`."""
        return None


class Platform(NamedTuple):
    """Where the process ran. It is chosen once, from the target's triple."""

    arch: Arch
    system: System
    cxx: CxxLibrary  # the system's own, until `with_llvms_cxx` has looked at LLVM's symbols

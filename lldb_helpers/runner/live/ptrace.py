"""The little of Linux's ptrace that it takes to follow a tree of processes.

Only `seize` raises an error: any tracee can be killed at any moment, and waitpid then says so.
"""

from __future__ import annotations

import ctypes
import os
import struct
from typing import NamedTuple

from lldb_helpers.base.integers import WORD, low_half, unsigned
from lldb_helpers.base.plain_signal import signal
from lldb_helpers.runner.live.cpu import HOST, Cpu

ALL_CHILDREN = 0x40000000  # waitpid's __WALL

# PTRACE_EVENT_*
NO_EVENT = 0  # the stop is for a signal
NEW_TASK_EVENTS = (1, 2, 3)  # FORK, VFORK and CLONE
EVENT_EXEC = 4
EVENT_STOP = 128
_EVENT_SHIFT = 16  # in waitpid's status

# PTRACE_*
TRACEME = 0
_PEEKTEXT = 1
_POKETEXT = 4
_CONT = 7
_SINGLESTEP = 9
_ATTACH = 16
_DETACH = 17
_GETEVENTMSG = 0x4201
_GETSIGINFO = 0x4202
_SETSIGINFO = 0x4203
_GETREGSET = 0x4204
_SETREGSET = 0x4205
_SEIZE = 0x4206
_INTERRUPT = 0x4207
_LISTEN = 0x4208
ATTACHING_REQUESTS = (_ATTACH, _SEIZE)

_FOLLOW_FORKS_THREADS_AND_EXECS = 0x1E  # PTRACE_O_TRACEFORK, VFORK, CLONE and EXEC
# If we are killed, a tracee would die at its next breakpoint, at some later time.
_KILL_IF_WE_DIE = 0x100000  # PTRACE_O_EXITKILL
_NT_PRSTATUS = 1
_PR_SET_PTRACER = 0x59616D61

_SIGINFO_BYTES = 128
_TRAP_TRACE = 2
_SIGINFO = struct.Struct("@iiiL")  # si_signo, si_errno, si_code, and the union's first word

_NO_SYSTEM_CALL = -1

_libc = ctypes.CDLL(None, use_errno=True)
_libc.ptrace.restype = ctypes.c_long
_libc.ptrace.argtypes = [ctypes.c_ulong] * 4


def _request(kind: int, thread: int, address: int = 0, data: int = 0) -> int:
    return int(_libc.ptrace(kind, thread, address, data))


def seize(thread: int) -> None:
    """Start tracing a thread, and all that it will start. Raises OSError if we may not."""
    if _request(_SEIZE, thread, 0, _FOLLOW_FORKS_THREADS_AND_EXECS | _KILL_IF_WE_DIE):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def event_of(wait_status: int) -> int:
    """Return the event that a tracee stopped for."""
    return wait_status >> _EVENT_SHIFT


def new_task(thread: int) -> int:
    """Return the id of the thread or process that a stopped thread has just started, or 0."""
    message = ctypes.c_ulong()
    _request(_GETEVENTMSG, thread, 0, ctypes.addressof(message))
    return message.value


def resume(thread: int, signal_number: int = 0) -> None:
    """Let a stopped thread run, and deliver `signal_number` to it unless that is 0."""
    _request(_CONT, thread, 0, signal_number)


def step(thread: int) -> None:
    """Let a stopped thread run one instruction."""
    _request(_SINGLESTEP, thread)


def stay_stopped(thread: int) -> None:
    """Leave a thread stopped until its process gets SIGCONT, as it would be without us."""
    _request(_LISTEN, thread)


def interrupt(thread: int) -> None:
    """Make a thread stop for us, with no signal that its process could see."""
    _request(_INTERRUPT, thread)


def detach(thread: int, signal_number: int = 0) -> None:
    """Stop tracing a stopped thread, and deliver `signal_number` to it unless that is 0."""
    _request(_DETACH, thread, 0, signal_number)


class SignalInfo(NamedTuple):
    """A signal's siginfo_t."""

    raw: bytes

    @property
    def _code(self) -> int:
        _number, _errno, code, _word = _SIGINFO.unpack_from(self.raw)
        return int(code)

    @property
    def number(self) -> int:
        """The signal."""
        return int(_SIGINFO.unpack_from(self.raw)[0])

    @property
    def is_from_kernel(self) -> bool:
        """Whether an instruction raised it, and not kill or raise."""
        return self._code > 0

    @property
    def is_single_step(self) -> bool:
        """Whether it is the SIGTRAP that ends a `step`."""
        return self.number == signal.SIGTRAP and self._code == _TRAP_TRACE

    @property
    def sender(self) -> int | None:
        """The process that sent it, if one did."""
        _number, _errno, _code, pid_and_uid = _SIGINFO.unpack_from(self.raw)
        return None if self.is_from_kernel else low_half(pid_and_uid)

    @property
    def will_recur(self) -> bool:
        """Whether it came from an instruction that runs again if the signal is held back."""
        return self.is_from_kernel and self.number not in (signal.SIGTRAP, signal.SIGSYS)


def signal_info(thread: int) -> SignalInfo:
    """Return the signal that a thread has stopped for."""
    buffer = ctypes.create_string_buffer(_SIGINFO_BYTES)
    _request(_GETSIGINFO, thread, 0, ctypes.addressof(buffer))
    return SignalInfo(buffer.raw)


def set_signal_info(thread: int, info: SignalInfo) -> None:
    """Replace what a thread's handler will be told of the signal that it has stopped for."""
    buffer = ctypes.create_string_buffer(info.raw, _SIGINFO_BYTES)
    _request(_SETSIGINFO, thread, 0, ctypes.addressof(buffer))


def signal_thread(pid: int, thread: int, number: int) -> None:
    """Send a signal to one thread of a process."""
    if HOST:
        _libc.syscall(*map(ctypes.c_long, (HOST.system_calls.tgkill, pid, thread, number)))
    else:
        _libc.tgkill(pid, thread, number)


class Registers:
    """The registers of a stopped thread. A change takes effect at `store`."""

    def __init__(self, thread: int, cpu: Cpu) -> None:
        self._thread = thread
        self.cpu = cpu
        self.values = (ctypes.c_ulong * cpu.register_count)()

    def _transfer(self, request: int) -> bool:
        size = ctypes.sizeof(self.values)
        iovec = (ctypes.c_ulong * 2)(ctypes.addressof(self.values), size)
        failed = _request(request, self._thread, _NT_PRSTATUS, ctypes.addressof(iovec))
        return not failed and iovec[1] == size  # a 32-bit thread's set is shorter

    @classmethod
    def of(cls, thread: int) -> Registers | None:
        """Return them, or None if the thread is gone or its processor is unknown."""
        if not HOST:
            return None
        registers = cls(thread, HOST)
        return registers if registers._transfer(_GETREGSET) else None

    def store(self) -> None:
        """Give the thread these values."""
        self._transfer(_SETREGSET)

    @property
    def pc(self) -> int:
        """The next instruction."""
        return int(self.values[self.cpu.pc])

    @property
    def sp(self) -> int:
        """The stack pointer."""
        return int(self.values[self.cpu.sp])

    def int_argument(self, position: int) -> int:
        """Return an argument of type `int`, as unsigned, at a function's entry."""
        return low_half(self.values[self.cpu.arguments[position]])

    def jump(self, address: int) -> None:
        """Make the thread go on from `address`."""
        if address != self.pc:
            self.values[self.cpu.flags] &= ~self.cpu.branch_flags
        self.values[self.cpu.pc] = address
        self.store()


def make_invite_debuggers(thread: int) -> None:
    """Make a stopped tracee let our descendants attach to it, in spite of Yama."""
    saved, call = Registers.of(thread), Registers.of(thread)
    if not saved or not call:
        return
    system_calls = call.cpu.system_calls
    call.values[system_calls.number_register] = system_calls.prctl
    call.values[call.cpu.arguments[0]] = _PR_SET_PTRACER
    call.values[call.cpu.arguments[1]] = os.getpid()
    # The kernel must not restart an interrupted call in its place. Where no register says so, it
    # goes by whether the pc has moved, so we use a neighbouring word of the same page.
    if system_calls.interrupted_register is not None:
        call.values[system_calls.interrupted_register] = _NO_SYSTEM_CALL
    place = (saved.pc - saved.pc % WORD) ^ WORD
    code = _request(_PEEKTEXT, thread, place)
    _request(_POKETEXT, thread, place, unsigned(system_calls.instruction))
    call.jump(place)
    step(thread)
    os.waitpid(thread, ALL_CHILDREN)
    _request(_POKETEXT, thread, place, code)
    saved.store()

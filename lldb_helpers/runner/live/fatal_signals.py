"""Tells a signal that is a crash from one that a program deals with, such as Java's null checks.

To pass one on by mistake loses little. A crash handler ends in another fatal signal or in an exit,
and the process is stopped then, with the first signal's frames still on its stack.
"""

from __future__ import annotations

import contextlib
import os
import struct

from lldb_helpers.base.plain_signal import signal
from lldb_helpers.report.reasons import Reason
from lldb_helpers.runner.live import procfs
from lldb_helpers.runner.live.breakpoints import Code
from lldb_helpers.runner.live.ptrace import Registers, SignalInfo
from lldb_helpers.runner.live.signals import SIGNAL_STATUS_BASE
from lldb_helpers.runner.live.sites import Hook
from lldb_helpers.runner.live.tracee import HandledSignal, Program, Tracee

# LLVM's own handlers are installed for all of these. That of a CrashRecoveryContext, which clang
# uses, jumps out of the crash, so it must not run before lldb has looked.
_HANDLED_BY_LLVM = {
    signal.SIGABRT,
    signal.SIGBUS,
    signal.SIGFPE,
    signal.SIGILL,
    signal.SIGSEGV,
    signal.SIGTRAP,
}
_HANDLER_STACK_BYTES = 256 << 10  # between a handler's call of exit and its signal's frame


def llvm_code(program: Program) -> list[Code]:
    """Return the mappings of the files that hold LLVM."""
    return [code for code in program.breakpoints.code if code.file.holds_llvm]


def _may_be_llvm_crash(program: Program, pc: int, handled: set[int]) -> bool:
    if program.handles_own_signals:
        return False
    if handled >= _HANDLED_BY_LLVM:
        return bool(llvm_code(program))
    return any(
        code.start <= pc < code.end and code.file.holds_llvm for code in program.breakpoints.code
    )


def _echoes_failed_job(program: Program, raised: int) -> bool:
    """Return whether a driver is only passing on that a signal has ended its job."""
    jobs_signal = (program.failed_childs_status or 0) - SIGNAL_STATUS_BASE
    if raised == jobs_signal:
        return True
    # zig aborts, whichever signal it was.
    return jobs_signal > 0 and raised == signal.SIGABRT and bool(llvm_code(program))


def judge_signal(tracee: Tracee, thread: int, info: SignalInfo) -> Reason | None:
    """Return why lldb should look at a fatal signal, or None if it is to be passed on."""
    program = tracee.program
    if program.has_failed:
        return None
    if info.sender == tracee.pid and _echoes_failed_job(program, info.number):
        program.has_failed = True  # the driver has nothing to add
        return None
    handled = procfs.handled_signals(thread)
    if info.number not in handled:
        return None if info.number in procfs.ignored_signals(thread) else Reason.FATAL_SIGNAL
    registers = Registers.of(thread)
    if _may_be_llvm_crash(program, registers.pc if registers else 0, handled):
        return Reason.HANDLED_SIGNAL
    if registers:
        program.last_handled[thread] = HandledSignal(info, registers.pc, registers.sp)
        program.breakpoints.want(thread, Hook.EXIT, Hook.IMMEDIATE_EXIT)
    return None


def signal_being_handled(program: Program, thread: int, sp: int) -> SignalInfo | None:
    """Return the thread's last fatal signal, if the kernel's record of it is still on the stack."""
    handled = program.last_handled.pop(thread, None)
    if not handled:
        return None
    with contextlib.suppress(OSError), open(procfs.memory_file(thread), "rb", 0) as memory:
        stack = os.pread(memory.fileno(), _HANDLER_STACK_BYTES, sp)
        if struct.pack("=QQ", handled.sp, handled.pc) in stack:  # neighbours in each ucontext
            return handled.info
    return None

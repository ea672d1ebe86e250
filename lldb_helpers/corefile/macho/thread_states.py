"""The registers in a core's LC_THREAD command. lldb misses the x86-64 kernel's record of a trap."""

from __future__ import annotations

import struct
from typing import NamedTuple

from lldb_helpers.base.integers import U32
from lldb_helpers.corefile.macho.image import CPU_TYPE_ARM64, CPU_TYPE_X86_64
from lldb_helpers.corefile.raw import unpack


class _Flavor(NamedTuple):
    """One kind of state, from <mach/thread_status.h>."""

    layout: struct.Struct
    names: tuple[str, ...]


_ARM64_NAMES = (*(f"x{number}" for number in range(29)), "fp", "lr", "sp", "pc")
_X86_64_NAMES = (
    *("rax", "rbx", "rcx", "rdx", "rdi", "rsi", "rbp", "rsp"),
    *(f"r{number}" for number in range(8, 16)),
    "rip",
)
# By the processor and the flavor's number.
_FLAVORS = {
    (CPU_TYPE_ARM64, 6): _Flavor(struct.Struct("<33Q"), _ARM64_NAMES),
    (CPU_TYPE_ARM64, 7): _Flavor(struct.Struct("<QI"), ("far", "esr")),
    (CPU_TYPE_X86_64, 4): _Flavor(struct.Struct("<17Q"), _X86_64_NAMES),
    (CPU_TYPE_X86_64, 6): _Flavor(struct.Struct("<H2xIQ"), ("trapno", "err", "faultvaddr")),
}
_X86_WRAPPERS = (7, 9)  # the kernel's flavors, each of which holds one of those above
_STATE = struct.Struct("<II")  # its flavor, and its size in 32-bit words
_COMMAND_BYTES = 8
_MAX_STATES = 16


def registers_in(command: bytes, cpu_type: int) -> dict[str, int]:
    """Return the general registers, and those that say why the thread last entered the kernel."""
    registers: dict[str, int] = {}
    at = _COMMAND_BYTES
    for _ in range(_MAX_STATES):
        number, count = unpack(_STATE, command, at)
        state = command[at + _STATE.size : at + _STATE.size + count * U32]
        at += _STATE.size + count * U32
        if cpu_type == CPU_TYPE_X86_64 and number in _X86_WRAPPERS:
            number, state = unpack(_STATE, state)[0], state[_STATE.size :]
        flavor = _FLAVORS.get((cpu_type, number))
        if flavor and len(state) >= flavor.layout.size:
            registers.update(zip(flavor.names, flavor.layout.unpack_from(state)))
    return registers

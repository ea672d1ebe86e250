"""A call of one of macOS's functions, by Apple's calling conventions."""

from __future__ import annotations

import struct
from collections.abc import Callable

from unicorn import arm64_const, x86_const

from lldb_helpers.base.integers import ADDRESS_SPACE, PAGE, WORD, pack_words
from lldb_helpers.engines.confined.wire import MAX_TEXT_BYTES, CallEnd
from lldb_helpers.engines.emulator.child.cpu import Cpu
from lldb_helpers.engines.emulator.child.ending import CallEnded

_X86_FLOAT_REGISTERS = 8


class Call:
    """The arguments of the function that has just been entered. Each is taken in its turn."""

    def __init__(self, cpu: Cpu) -> None:
        self.cpu = cpu
        self.memory = cpu.memory
        self.is_arm = cpu.name == "aarch64"
        self._registers_taken = 0
        self._floats_taken = 0
        self._stack_words_taken = 0

    def _from_stack(self) -> int:
        if self.is_arm:
            first = self.cpu.uc.reg_read(arm64_const.UC_ARM64_REG_SP)
        else:
            first = self.cpu.uc.reg_read(x86_const.UC_X86_REG_RSP) + WORD
        self._stack_words_taken += 1
        return self.memory.word(first + (self._stack_words_taken - 1) * WORD)

    def word(self) -> int:
        """Take an integer or a pointer."""
        if self._registers_taken == len(self.cpu.argument_registers):
            return self._from_stack()
        self._registers_taken += 1
        return self.cpu.argument(self._registers_taken - 1)

    def result_place(self) -> int:
        """Take the address at which to return an object. Take it first."""
        if self.is_arm:
            return int(self.cpu.uc.reg_read(arm64_const.UC_ARM64_REG_X8))
        return self.word()

    def character(self) -> bytes:
        """Take a `char`."""
        return pack_words(self.word())[:1]

    def text(self, limit: int = MAX_TEXT_BYTES) -> bytes:
        """Take a C string."""
        return self.text_at(self.word(), limit)

    def sized_text(self) -> bytes:
        """Take a pointer and a length."""
        address = self.word()
        return self.memory.read(address, self.size())

    def size(self) -> int:
        """Take a number of bytes that is about to be allocated or copied."""
        size = self.word()
        if size > MAX_TEXT_BYTES:
            raise CallEnded(CallEnd.NO_MEMORY)
        return size

    def variadic_word(self) -> int:
        """Take an integer or a pointer after `...`. On arm64 those are all on the stack."""
        return self._from_stack() if self.is_arm else self.word()

    def variadic_double(self) -> float:
        """Take a `double` after `...`."""
        if self.is_arm or self._floats_taken == _X86_FLOAT_REGISTERS:
            bits = self._from_stack()
        else:
            register = self.cpu.uc.reg_read(x86_const.UC_X86_REG_XMM0 + self._floats_taken)
            bits = register % ADDRESS_SPACE
            self._floats_taken += 1
        return float(struct.unpack("<d", pack_words(bits))[0])

    def text_at(self, address: int, limit: int = MAX_TEXT_BYTES) -> bytes:
        """Return the C string at `address`, or its first `limit` bytes."""
        text = bytearray()
        while len(text) < limit:
            start = address + len(text)
            part, terminator, _ = self.memory.read(start, PAGE - start % PAGE).partition(b"\0")
            text += part
            if terminator:
                break
        return bytes(text[:limit])


def stand_in_for(function: Callable[[Call], int | None]) -> Callable[[Cpu], int]:
    """Return the stand-in that a function of a Call makes."""
    return lambda cpu: function(Call(cpu)) or 0

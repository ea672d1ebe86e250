"""A std::string of libc++ in the guest's memory. platforms/libcxx.py describes its two layouts."""

from __future__ import annotations

from lldb_helpers.base.integers import WORD, pack_words, unpack_words
from lldb_helpers.engines.confined.wire import MAX_TEXT_BYTES, CallEnd
from lldb_helpers.engines.emulator.child import heap
from lldb_helpers.engines.emulator.child.apple_call import Call
from lldb_helpers.engines.emulator.child.ending import CallEnded

_STRING_BYTES = 3 * WORD
_SHORT_CAPACITY = _STRING_BYTES - 2  # the length and the NUL take a byte each
_ALIGNMENT = 16
_LONG_ON_ARM = 1 << 63  # in the size of the allocation
_LONG_ON_X86 = 1


class String:
    """The string at an address. Its methods that change it return that address, as `*this`."""

    def __init__(self, call: Call, address: int, raw: bytes) -> None:
        self._memory, self._is_arm, self._address = call.memory, call.is_arm, address
        first, self.size, last = unpack_words(raw)
        self.data, allocated = (first, last) if self._is_arm else (last, first)
        self._long_flag = _LONG_ON_ARM if self._is_arm else _LONG_ON_X86
        self._is_long = bool(allocated & self._long_flag)
        if self._is_long:
            self._capacity = allocated - self._long_flag - 1
        else:
            self._capacity = _SHORT_CAPACITY
            self.data = address if self._is_arm else address + 1
            self.size = raw[-1] if self._is_arm else raw[0] >> 1

    @classmethod
    def at(cls, call: Call, address: int) -> String:
        """Return the string that is there."""
        return cls(call, address, call.memory.read(address, _STRING_BYTES))

    @classmethod
    def empty(cls, call: Call, address: int) -> String:
        """Return a new one, where there is none yet."""
        return cls(call, address, bytes(_STRING_BYTES))

    def text(self, position: int = 0, count: int = MAX_TEXT_BYTES) -> bytes:
        """Return up to `count` bytes. The real one would throw for a bad position, and abort."""
        if not 0 <= position <= self.size <= MAX_TEXT_BYTES:
            raise CallEnded(CallEnd.EXITED)
        return self._memory.read(self.data + position, min(count, self.size - position))

    def _set_size(self, size: int) -> None:
        self.size = size
        if self._is_long:
            self._memory.set_word(self._address + WORD, size)
        elif self._is_arm:
            self._memory.write(self._address + _STRING_BYTES - 1, bytes([size]))
        else:
            self._memory.write(self._address, bytes([size << 1]))

    def destroy(self) -> int:
        """Free its block."""
        if self._is_long:
            heap.free(self._memory, self.data)
        return self._address

    def move(self, capacity: int, text: bytes) -> None:
        """Give it a new block that holds `text`."""
        allocated = max(capacity, len(text), _STRING_BYTES) + 1
        allocated += -allocated % _ALIGNMENT
        block = heap.malloc(self._memory, allocated)
        self._memory.write(block, text + b"\0")
        self.destroy()
        self.data, self.size, self._capacity, self._is_long = block, len(text), allocated - 1, True
        words = (block, self.size, allocated | self._long_flag)
        self._memory.write(self._address, pack_words(*(words if self._is_arm else words[::-1])))

    def reserve(self, capacity: int) -> None:
        """Make room for that many bytes."""
        if capacity > self._capacity:
            self.move(capacity, self.text())

    def replace(self, position: int, count: int, text: bytes) -> int:
        """Put `text` in the place of up to `count` bytes."""
        erased = len(self.text(position, count))
        tail = text + self.text(position + erased)
        if position + len(tail) > self._capacity:
            self.move(2 * self._capacity, self.text(0, position) + tail)
        else:
            self._memory.write(self.data + position, tail + b"\0")
            self._set_size(position + len(tail))
        return self._address

    def append(self, text: bytes) -> int:
        """Add `text` at its end."""
        return self.replace(self.size, 0, text)

"""The stand-ins for macOS's C library that are seldom called. The guest code has the others."""

from __future__ import annotations

import re

from lldb_helpers.base.integers import U32, low_half, pack_words, signed
from lldb_helpers.engines.confined.wire import CallEnd
from lldb_helpers.engines.emulator import layout
from lldb_helpers.engines.emulator.child.apple_call import Call
from lldb_helpers.engines.emulator.child.ending import CallEnded, illegal_instruction
from lldb_helpers.engines.emulator.macos.runes import rune_type

_PATTERN_BYTES = 16
_CONVERSION = re.compile(
    rb"%(?P<flags>[-+ #0]*)(?P<width>\*|\d*)(?:\.(?P<precision>\*|\d*))?"
    rb"(?P<length>hh?|ll?|[jztq]|)(?P<kind>.?)",
    re.DOTALL,
)
_LEADING_NUMBER = re.compile(rb"\s*[-+]?\d{1,18}")
_INTEGER_BYTES = {b"hh": 1, b"h": 2, b"": 4}  # any other length is a word's
_MAX_FIELD_BYTES = 1 << 20


def abort(call: Call) -> None:
    """End the call."""
    raise CallEnded(CallEnd.EXITED)


def fail(call: Call) -> int:
    """Fail, as a question about a file does of a pipe."""
    return -1


def write(call: Call) -> int:
    """Add to the call's text, as `errs()` does."""
    return max(call.cpu.pretend("write"), -1)


def errno(call: Call) -> int:
    """Return the address of `errno`."""
    return layout.HOME + layout.ERRNO


def guard_acquire(call: Call) -> int:
    """Return whether a static variable is yet to be initialised."""
    return call.memory.read(call.word(), 1) == b"\0"


def guard_release(call: Call) -> None:
    """Note that it has been."""
    call.memory.write(call.word(), b"\1")


def memset_pattern16(call: Call) -> None:
    """Fill memory with a pattern."""
    target, pattern, size = call.word(), call.memory.read(call.word(), _PATTERN_BYTES), call.size()
    call.memory.write(target, (pattern * (size // _PATTERN_BYTES + 1))[:size])


def ordering(left: bytes, right: bytes) -> int:
    """Return -1, 0 or 1."""
    return (left > right) - (left < right)


def strcmp(call: Call) -> int:
    """Compare two strings."""
    return ordering(call.text(), call.text())


def strncmp(call: Call) -> int:
    """Compare the starts of two strings."""
    left, right, limit = call.word(), call.word(), call.word()
    return ordering(call.text_at(left, limit), call.text_at(right, limit))


def strchr(call: Call) -> int:
    """Return where a character first is in a string, or null."""
    address = call.word()
    index = (call.text_at(address) + b"\0").find(call.character())
    return address + index if index >= 0 else 0


def wmemchr(call: Call) -> int:
    """Return where a 32-bit number first is in an array, or null. `std::find` calls it."""
    address, wanted, count = call.word(), pack_words(call.word())[:U32], call.size()
    data = call.memory.read(address, count * U32)
    offsets = (at for at in range(0, len(data), U32) if data.startswith(wanted, at))
    return next((address + offset for offset in offsets), 0)


def atoi(call: Call) -> int:
    """Return the number that a string starts with."""
    number = _LEADING_NUMBER.match(call.text())
    return int(number[0]) if number else 0


def maskrune(call: Call) -> int:
    """Return which of some classes a character has, in the C locale."""
    return rune_type(low_half(call.word())) & call.word()


def tolower(call: Call) -> int:
    """Return a letter's lower case."""
    code = low_half(call.word())
    return ord(chr(code).lower()) if code in range(ord("A"), ord("Z") + 1) else code


def toupper(call: Call) -> int:
    """Return a letter's upper case."""
    code = low_half(call.word())
    return ord(chr(code).upper()) if code in range(ord("a"), ord("z") + 1) else code


def _field(call: Call, written: bytes) -> int:
    """Return a width or a precision."""
    is_argument = written == b"*"
    number = signed(pack_words(call.variadic_word())[:U32]) if is_argument else int(written or 0)
    if abs(number) > _MAX_FIELD_BYTES:
        raise CallEnded(CallEnd.TOO_LONG)
    return number


def _converted(call: Call, conversion: re.Match[bytes]) -> bytes:
    """Return the text of one conversion. Python's `%` does as C's, but for the cases here."""
    flags, kind, width = conversion["flags"], conversion["kind"], _field(call, conversion["width"])
    precision = -1 if conversion["precision"] is None else _field(call, conversion["precision"])
    value: object
    if kind == b"%":
        return kind
    if kind == b"s":
        address = call.variadic_word()
        value = call.text_at(address, precision) if precision >= 0 else call.text_at(address)
    elif kind == b"c":
        value = pack_words(call.variadic_word())[:1]
    elif kind == b"p":
        kind, value = b"s", b"%#x" % call.variadic_word()
    elif kind and kind in b"eEfFgG":
        value = call.variadic_double()
    elif kind and kind in b"diuxX":
        data = pack_words(call.variadic_word())[: _INTEGER_BYTES.get(conversion["length"])]
        value = int.from_bytes(data, "little", signed=kind in b"di")
        if not value:
            flags = flags.replace(b"#", b"")
        if precision >= 0:
            flags = flags.replace(b"0", b"")
    else:
        raise illegal_instruction()
    if width < 0:
        flags += b"-"
    shown_precision = b".%d" % precision if precision >= 0 else b""
    shown_width = b"%d" % abs(width) if width else b""
    return (b"%" + flags + shown_width + shown_precision + kind) % (value,)


def snprintf(call: Call) -> int:
    """Format into a buffer, as `llvm::format` has it do."""
    buffer, size, template = call.word(), call.word(), call.text()
    text = _CONVERSION.sub(lambda conversion: _converted(call, conversion), template)
    if size:
        call.memory.write(buffer, text[: size - 1] + b"\0")
    return len(text)

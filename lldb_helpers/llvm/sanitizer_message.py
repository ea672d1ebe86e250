"""The text of a sanitizer's error."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lldb_helpers.base.integers import WORD, low_half, unpack_words
from lldb_helpers.base.terminal import without_colour
from lldb_helpers.engines.protocol import QUICK_SECONDS
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.routines import (
    ASAN_REPORT_BUFFER,
    SANITIZER_ERROR,
    UBSAN_REPORT,
    UBSAN_REPORT_DATA,
)
from lldb_helpers.process.stack import Frame, values_by_frame

_MAX_REPORT = 1 << 16  # the size of AddressSanitizer's buffer
_REPORT_START_BYTES = 128
_REPORT_START = re.compile(rb"[\s=\x1b\[\dm]*(ERROR: |\w+Sanitizer:DEADLYSIGNAL)")
# The lines of AddressSanitizer's report that say what the backtrace can't.
_ERROR = re.compile(r"ERROR: (\w+Sanitizer: .*?)(?: at pc .*| \(pc .*|:)?$", re.MULTILINE)
_ACCESS = re.compile(r"^(?:READ|WRITE) of size \d+", re.MULTILINE)
_REGION = re.compile(r"^.* is located .*", re.MULTILINE)
_FREED = re.compile(r"^freed by .*\n +#0 .*\n +#1 \S+ +(.*?)(?: \(BuildId.*)?$", re.MULTILINE)

_UBSAN = "UndefinedBehaviorSanitizer"
_UBSAN_RESULTS = 6  # the kind, the message, the file, the line, the column and an address
_UBSAN_HANDLER = re.compile(r"__ubsan_handle_(\w+?)(_v1)?(_abort)?")


def _report_addresses(compiler: Compiler, runtime: list[Frame]) -> Iterator[int]:
    """Yield where AddressSanitizer may have the text that it printed."""
    memory = compiler.memory
    buffer = memory.word_or_zero(compiler.symbols.address(ASAN_REPORT_BUFFER) or 0)
    yield buffer
    yield memory.word_or_zero(buffer)  # newer runtimes keep it in a vector
    # By the abort, that buffer has been reused, but a frame has a copy.
    yield from memory.pointers(values_by_frame(runtime))


def _gist(report: str) -> str | None:
    error = _ERROR.search(report)
    if not error:
        return None
    lines = [error[1]]
    lines += [line[0] for line in (_ACCESS.search(report), _REGION.search(report)) if line]
    if freed := _FREED.search(report):
        lines.append(f"freed {freed[1]}")
    return "\n".join(lines)


def _printed_report(compiler: Compiler, runtime: list[Frame]) -> str | None:
    memory = compiler.memory
    for address in _report_addresses(compiler, runtime):
        if _REPORT_START.match(memory.read_some(address, _REPORT_START_BYTES)):
            report = without_colour(memory.c_string(address, _MAX_REPORT) or "")
            if gist := _gist(report):
                return gist
    return None


def _summary(compiler: Compiler, frame: Frame) -> str | None:
    if frame.symbol not in SANITIZER_ERROR.symbols or not frame.is_at_entry:
        return None
    summary = compiler.memory.c_string(frame.argument_register(0) or 0)
    return summary and summary.removeprefix("SUMMARY: ")


def _ubsan_report(compiler: Compiler, frame: Frame) -> str | None:
    """Return what UBSan is about to print, which it gives only while it is in its hook."""
    if frame.symbol not in UBSAN_REPORT.symbols or not compiler.engine.works_on_copy:
        return None
    size = _UBSAN_RESULTS * WORD
    results = compiler.engine.store(bytes(size))
    pointers = range(results, results + size, WORD)
    if not compiler.call(UBSAN_REPORT_DATA, *pointers, seconds=QUICK_SECONDS).returned:
        return None
    _, text, file, line, column, _ = unpack_words(compiler.engine.read(results, size))
    message, path = compiler.memory.c_string(text), compiler.memory.c_string(file)
    where = f"\nat {path}:{low_half(line)}:{low_half(column)}" if path and low_half(line) else ""
    return f"{_UBSAN}: {message}{where}" if message else None


def _ubsan_check(runtime: list[Frame]) -> str | None:
    """Return the name of the check, which is all that is left by the abort."""
    for frame in runtime:
        if handler := _UBSAN_HANDLER.fullmatch(frame.symbol):
            return f"{_UBSAN}: {handler[1].replace('_', ' ')}"
    return None


def sanitizer_message(compiler: Compiler, runtime: list[Frame]) -> str | None:
    """Return the sanitizer's words for the error. `runtime` are its frames, innermost first."""
    message = (
        _ubsan_report(compiler, runtime[0])
        or _ubsan_check(runtime)
        or _printed_report(compiler, runtime)
        or _summary(compiler, runtime[0])
    )
    if not message:
        compiler.warn("the sanitizer's text is gone from memory; it was printed on stderr")
    return message

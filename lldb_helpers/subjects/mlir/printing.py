"""MLIR as text, from the compiler's own printer.

MLIR verifies what it is to print, and uses the generic form if that fails. We use that form too
where the verifier or a dialect's printer faults, or would run in the process itself.
"""

from __future__ import annotations

import contextlib
import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from lldb_helpers.base.integers import U32, WORD, is_power_of_two, pack_words, unsigned
from lldb_helpers.base.ir_names import unescape
from lldb_helpers.engines.protocol import (
    CALL_SECONDS,
    COMMAND_SECONDS,
    QUICK_SECONDS,
    STREAM,
    Ending,
    Result,
)
from lldb_helpers.engines.routines import Routine
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.subjects.mlir import routines
from lldb_helpers.subjects.mlir.context import call, prepare_context
from lldb_helpers.subjects.mlir.objects import LOCATION, USE_VALUE, Operation
from lldb_helpers.subjects.mlir.operands import lost_operands

_OBJECT_BYTES = 256  # room for an OpPrintingFlags, an AsmState or a DenseMap
_MODULE_SECONDS = COMMAND_SECONDS / 4
_MAP_BYTES = 40  # its buckets' address comes first, and their number is its largest power of two
_BUCKET = struct.Struct("<QII")  # an operation, its line and its column
_MAX_BUCKETS = 1 << 22
_BUCKETS_PER_READ = 1024
_FOR_LINES = (routines.NEW_ASM_STATE, routines.PRINT_WITH_STATE)
_FILE_LOCATION = re.compile(r'"((?:[^"\\]|\\.)+)":(\d+):(\d+)')


class Printed(NamedTuple):
    """An operation's text."""

    text: str | None  # None if nothing could be printed
    problem: str | None = None  # why it isn't complete
    lines: Mapping[int, int] = {}  # from 1, by the address of each operation

    def line_of(self, operation: Operation) -> int | None:
        """Return the line on which an operation starts. A custom form may leave it out."""
        number = self.lines.get(operation.address, 0)
        text = self.text_at(number)
        # The count goes astray after a dialect's printer that writes its own line breaks.
        return number if text and operation.name.partition(".")[2] in text else None

    def text_at(self, number: int) -> str | None:
        """Return one line, without its indentation."""
        lines = (self.text or "").split("\n")
        return lines[number - 1].strip() if 1 <= number <= len(lines) else None


def _new_flags(compiler: Compiler, options: Sequence[Routine]) -> Result:
    """Return a result whose value is an OpPrintingFlags with those options on."""
    if not compiler.can_call(routines.NEW_FLAGS):
        return compiler.call(routines.NEW_FLAGS)  # which says why not
    flags = compiler.engine.store(bytes(_OBJECT_BYTES))
    for routine in (routines.NEW_FLAGS, *options):
        result = call(compiler, routine, flags, True, seconds=QUICK_SECONDS)
        if not result.returned:
            return result
    return Result(Ending.RETURNED, value=flags)


@contextlib.contextmanager
def with_words(compiler: Compiler, words: Mapping[int, int]) -> Iterator[None]:
    """Give the words at those addresses other values in the copy, for the length of a block."""
    for address, value in words.items():
        compiler.engine.write(address, pack_words(value))
    try:
        yield
    finally:
        for address in words:
            compiler.engine.write(address, compiler.memory.read(address, WORD))


def _erased_values_as_null(compiler: Compiler, operation: Operation) -> dict[int, int]:
    """Return the changes after which the generic form says <<NULL VALUE>> for each."""
    if not compiler.engine.works_on_copy:
        return {}
    return {lost.address + USE_VALUE: 0 for lost in lost_operands(compiler, operation)}


def _read_lines(compiler: Compiler, line_map: int) -> dict[int, int]:
    engine = compiler.engine
    header = engine.read(line_map, _MAP_BYTES)
    if unsigned(header[:WORD]) <= _MAX_BUCKETS:  # no address, but the epoch of a build with checks
        header = header[WORD:]
    numbers = [unsigned(header[at : at + U32]) for at in range(WORD, len(header), U32)]
    sizes = [number for number in numbers if is_power_of_two(number) and number <= _MAX_BUCKETS]
    buckets, count = unsigned(header[:WORD]), max(sizes, default=0)
    lines = {}
    for first in range(0, count, _BUCKETS_PER_READ):
        size = min(_BUCKETS_PER_READ, count - first) * _BUCKET.size
        data = engine.read(buckets + first * _BUCKET.size, size)
        lines.update({address: line for address, line, _ in _BUCKET.iter_unpack(data)})
    return lines


def _print(
    compiler: Compiler, operation: Operation, options: Sequence[Routine], is_isolated: bool
) -> Printed:
    flags = _new_flags(compiler, options)
    if not flags.returned:
        return Printed(None, flags.problem)
    engine, address = compiler.engine, operation.address
    lines: dict[int, int] = {}
    seconds = CALL_SECONDS if operation.parent else _MODULE_SECONDS
    if is_isolated and all(map(compiler.has, _FOR_LINES)):
        state, line_map = engine.store(bytes(_OBJECT_BYTES)), engine.store(bytes(_OBJECT_BYTES))
        arguments = (state, address, flags.value, line_map)
        result = call(compiler, routines.NEW_ASM_STATE, *arguments, seconds=seconds)
        if not result.returned:
            return Printed(None, result.problem)
        result = call(compiler, routines.PRINT_WITH_STATE, address, STREAM, state, seconds=seconds)
        if result.returned:
            lines = _read_lines(compiler, line_map)
    else:
        result = call(
            compiler, routines.PRINT_OPERATION, address, STREAM, flags.value, seconds=seconds
        )
    text = result.text.rstrip("\n")
    if result.returned:
        return Printed(f"{text}\n", lines=lines)
    return Printed(f"{text}  // <{result.problem}>\n" if text else None, result.problem)


def _print_whole(compiler: Compiler, operation: Operation, is_isolated: bool) -> Printed:
    # A root's text has aliases and resources around it. A function's must do without them.
    scope = [routines.USE_LOCAL_SCOPE] if operation.parent else []
    if prepare_context(compiler, operation) and not lost_operands(compiler, operation):
        printed = _print(compiler, operation, scope, is_isolated)
        if not printed.problem:
            return printed
        prepare_context(compiler, operation)
    if lost_operands(compiler, operation):
        scope = [routines.USE_LOCAL_SCOPE]  # the search for aliases would read their types
    with with_words(compiler, _erased_values_as_null(compiler, operation)):
        return _print(compiler, operation, [*scope, routines.GENERIC_FORM], is_isolated)


def print_whole(compiler: Compiler, operation: Operation, is_isolated: bool = True) -> Printed:
    """Return an operation with all that is in it.

    One that is isolated, as a function is, uses no value from outside. Only such has its `lines`.
    """
    return compiler.once(_print_whole, operation, is_isolated)


def _print_alone(compiler: Compiler, operation: Operation) -> str | None:
    prepare_context(compiler, operation)
    options = (routines.USE_LOCAL_SCOPE, routines.GENERIC_FORM, routines.SKIP_REGIONS)
    flags = _new_flags(compiler, options)
    if not flags.returned:
        return None
    result = call(compiler, routines.PRINT_OPERATION, operation.address, STREAM, flags.value)
    return result.text.strip() if result.returned else None


def print_alone(compiler: Compiler, operation: Operation) -> str | None:
    """Return one operation in the generic form, without what is in its regions."""
    return compiler.once(_print_alone, operation)


def file_location(text: str) -> str | None:
    """Return the first `file:line:col` in a printed location, which may be fused or a call site."""
    found = _FILE_LOCATION.search(text)
    return f"{unescape(found[1])}:{found[2]}:{found[3]}" if found else None


def location_of(compiler: Compiler, operation: Operation) -> str | None:
    """Return the operation's `file:line:col`, if it has one."""
    prepare_context(compiler, operation)
    location = operation.address + LOCATION
    result = call(compiler, routines.PRINT_ATTRIBUTE, location, STREAM, seconds=QUICK_SECONDS)
    return file_location(result.text) if result.returned else None

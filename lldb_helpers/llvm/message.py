"""The text of a fatal error, an assertion or an llvm_unreachable.

At a breakpoint the arguments are in their registers. In a core they are gone from there, and LLVM
has freed its own copy of a long message, but the callers' Twines and strings are still alive.
"""

from __future__ import annotations

from lldb_helpers.base.encoding import decode
from lldb_helpers.base.integers import low_half
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.failure import BANNER_HEADER, Failure, banner_vector
from lldb_helpers.llvm.routines import REPORT_BAD_ALLOC
from lldb_helpers.llvm.sanitizer_message import sanitizer_message
from lldb_helpers.llvm.twine import MAX_TEXT, read_string_ref, render_twine
from lldb_helpers.platforms.protocol import AssertionArguments, assertion_text
from lldb_helpers.process.disassembly import argument, has_own_call
from lldb_helpers.process.stack import Frame
from lldb_helpers.process.variables import number_or_address, variables
from lldb_helpers.report.kinds import Kind
from lldb_helpers.stripped.file import ERROR_BANNER


def _argument(compiler: Compiler, frame: Frame, position: int) -> int | None:
    """Return an argument. Debug info's view of it counts only after the prologue has stored it."""
    value = argument(compiler.snapshot, frame, position)
    if value is not None or frame.is_at_entry:
        return value
    declared = [variable.value for variable in variables(frame) if variable.is_argument]
    return number_or_address(declared[position]) if position < len(declared) else None


def _string_argument(compiler: Compiler, frame: Frame, position: int) -> str | None:
    return compiler.memory.c_string(_argument(compiler, frame, position) or 0, MAX_TEXT)


def _reason(compiler: Compiler, frame: Frame) -> str | None:
    """Return the first argument of one of report_fatal_error's overloads, as text."""
    memory = compiler.memory
    first_parameter = frame.symbol.partition("(")[2]
    pointer = _argument(compiler, frame, 0)
    if not pointer or first_parameter.startswith("llvm::Error"):
        return None
    if first_parameter.startswith("char const*"):
        return memory.c_string(pointer, MAX_TEXT)
    if first_parameter.startswith("std::"):
        return compiler.platform.cxx.read_string(memory, pointer, MAX_TEXT)
    if first_parameter.startswith("llvm::StringRef"):
        length = argument(compiler.snapshot, frame, 1)
        return decode(memory.read_some(pointer, min(length, MAX_TEXT))) if length else None
    return render_twine(compiler, pointer)


def _printed_reason(compiler: Compiler, sink: Frame) -> str | None:
    """Return the text that report_fatal_error printed, if it was short enough to be inline."""
    vector = banner_vector(compiler.stack, sink) if sink.index else None
    if not vector or compiler.memory.word_or_zero(vector) != vector + BANNER_HEADER:
        return None
    printed = read_string_ref(compiler.memory, vector) or ""
    return printed[len(ERROR_BANNER) :] if printed.endswith("\n") else None


def _fatal_error(compiler: Compiler, sinks: list[Frame]) -> str | None:
    if printed := _printed_reason(compiler, sinks[0]):
        return printed
    for frame in sinks:
        if reason := _reason(compiler, frame):
            return reason
    compiler.warn("the fatal error's text is gone; `lldb-helpers run` stops in time for it")
    return None


def _assertion(compiler: Compiler, frame: Frame) -> str | None:
    """Return the assertion's text as glibc words it, whether or not it has been printed yet."""
    memory, system = compiler.memory, compiler.platform.system
    if not frame.index:
        values = list(map(frame.argument_register, system.assertion_arguments))
    elif printed := system.assertion_message(memory, compiler.symbols.address):
        return printed
    elif has_own_call(compiler.snapshot, frame):
        values = [argument(compiler.snapshot, frame, at) for at in system.assertion_arguments]
    else:
        return None
    given = AssertionArguments(*(value or 0 for value in values))
    condition, file, function = map(memory.c_string, (given.condition, given.file, given.function))
    line = low_half(given.line)
    return assertion_text(condition, file, line, function) if condition and file and line else None


def _unreachable(compiler: Compiler, frame: Frame) -> str:
    text = _string_argument(compiler, frame, 0)
    file = _string_argument(compiler, frame, 1)
    line = low_half(_argument(compiler, frame, 2) or 0)
    where = f" at {file}:{line}" if file and line else ""
    return f"{text or ''}\nUNREACHABLE executed{where}!"


def _failed_check(compiler: Compiler, checks: list[Frame]) -> str | None:
    """Return the message of the verifier check that is failing now. It follows `this`."""
    for frame in checks:
        twine = _argument(compiler, frame, 1)
        if twine and (message := render_twine(compiler, twine)):
            return message
    return None


def _failed_allocation(compiler: Compiler, sinks: list[Frame]) -> str:
    for frame in sinks:
        if frame.symbol.startswith(REPORT_BAD_ALLOC.name):
            # LLVM prints these two lines.
            return f"out of memory\n{_string_argument(compiler, frame, 0) or ''}"
    if sinks[0].in_c_library:
        return "uncaught std::bad_alloc"
    return "memory allocation failed"


def failure_message(compiler: Compiler, failure: Failure) -> str | None:
    """Return the compiler's own words for the failure, if it has any."""
    message = None
    if failure.kind == Kind.FATAL_ERROR:
        message = _fatal_error(compiler, failure.sinks)
    elif failure.kind == Kind.ASSERTION:
        message = _assertion(compiler, failure.sinks[-1])
    elif failure.kind == Kind.UNREACHABLE:
        message = _unreachable(compiler, failure.sinks[0])
    elif failure.kind == Kind.VERIFIER:
        message = _failed_check(compiler, failure.sinks)
    elif failure.kind == Kind.OUT_OF_MEMORY:
        message = _failed_allocation(compiler, failure.sinks)
    elif failure.kind == Kind.SANITIZER:
        message = sanitizer_message(compiler, failure.sinks)
    elif failure.signal and failure.signal.name == "SIGABRT":
        message = compiler.platform.system.abort_message(compiler.memory, compiler.symbols.address)
    return (message or "").strip() or None

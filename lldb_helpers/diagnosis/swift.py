"""Adds to the Report what swift-frontend, or a Swift program, was doing."""

from __future__ import annotations

import os
import re
import shlex

from lldb_helpers.diagnosis.failure import Failure
from lldb_helpers.diagnosis.passes import RunningPass
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.twine import render_twine
from lldb_helpers.process.arguments import argument
from lldb_helpers.process.memory import WORD, decode
from lldb_helpers.process.stack import Frame
from lldb_helpers.report.model import CERTAIN, LIKELY, Function, Report

_PASS = re.compile(r'While running pass #\d+ SIL\w+ "(?P<name>[^"]+)"')
_FUNCTION = re.compile(r'While .*?(?:SIL function|SILFunction) "@(?P<name>.*)"')
_SOURCE = re.compile(r"\n for (?:.*\(at |.* at )?\[?([^\n]+?:\d+):\d+")
_VERIFYING = re.compile(r"While verifying SIL ")
# SILVerifier::_require has `this` and the condition before its Twine; verificationFailure, nothing.
_COMPLAINT_POSITIONS = (2, 0)
_MANGLED = re.compile(r"_?(\$[sSe]|_T0)\w+", re.ASCII)
_COUNTS_REFERENCES = re.compile(
    r"_*(swift_(?:nonatomic_)?(?:bridgeObject|unknownObject|unowned)?[Rr]e(?:tain|lease))"
    r"(_n|_dealloc)?_*(\(|$)"
)
_OUTLINED = re.compile(r"\$s.*WO[a-zA-Z]$")  # a copy or destroy that many functions share
_RUNTIME_DEPTH = 12
_MAX_NAME = 8192


def _demangled(compiler: Compiler, name: str) -> str:
    """By the process's own Swift runtime, which swift-frontend links too."""
    if not _MANGLED.fullmatch(name) or not compiler.can_call("swift_demangle"):
        return name
    engine = compiler.engine
    output = engine.store(bytes(_MAX_NAME))
    size = engine.store(_MAX_NAME.to_bytes(WORD, "little"))
    result = compiler.call("swift_demangle", engine.store(name.encode()), len(name), output, size)
    text = engine.read(output, _MAX_NAME).partition(b"\0")[0] if result.value else b""
    return name if result.problem else decode(text) or name


def _complaint(compiler: Compiler, failure: Failure) -> str | None:
    """The verifier prints it and keeps no copy, but its caller's Twine is still there."""
    for frame in compiler.stack.frames[failure.origin :][:1]:
        if not frame.symbol or re.search("_require|verificationFailure", frame.symbol):
            for position in _COMPLAINT_POSITIONS:
                twine = argument(compiler.snapshot, frame, position)
                text = twine and compiler.stack.holds(twine) and render_twine(compiler, twine)
                if text and text.isprintable() and " " in text:
                    return text
    return None


def _add_frontend(report: Report, compiler: Compiler, failure: Failure) -> None:
    entries = report.stack_entries[::-1]
    in_pass = next(filter(None, map(_PASS.match, entries)), None)
    named = next(filter(None, map(_FUNCTION.match, entries)), None)
    # A fault inside the verifier is a crash, and not its verdict.
    gave_up = report.signal == "SIGABRT" or report.kind in ("unreachable", "fatal-error")
    if gave_up and any(map(_VERIFYING.match, entries)):
        report.kind, report.signal = "sil-verifier", None
        report.message = report.message or _complaint(compiler, failure)
        if not report.message:
            compiler.warn("the SIL verifier's complaint is only in the compiler's stderr")
    if in_pass and not report.pass_name:
        report.pass_name = in_pass["name"]
    if named and (not report.function or report.function.confidence != CERTAIN):
        name, source = named["name"], _SOURCE.search(named.string)
        evidence = "swift-frontend's stack entry names it"
        demangled = _demangled(compiler, name)
        report.function = Function(name, demangled, source and source[1], CERTAIN, evidence)
    if in_pass or report.kind == "sil-verifier":
        report.next_steps = [f"lldb-helpers bisect -- {shlex.join(report.command) or 'COMMAND'}"]


def _bad_pointer(compiler: Compiler, report: Report, frame: Frame) -> str | None:
    """An object starts with its metadata and its counts. The fault must bear the pointer out."""
    memory = compiler.memory
    fault = int(report.fault_address, 16) if report.fault_address else None
    pointer = frame.register("arg1")
    if fault is None:  # the CPU doesn't report an address that no page can have
        is_wild = pointer and pointer >> 47
        return f"bad pointer {pointer:#x}" if is_wild else None
    if pointer and memory.read_some(pointer, WORD) and 0 < memory.word(pointer) - fault <= 64:
        return f"bad pointer {pointer:#x}, to an object that was freed or overwritten"
    if fault - WORD in (pointer, *frame.registers.values()) or fault == pointer:
        return f"bad pointer {pointer if fault == pointer else fault - WORD:#x}"
    return None


def _test_line(report: Report, caller: Frame | None) -> str:
    program = report.executable or "PROGRAM"
    test = shlex.join([program, *report.command[1:]])
    source = ((caller and caller.source) or "").rpartition(":")[0]
    sources = shlex.quote(source) if os.path.isfile(source) else "SOURCES..."
    build = f"swiftc -O {sources} -o {shlex.quote(program)}"
    return f"lldb-helpers bisect --test {shlex.quote(test)} -- {build}"


def _add_runtime(report: Report, compiler: Compiler, failure: Failure) -> None:
    frames = compiler.stack.frames[failure.first :][:_RUNTIME_DEPTH]
    found = next(((f, said) for f in frames if (said := _COUNTS_REFERENCES.match(f.symbol))), None)
    # A release runs deinitialisers, whose faults are the program's own.
    if not found or any(_MANGLED.match(f.symbol) for f in frames[: frames.index(found[0])]):
        return
    frame, entry_point = found[0], found[1][1]
    problem = _bad_pointer(compiler, report, frame) if frame is frames[0] else None
    report.message = f"{entry_point} was given {problem or 'a bad pointer, which is now lost'}"
    is_shared = frame.location.module != os.path.basename(report.executable or "")
    callers = (
        each
        for each in frames[frames.index(frame) :]
        if not (is_shared and each.location.module == frame.location.module)
        and not (re.match("_*swift(_|::)", each.symbol) or _OUTLINED.match(each.symbol))
    )
    caller = next(callers, None)
    if caller and caller.symbol:
        # Not certain, since a function that ends in a jump to the runtime leaves no frame.
        evidence = f"frame #{caller.index} is the caller of {entry_point}"
        demangled = _demangled(compiler, caller.symbol)
        report.function = Function(caller.symbol, demangled, caller.source, LIKELY, evidence)
    report.next_steps = [_test_line(report, caller)]


def add_swift(report: Report, compiler: Compiler, failure: Failure, running: RunningPass) -> None:
    if any(entry.startswith("While ") for entry in report.stack_entries):
        _add_frontend(report, compiler, failure)
    elif report.kind == "segfault":
        _add_runtime(report, compiler, failure)

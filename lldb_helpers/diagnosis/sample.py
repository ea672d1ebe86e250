"""One quick look at a running compiler: what it is working on, with no IR printed."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import NamedTuple

from lldb_helpers.base.cxx_names import shorten
from lldb_helpers.diagnosis.registry import SUBJECTS
from lldb_helpers.llvm.demangling import demangled
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.subjects.ir.current_function import find_culprit, modules
from lldb_helpers.subjects.ir.find import find_ir
from lldb_helpers.subjects.ir.objects import IR

MAX_COUNTED = 20_000  # instructions; any more are simply many, and slow to walk
# After the program's arguments, a front end's first few entries name the declaration that it is
# on. Those further in change even in a loop.
_OUTER_ENTRIES = slice(1, 4)


class Work(NamedTuple):
    """What a compiler is working on. Any part may be unknown."""

    pass_name: str | None = None
    function: str | None = None
    stack_entries: tuple[str, ...] = ()  # only outside any pass


class Sample(NamedTuple):
    """One look at one thread."""

    work: Work
    cpu_seconds: float = 0.0  # that the thread has used since the last look
    instructions: int | None = None  # in the function, or else in the module; up to MAX_COUNTED
    demangled: str | None = None  # the function's name
    symbol: str | None = None  # of the innermost frame that has a name
    waiting_in: str | None = None  # the call that it is blocked in


def _count_instructions(ir: IR, functions: Iterable[int]) -> int:
    count = 0
    for function in functions:
        for block in ir.blocks(function).positions:
            count += len(ir.instructions(block).nodes)
            if count >= MAX_COUNTED:
                return MAX_COUNTED
    return count


def _in_pass(stop: Stop) -> Sample:
    compiler, pass_name = stop.compiler, stop.running.name
    ir = find_ir(compiler)
    if not ir:
        return Sample(Work(pass_name))
    # A scan of the stack would find leftovers, which would pass for progress.
    if culprit := find_culprit(stop, ir, scan=False):
        name = ir.name(culprit.function)
        return Sample(
            Work(pass_name, name),
            instructions=_count_instructions(ir, [culprit.function.address]),
            demangled=name and demangled(compiler, name),
        )
    module = next(modules(compiler, ir), None)
    size = _count_instructions(ir, ir.functions(module).positions) if module else None
    return Sample(Work(pass_name), instructions=size)


def _outside_llvms_passes(stop: Stop) -> Sample:
    compiler = stop.compiler
    for subject in SUBJECTS:
        if running := subject.own_pass(stop):
            return Sample(
                Work(running.name, running.function),
                instructions=sum(1 for _ in itertools.islice(running.contents, MAX_COUNTED)),
                demangled=running.function and demangled(compiler, running.function),
            )
    outer = compiler.entries[::-1][_OUTER_ENTRIES]
    return Sample(Work(stack_entries=tuple(stop.entry_texts(outer))))


def _blocking_call(stop: Stop) -> str:
    """Return the C library's function that the program called, which is the best known name."""
    name = "a system call"
    for frame in stop.thread_frames:
        if not frame.in_c_library:
            break
        name = shorten(frame.symbol) or name
    return name


def take_sample(stop: Stop, cpu_seconds: float, is_waiting: bool) -> Sample:
    """Return what the thread is working on."""
    sample = Sample(Work())
    with stop.compiler.optional_part():  # the IR may be half-way through a change
        is_in_pass = stop.running.name or stop.running.managers
        sample = _in_pass(stop) if is_in_pass else _outside_llvms_passes(stop)
    named = (frame.symbol for frame in stop.running.frames if not frame.in_c_library)
    return sample._replace(
        cpu_seconds=cpu_seconds,
        symbol=shorten(next(filter(None, named), "")) or None,
        waiting_in=_blocking_call(stop) if is_waiting else None,
    )

"""IR as text, from the compiler's own printer, and as much of it as corrupt IR allows.

Whatever falls short gives a Listing that isn't complete, and a warning on the compiler.
"""

from __future__ import annotations

import contextlib
import re

from lldb_helpers.engines.protocol import CALL_SECONDS, STREAM, Ending, Result
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.subjects.ir import repair, routines, slot_tracker
from lldb_helpers.subjects.ir.objects import IR, IRObject, ObjectKind
from lldb_helpers.subjects.ir.text import instruction_lines, is_being_emitted
from lldb_helpers.subjects.protocol import NOT_PRINTED, Listing

_VALUE_SECONDS = 2.0  # even one instruction has its whole function numbered first
_PIECE_SECONDS = 0.5  # for an instruction of a function that is known to be corrupt
_SECONDS_PER_FUNCTION = 0.002  # numbering metadata takes a pass over the whole module
_RETRY_PATIENCE = 4  # a module that missed its deadline may be only large
_REST_OF_MODULE_SECONDS = 2 * CALL_SECONDS

_CHECKED_BYTES = 1 << 20  # in a longer function, checking each operand takes too long
_DEBUG_INTRINSICS = [f"llvm.dbg.{name}" for name in ("declare", "value", "assign", "label")]
_DANGLING_MARKS = ("<badref>", "<null operand!>", "<placeholder or erroneous Constant>")
_STRING = re.compile(r'"[^"]*"')
_FUNCTION_START = re.compile(r"^(define|declare) ", re.MULTILINE)


def module_seconds(ir: IR, module: int) -> float:
    """Return how long a call that visits the whole module may take."""
    return CALL_SECONDS + _SECONDS_PER_FUNCTION * len(ir.functions(module).nodes)


def print_value(
    compiler: Compiler, value: int, module: int, seconds: float = _VALUE_SECONDS
) -> Result:
    """Call `Value::print`, and return whatever came of it."""
    # A static build may have kept only the overload that the verifier uses.
    routine = compiler.first_found(routines.PRINT_VALUE, routines.PRINT_VALUE_WITH_TRACKER)
    if routine != routines.PRINT_VALUE_WITH_TRACKER or not compiler.engine.can_call:
        return compiler.call(routines.PRINT_VALUE, value, STREAM, seconds=seconds)
    tracker = slot_tracker.create(compiler, module)
    return compiler.call(routines.PRINT_VALUE_WITH_TRACKER, value, STREAM, tracker, seconds=seconds)


def as_operand(compiler: Compiler, value: int, module: int) -> str | None:
    """Return a value as it is written where it is used, such as `%sum` or `7`, if LLVM can."""
    printed = compiler.call(routines.PRINT_AS_OPERAND, value, STREAM, False, module)
    return printed.text if printed.returned and "<badref>" not in printed.text else None


def operand_name(compiler: Compiler, value: int, module: int) -> str:
    """Return what follows the @ or the % in that; empty if it can't be had."""
    return (as_operand(compiler, value, module) or "")[1:]


def operand_text(compiler: Compiler, value: int, module: int) -> str:
    """Return the value as an operand, or else its address."""
    return as_operand(compiler, value, module) or f"{value:#x}"


def _with_problem(printed: Result) -> str:
    return printed.text if printed.returned else f"{printed.text}  ; <{printed.problem}>"


def _finish_function(compiler: Compiler, ir: IR, function: IRObject, partial: Result) -> str:
    """Return the text, continued after the instruction at which the printer failed."""
    started = len(instruction_lines(partial.text))
    body = [
        (block, instruction, index)
        for block in ir.blocks(function.address).positions
        for instruction, index in ir.instructions(block).positions.items()
    ]
    lines = [_with_problem(partial)]
    deadline = compiler.engine.deadline(CALL_SECONDS)
    for block, instruction, index in body[started:]:
        if deadline.has_passed:
            return "\n".join([*lines, "; <the rest took too long>"])
        if index == 0:
            label = operand_name(compiler, block, function.module)
            lines += ["", f"{label}:" if label else f"; block at {block:#x}"]
        printed = print_value(compiler, instruction, function.module, _PIECE_SECONDS)
        lines.append(_with_problem(printed))
    return "\n".join([*lines, "}\n"])


def _has_dangling_operand(text: str) -> bool:
    return any(mark in text and mark in _STRING.sub("", text) for mark in _DANGLING_MARKS)


def print_function(compiler: Compiler, ir: IR, function: IRObject) -> Listing:
    """Return the function's IR, as the compiler's own `Value::print` writes it."""
    if not compiler.engine.can_call:
        return NOT_PRINTED
    module = function.module
    with contextlib.ExitStack() as changes:
        repaired = repair.with_lists_repaired(compiler, ir, module, [function])
        damaged = changes.enter_context(repaired)
        first = print_value(compiler, function.address, module, module_seconds(ir, module))
        wild = []
        if not first.returned or len(first.text) < _CHECKED_BYTES:  # junk can print with no fault
            wild = repair.wild_operands(compiler, ir, function)
        result = first
        failed_at_once = first.ending not in (Ending.RETURNED, Ending.NOT_FOUND) and not first.text
        if failed_at_once and compiler.engine.works_on_copy:
            changes.enter_context(repair.isolated(compiler, ir, function, wild))
            result = print_value(compiler, function.address, module)
        text = result.text
        if text and not result.returned:
            text = _finish_function(compiler, ir, function, result)

    name = repair.function_label(ir, function)
    dangling = _has_dangling_operand(text)
    if first.went_astray and text:
        repair.warn_of_damage(compiler, f"LLVM's printer failed on {name}: {first.problem}")
    elif not first.returned and text:
        compiler.warn(f"only part of the IR of {name} was printed: {first.problem}")
    elif not first.returned:
        compiler.warn(f"no IR for {name}: {first.problem}")
    elif dangling and not wild and not is_being_emitted(text):  # its blocks are inserted late
        repair.warn_of_damage(compiler, f"an operand in {name} is null, erased or in no function")
    return Listing(text or None, first.returned and not (damaged or dangling or wild))


def _as_opt_prints_it(
    compiler: Compiler, ir: IR, module: int
) -> contextlib.AbstractContextManager[None]:
    """Return a context without the declarations that `opt -S` drops: unused debug intrinsics."""
    has_records = compiler.has(routines.DROP_DEBUG_INTRINSICS)
    if not has_records or not compiler.engine.works_on_copy or ir.functions(module).damage:
        return contextlib.nullcontext()
    kept = [
        function
        for function in ir.functions_in(module)
        if ir.first_use(function.address) or ir.name(function) not in _DEBUG_INTRINSICS
    ]
    return repair.with_only_functions(compiler, ir, module, kept)


def _finish_module(compiler: Compiler, ir: IR, module: int, partial: str) -> str:
    """Return the text, started again at the function in which the printer failed."""
    starts = [start.start() for start in _FUNCTION_START.finditer(partial)]
    parts = []
    if starts:
        parts.append(partial[: starts[-1]])
    elif partial:
        parts.append(partial + "\n")
    deadline = compiler.engine.deadline(_REST_OF_MODULE_SECONDS)
    for function in ir.functions_in(module)[max(0, len(starts) - 1) :]:
        if deadline.has_passed:
            break
        parts.append((print_function(compiler, ir, function).text or "") + "\n")
    return "".join(parts) + "; <the rest of the module could not be printed>\n"


def print_module(compiler: Compiler, ir: IR, module: int) -> Listing:
    """Return the module's IR, as `opt -S` would write it."""
    if not compiler.engine.can_call:
        return NOT_PRINTED
    value_printers = (routines.PRINT_VALUE, routines.PRINT_VALUE_WITH_TRACKER)
    if not compiler.has(routines.PRINT_MODULE) and compiler.first_found(*value_printers):
        compiler.warn("the linker dropped Module::print from this binary; only functions are shown")
        return Listing(_finish_module(compiler, ir, module, ""), is_complete=False)
    seconds = module_seconds(ir, module)
    damaged = False
    with contextlib.ExitStack() as changes:
        # Checking every list costs more than printing does at native speed, so is then left until
        # that has gone wrong. A slow engine would circle a broken list for a minute.
        if compiler.engine.slowdown > 1:
            repaired = repair.with_lists_repaired(compiler, ir, module, ir.functions_in(module))
            damaged = changes.enter_context(repaired)
        changes.enter_context(_as_opt_prints_it(compiler, ir, module))
        result = compiler.call(routines.PRINT_MODULE, module, STREAM, seconds=seconds)
    if not result.returned and compiler.has(routines.PRINT_MODULE):
        seconds *= _RETRY_PATIENCE
        with repair.with_lists_repaired(compiler, ir, module, ir.functions_in(module)) as damaged:
            result = compiler.call(routines.PRINT_MODULE, module, STREAM, seconds=seconds)
    if result.returned:
        return Listing(result.text or None, is_complete=not damaged)
    compiler.warn(f"LLVM's printer failed on the module: {result.problem}")
    if not result.text:
        return NOT_PRINTED
    return Listing(_finish_module(compiler, ir, module, result.text), is_complete=False)


def print_object(compiler: Compiler, ir: IR, value: IRObject) -> Listing:
    """Return the IR of a module, a function or any other value."""
    if value.kind is ObjectKind.MODULE:
        return print_module(compiler, ir, value.address)
    if value.kind is ObjectKind.FUNCTION:
        return print_function(compiler, ir, value)
    function = ir.function_of(value)
    seconds = module_seconds(ir, value.module)
    with repair.with_lists_repaired(compiler, ir, value.module, [function] if function else []):
        result = print_value(compiler, value.address, value.module, seconds)
    if not result.returned and compiler.engine.can_call:
        compiler.warn(f"LLVM's printer failed on the {value.kind}: {result.problem}")
    text = result.text.strip("\n") + "\n" if result.text else None
    return Listing(text, result.returned)

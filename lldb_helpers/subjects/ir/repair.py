"""Finds the damage in corrupt IR, and hides it from LLVM's printer in the engine's copy."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from lldb_helpers.base.integers import WORD
from lldb_helpers.llvm.adt.ilist import first_node, relinked
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.report.text.words import short_at_name
from lldb_helpers.subjects.ir.objects import IR, IRObject, Members
from lldb_helpers.subjects.ir.operands import all_operand_slots

_MAX_OPERAND_WARNINGS = 3  # an overwritten block has many, and they tell no more


def function_label(ir: IR, function: IRObject) -> str:
    """Return what to call a function in a warning."""
    name = ir.name(function)
    return short_at_name(name) if name else f"the function at {function.address:#x}"


def warn_of_damage(compiler: Compiler, detail: str) -> None:
    """Warn of IR that can't be read. The core or the binaries may be the cause, if they are bad."""
    core = compiler.snapshot.core_file
    cause = "corrupt IR"
    if core and (core.is_truncated or core.is_minidump):
        cause = "IR missing from the core, or corrupt"
    elif compiler.snapshot.integrity.in_doubt:
        cause = "IR that these binaries can't read, or corrupt"
    compiler.warn(f"{cause}: {detail}")


def _damaged_lists(ir: IR, module: int, functions: list[IRObject]) -> Iterator[tuple[str, Members]]:
    for function in functions:
        blocks = ir.blocks(function.address)
        if blocks.damage:
            yield f"the block list of {function_label(ir, function)}", blocks
        for block, index in blocks.positions.items():
            instructions = ir.instructions(block)
            if instructions.damage:
                where = f"block {index} of {function_label(ir, function)}"
                yield f"the instruction list of {where}", instructions
    if ir.functions(module).damage:
        yield "the module's function list", ir.functions(module)


@contextlib.contextmanager
def with_lists_repaired(
    compiler: Compiler, ir: IR, module: int, functions: list[IRObject]
) -> Iterator[bool]:
    """Warn of broken lists, close them in the copy, and give whether there were any.

    LLVM would follow such a list for ever.
    """
    damaged = list(_damaged_lists(ir, module, functions))
    with contextlib.ExitStack() as changes:
        for what, members in damaged:
            warn_of_damage(compiler, f"{what} {members.damage}; only what it reaches is shown")
            if compiler.engine.works_on_copy:
                closed = relinked(compiler.engine, compiler.memory, members.sentinel, members.nodes)
                changes.enter_context(closed)
        yield bool(damaged)


def wild_operands(compiler: Compiler, ir: IR, function: IRObject) -> list[int]:
    """Warn of the operands that aren't Values at all, and return their slots."""
    context = ir.module_context(function.module)
    wild = []
    for instruction in ir.body(function.address):
        for slot in all_operand_slots(ir, instruction):
            operand = compiler.memory.word_or_zero(slot)
            if not operand or ir.context_of(operand) == context:
                continue
            wild.append(slot)
            if len(wild) <= _MAX_OPERAND_WARNINGS:
                where = function_label(ir, function)
                warn_of_damage(compiler, f"an operand in {where} has bad address {operand:#x}")
    return wild


def with_only_functions(
    compiler: Compiler, ir: IR, module: int, functions: list[IRObject]
) -> contextlib.AbstractContextManager[None]:
    """Return a context in which the copy's module has just these functions."""
    nodes = [function.address + ir.layout.function.node for function in functions]
    return relinked(compiler.engine, compiler.memory, ir.functions(module).sentinel, nodes)


def without_global_variables(
    compiler: Compiler, ir: IR, module: int
) -> contextlib.AbstractContextManager[None]:
    """Return a context in which the copy's module lists no global variable."""
    sentinel = ir.variables_sentinel(module)
    if not first_node(compiler.memory, sentinel):
        return contextlib.nullcontext()
    return relinked(compiler.engine, compiler.memory, sentinel, [])


@contextlib.contextmanager
def isolated(compiler: Compiler, ir: IR, function: IRObject, wild: list[int]) -> Iterator[None]:
    """Hide, in the copy, what can stop the printer before its first word.

    It starts by numbering the whole module, which reads every function and every callee.
    """
    with with_only_functions(compiler, ir, function.module, [function]):
        for slot in wild:
            compiler.engine.write(slot, bytes(WORD))
        try:
            yield
        finally:
            for slot in wild:
                compiler.engine.write(slot, compiler.memory.read(slot, WORD))

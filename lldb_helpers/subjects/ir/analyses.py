"""Prints what a pass holds beside values: types, loops, SCEVs and the results of analyses.

A variable's class chooses LLVM's printer, so debug info need only name the class. With no
debug info, an object is known by its layout.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.integers import WORD
from lldb_helpers.engines.protocol import QUICK_SECONDS, STREAM
from lldb_helpers.engines.routines import Routine
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.subjects.ir import dominators, routines
from lldb_helpers.subjects.ir.classes import is_type
from lldb_helpers.subjects.ir.find import require_ir
from lldb_helpers.subjects.ir.in_frames import LOOP_BLOCKS, loop_header
from lldb_helpers.subjects.ir.objects import IR, IRObject, ObjectKind
from lldb_helpers.subjects.ir.values import values_of
from lldb_helpers.subjects.protocol import Listing

_SCEV = re.compile(r"llvm::SCEV(\w+Expr|Constant|Unknown|VScale)?")
_ANALYSIS_WORDS = 24  # an analysis points to its function within these
_TYPE_ID_MASK = 0xFF
_TYPE_IDS = 32  # more than any release has
# A SCEV starts with the next in its bucket, its FoldingSetNodeID's data and size, and its kind.
_SCEV_IDENTITY = WORD
_SCEV_KIND = 3 * WORD
_SCEV_KIND_MASK = 0xFFFF
_SCEV_KINDS = 32


def is_type_at(compiler: Compiler, address: int) -> bool:
    """Return whether it starts, as a Type does, with the context of one of the thread's modules."""
    context = compiler.memory.word_or_zero(address)
    return not require_ir(compiler).is_module(address) and values_of(compiler, context) is not None


def _has_type_id(compiler: Compiler, address: int) -> bool:
    """Return whether it goes on as a Type does, as others start with a context too."""
    fields = compiler.memory.word_or_zero(address + WORD)
    return fields & _TYPE_ID_MASK < _TYPE_IDS and not compiler.memory.is_pointer(fields)


def _is_scev_at(compiler: Compiler, address: int) -> bool:
    if not compiler.can_call(routines.GET_SCEV_TYPE):
        return True  # nor can it be printed, and the printer's call says why
    found = compiler.call(routines.GET_SCEV_TYPE, address, seconds=QUICK_SECONDS)
    return found.returned and is_type_at(compiler, found.value)


def _has_function(compiler: Compiler, address: int) -> bool:
    fields = compiler.memory.words(address, _ANALYSIS_WORDS)
    return require_ir(compiler).first_of_kind(fields, ObjectKind.FUNCTION) is not None


def _is_readable(compiler: Compiler, address: int) -> bool:
    return compiler.memory.is_pointer(address)


class Printer(NamedTuple):
    """One of LLVM's `print` methods, and the check that an object must pass first."""

    class_name: str
    routine: Routine
    is_at: Callable[[Compiler, int], bool]
    changes_object: bool = False
    rebuild: Routine | None = None  # for a tree that is to be checked against its function


_TYPE_PRINTER = Printer("Type", routines.PRINT_TYPE, is_type_at)
_SCEV_PRINTER = Printer("SCEV", routines.PRINT_SCEV, _is_scev_at)
_DOMINATOR_PRINTER = Printer(
    "DominatorTree",
    routines.PRINT_DOMINATOR_TREE,
    _has_function,
    rebuild=routines.BUILD_DOMINATOR_TREE,
)
_POST_DOMINATOR_PRINTER = Printer(
    "PostDominatorTree",
    routines.PRINT_POST_DOMINATOR_TREE,
    _has_function,
    rebuild=routines.BUILD_POST_DOMINATOR_TREE,
)
_ANALYSIS_PRINTERS = (
    _DOMINATOR_PRINTER,
    _POST_DOMINATOR_PRINTER,
    Printer("LoopInfo", routines.PRINT_LOOP_INFO, _is_readable),
    # It works out every expression that it has not cached.
    Printer("ScalarEvolution", routines.PRINT_SCALAR_EVOLUTION, _has_function, changes_object=True),
)


def printer_for(classes: list[str]) -> Printer | None:
    """Return the printer of a class, which is given by its name and those of its bases."""
    if is_type(classes):
        return _TYPE_PRINTER
    if any(map(_SCEV.fullmatch, classes)):
        return _SCEV_PRINTER
    fitting = (each for each in _ANALYSIS_PRINTERS if f"llvm::{each.class_name}" in classes)
    return next(fitting, None)


def _has_scev_identity(compiler: Compiler, address: int) -> bool:
    """Return whether it has a FoldingSetNodeID that starts with the kind which follows that."""
    memory = compiler.memory
    identity = memory.word_or_zero(address + _SCEV_IDENTITY)
    kind = memory.word_or_zero(address + _SCEV_KIND) & _SCEV_KIND_MASK
    return (
        kind < _SCEV_KINDS and memory.is_pointer(identity) and memory.u32_or_zero(identity) == kind
    )


def printer_by_layout(compiler: Compiler, address: int) -> Printer | None:
    """Return the printer of the object at an address, if that is a Type, a SCEV or a tree."""
    if tree := dominators.tree_at(require_ir(compiler), address):
        return _POST_DOMINATOR_PRINTER if tree.is_post else _DOMINATOR_PRINTER
    if is_type_at(compiler, address):
        return _TYPE_PRINTER if _has_type_id(compiler, address) else None
    is_scev = _has_scev_identity(compiler, address) and _is_scev_at(compiler, address)
    return _SCEV_PRINTER if is_scev else None


def loop_header_at(ir: IR, address: int) -> IRObject | None:
    """Return the header of the Loop at an address: a block that one of its blocks branches to."""
    header = ir.first_of_kind([loop_header(ir.memory, address)], ObjectKind.BLOCK)
    begin, end = (ir.memory.word_or_zero(address + LOOP_BLOCKS + at) for at in (0, WORD))
    if not header or not 0 < end - begin <= len(ir.blocks(header.function or 0).nodes) * WORD:
        return None
    blocks = ir.memory.words(begin, (end - begin) // WORD)
    return header if any(user.block in blocks for user in ir.users(header.address)) else None


def print_with(compiler: Compiler, printer: Printer, address: int) -> Listing:
    """Return the object as LLVM prints it."""
    name = printer.class_name
    if not printer.is_at(compiler, address):
        raise HelperError(
            f"no {name} of this thread's IR was recognised at {address:#x}; "
            "check that the variable is set at this line"
        )
    if printer.changes_object and not compiler.engine.works_on_copy:
        raise HelperError(f"printing a {name} changes it, so that needs replay or the emulator")
    printed = compiler.call(printer.routine, address, STREAM)
    if not printed.returned:
        compiler.warn(f"LLVM could not print the {name}: {printed.problem}")
    if printer.rebuild and printed.went_astray:
        compiler.warn("this tree may have a block that has been erased")
    elif printer.rebuild and printed.returned:
        ir, build, show = require_ir(compiler), printer.rebuild, printer.routine
        if stale := dominators.staleness(compiler, ir, address, printed.text, build, show):
            compiler.warn(stale)
    if not printed.text:
        return Listing(f"; the {name} is empty\n" if printed.returned else None, printed.returned)
    return Listing(printed.text.strip("\n") + "\n", printed.returned)


def loop_comment(compiler: Compiler, loop: int) -> str:
    """Return LLVM's line on a validated loop's depth and blocks, as a comment of the IR."""
    printed = compiler.call(routines.PRINT_LOOP, loop, STREAM)
    if not printed.returned:
        compiler.warn(f"LLVM could not print the Loop: {printed.problem}")
        return ""
    return "".join(f"; {line}\n" for line in printed.text.splitlines())

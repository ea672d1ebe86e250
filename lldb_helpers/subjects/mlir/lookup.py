"""Resolves what a user types after a command to one of MLIR's operations."""

from __future__ import annotations

from lldb_helpers.base.errors import HelperError
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.process.variables import address_of
from lldb_helpers.subjects.ir.find import find_ir
from lldb_helpers.subjects.mlir.find import is_in_mlir, operations
from lldb_helpers.subjects.mlir.in_frames import mlir_work
from lldb_helpers.subjects.mlir.records import listing_of
from lldb_helpers.subjects.protocol import Listing


def _print_operation(stop: Stop, what: str) -> Listing:
    """Return the operation at an address, or the one that an op class such as FuncOp wraps."""
    reader, memory = operations(stop.compiler), stop.compiler.memory
    address = address_of(stop.selected_frames, what)
    operation = reader.identify(address) or reader.identify(memory.word_or_zero(address))
    if not operation:
        raise HelperError(f"{what} is no operation that a block lists; it may be new, or erased")
    return listing_of(stop.compiler, operation, operation.name)


def print_named_operation(stop: Stop, what: str) -> Listing | None:
    """Return the operation of a variable or an address; None if it is to be sought in LLVM IR."""
    if not is_in_mlir(stop.compiler.stack):
        return None
    is_only_mlir = not find_ir(stop.compiler) and mlir_work(stop) is not None
    if what.startswith("%") and is_only_mlir:
        raise HelperError("MLIR's values have no lasting names; `ir-dump` shows the function")
    try:
        return _print_operation(stop, what)
    except HelperError:
        if is_only_mlir:
            raise
        return None

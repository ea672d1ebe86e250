"""Makes the Report's records of MLIR's functions, operations and diagnostics."""

from __future__ import annotations

from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.demangling import demangled
from lldb_helpers.report import model
from lldb_helpers.report.kinds import Language
from lldb_helpers.subjects.mlir.functions import MlirFunction, function_around
from lldb_helpers.subjects.mlir.objects import Operation
from lldb_helpers.subjects.mlir.printing import location_of, print_alone, print_whole
from lldb_helpers.subjects.mlir.verifier import Diagnostic
from lldb_helpers.subjects.protocol import Listing

_MAX_OPERATION_TEXT = 2000  # a constant can run to megabytes


def listing_of(compiler: Compiler, operation: Operation, title: str) -> Listing:
    """Return the text of an operation. A warning, with `title`, tells what it lacks."""
    function = function_around(compiler, operation)
    printed = print_whole(compiler, operation, not function or function.operation == operation)
    if printed.problem and printed.text:
        compiler.warn(f"only part of {title} was printed: {printed.problem}")
    elif printed.problem:
        compiler.warn(f"no MLIR for {title}: {printed.problem}")
    return Listing(printed.text, is_complete=not printed.problem)


def function_record(
    compiler: Compiler, function: MlirFunction, in_play: Operation | None = None
) -> model.Function:
    """Return a function with its text, and the line of the operation in play."""
    record = model.Function(function.name, demangled(compiler, function.name))
    record.language = Language.MLIR
    with compiler.optional_part():
        location = location_of(compiler, function.operation)
        record.source = location and location.rpartition(":")[0]
        listing = listing_of(compiler, function.operation, f"@{function.name}")
        record.ir, record.ir_complete = listing.text, listing.is_complete
        record.line = in_play and print_whole(compiler, function.operation).line_of(in_play)
    return record


def line_and_text(compiler: Compiler, operation: Operation) -> tuple[int | None, str | None]:
    """Return where an operation is in its function's text, and how it starts there."""
    function = function_around(compiler, operation)
    printed = print_whole(compiler, function.operation) if function else None
    line = printed.line_of(operation) if printed else None
    text = printed.text_at(line) if printed and line else print_alone(compiler, operation)
    return line, text and text[:_MAX_OPERATION_TEXT]


def operation_record(compiler: Compiler, operation: Operation) -> model.Operation:
    """Return an operation with its first line and its place in the input."""
    _, text = line_and_text(compiler, operation)
    return model.Operation(operation.name, text, location_of(compiler, operation))


def function_of(compiler: Compiler, diagnostic: Diagnostic) -> MlirFunction | None:
    """Return the function that a diagnostic is in; None at module level."""
    return function_around(compiler, diagnostic.operation or diagnostic.within)


def finding_of(compiler: Compiler, diagnostic: Diagnostic) -> model.Finding:
    """Return a diagnostic with its operation."""
    function = function_of(compiler, diagnostic)
    message, *details = diagnostic.message.split("\n")
    finding = model.Finding(function.name if function else None, message, details=details)
    finding.source = diagnostic.location
    if operation := diagnostic.operation:
        finding.line, finding.instruction = line_and_text(compiler, operation)
        finding.source = finding.source or location_of(compiler, operation)
        if finding.instruction and not finding.line:
            finding.details.append(finding.instruction)
    return finding

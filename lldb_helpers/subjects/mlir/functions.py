"""Which operations are functions, in any dialect: those with a name and a function type."""

from __future__ import annotations

import re
from typing import NamedTuple

from lldb_helpers.base.ir_names import unescape
from lldb_helpers.engines.protocol import COMMAND_SECONDS
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.report.text.words import at_name
from lldb_helpers.subjects.mlir.find import operations
from lldb_helpers.subjects.mlir.objects import Operation
from lldb_helpers.subjects.mlir.printing import print_alone

_SYMBOL_NAME = re.compile(r'[{ ]sym_name = "((?:[^"\\]|\\.)*)"')
_FUNCTION_TYPE = re.compile(r"[{ ]function_type = ")
_LISTING_SECONDS = COMMAND_SECONDS / 4


class MlirFunction(NamedTuple):
    """A function of any dialect."""

    operation: Operation
    name: str


def as_function(compiler: Compiler, operation: Operation) -> MlirFunction | None:
    """Return the function that an operation is, or None."""
    if not operations(compiler).has_regions(operation):
        return None
    text = print_alone(compiler, operation) or ""
    named = _SYMBOL_NAME.search(text)
    if not named or not _FUNCTION_TYPE.search(text):
        return None
    return MlirFunction(operation, unescape(named[1]))


def function_around(compiler: Compiler, operation: Operation) -> MlirFunction | None:
    """Return the innermost function that is the operation, or has it."""
    functions = (as_function(compiler, each) for each in operation.outwards)
    return next(filter(None, functions), None)


def functions_in(compiler: Compiler, outer: Operation) -> list[MlirFunction]:
    """Return the functions in an operation and its nested modules, in order."""
    reader = operations(compiler)
    deadline = compiler.engine.deadline(_LISTING_SECONDS)
    functions = []
    pending = [outer]
    while pending and not deadline.has_passed:
        operation = pending.pop()
        if function := as_function(compiler, operation):
            functions.append(function)
        else:
            pending += reversed(reader.children(operation))
    if pending:
        compiler.warn("the module has too many functions to list, so the last are left out")
    return functions


def function_named(compiler: Compiler, scope: Operation, name: str) -> MlirFunction | None:
    """Return the function of that name that is around an operation, or else in it."""
    around = function_around(compiler, scope)
    functions = [around] if around else functions_in(compiler, scope)
    return next((function for function in functions if function.name == name), None)


def title_of(compiler: Compiler, operation: Operation) -> str:
    """Return the words for an operation in a sentence, such as `@f` or `the module`."""
    function = function_around(compiler, operation)
    if function and function.operation == operation:
        return at_name(function.name)
    if function:
        return f"the {operation.name} in {at_name(function.name)}"
    return f"the {operation.name}" if operation.parent else "the module"

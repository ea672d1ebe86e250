"""Runs MLIR's verifier again, and finds the operation of each diagnostic.

It stops at its first error, so each function is verified by itself as well.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from lldb_helpers.engines.protocol import COMMAND_SECONDS
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.subjects.mlir import routines
from lldb_helpers.subjects.mlir.context import as_bool, call, prepare_context
from lldb_helpers.subjects.mlir.find import operations
from lldb_helpers.subjects.mlir.functions import functions_in
from lldb_helpers.subjects.mlir.objects import LOCATION, Operation
from lldb_helpers.subjects.mlir.operands import lost_operands
from lldb_helpers.subjects.mlir.printing import file_location, with_words

# As a context with no handler prints it. An unknown location is left out.
_ERROR = re.compile(r"^(?:(?P<location>loc\(.*?\)): )?error: (?P<message>.*)", re.M | re.S)
_NAMES_OPERATION = re.compile(r"'([\w$.-]+)' op ")
_TAG = b"operation"  # the file of a location whose line is an index
_TAGGED = re.compile(rf"{_TAG.decode()}:(\d+):0")
_MAX_TAGS = 20_000  # each takes a call
_MAX_LOST_OPERANDS = 100  # that are reported
_VERIFY_SECONDS = COMMAND_SECONDS / 4
_NEEDS_COPY = "that needs replay or the emulator; run `lldb-helpers doctor`"


class Diagnostic(NamedTuple):
    """One error of the verifier."""

    message: str
    location: str | None
    operation: Operation | None  # None if that can't be told
    within: Operation  # what was being verified


class Verification(NamedTuple):
    """What the verifier says of an operation and its functions."""

    diagnostics: list[Diagnostic]
    problem: str | None  # why there may be more


class _Outcome(NamedTuple):
    message: str | None = None
    location: str | None = None
    problem: str | None = None


def _run(compiler: Compiler, operation: Operation) -> _Outcome:
    if not prepare_context(compiler, operation):
        is_missing = compiler.engine.works_on_copy
        return _Outcome(problem=compiler.why_not_found if is_missing else _NEEDS_COPY)
    result = call(compiler, routines.VERIFY, operation.address, True, seconds=_VERIFY_SECONDS)
    if error := _ERROR.search(result.text):
        message = re.split(r"\n(?:loc\(.*\): )?error: ", error["message"])[0].strip()
        return _Outcome(message, file_location(error["location"] or ""))
    if not result.returned:
        return _Outcome(problem=result.problem)
    return _Outcome(None if as_bool(result) else "it is rejected, with no diagnostic")


def _rejected_operation(compiler: Compiler, within: Operation, message: str) -> Operation | None:
    """Return the operation of an error, by verifying with a location of its own on each.

    Their real locations won't do: a rewrite gives one to all that it creates.
    """
    named = _NAMES_OPERATION.match(message)
    candidates = [
        each for each in operations(compiler).walk(within) if not named or each.name == named[1]
    ]
    context = prepare_context(compiler, within)
    if not context or len(candidates) > _MAX_TAGS:
        return None
    tag = compiler.engine.store(_TAG)
    locations = {}
    for index, candidate in enumerate(candidates):
        made = call(compiler, routines.GET_FILE_LOCATION, context, tag, len(_TAG), index, 0)
        if not made.returned:
            return None
        locations[candidate.address + LOCATION] = made.value
    with with_words(compiler, locations):
        tagged = _TAGGED.fullmatch(_run(compiler, within).location or "")
    return candidates[int(tagged[1])] if tagged and int(tagged[1]) < len(candidates) else None


def _key(diagnostic: Diagnostic) -> tuple[str, Operation | str | None]:
    return diagnostic.message, diagnostic.operation or diagnostic.location


def about_lost_operands(compiler: Compiler, operation: Operation) -> list[Diagnostic]:
    """Return a diagnostic for each of the first lost operands in an operation."""
    lost = lost_operands(compiler, operation)[:_MAX_LOST_OPERANDS]
    return [Diagnostic(each.message, None, each.user, operation) for each in lost]


def _verify_one(compiler: Compiler, operation: Operation) -> Verification:
    """Return the verifier's first error, and then the lost operands, which it doesn't look for."""
    diagnostics = about_lost_operands(compiler, operation)
    outcome = _run(compiler, operation)
    if outcome.message:
        rejected = _rejected_operation(compiler, operation, outcome.message)
        diagnostics.insert(0, Diagnostic(outcome.message, outcome.location, rejected, operation))
    return Verification(diagnostics, outcome.problem)


def _verify(compiler: Compiler, scope: Operation) -> Verification:
    whole = _verify_one(compiler, scope)
    if not whole.diagnostics:
        return whole
    # A function's own run comes later, and replaces the same error with one that is in it.
    found = {_key(each): each for each in whole.diagnostics}
    problem = whole.problem
    deadline = compiler.engine.deadline(_VERIFY_SECONDS)
    for function in functions_in(compiler, scope):
        if deadline.has_passed:
            problem = "the module is too large to verify each function"
            break
        if function.operation != scope:
            part = _verify_one(compiler, function.operation)
            found.update({_key(each): each for each in part.diagnostics})
            problem = problem or part.problem
    return Verification(list(found.values()), problem)


def verify(compiler: Compiler, scope: Operation) -> Verification:
    """Return the first error in an operation, and then the first in each of its functions."""
    return compiler.once(_verify, scope)

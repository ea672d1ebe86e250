"""SIL as text, from swift-frontend's own printer.

Whatever falls short gives a Listing that isn't complete, and a warning on the compiler.
"""

from __future__ import annotations

import functools
import itertools

from lldb_helpers.base.terminal import without_colour
from lldb_helpers.engines.protocol import STREAM, Argument
from lldb_helpers.engines.routines import Routine
from lldb_helpers.engines.trials import Trial
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.subjects.protocol import NOT_PRINTED, Listing
from lldb_helpers.subjects.swift import text as sil_text
from lldb_helpers.subjects.swift.objects import SilFunction, SilModule
from lldb_helpers.subjects.swift.routines import DUMP_FUNCTION, PRINT_FUNCTION

_VERBOSE = False
# Each printer's arguments after `this`, with the better printer first.
_ARGUMENTS: dict[Routine, tuple[Argument, ...]] = {
    PRINT_FUNCTION: (STREAM, _VERBOSE),
    DUMP_FUNCTION: (_VERBOSE,),
}
_OTHER_WITNESSES = 3


def _prints(module: SilModule, arguments: tuple[Argument, ...], trial: Trial) -> bool:
    """Return whether the candidate prints a function, and nothing else, where it is told to.

    The current function may be too damaged for the printer to finish, so others get a turn.
    """
    others = (function for function in module.functions() if function != module.current)
    for function in [module.current, *itertools.islice(others, _OTHER_WITNESSES)]:
        printed = trial.call(function.address, *arguments)
        text = without_colour(printed.text)
        if not sil_text.starts_function(text, function.name):
            return False
        if STREAM in arguments and not trial.needs_stream(function.address, *arguments):
            return False
        if printed.returned:
            return sil_text.ends_function(text, function.name)
    return False


def print_function(compiler: Compiler, module: SilModule, function: SilFunction) -> Listing:
    """Return the function's SIL, as `swiftc -emit-sil` writes it."""
    for routine, arguments in _ARGUMENTS.items():
        compiler.offer_proof(routine, functools.partial(_prints, module, arguments))
    printers = _ARGUMENTS if compiler.engine.works_on_copy else [PRINT_FUNCTION]
    printer = compiler.first_found(*printers) or PRINT_FUNCTION
    printed = compiler.call(printer, function.address, *_ARGUMENTS[printer])
    text = without_colour(printed.text).rstrip("\n")
    if printed.returned:
        return Listing(f"{text}\n", is_complete=True)
    if not text:
        compiler.warn(f"no SIL for @{function.name}: {printed.problem}")
        return NOT_PRINTED
    compiler.warn(f"only part of the SIL of @{function.name} was printed: {printed.problem}")
    return Listing(f"{text}  // <{printed.problem}>\n", is_complete=False)

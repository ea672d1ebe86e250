"""Prints what a user asks `ir-dump` for, in a front end's own language or else in LLVM IR."""

from __future__ import annotations

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.ir_names import unescape
from lldb_helpers.diagnosis.registry import SUBJECTS
from lldb_helpers.engines.protocol import COMMAND_SECONDS
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.subjects.ir.find import find_ir, require_ir
from lldb_helpers.subjects.ir.lookup import named_value, print_named, selected_module
from lldb_helpers.subjects.ir.printing import print_module
from lldb_helpers.subjects.protocol import NO_FUNCTION, Listing, Subject, Unit, Wanted

_MODULE_SECONDS = COMMAND_SECONDS / 2


def _functions(stop: Stop) -> dict[str, tuple[Subject, Unit]]:
    return {
        name: (subject, unit)
        for subject in SUBJECTS
        for name, unit in subject.units_by_name(stop).items()
    }


def _print_front_end_function(stop: Stop, name: str) -> Listing | None:
    """Return the function of that name, or None if it is to be looked for in LLVM IR."""
    functions, bare = _functions(stop), name.strip('"')
    if found := functions.get(bare) or functions.get(unescape(bare)):
        subject, unit = found
        return subject.print(stop, unit)
    if functions and not find_ir(stop.compiler):
        raise HelperError(f"the module has no function @{name}; `ir-dump --module` shows them")
    return None


def _print_front_end_functions(stop: Stop) -> Listing | None:
    """Return all of the module's functions; None if the thread has LLVM IR, or no module."""
    functions = {} if find_ir(stop.compiler) else _functions(stop)
    if not functions:
        return None
    texts: list[str] = []
    deadline = stop.compiler.engine.deadline(_MODULE_SECONDS)
    for subject, unit in functions.values():
        if deadline.has_passed:
            stop.compiler.warn("the module took too long to print, so its end is missing")
            break
        listing = subject.print(stop, unit)
        if not listing.text and not texts:
            return listing
        texts.append(listing.text or "")
    stop.compiler.warn("these are only the module's functions, without its types and tables")
    return Listing("\n".join(texts), is_complete=False)


def print_wanted(stop: Stop, wanted: Wanted) -> Listing:
    """Return the text of a name, a variable, an address or the module."""
    for subject in reversed(SUBJECTS):
        if listing := subject.print_wanted(stop, wanted):
            return listing
    what = wanted.what
    if what and not wanted.whole_module:
        function = _print_front_end_function(stop, what[1:]) if what.startswith("@") else None
        return function or print_named(stop, what)
    if not what and (functions := _print_front_end_functions(stop)):
        return functions
    value = named_value(stop, what) if what else selected_module(stop)
    return print_module(stop.compiler, require_ir(stop.compiler), value.module)


def no_unit_error(stop: Stop) -> HelperError:
    """Return the error for a frame that is on no function."""
    for subject in reversed(SUBJECTS):
        if reason := subject.why_no_unit(stop):
            return HelperError(reason)
    require_ir(stop.compiler)  # says so if there is not even a module
    return HelperError(NO_FUNCTION)

"""What a user means by a name, or by nothing at all, in the frame that they have selected."""

from __future__ import annotations

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.ir_names import unescape
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.process.variables import (
    NoSuchVariable,
    TypedValue,
    address_of,
    classes_of,
    is_address,
    lookup,
)
from lldb_helpers.subjects.ir import analyses, in_frames
from lldb_helpers.subjects.ir.broken_ir import first_broken_module, rejection
from lldb_helpers.subjects.ir.classes import is_loop, is_value, needs_parent
from lldb_helpers.subjects.ir.current_function import (
    Culprit,
    culprit_in_frames,
    find_culprit,
    focused_function,
    modules,
    verifier_has_returned,
)
from lldb_helpers.subjects.ir.find import require_ir
from lldb_helpers.subjects.ir.local_values import instruction_with, local_named
from lldb_helpers.subjects.ir.objects import IR, IRObject, ObjectKind
from lldb_helpers.subjects.ir.printing import operand_name, print_object
from lldb_helpers.subjects.ir.records import global_named
from lldb_helpers.subjects.ir.repair import function_label
from lldb_helpers.subjects.ir.values import values_with
from lldb_helpers.subjects.protocol import Listing


def selected_function(stop: Stop, ir: IR) -> Culprit | None:
    """Return the function that the selected frame is working on."""
    culprit = (
        focused_function(stop.compiler, ir)
        or culprit_in_frames(ir, stop.selected_frames)
        or find_culprit(stop, ir, scan=True)
    )
    if not culprit and verifier_has_returned(stop):
        _, verdict = first_broken_module(stop.compiler, ir, None)
        broken = list(verdict.by_function)
        return Culprit(broken[0], rejection(verdict)) if broken else None
    return culprit


def required_function(stop: Stop) -> IRObject:
    """Return the selected frame's function, and warn if that is only a guess."""
    ir = require_ir(stop.compiler)
    culprit = selected_function(stop, ir)
    if not culprit:
        raise HelperError("there is no current function; stop in a pass, as `pass-break` does")
    if not culprit.evidence.is_proof:
        name = function_label(ir, culprit.function)
        stop.compiler.warn(f"the function is taken to be {name}: {culprit.evidence.text}")
    return culprit.function


def selected_module(stop: Stop) -> IRObject:
    """Return the module that the selected frame is working on, or else the thread's."""
    ir = require_ir(stop.compiler)
    culprit = culprit_in_frames(ir, stop.selected_frames)
    module = culprit.function.module if culprit else next(modules(stop.compiler, ir), None)
    if module is None:
        raise HelperError("this thread holds no module; select another, or give an address")
    return ir.module_at(module)


def _numbered(compiler: Compiler, ir: IR, module: int, number: str) -> IRObject | None:
    for function in ir.functions_in(module):
        if not ir.name(function) and operand_name(compiler, function.address, module) == number:
            return function
    return None


def _global_named(compiler: Compiler, name: str) -> IRObject:
    ir, unquoted = require_ir(compiler), unescape(name.strip('"'))
    for module in modules(compiler, ir):
        function = ir.function_named(module, name) or ir.function_named(module, unquoted)
        if not function and name.isdigit():
            function = _numbered(compiler, ir, module, name)
        if function:
            return function
        if other := global_named(compiler, module, unquoted):
            return IRObject(ObjectKind.OTHER_VALUE, other, module)
    raise HelperError(f"the module has no function @{name}; `ir-dump --module` shows those it has")


def _is_local(what: str) -> bool:
    """Return whether it is `%name` or an instruction's text, which no path to a variable is."""
    return what.startswith("%") or (" " in what.strip() and not what.startswith("@"))


def _local(stop: Stop, what: str) -> IRObject:
    compiler, function = stop.compiler, required_function(stop)
    ir = require_ir(compiler)
    found = local_named(compiler, ir, function, what[1:]) if what.startswith("%") else None
    if not found and (" " in what or not what.startswith("%")):
        found = ir.identify(instruction_with(compiler, ir, function, what))
    if not found:
        name = function_label(ir, function)
        raise HelperError(f"{name} has no {what}; `ir-dump` shows the values that it has")
    return found


def _in_variable(
    compiler: Compiler, ir: IR, what: str, variable: TypedValue, address: int
) -> IRObject:
    """Return what a variable stands for, whose object is not itself in any list."""
    classes = classes_of(variable)
    if is_value(classes):
        values = values_with(compiler, address)
        if values and values.needs_no_parent(address) and not needs_parent(classes):
            return IRObject(ObjectKind.OTHER_VALUE, address, values.module)
        if values:
            raise HelperError(
                f"{what} is part of no module: it, or what holds it, is not yet inserted, "
                "or is removed or erased; `ir-dump` shows the function as it is"
            )
    elif (owner := in_frames.resolve(ir, variable)) and (function := ir.function_of(owner)):
        return function
    if is_value(classes) or is_loop(classes):
        raise HelperError(
            f"none of this thread's IR was recognised at {address:#x}; "
            f"check that {what} is set at this line"
        )
    raise HelperError(
        f"{what} has type {classes[0]}, from which no IR was found; "
        "`help ir-dump` lists what it prints"
    )


def named_value(stop: Stop, what: str) -> IRObject:
    """Return the object that a name, some text, a variable, a register or an address stands for."""
    compiler, frames = stop.compiler, stop.selected_frames
    if what.startswith("@"):
        return _global_named(compiler, what[1:])
    if _is_local(what):
        return _local(stop, what)
    address = address_of(frames, what)
    ir = require_ir(compiler, hint=address)
    if listed := ir.identify_pointer(address):
        return listed

    if not is_address(what):
        return _in_variable(compiler, ir, what, lookup(frames, what)[1], address)
    raise HelperError(
        f"{what} is not a module, nor a function, block or instruction that its parent lists; "
        "for anything else, give a variable"
    )


def named_value_or_opcode(stop: Stop, what: str) -> IRObject:
    """Return the same, but take a word such as `sdiv`, if it is no variable, for some text."""
    try:
        return named_value(stop, what)
    except NoSuchVariable:
        if not (what.isidentifier() and what.islower()):
            raise
    return _local(stop, what)


def _with_loop(compiler: Compiler, function: Listing, loop: int) -> Listing:
    if not function.text:
        return function
    return function._replace(text=function.text + analyses.loop_comment(compiler, loop))


def _print_by_layout(compiler: Compiler, address: int) -> Listing | None:
    """Return the text of an object that is no Value, where no debug info gives its class."""
    ir = require_ir(compiler, hint=address)
    if ir.identify_pointer(address):
        return None
    header = analyses.loop_header_at(ir, address)
    if header and (function := ir.function_of(header)):
        return _with_loop(compiler, print_object(compiler, ir, function), address)
    printer = analyses.printer_by_layout(compiler, address)
    return analyses.print_with(compiler, printer, address) if printer else None


def print_named(stop: Stop, what: str) -> Listing:
    """Return the text of whatever `what` stands for. A loop's is its function's, and its own."""
    compiler, frames = stop.compiler, stop.selected_frames
    is_name = what.startswith("@") or _is_local(what)
    if is_address(what) and (listing := _print_by_layout(compiler, address_of(frames, what))):
        return listing
    classes = [] if is_name or is_address(what) else classes_of(lookup(frames, what)[1])
    if printer := analyses.printer_for(classes):
        return analyses.print_with(compiler, printer, address_of(frames, what))
    value = named_value(stop, what)
    listing = print_object(compiler, require_ir(compiler), value)
    return _with_loop(compiler, listing, address_of(frames, what)) if is_loop(classes) else listing

"""The variables that debug info gives a frame."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from lldb_helpers.base.errors import HelperError
from lldb_helpers.process.lldb_module import lldb
from lldb_helpers.process.stack import Frame

# lldb's SBValue and SBType, for the layers that don't import lldb. It has no type information.
TypedValue = Any
DebugType = Any

_MAX_MEMBERS = 400  # lldb makes an object for each
_MAX_BASES = 16  # deeper than any of LLVM's class hierarchies
_ADDRESS = re.compile(r"0[xX][0-9a-fA-F]{1,16}")


class Variable(NamedTuple):
    """An argument, a local variable or a member of `this`."""

    name: str
    value: TypedValue
    is_argument: bool = False
    is_member: bool = False


def plain_type(declared: DebugType) -> DebugType:
    """Return the type without typedefs and `const`."""
    return declared.GetCanonicalType().GetUnqualifiedType()


def _is_indirect(declared: DebugType) -> bool:
    return bool(plain_type(declared).IsPointerType() or plain_type(declared).IsReferenceType())


def object_type(value: TypedValue) -> DebugType:
    """Return the type of the object that `value` is, points to or refers to."""
    declared = plain_type(plain_type(value.GetType()).GetDereferencedType())
    return plain_type(declared.GetPointeeType()) if declared.IsPointerType() else declared


def object_of(value: TypedValue) -> TypedValue:
    """Return the object that `value` is, points to or refers to, free of any formatter."""
    for _ in range(2):  # a reference to a pointer takes two steps
        if _is_indirect(value.GetType()):
            value = value.GetNonSyntheticValue().Dereference()
    return value.GetNonSyntheticValue()


def object_address(value: TypedValue) -> int | None:
    """Return where that object is, or None if the variable is null or optimised out."""
    declared, value = plain_type(value.GetType()), value.GetNonSyntheticValue()
    if declared.IsReferenceType() and _is_indirect(declared.GetDereferencedType()):
        value = value.Dereference()
    # Unlike Dereference, this works for a class that debug info only declares.
    address = value.GetValueAsUnsigned(0) if _is_indirect(declared) else value.GetLoadAddress()
    return None if address in (0, lldb.LLDB_INVALID_ADDRESS) else int(address)


def number_or_address(value: TypedValue) -> int | None:
    """Return an integer's value, and for anything else the object's address."""
    if plain_type(value.GetType()).GetTypeFlags() & lldb.eTypeIsInteger:
        return int(value.GetValueAsUnsigned(0))
    return object_address(value)


def is_only_declared(declared: DebugType) -> bool:
    """Return whether debug info names the class, but has none of its bases and members.

    Plain `-g` leaves them to the library that defines the class, which may have no debug info.
    """
    return bool(declared.GetTypeFlags() & lldb.eTypeIsClass) and not declared.IsTypeComplete()


def class_names(declared: DebugType) -> list[str]:
    """Return a class's name and its bases', without template arguments."""
    names: list[str] = []
    pending = [declared]
    while pending and len(names) < _MAX_BASES:
        current = plain_type(pending.pop(0))
        names.append((current.GetName() or "").partition("<")[0])
        for index in range(current.GetNumberOfDirectBaseClasses()):
            pending.append(current.GetDirectBaseClassAtIndex(index).GetType())
    return names


def classes_of(value: TypedValue) -> list[str]:
    """Return the class names of the object that `value` is, points to or refers to."""
    return class_names(object_type(value))


def members(value: TypedValue, depth: int = _MAX_BASES) -> Iterator[TypedValue]:
    """Yield an object's data members, inherited ones included."""
    whole = object_of(value)
    for index in range(min(whole.GetNumChildren(), _MAX_MEMBERS)):
        child = whole.GetChildAtIndex(index)
        if child.GetName() != child.GetTypeName():
            yield child
        elif depth:  # lldb names a base class's part after its type
            yield from members(child, depth - 1)


def member_named(value: TypedValue, name: str) -> TypedValue | None:
    """Return the object's data member of that name."""
    return next((member for member in members(value) if member.GetName() == name), None)


def variables(frame: Frame) -> Iterator[Variable]:
    """Yield the arguments, the locals that are initialised by now, then the members of `this`."""
    if not frame.has_debug_info or frame.in_c_library:
        return
    arguments = list(frame.handle.GetVariables(True, False, False, True, lldb.eNoDynamicValues))
    for value in arguments:
        yield Variable(value.GetName() or "", value, is_argument=True)
    line = frame.handle.GetLineEntry().GetLine()
    for value in frame.handle.GetVariables(False, True, False, True, lldb.eNoDynamicValues):
        name = value.GetName() or ""
        if value.GetDeclaration().GetLine() < line and not name.startswith("__"):
            yield Variable(name, value)
    for value in arguments:
        if value.GetName() == "this":
            for member in members(value):
                yield Variable(f"this->{member.GetName()}", member, is_member=True)


def variable_named(frame: Frame, name: str) -> TypedValue | None:
    """Return the frame's variable of that name, even one that the compiler made up."""
    value = frame.handle.FindVariable(name)
    return value if value.IsValid() else None


def enumerators(frame: Frame, enum: str) -> dict[int, str]:
    """Return an enum's names by value, from the debug info of the frame's module."""
    listed = frame.handle.GetModule().FindFirstType(enum).GetEnumMembers()
    return {member.GetValueAsUnsigned(): member.GetName() for member in listed}


def parse_address(what: str) -> int | None:
    """Return the address, if that is what the user typed."""
    return int(what, 16) if _ADDRESS.fullmatch(what) else None


def is_address(what: str) -> bool:
    """Return whether the user typed a number or a register, neither of which has a type."""
    return what.startswith("$") or parse_address(what) is not None


class NoSuchVariable(HelperError):
    """No frame has a variable of that name."""


def lookup(frames: list[Frame], what: str) -> tuple[Frame, TypedValue]:
    """Return the first of `frames` that has a path such as `F`, `&RI` or `U->Val`, and its value.

    It is never evaluated as an expression, which could run code in the process.
    """
    # For a reference, lldb's `&` gives where the reference is kept. The object is what is meant.
    path = re.sub(r"^&\*?", "", what)
    for frame in frames:
        if path.startswith("$"):
            value = frame.handle.FindRegister(path[1:])
        else:
            value = frame.handle.GetValueForVariablePath(path, lldb.eNoDynamicValues)
        if value.IsValid() and value.GetType().IsValid():
            if value.GetError().Fail():
                raise HelperError(f"{what} is not available in frame #{frame.index}; try another")
            return frame, value
    has_variables = any(frame.has_debug_info for frame in frames)
    remedy = "see `frame variable`" if has_variables else "give an address"
    raise NoSuchVariable(f"no variable {what} in this frame or its callers; {remedy}")


def address_of(frames: list[Frame], what: str) -> int:
    """Return the object that a user means by a variable, a register or an address."""
    address = parse_address(what)
    if address is None:
        value = lookup(frames, what)[1]
        address = number_or_address(value)
        if address is None and not _is_indirect(value.GetType()):
            raise HelperError(f"{what} has no address here; give another variable or an address")
    if not address:
        raise HelperError(f"{what} is null; give another variable or an address")
    return address

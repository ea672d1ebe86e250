"""Finds the pass objects that frames belong to, and asks them what they are called.

A stripped library names few of its passes' functions, but a vtable leads to every one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from lldb_helpers.base.encoding import decode
from lldb_helpers.base.integers import WORD
from lldb_helpers.engines.protocol import QUICK_SECONDS
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.process.memory import Memory
from lldb_helpers.process.stack import Frame, values_by_frame

MAX_NAME = 1024
_ITERATOR_WORDS = 2
_PRINTABLE_NAME = re.compile(rb"[A-Za-z({][ -~]+")


def polymorphic_objects(compiler: Compiler, frame: Frame) -> Iterator[int]:
    """Yield the objects with a vtable that the frame holds, itself or through an iterator."""
    memory = compiler.memory
    held = values_by_frame([frame])
    behind = [
        word for pointer in memory.pointers(held) for word in memory.words(pointer, _ITERATOR_WORDS)
    ]
    return filter(memory.vtable, memory.pointers(held + behind))


def virtual_method(compiler: Compiler, instance: int, slot: int) -> int:
    """Return the address in a slot of the object's vtable."""
    return compiler.memory.word_or_zero(compiler.memory.word_or_zero(instance) + slot * WORD)


def printable_name(memory: Memory, start: int, length: int) -> str | None:
    """Return a StringRef's text, if it looks like a pass's name."""
    text = memory.read_some(start, min(length, MAX_NAME))
    return decode(text) if _PRINTABLE_NAME.fullmatch(text) else None


def name_from(compiler: Compiler, method: int, instance: int = 0) -> str | None:
    """Return the StringRef that a method returns, if it looks like a pass's name."""
    name = compiler.engine.call(method, instance, seconds=QUICK_SECONDS)
    return printable_name(compiler.memory, name.value, name.second_value) if name.returned else None


def returned_name(compiler: Compiler, instance: int, slot: int) -> str | None:
    """Return the same of a virtual method."""
    return name_from(compiler, virtual_method(compiler, instance, slot), instance)


def type_name(compiler: Compiler, instance: int) -> str | None:
    """Return the object's class, in the builds that have RTTI."""
    return type_name_of_vtable(compiler, compiler.memory.word_or_zero(instance))


def type_name_of_vtable(compiler: Compiler, vtable: int) -> str | None:
    """Return the class of the objects with that vtable, in the builds that have RTTI."""
    memory = compiler.memory
    type_info = memory.word_or_zero(vtable - WORD)  # it lies just before the methods
    mangled = memory.c_string(memory.word_or_zero(type_info + WORD), MAX_NAME)
    name = compiler.symbols.demangle(f"_ZTS{mangled.lstrip('*')}") if mangled else None
    return name and name.removeprefix("typeinfo name for ")

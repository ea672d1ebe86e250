"""Symbols by name and by address."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

import lldb


class Symbol(NamedTuple):
    address: int
    size: int


class Location(NamedTuple):
    """What is known about a code address."""

    symbol: str | None  # demangled
    start: int | None  # of the function; unwind tables give this in stripped code too
    module: str | None
    offset: int | None  # in the module's file addresses, as a symbolizer wants it
    start_offset: int | None


class Symbols:
    def __init__(self, target: lldb.SBTarget) -> None:
        self._target = target
        self._locations: dict[int, Location] = {}
        self._definitions: dict[str, list[Symbol]] = {}

    def definitions(self, name: str) -> list[Symbol]:
        """Every loaded definition of a mangled name, in the modules' order."""
        if name not in self._definitions:
            found = {}
            for context in self._target.FindSymbols(name):
                symbol = context.GetSymbol()
                start = symbol.GetStartAddress().GetLoadAddress(self._target)
                end = symbol.GetEndAddress().GetLoadAddress(self._target)
                defined = symbol.GetType() in (lldb.eSymbolTypeCode, lldb.eSymbolTypeData)
                if defined and start != lldb.LLDB_INVALID_ADDRESS:
                    size = 0 if end == lldb.LLDB_INVALID_ADDRESS else end - start
                    found[start] = Symbol(start, size)
            self._definitions[name] = list(found.values())
        return self._definitions[name]

    def address(self, *names: str) -> int | None:
        """The address of the first of `names` that is defined."""
        return next((symbol.address for name in names for symbol in self.definitions(name)), None)

    def locate(self, address: int) -> Location:
        if address not in self._locations:
            self._locations[address] = self._locate(address)
        return self._locations[address]

    def _locate(self, address: int) -> Location:
        resolved = self._target.ResolveLoadAddress(address)
        module, symbol = resolved.GetModule(), resolved.GetSymbol()
        if not module.IsValid():
            return Location(None, None, None, None, None)
        file_name = os.path.basename(module.GetFileSpec().fullpath or "")
        if not symbol.IsValid():
            return Location(None, None, file_name, resolved.GetFileAddress(), None)
        name, start = (
            re.sub(r"@@?[A-Z][\w.]*$", "", symbol.GetName() or ""),
            symbol.GetStartAddress(),
        )
        return Location(
            None if not name or name.startswith("___lldb_unnamed_symbol") else name,
            start.GetLoadAddress(self._target),
            file_name,
            resolved.GetFileAddress(),
            start.GetFileAddress(),
        )

    def demangle(self, name: str) -> str | None:
        """What lldb makes of a mangled name, or None."""
        if not re.fullmatch(r"_[ZR][\w.$]{1,8000}", name, re.ASCII):  # it goes into a command line
            return None
        result = lldb.SBCommandReturnObject()
        interpreter = self._target.GetDebugger().GetCommandInterpreter()
        interpreter.HandleCommand(f"language cplusplus demangle {name}", result)
        return (result.GetOutput() or "").partition(" ---> ")[2].strip() or None

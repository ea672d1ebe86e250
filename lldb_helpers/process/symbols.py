"""Symbols by name and by address."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from lldb_helpers.process.lldb_module import lldb

_VERSION_SUFFIX = re.compile(r"@@?[A-Z][\w.]*$")  # as in `abort@@GLIBC_2.2.5`
_INVENTED_NAME = "___lldb_unnamed_symbol"
_SAFE_MANGLED_NAME = re.compile(r"_[ZR][\w.$]{1,8000}", re.ASCII)  # it goes into a command line


class Symbol(NamedTuple):
    """One definition of a name."""

    address: int
    size: int


class Location(NamedTuple):
    """What is known about a code address."""

    symbol: str | None  # demangled
    start: int | None  # of the function; unwind tables give this in stripped code too
    module: str | None
    offset: int | None  # in the module's file addresses, as a symbolizer wants it
    start_offset: int | None

    @property
    def module_and_offset(self) -> str:
        """The place as a symbolizer takes it, such as `libLLVM.so+0x1234`."""
        return f"{self.module}+{self.offset or 0:#x}"


def source_of(entry: lldb.SBLineEntry) -> str | None:
    """Return `path:line` for an entry of the line table."""
    if not entry.IsValid() or not entry.GetLine():
        return None
    return f"{entry.GetFileSpec().fullpath}:{entry.GetLine()}"


class Symbols:
    """The symbols of all of a target's modules, at their addresses in the process."""

    def __init__(self, target: lldb.SBTarget) -> None:
        self._target = target
        self._locations: dict[int, Location] = {}
        self._definitions: dict[str, list[Symbol]] = {}

    def definitions(self, name: str) -> list[Symbol]:
        """Return every loaded definition of a mangled name, in the modules' order."""
        if name not in self._definitions:
            by_address = {}
            for context in self._target.FindSymbols(name):
                symbol = context.GetSymbol()
                start = symbol.GetStartAddress().GetLoadAddress(self._target)
                end = symbol.GetEndAddress().GetLoadAddress(self._target)
                is_defined = symbol.GetType() in (lldb.eSymbolTypeCode, lldb.eSymbolTypeData)
                if is_defined and start != lldb.LLDB_INVALID_ADDRESS:
                    size = 0 if end == lldb.LLDB_INVALID_ADDRESS else end - start
                    by_address[start] = Symbol(start, size)
            self._definitions[name] = list(by_address.values())
        return self._definitions[name]

    def address(self, name: str) -> int | None:
        """Return the first definition in the process. For LLVM's functions, use a Routine."""
        definitions = self.definitions(name)
        return definitions[0].address if definitions else None

    def modules(self) -> list[tuple[str, int, bytes | None]]:
        """Return each module's file, the address of its header, and its UUID or build id."""
        return [
            (
                module.GetFileSpec().fullpath or "",
                module.GetObjectFileHeaderAddress().GetLoadAddress(self._target),
                bytes.fromhex((module.GetUUIDString() or "").replace("-", "")) or None,
            )
            for module in self._target.module_iter()
        ]

    def locate(self, address: int) -> Location:
        """Return the function and the module that have `address`."""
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
        name = _VERSION_SUFFIX.sub("", symbol.GetName() or "")
        start = symbol.GetStartAddress()
        return Location(
            None if not name or name.startswith(_INVENTED_NAME) else name,
            start.GetLoadAddress(self._target),
            file_name,
            resolved.GetFileAddress(),
            start.GetFileAddress(),
        )

    def import_at(self, address: int) -> str | None:
        """Return the demangled name of the function that a linker's stub at `address` leads to."""
        symbol = self._target.ResolveLoadAddress(address).GetSymbol()
        is_stub = symbol.GetType() == lldb.eSymbolTypeTrampoline
        return (symbol.GetName() or None) if is_stub else None

    def behind_stub(self, address: int) -> int:
        """Return the function that a linker's stub leads to, or else `address` itself."""
        symbol = self._target.ResolveLoadAddress(address).GetSymbol()
        if symbol.GetType() != lldb.eSymbolTypeTrampoline:
            return address
        return self.address(symbol.GetMangledName() or "") or address

    def source(self, address: int) -> str | None:
        """Return `path:line` for a code address, where there is debug info."""
        return source_of(self._target.ResolveLoadAddress(address).GetLineEntry())

    def demangle(self, name: str) -> str | None:
        """Return what lldb makes of a mangled C++ or Rust name, or None."""
        if not _SAFE_MANGLED_NAME.fullmatch(name):
            return None
        result = lldb.SBCommandReturnObject()
        interpreter = self._target.GetDebugger().GetCommandInterpreter()
        interpreter.HandleCommand(f"language cplusplus demangle {name}", result)
        return (result.GetOutput() or "").partition(" ---> ")[2].strip() or None

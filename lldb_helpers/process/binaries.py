"""lldb's modules, set against those that a core's process had loaded."""

from __future__ import annotations

import os

from lldb_helpers.corefile.binaries import examine, loaded_modules
from lldb_helpers.corefile.core import AT_BASE, CoreFile
from lldb_helpers.corefile.elf.modules import open_binary
from lldb_helpers.corefile.macho.image import open_slices
from lldb_helpers.corefile.modules import Binary, Match
from lldb_helpers.process.lldb_module import lldb
from lldb_helpers.process.raw_paths import is_utf8, run_with_path


def _by_address(target: lldb.SBTarget) -> dict[int, lldb.SBModule]:
    return {
        module.GetObjectFileHeaderAddress().GetLoadAddress(target): module
        for module in target.module_iter()
    }


def _file_of(module: lldb.SBModule | None) -> str | None:
    """Return a module's file. For one of a minidump that it can't find, lldb makes one up."""
    if not module or module.GetNumSections() <= 1:
        return None
    path: str | None = module.GetFileSpec().fullpath
    return path


def program_file(target: lldb.SBTarget, core: CoreFile | None) -> str | None:
    """Return lldb's executable, unless it had none and has taken a library for it."""
    path: str | None = target.GetExecutable().fullpath or None
    modules = loaded_modules(core, None) if core else []
    if not modules or not modules[0].is_program:
        return path
    in_lldb = _by_address(target)
    program, *libraries = (_file_of(in_lldb.get(module.address)) for module in modules)
    if program:
        return program
    return None if path in libraries else path


def loaded_binaries(target: lldb.SBTarget, core: CoreFile) -> list[Binary]:
    """Return each of the core's modules, with the file that lldb has put in its place."""
    in_lldb = _by_address(target)
    program = program_file(target, core)
    binaries = []
    for module in loaded_modules(core, program):
        if module.is_system:
            continue
        binary = examine(core, module, _file_of(in_lldb.get(module.address)))
        if module.is_program and not binary.file:  # lldb puts the wrong one at the wrong address
            given = examine(core, module, program)
            if given.match == Match.DIFFERENT:
                binary = given
        binaries.append(binary)
    return binaries


def add_module(target: lldb.SBTarget, path: str) -> lldb.SBModule:
    """Return the target's module for a file, which is new unless it has one."""
    if is_utf8(path):
        spec = lldb.SBModuleSpec()
        spec.SetFileSpec(lldb.SBFileSpec(path, False))
        if len(open_slices(path)) > 1:
            spec.SetTriple(target.GetTriple())
        return target.AddModule(spec)
    run_with_path(target.GetDebugger(), "target modules add", path)
    added = (module for module in target.module_iter() if module.GetFileSpec().fullpath == path)
    return next(added, lldb.SBModule())


def place_dynamic_linker(target: lldb.SBTarget, core: CoreFile) -> None:
    """Add the dynamic linker if lldb has missed it, as it does for a program that was relocated."""
    address = core.auxv.get(AT_BASE)
    if not address or address in _by_address(target):
        return
    for module in loaded_modules(core, None):
        if module.address == address and examine(core, module, module.path).match == Match.SAME:
            place_binaries(target, {address: module.path})


def place_binaries(target: lldb.SBTarget, files: dict[int, str | None]) -> None:
    """Make lldb use these files at these addresses; None leaves the address with no file.

    lldb goes by the dynamic linker's list, which a truncated core lacks and which has the old
    paths. It also reads that list through the program's file, which may be the wrong one.
    """
    placed = set()
    for address, module in _by_address(target).items():
        present, wanted = _file_of(module), files.get(address)
        if present and wanted and os.path.realpath(present) == os.path.realpath(wanted):
            placed.add(address)
        elif address in files:
            target.ClearModuleLoadAddress(module)
            target.RemoveModule(module)
    for address, path in files.items():
        if not path or address in placed:
            continue
        if binary := open_binary(path):
            target.SetModuleLoadAddress(add_module(target, path), address - binary.base)
        elif open_slices(path):
            # Some lldbs have put it at the address that it is linked for, and would add it again.
            known = (each for each in target.module_iter() if _file_of(each) == path)
            module = next(known, None) or add_module(target, path)
            base = module.GetObjectFileHeaderAddress().GetFileAddress()
            target.SetModuleLoadAddress(module, address - base)

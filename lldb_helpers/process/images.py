"""lldb's modules, set against those that a core's process had loaded."""

from __future__ import annotations

import os

import lldb

from lldb_helpers.corefile.dump import CoreFile
from lldb_helpers.corefile.matching import Binary, examine
from lldb_helpers.corefile.modules import loaded_modules, open_binary


def _by_address(target: lldb.SBTarget) -> dict[int, lldb.SBModule]:
    return {m.GetObjectFileHeaderAddress().GetLoadAddress(target): m for m in target.module_iter()}


def _file_of(module: lldb.SBModule | None) -> str | None:
    """For a minidump's module that it can't find, lldb makes up one with a single section."""
    is_real = module is not None and module.GetNumSections() > 1
    return module.GetFileSpec().fullpath if module and is_real else None


def loaded_binaries(target: lldb.SBTarget, core: CoreFile) -> list[Binary]:
    """Each of the core's modules, with the file that lldb has put in its place."""
    in_lldb = _by_address(target)
    modules = loaded_modules(core, target.GetExecutable().fullpath)
    return [examine(core, module, _file_of(in_lldb.get(module.address))) for module in modules]


def place_binaries(target: lldb.SBTarget, files: dict[int, str | None]) -> None:
    """Makes lldb use these files at these addresses; None leaves the address with no file.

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
        if address not in placed and path and (image := open_binary(path)):
            spec = lldb.SBModuleSpec()
            spec.SetFileSpec(lldb.SBFileSpec(path, False))
            target.SetModuleLoadAddress(target.AddModule(spec), address - image.base)

"""Arms `pass-break`, and tells at the start of each pass that it has found whether to stop."""

from __future__ import annotations

import difflib
import re
from collections.abc import Sequence

import lldb

from lldb_helpers.plugin.watches import (
    breakpoints,
    mlir_passes,
    onward,
    pass_stops,
    pipelines,
    stop_hook,
)
from lldb_helpers.plugin.watches.pass_requests import (
    MAX_SUGGESTIONS,
    MLIR_PASSES,
    PASSES,
    PIPELINES,
    Progress,
    Request,
    requests,
)
from lldb_helpers.process.hit import Hit
from lldb_helpers.process.watch_state import state_of
from lldb_helpers.report.text.words import at_name
from lldb_helpers.subjects.ir.objects import IR
from lldb_helpers.subjects.ir.pass_units import PassUnit, pass_unit

_LLVM_LIBRARY = re.compile(rb"lib(LLVM|MLIR|IREE|clang|rustc_driver)")


class PassStart(breakpoints.Resolver):
    """the start of a pass that `pass-break` has found"""


def add(target: lldb.SBTarget, request: Request) -> None:
    """Arm a request."""
    listed = requests(target)
    if not listed:
        breakpoints.arm(target, PIPELINES, pipelines.PipelineStart, pipelines.on_pipeline)
        breakpoints.arm(target, PASSES, PassStart, on_pass)
        breakpoints.arm(target, MLIR_PASSES, mlir_passes.MlirPassStart, mlir_passes.on_mlir_pass)
    onward.arm(target)
    if request not in listed:
        listed.append(request)


def seems_stripped(target: lldb.SBTarget) -> bool:
    """Return whether there is a program, with no sign of a pass manager in it or to come."""
    starts = [*breakpoints.named(target, PIPELINES), *breakpoints.named(target, MLIR_PASSES)]
    if any(each.GetNumLocations() for each in starts):
        return False
    program = target.GetModuleAtIndex(0)
    imports = program.FindSection(".dynstr").GetSectionData()
    if size := imports.GetByteSize():
        return not _LLVM_LIBRARY.search(imports.ReadRawData(lldb.SBError(), 0, size))
    return bool(program.FindSection(".text").IsValid())  # a static ELF program


def remove(target: lldb.SBTarget, unwanted: Sequence[Request]) -> None:
    """Take back some requests."""
    listed = requests(target)
    listed[:] = [request for request in listed if request not in unwanted]
    if not listed:
        for name in (PIPELINES, PASSES, MLIR_PASSES):
            breakpoints.disarm(target, name)


def _check_name(progress: Progress, ir: IR, module: int, name: str) -> None:
    """Warn if the module has no function of that name."""
    progress.looked_up.add(name)
    names = [progress.names.name(ir, module, each) or "" for each in ir.functions(module).positions]
    if name not in names:
        mangled = [each for each in names if f"{len(name)}{name}" in each]
        close = mangled[:MAX_SUGGESTIONS] or difflib.get_close_matches(name, names)
        hint = f"; did you mean {' or '.join(map(at_name, close))}?" if close else "."
        progress.say_once(f"the module has no function {at_name(name)} so far{hint}")


def _narrowed(progress: Progress, ir: IR, unit: PassUnit, name: str | None) -> PassUnit | None:
    """Return the unit with only the function of that name, or None if it hasn't that."""
    if name is None:
        return unit
    if name not in progress.looked_up:
        _check_name(progress, ir, unit.module, name)
    functions = unit.functions or ir.functions(unit.module).positions
    function = progress.names.find(ir, unit.module, functions, name)
    return unit._replace(functions=[function]) if function else None


@stop_hook.stopping_at_errors
def on_pass(frame: lldb.SBFrame, location: lldb.SBBreakpointLocation, _dict: object) -> bool:
    """Arrange the stops for this run of a pass, and return whether one is due at once."""
    hit = Hit(frame)
    progress = state_of(hit.process, Progress)
    wanted = [
        (placed, request)
        for placed in progress.placed.get(hit.pc, ())
        for request in progress.requests
        if request.name == placed.name
    ]
    if not wanted:  # it is of an earlier run, or was taken back
        breakpoints.disable_when_safe(frame.GetThread(), location)
    memory = hit.unmapped_memory()
    runs, due = [], []
    for (name, site, layout), request in wanted:
        argument = hit.argument(1, site.returns_object)
        # Nearly every hit is for another function, which this tells at the least cost.
        known = progress.names.known_name(memory, argument)
        if request.function and known not in (None, request.function):
            continue
        ir, this = IR(memory, layout), hit.argument(0, site.returns_object)
        whole = pass_unit(ir, argument) if memory.word_or_zero(this) == site.vtable else None
        if whole and (unit := _narrowed(progress, ir, whole, request.function)):
            runs.append(pass_stops.PassRun(name, site, unit, request.function))
            due.append(request)
    return pass_stops.arrange(frame, runs[0], due) if runs else False

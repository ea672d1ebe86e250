"""Takes from the stopped process what a bundle needs beyond the Report."""

from __future__ import annotations

from typing import NamedTuple

from lldb_helpers.diagnosis.surroundings import surroundings
from lldb_helpers.engines.protocol import STREAM
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.llvm.version import failing_copy
from lldb_helpers.process.snapshot import Snapshot
from lldb_helpers.report.capture import ProcessCapture
from lldb_helpers.report.kinds import Kind, Language, Phase
from lldb_helpers.report.model import Report
from lldb_helpers.report.stack_entries import failed_in_clang
from lldb_helpers.subjects.clang.compile_input import compile_input
from lldb_helpers.subjects.clang.phase import front_end_phase
from lldb_helpers.subjects.ir.current_function import modules
from lldb_helpers.subjects.ir.find import find_ir
from lldb_helpers.subjects.ir.objects import IR, IRObject
from lldb_helpers.subjects.ir.printing import module_seconds, print_module
from lldb_helpers.subjects.ir.routines import WRITE_BITCODE
from lldb_helpers.subjects.mir.target_machine import find_target
from lldb_helpers.subjects.mlir.in_frames import Work, mlir_work
from lldb_helpers.subjects.mlir.pipeline import print_pipeline
from lldb_helpers.subjects.mlir.records import listing_of


class _Home(NamedTuple):
    module: int
    function: IRObject | None


def _how_it_started(snapshot: Snapshot, report: Report) -> ProcessCapture:
    given = surroundings(snapshot)
    capture = ProcessCapture(files=snapshot.files, stdin=given.stdin)
    capture.folder = report.cwd or given.environment.get("PWD")  # all that a core has of it
    if not snapshot.is_core:
        capture.environment = given.environment
    return capture


def _home_of(compiler: Compiler, ir: IR, name: str | None) -> _Home | None:
    """Return the module that defines the function. A linker's others may only declare it."""
    homes = []
    for module in modules(compiler, ir):
        function = ir.function_named(module, name) if name else None
        if not name or (function and ir.has_body(function.address)):
            return _Home(module, function)
        homes.append(_Home(module, function))
    return max(homes, key=lambda home: home.function is not None, default=None)


def _bitcode(compiler: Compiler, ir: IR, module: int) -> str | None:
    written = compiler.call(WRITE_BITCODE, module, STREAM, seconds=module_seconds(ir, module))
    return written.text if written.returned else None


def _add_mlir(compiler: Compiler, work: Work, capture: ProcessCapture) -> None:
    with compiler.warnings_apart() as about_the_bundle:
        capture.mlir_module = listing_of(compiler, work.root, "the module").text
        capture.mlir_pipeline = print_pipeline(compiler, work.passes[-1]) if work.passes else None
    capture.warnings += about_the_bundle


def _add_llvm_ir(compiler: Compiler, report: Report, capture: ProcessCapture) -> None:
    ir = find_ir(compiler)
    name = report.function.name if report.function else None
    home = _home_of(compiler, ir, name) if ir else None
    if not ir or not home:
        return
    if home.function and (target := find_target(compiler, home.function.address)):
        capture.triple, capture.cpu, capture.features = target
    with compiler.warnings_apart() as about_the_bundle:
        listing = print_module(compiler, ir, home.module)
        capture.module = listing.text
        if listing.is_complete and report.kind == Kind.VERIFIER and compiler.engine.works_on_copy:
            capture.bitcode = _bitcode(compiler, ir, home.module)
    capture.warnings = about_the_bundle
    if not compiler.engine.can_call:
        capture.warnings.append("the module can't be printed without replay or the emulator")


def capture_process(stop: Stop, report: Report) -> ProcessCapture:
    """Return the input that the report is about, and how the compiler was started."""
    compiler = stop.compiler
    capture = _how_it_started(compiler.snapshot, report)
    if copy := stop.once(failing_copy):
        capture.llvm_file = copy.path
    if work := mlir_work(stop):
        _add_mlir(compiler, work, capture)
        return capture
    # With no symbols, or a stack that lldb can't unwind, only the stack dump tells.
    if front_end_phase(stop) or failed_in_clang(report):
        capture.clang = compile_input(compiler)
    is_half_built = report.function is not None and report.function.language == Language.LLVM_IR
    if report.phase not in (None, Phase.CODEGEN) and not is_half_built:
        return capture  # the module has only the functions that came before
    _add_llvm_ir(compiler, report, capture)
    return capture

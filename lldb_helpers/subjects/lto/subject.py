"""Link-time optimisation as a subject: which of a link's modules was being worked on."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lldb_helpers.base.integers import WORD
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.process.stack import Frame, register_values, registers_then_slots
from lldb_helpers.report.model import LtoModule
from lldb_helpers.report.text.words import short_at_name
from lldb_helpers.subjects.evidence import Basis, Evidence
from lldb_helpers.subjects.ir import in_frames
from lldb_helpers.subjects.ir.current_function import NEAR_FRAMES, find_culprit
from lldb_helpers.subjects.ir.find import find_ir
from lldb_helpers.subjects.ir.module_names import ModuleNames, module_names
from lldb_helpers.subjects.lto.modules import bitcode_name, record_of
from lldb_helpers.subjects.lto.summaries import Index, Summary, find_index
from lldb_helpers.subjects.protocol import Contribution, ModuleClaim, Subject

_IN_LTO = re.compile(
    r"llvm::(lto::|LTOCodeGenerator::|ThinLTOCodeGenerator::|FunctionImporter::)|ThinBackend::"
)
# These work on one module of IR throughout.
_ON_ONE_MODULE = re.compile(
    r"llvm::(lto::(thinBackend|backend|opt|LTO::(add|link|run)RegularLTO)|LTOCodeGenerator::\w+"
    r"|FunctionImporter::importFunctions)\("
)
_IMPORTING = (
    "llvm::FunctionImporter::importFunctions(",
    "llvm::lto::LTO::addRegularLTO(",
    "llvm::lto::LTO::linkRegularLTO(",
)
_READING_BITCODE = "llvm::BitcodeModule::"
_LINKER_FILE = re.compile(r"(\blld|wasm-ld|LLVMgold|libLTO)\b[^/]*$")
_LTO_METHOD = "llvm::lto::LTO::"
_ALL_ADDED = "llvm::lto::LTO::run("  # before it, the index lacks some of the modules
_LTO_BYTES = 4096  # the index is a member of LTO, after its Config


def _is_in(stop: Stop, functions: str | tuple[str, ...]) -> bool:
    return any(frame.symbol.startswith(functions) for frame in stop.frames)


def _names(stop: Stop, module: int) -> ModuleNames | None:
    return module_names(stop.compiler.memory, stop.compiler.platform.cxx, module)


def _from_pass(stop: Stop) -> ModuleClaim | None:
    """Return the module of the function that a pass is on."""
    ir = find_ir(stop.compiler)
    culprit = find_culprit(stop, ir, scan=False) if ir else None
    module = _names(stop, culprit.function.module) if culprit else None
    if not culprit or not module:
        return None
    return ModuleClaim(record_of(module), Evidence(culprit.evidence.basis, "the function is in it"))


def _held_modules(stop: Stop) -> list[tuple[ModuleNames, str]]:
    """Return the modules that the frames hold, each with where. Those in registers come first."""
    ir = find_ir(stop.compiler)
    if not ir:
        return []
    places: dict[int, str] = {}
    for search in (in_frames.in_registers, in_frames.in_slots):
        for frame in stop.frames:
            for reference in search(ir, frame):
                places.setdefault(reference.object.module, reference.place)
    held = ((_names(stop, address), place) for address, place in places.items())
    return [(module, place) for module, place in held if module]


def _from_back_end(stop: Stop) -> ModuleClaim | None:
    """Return the module that LTO is compiling, and any that it is importing from."""
    held = _held_modules(stop)
    lazy = {module.identifier for module, _ in held if module.is_lazy}
    for module, place in held:
        if not module.is_lazy:
            sources = (_names_of_bitcode(stop) or lazy) if _is_in(stop, _IMPORTING) else set()
            record = record_of(module)
            record.importing_from = sources.pop() if len(sources) == 1 else None
            return ModuleClaim(record, Evidence(Basis.HINT, f"{place} holds it"))
    return _from_reader(stop)


def _names_of_bitcode(stop: Stop) -> set[str]:
    """Return the names of the BitcodeModules that may be the one which is being read."""
    memory = stop.compiler.memory
    methods = [frame for frame in stop.frames if frame.symbol.startswith(_READING_BITCODE)]
    frames = [*methods, *filter(None, (method.caller for method in methods))]
    for values in (register_values(frames), registers_then_slots(frames)):
        if names := {name for at in memory.pointers(values) if (name := bitcode_name(memory, at))}:
            return names
    return set()


def _from_reader(stop: Stop) -> ModuleClaim | None:
    """Return the module whose bitcode is being read."""
    records = [record_of(module) for module, _ in _held_modules(stop) if module.is_lazy]
    if names := _names_of_bitcode(stop):
        by_name = {record.name: record for record in records}
        records = [by_name.get(name, LtoModule(name)) for name in names]
    if len(records) != 1:
        return None
    return ModuleClaim(records[0], Evidence(Basis.HINT, "its bitcode is being read"))


def _index_candidates(stop: Stop) -> Iterator[int]:
    memory = stop.compiler.memory
    yield from memory.pointers(registers_then_slots(stop.frames))
    methods = [frame for frame in stop.frames if frame.symbol.startswith(_LTO_METHOD)]
    for lto in memory.pointers(register_values(methods)):
        yield from range(lto, lto + _LTO_BYTES, WORD)


def _held_summaries(index: Index, frame: Frame) -> dict[Summary, str]:
    """Return the summaries that a frame's registers lead to, each with its register."""
    held: dict[Summary, str] = {}
    for register, value in frame.registers.items():
        if index.memory.is_pointer(value):
            direct = index.summary_at(value)
            for summary in [direct] if direct else index.summaries_behind(value):
                held.setdefault(summary, register)
    return held


def _from_summaries(stop: Stop) -> ModuleClaim | None:
    """Return the module whose summary the thin link is at, or the only one that it has."""
    index = find_index(stop.compiler.memory, _index_candidates(stop))
    if not index:
        return None
    for frame in stop.frames[:NEAR_FRAMES]:
        held = _held_summaries(index, frame)
        if len({summary.module for summary in held}) > 1:
            return None
        for summary, register in held.items():
            name = index.name_of(summary)
            what = f"{summary.kind} {short_at_name(name)}" if name else summary.kind
            text = f"{register} of frame #{frame.index} holds the summary of its {what}"
            return ModuleClaim(LtoModule(summary.module), Evidence(Basis.HINT, text))
    if len(index.paths) == 1 and _is_in(stop, _ALL_ADDED):
        (path,) = index.paths.values()
        return ModuleClaim(LtoModule(path), Evidence(Basis.HINT, "ThinLTO has no other"))
    return None


def _has_lto_frames(frames: list[Frame]) -> bool:
    return any(_IN_LTO.search(frame.symbol) for frame in frames)


def _is_linking(stop: Stop) -> bool:
    """Return whether the process does LTO. A worker that is reading has no frame to say so."""
    snapshot = stop.compiler.snapshot
    # The thread that starts the workers has, but it may be caught where it can't be unwound.
    return any(map(_LINKER_FILE.search, snapshot.files)) or any(
        _has_lto_frames(stack.frames_without_recursion()) for stack in snapshot.stacks()
    )


def _module(stop: Stop) -> ModuleClaim | None:
    if any(_ON_ONE_MODULE.match(frame.symbol) for frame in stop.frames):
        return _from_pass(stop) or _from_back_end(stop)
    if _is_in(stop, _READING_BITCODE):
        return _from_reader(stop) if _is_linking(stop) else None
    if _has_lto_frames(stop.frames):
        return _from_pass(stop) or _from_summaries(stop)
    return None


class LtoSubject(Subject):
    """The module that a linker is on, in a pass or outside any."""

    name = "lto"

    def explain(self, stop: Stop) -> Contribution | None:
        """Return the module, if the thread is doing link-time optimisation."""
        module = _module(stop)
        return Contribution(lto_module=module) if module else None

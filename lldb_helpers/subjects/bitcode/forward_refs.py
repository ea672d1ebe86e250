"""The unresolved references of a reader that is at work, and what is remembered of them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.process.stack import Frame, registers_then_slots
from lldb_helpers.process.watch_state import state_of
from lldb_helpers.report.worklists import ForwardRef
from lldb_helpers.subjects.bitcode import metadata_list
from lldb_helpers.subjects.bitcode.metadata_list import MetadataTable
from lldb_helpers.subjects.ir import in_frames
from lldb_helpers.subjects.ir.find import find_ir
from lldb_helpers.subjects.ir.module_names import module_names
from lldb_helpers.subjects.ir.objects import IR, IRObject

_READER_FRAMES = 32  # from an error, or a lazy load, out to the reader's own methods
# What a reference is for, by the innermost of these functions that asked for it.
_PURPOSES = {
    "parseOneMetadata": "an operand of a metadata record",
    "parseMetadataAttachment": "a metadata attachment",
    "parseGlobalObjectAttachment": "a metadata attachment",
    "getFnValueByID": "a metadata argument of a call",
    "getFnMetadataByID": "a metadata argument of a call, or a debug record's operand",
    "parseFunctionBody": "a record in the function's body",
}


class Unresolved(NamedTuple):
    """A reader's unresolved references."""

    refs: list[ForwardRef]
    function: IRObject | None  # that is being read
    instruction: int | None  # the first that uses one


class SeenError(NamedTuple):
    """A reader's error, as it was before its references were freed."""

    message: str
    refs: list[ForwardRef]


@dataclass
class ReaderHistory:
    """What has been seen of one process's bitcode readers."""

    last_error: SeenError | None = None
    # From the watch, by thread: the frames that created each ID, or each placeholder node.
    creations: dict[int, dict[int, list[str]]] = field(default_factory=dict)


def reader_history(compiler: Compiler) -> ReaderHistory:
    """Return the history of the compiler's process."""
    return state_of(compiler.snapshot.process, ReaderHistory)


def _function(ir: IR, frames: list[Frame], table: MetadataTable) -> IRObject | None:
    for frame in frames:
        if "::parseFunctionBody(" in frame.symbol:
            for variable, reference in in_frames.in_variables(ir, frame):
                if variable.name == "F":
                    return reference.object
    return metadata_list.function_being_read(ir, table)


def _module_name(compiler: Compiler, ir: IR, table: MetadataTable) -> str | None:
    module = metadata_list.module_being_read(ir, table)
    names = module_names(compiler.memory, compiler.platform.cxx, module) if module else None
    return names.identifier if names else None


def _purpose(created_in: list[str]) -> str | None:
    for frame in created_in:
        for function, purpose in _PURPOSES.items():
            if function in frame:
                return purpose
    return None


def unresolved_references(compiler: Compiler, first: int = 0) -> Unresolved | None:
    """Return the references of a reader that the frames from `first` hold, if it has any."""
    frames = compiler.stack.frames[first : first + _READER_FRAMES]
    table = metadata_list.find_table(compiler.memory, registers_then_slots(frames))
    if not table:
        return None
    function = function_name = module_name = None
    uses = {}
    if ir := find_ir(compiler, hint=table.address):
        module_name = _module_name(compiler, ir, table)
        if function := _function(ir, frames, table):
            function_name = ir.name(function)
            uses = metadata_list.location_uses(ir, function)

    creations = reader_history(compiler).creations.get(compiler.stack.thread_id, {})
    refs = []
    instruction = None
    for number, node in table.placeholders.items():
        created_in = creations.get(node) or creations.get(number, [])
        origin = _purpose(created_in)
        if use := uses.get(node):
            origin = f"{use.role} of the debug location at line {use.line}, column {use.column}"
            instruction = instruction or use.instruction
        refs.append(ForwardRef(number, function_name, origin, module_name, created_in))
    return Unresolved(refs, function, instruction)

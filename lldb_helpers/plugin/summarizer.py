"""One-line descriptions of typed values.

lldb asks for them at every stop, so they come from plain reads wherever debug info allows.
"""

from __future__ import annotations

from functools import cached_property

import lldb

from lldb_helpers.base.integers import WORD
from lldb_helpers.llvm.twine import read_twine
from lldb_helpers.platforms.detect import with_llvms_cxx
from lldb_helpers.platforms.protocol import CxxLibrary
from lldb_helpers.plugin.summary_printing import UNLISTED, PrintedSummaries
from lldb_helpers.process.lldb_memory import memory_of
from lldb_helpers.process.symbols import Symbols
from lldb_helpers.process.variables import classes_of, object_address
from lldb_helpers.subjects.clang.classes import holds_qual_type, is_of_clang
from lldb_helpers.subjects.dag.heads import DELETED
from lldb_helpers.subjects.dag.objects import DELETED_NODE
from lldb_helpers.subjects.ir.classes import is_type, is_value, needs_parent
from lldb_helpers.subjects.ir.layout import calibrate
from lldb_helpers.subjects.ir.objects import IR, IRObject, ObjectKind
from lldb_helpers.subjects.mlir.objects import Operations

_OPCODE_ENUMS = ("Term", "Unary", "Binary", "Memory", "Cast", "FuncletPad", "Other")
_RANGE_MARKERS = ("OpsBegin", "OpsEnd", "FirstVal", "LastVal")  # they repeat other enumerators
# These keep a type to about a line.
_MAX_DEPTH = 3
_MAX_PARTS = 6
_COMPOUND_TYPES = ("Function", "Struct", "Array", "FixedVector", "ScalableVector")
_SPELLINGS = {"Pointer": "ptr", "X86_FP80": "x86_fp80", "X86_AMX": "x86_amx"}
_UNKNOWN = "?"
_UNNAMED = "<unnamed>"


class Summarizer:
    """Describes the values of one process at one stop, from their debug info."""

    def __init__(self, process: lldb.SBProcess) -> None:
        self._target = process.GetTarget()
        self._memory = memory_of(process)
        self._ir: IR | None = None
        self._operations = Operations(self._memory)
        self._enums: dict[str, dict[int, str]] = {}
        self._printed = PrintedSummaries(process)

    def close(self) -> None:
        """Give back whatever was needed to print."""
        self._printed.close()

    def summarize(self, value: lldb.SBValue) -> str:
        """Return the line for an object of LLVM, MLIR or clang, or nothing."""
        address, classes = object_address(value), classes_of(value)
        if address is None:
            return ""
        if not self._memory.read_some(address, WORD):
            return "<unreadable>"
        if "llvm::Twine" in classes:
            text = read_twine(self._memory, self._cxx, address)
            return "<not a Twine>" if text is None else f'"{text}"'
        if "mlir::Operation" in classes:
            return self._operation(address)
        if "mlir::OpState" in classes:  # an op class, which only points to its Operation
            wrapped = self._memory.word_or_zero(address)
            return self._operation(wrapped) if wrapped else "null"
        if holds_qual_type(classes):
            qual_type = self._memory.word_or_zero(address)
            return self._printed.qual_type(qual_type) if qual_type else "null"
        if is_of_clang(classes):
            return self._printed.ast_node(address)
        if is_value(classes):
            return self._value(address, classes)
        if is_type(classes):
            if self._has_ir_types:
                return self._type(address, _MAX_DEPTH)
            return self._printed.type(address)
        return self._node(address) if "llvm::SDNode" in classes else ""

    @cached_property
    def _cxx(self) -> CxxLibrary:
        definitions = Symbols(self._target).definitions
        return with_llvms_cxx(self._target.GetTriple() or "", definitions).cxx

    @cached_property
    def _has_ir_types(self) -> bool:
        """Whether debug info has LLVM's own classes and enums. A plugin's has few or none."""
        enums = ("llvm::Type::TypeID", "llvm::Value::ValueTy", "llvm::Instruction::BinaryOps")
        classes = map(self._target.FindFirstType, ("llvm::Type", "llvm::Value"))
        return all(each.GetNumberOfFields() for each in classes) and all(map(self._enum, enums))

    def _member(self, address: int, class_name: str, name: str) -> lldb.SBValue:
        declared = self._target.FindFirstType(class_name)
        place = lldb.SBAddress(address, self._target)
        whole = self._target.CreateValueFromAddress("object", place, declared)
        return whole.GetNonSyntheticValue().GetChildMemberWithName(name)

    def _number(self, address: int, class_name: str, name: str) -> int:
        return int(self._member(address, class_name, name).GetValueAsUnsigned(0))

    def _enum(self, name: str) -> dict[int, str]:
        """Return an enum's names by value. The numbering differs between releases."""
        if name not in self._enums:
            listed = self._target.FindFirstType(name).GetEnumMembers()
            members = map(listed.GetTypeEnumMemberAtIndex, range(listed.GetSize()))
            self._enums[name] = {
                member.GetValueAsUnsigned(): member.GetName()
                for member in members
                if not member.GetName().endswith(_RANGE_MARKERS)
            }
        return self._enums[name]

    def _contained_types(self, address: int, depth: int) -> list[str]:
        count = self._number(address, "llvm::Type", "NumContainedTys")
        array = self._number(address, "llvm::Type", "ContainedTys")
        inner = self._memory.words(array, min(count, _MAX_PARTS))
        parts = [self._type(part, depth - 1) if depth else "..." for part in inner]
        return [*parts, "..."] if count > _MAX_PARTS else parts

    def _type(self, address: int, depth: int) -> str:
        identifier = self._member(address, "llvm::Type", "ID").GetValue() or ""
        if not identifier.endswith("TyID"):
            return _UNKNOWN
        kind = identifier.removesuffix("TyID")
        data = self._number(address, "llvm::Type", "SubclassData")
        if kind == "Integer":
            return f"i{data}"
        if kind == "Pointer" and data:
            return f"ptr addrspace({data})"
        if kind not in _COMPOUND_TYPES:
            return _SPELLINGS.get(kind, kind.lower())
        parts = self._contained_types(address, depth)
        if kind == "Struct":
            return f"{{ {', '.join(parts)} }}"
        first = parts[0] if parts else _UNKNOWN
        if kind == "Function":
            parameters = [*parts[1:], "..."] if data else parts[1:]  # the data say "variadic"
            return f"{first} ({', '.join(parameters)})"
        if kind == "Array":
            length = self._member(address, "llvm::ArrayType", "NumElements").GetValue()
            return f"[{length or _UNKNOWN} x {first}]"
        length = self._member(address, "llvm::VectorType", "ElementQuantity").GetValue()
        scale = "vscale x " if kind == "ScalableVector" else ""
        return f"<{scale}{length or _UNKNOWN} x {first}>"

    def _kind(self, address: int) -> tuple[str, bool]:
        """Return the name of a Value's class or opcode, and whether it is an instruction."""
        number = self._number(address, "llvm::Value", "SubclassID")
        kinds = self._enum("llvm::Value::ValueTy")
        first = next((value for value, name in kinds.items() if name == "InstructionVal"), None)
        if first is None or number < first:
            return kinds.get(number, "Value").removesuffix("Val"), False
        opcode = number - first
        for group in _OPCODE_ENUMS:
            if name := self._enum(f"llvm::Instruction::{group}Ops").get(opcode):
                return name.lower(), True
        return f"opcode {opcode}", True

    def _value(self, address: int, classes: list[str]) -> str:
        if not self._ir and (layout := calibrate(self._memory, [address])):
            self._ir = IR(self._memory, layout)
        listed = self._ir.identify(address) if self._ir else None
        if self._ir and listed and listed.kind is not ObjectKind.MODULE:
            return self._listed(self._ir, listed)
        if not self._has_ir_types:
            return self._printed.unlisted_value(address, needs_parent(classes))
        kind, is_instruction = self._kind(address)
        type_name = self._type_of(address)
        if type_name == _UNKNOWN:
            return "<not a valid Value>"
        if is_instruction or needs_parent(classes) or kind in ("Function", "BasicBlock"):
            return f"{type_name} {kind} {UNLISTED}"
        return f"{type_name} {kind}"

    def _type_of(self, value: int) -> str:
        return self._type(self._number(value, "llvm::Value", "VTy"), _MAX_DEPTH)

    def _instruction(self, instruction: IRObject, name: str | None) -> str:
        if not self._has_ir_types:
            return self._printed.instruction(instruction) or (f"%{name}" if name else "instruction")
        opcode, _ = self._kind(instruction.address)
        type_name = self._type_of(instruction.address)
        assignment = f"%{name} = " if name else ""
        return f"{assignment}{opcode}" + ("" if type_name == "void" else f" {type_name}")

    def _listed(self, ir: IR, value: IRObject) -> str:
        name = ir.name(value)
        if value.kind is ObjectKind.FUNCTION:
            blocks = len(ir.blocks(value.address).nodes)
            body = f"{blocks} block(s)" if blocks else "declaration"
            return f"@{name or _UNNAMED}, {body}"
        function = ir.function_of(value)
        function_name = ir.name(function) if function else None
        place = f"in @{function_name or _UNNAMED}"
        if value.kind is ObjectKind.BLOCK:
            return f"block %{name} {place}" if name else f"block {_UNNAMED} {place}"
        return f"{self._instruction(value, name)} {place}"

    def _operation(self, address: int) -> str:
        operation = self._operations.identify(address)
        return self._printed.operation(operation) if operation else UNLISTED

    def _node(self, address: int) -> str:
        node_type = self._member(address, "llvm::SDNode", "NodeType")
        if not node_type.IsValid():  # the class is only declared, and 0 would mean "deleted"
            return ""
        opcode = node_type.GetValueAsSigned(0)
        if opcode == DELETED_NODE:
            return DELETED
        if opcode < 0:
            name = f"machine opcode {~opcode}"
        else:
            name = self._enum("llvm::ISD::NodeType").get(opcode, f"target opcode {opcode}")
        operands = self._number(address, "llvm::SDNode", "NumOperands")
        return f"{name}, {operands} operand(s)"

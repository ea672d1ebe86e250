"""The Report. Its JSON form is a contract: fields are only ever added. See docs/report.md."""

from __future__ import annotations

from dataclasses import dataclass, field

from lldb_helpers.report.sdnodes import SDNode
from lldb_helpers.report.worklists import ForwardRef, Worklist

SCHEMA = 1
SIGNATURE_VERSION = 1
CERTAIN, LIKELY = "certain", "likely"


@dataclass
class Function:
    name: str | None = None
    demangled: str | None = None
    source: str | None = None
    confidence: str = LIKELY
    evidence: str = ""
    ir: str | None = None
    ir_complete: bool = False
    line: int | None = None  # in `ir`, from 1: the instruction that was being worked on


@dataclass
class Finding:
    function: str | None = None  # None for a module-level error
    message: str = ""
    instruction: str | None = None
    line: int | None = None  # of `instruction`, in the function's `ir`
    source: str | None = None
    details: list[str] = field(default_factory=list)


@dataclass
class BacktraceRow:
    frame: int = 0
    symbol: str | None = None
    module: str | None = None
    offset: str | None = None
    source: str | None = None
    repeats: int = 1


@dataclass
class Report:
    schema: int = SCHEMA
    kind: str = "none"
    message: str | None = None
    signal: str | None = None
    fault_address: str | None = None
    executable: str | None = None
    command: list[str] = field(default_factory=list)
    pass_name: str | None = None  # "pass" in JSON
    pass_class: str | None = None
    function: Function | None = None
    other_functions: list[Function] = field(default_factory=list)  # broken as well
    findings: list[Finding] = field(default_factory=list)
    sdnodes: list[SDNode] = field(default_factory=list)
    machine_ir: str | None = None
    worklists: list[Worklist] = field(default_factory=list)
    forward_refs: list[ForwardRef] = field(default_factory=list)
    signature: str | None = None
    signature_version: int = SIGNATURE_VERSION
    stack_entries: list[str] = field(default_factory=list)  # LLVM's "Stack dump", outermost first
    backtrace: list[BacktraceRow] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)
    reproduces: bool | None = None  # whether the bundle's repro.sh did, when it was tried

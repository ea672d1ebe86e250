"""Turns the nodes of a DagAnalysis into the Report's records, which are not yet rated."""

from __future__ import annotations

import os
import re

from lldb_helpers.base.cxx_names import shorten
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.process.watch_state import state_of
from lldb_helpers.report.model import Function
from lldb_helpers.report.sdnodes import SDNode
from lldb_helpers.subjects.dag.analysis import DagAnalysis
from lldb_helpers.subjects.dag.history import Call, DeletionLog
from lldb_helpers.subjects.dag.in_frames import NodeReference
from lldb_helpers.subjects.dag.objects import Node
from lldb_helpers.subjects.dag.origin import origin_line
from lldb_helpers.subjects.dag.routines import DEALLOCATE_NODE
from lldb_helpers.subjects.dag.verifier import Problem
from lldb_helpers.subjects.evidence import Basis, Evidence
from lldb_helpers.subjects.ir.find import require_ir
from lldb_helpers.subjects.ir.records import claim_function_at
from lldb_helpers.subjects.ir.text import line_of
from lldb_helpers.subjects.protocol import Claim

_DOES_THE_DELETING = re.compile(r"SelectionDAG::(DeleteNode|RemoveDeadNode|allnodes_clear)")
_CALLS_SHOWN = 3  # from the outermost replacement on: enough to reach the combine that began it
_MAX_UNHELD = 20  # one broken link can make a problem for every node
_MAX_RECORDS = 100  # a runaway recursion holds nodes in thousands of frames


def _problem_text(analysis: DagAnalysis, problem: Problem) -> str:
    return problem.text.format(analysis.printer.name(problem.other) if problem.other else "")


def _caller_name(compiler: Compiler, call: Call) -> str:
    location = compiler.symbols.locate(call.pc - 1)
    return shorten(location.symbol or "") or location.module_and_offset


def _with_tail_calls(compiler: Compiler, calls: list[Call]) -> list[Call]:
    """Return the calls, with those that left no frame put back: their caller's code names them."""
    restored = []
    inner: str | None = f"{DEALLOCATE_NODE.name}(llvm::SDNode*)"
    for call in calls:
        if target := compiler.platform.arch.direct_callee(compiler.memory, call.pc):
            callee = compiler.symbols.locate(target)
            if callee.start == target and callee.symbol not in (None, inner):
                restored.append(Call(target + 1, []))  # as a return address, it lies just inside
        restored.append(call)
        inner = compiler.symbols.locate(call.pc - 1).symbol
    return restored


def _call_text(analysis: DagAnalysis, call: Call) -> str:
    text = _caller_name(analysis.compiler, call)
    if call.replaces:
        old, new = (analysis.printer.heads.former_opcode(copy) or "null" for copy in call.replaces)
        text += f"({old} -> {new})"
    if source := analysis.compiler.symbols.source(call.pc - 1):
        text += f" at {os.path.basename(source)}"
    return text


def _add_history(record: SDNode, analysis: DagAnalysis, node: Node) -> None:
    compiler = analysis.compiler
    deletion = state_of(compiler.snapshot.process, DeletionLog).deletion_of(node)
    if not deletion:
        return
    record.former_opcode = analysis.printer.heads.former_opcode(deletion.copy)
    calls = _with_tail_calls(compiler, deletion.calls)
    if not calls:
        return
    names = [_caller_name(compiler, call) for call in calls]
    deleter = next((at for at, name in enumerate(names) if not _DOES_THE_DELETING.search(name)), 0)
    outermost = max([deleter, *(at for at, call in enumerate(calls) if call.replaces)])
    record.deleted_by = names[deleter]
    record.deletion_stack = [_call_text(analysis, c) for c in calls[: outermost + _CALLS_SHOWN]]


def describe_node(analysis: DagAnalysis, node: Node, held: NodeReference | None = None) -> SDNode:
    """Return a node's record, as `held` has it."""
    printer = analysis.printer
    head = printer.heads.head(node)
    problems = [problem for problem in analysis.problems if problem.node == node.address]
    record = SDNode(
        address=hex(node.address),
        opcode=head.opcode,
        deleted=analysis.dag.is_deleted(node.address),
        text=printer.text(node),
        frame=held.frame.index if held else None,
        variable=held.where if held else None,
        name=printer.name(node.address),
        types=head.types.split(",") if head.types else [],
        operands=printer.operands(node),
        uses=len(analysis.dag.uses(node)[0]),
        ir_order=node.ir_order,
        source=printer.source(node),
        problems=[_problem_text(analysis, problem) for problem in problems],
    )
    if record.deleted:
        _add_history(record, analysis, node)
    return record


def node_records(analysis: DagAnalysis) -> list[SDNode]:
    """Return a record for each variable, and for each other notable node. The culprit is first."""
    culprit = [analysis.culprit.address] if analysis.culprit else []
    notable = [*culprit, *analysis.deleted, *(problem.node for problem in analysis.problems)]
    in_frames = {reference.address for reference in analysis.in_play}
    unheld = [address for address in dict.fromkeys(notable) if address not in in_frames]
    rows: list[tuple[int, NodeReference | None]] = [(ref.address, ref) for ref in analysis.in_play]
    rows += [(address, None) for address in unheld[:_MAX_UNHELD]]
    rows.sort(key=lambda row: row[0] not in culprit)
    if len(rows) > _MAX_RECORDS:
        rows.sort(key=lambda row: row[0] not in notable)
        analysis.compiler.warn(f"only {_MAX_RECORDS} of the {len(rows)} held nodes are listed")
        del rows[_MAX_RECORDS:]
    return [
        describe_node(analysis, node, held)
        for address, held in rows
        if (node := analysis.dag.read(address))
    ]


def claim_dag_function(analysis: DagAnalysis) -> Claim | None:
    """Return the function that the DAG was built from."""
    evidence = Evidence(Basis.HINT, "its DAG is in use")
    return claim_function_at(analysis.compiler, analysis.dag.function, evidence)


def add_origin(
    record: SDNode, address: int, analysis: DagAnalysis, function: Function
) -> int | None:
    """Put the instruction that a node came from in its record, and return its line."""
    # A deleted node that is merely lying about may be from the DAG of an earlier block.
    evidence = analysis.evidence_against(address)
    is_recent = not record.deleted or (evidence is not None and evidence.is_proof)
    node = analysis.dag.read(address)
    if not node or not is_recent:
        return None
    line = origin_line(require_ir(analysis.compiler), analysis.dag, node, record.opcode, function)
    if line and function.ir:
        record.instruction = line_of(function.ir, line)
    return line

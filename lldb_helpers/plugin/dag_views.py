"""A DagAnalysis as the commands show it: the nodes in play, one node, and the whole DAG."""

from __future__ import annotations

from collections.abc import Iterator

from lldb_helpers.base.terminal import RED, one_line, paint
from lldb_helpers.diagnosis.confidence import rated_nodes
from lldb_helpers.report.sdnodes import MARK, SDNode
from lldb_helpers.report.text import dag as dag_text
from lldb_helpers.report.text.dag_graph import Edge, Highlight, Vertex
from lldb_helpers.subjects.dag.analysis import DagAnalysis
from lldb_helpers.subjects.dag.objects import Node
from lldb_helpers.subjects.dag.origin import current_block
from lldb_helpers.subjects.dag.records import (
    add_origin,
    claim_dag_function,
    describe_node,
    node_records,
)
from lldb_helpers.subjects.ir.find import require_ir
from lldb_helpers.subjects.ir.repair import function_label

# Each keeps its part to about a screen.
_TREE_DEPTH = 6
_TREE_LINES = 60
_MAX_USERS = 40
_MAX_FLAGGED = 50


def _rated(analysis: DagAnalysis, records: list[SDNode]) -> list[SDNode]:
    """Return the records, of which the culprit's come first, with its confidence."""
    evidence = analysis.culprit.evidence if analysis.culprit else None
    return rated_nodes(records, evidence, analysis.compiler.snapshot.integrity)


def _add_origin(analysis: DagAnalysis, record: SDNode, address: int) -> None:
    if claim := claim_dag_function(analysis):
        add_origin(record, address, analysis, claim.function)


def in_play_lines(analysis: DagAnalysis, colour: bool) -> list[str]:
    """Return what `sdnode` shows: the culprit and the flags, then the nodes that frames hold."""
    records = _rated(analysis, node_records(analysis))
    if analysis.culprit:
        _add_origin(analysis, records[0], analysis.culprit.address)
    summary = dag_text.summary_lines(records, colour)
    lines = [*summary, ""] if summary else []
    if records:
        records.sort(key=lambda record: (record.frame is None, record.frame))
        lines += dag_text.node_table(records, colour)
    else:
        lines.append("No frame holds a node; try `dag-dump`.")
    if analysis.leftovers:
        places = ", ".join(f"{ref.where} (#{ref.frame.index})" for ref in analysis.leftovers)
        note = "Left out, as their nodes are gone, which is normal once the code has done with them"
        lines += ["", one_line(f"{note}: {places}")]
    return lines


def _tree(analysis: DagAnalysis, node: Node, depth: int, seen: set[int]) -> Iterator[str]:
    seen.add(node.address)
    yield "  " * depth + analysis.printer.text(node)
    if analysis.dag.is_deleted(node.address):
        return
    for use in analysis.dag.operands(node):
        operand = analysis.dag.node(use.node)
        if operand and use.node not in seen and not analysis.printer.is_inline(use.node):
            if depth == _TREE_DEPTH or len(seen) >= _TREE_LINES:
                yield "  " * (depth + 1) + "..."
                return
            yield from _tree(analysis, operand, depth + 1, seen)


def _user_text(analysis: DagAnalysis, address: int) -> str:
    if user := analysis.dag.node(address):
        return analysis.printer.text(user)
    on_stack = analysis.compiler.stack.holds(address)
    return f"{address:#x}: {'a HandleSDNode' if on_stack else 'outside the DAG'}"


def _user_lines(analysis: DagAnalysis, node: Node) -> list[str]:
    listed, _ = analysis.dag.uses(node)
    unlisted = [use for use in analysis.dag.operand_slots.values() if use.node == node.address]
    users = list(dict.fromkeys(use.user for use in listed + unlisted))
    if not users:
        return ["No users."]
    lines = ["Users:", *(one_line(f"  {_user_text(analysis, u)}") for u in users[:_MAX_USERS])]
    if len(users) > _MAX_USERS:
        lines.append(f"  and {len(users) - _MAX_USERS} more")
    return lines


def node_lines(analysis: DagAnalysis, node: Node, colour: bool) -> list[str]:
    """Return what `sdnode WHAT` shows: the node's flags, its tree of operands and its users."""
    record = describe_node(analysis, node)
    _add_origin(analysis, record, node.address)
    is_listed = record.deleted or node.address in analysis.dag.live
    state = "" if is_listed else ", not in the DAG's list"
    return [
        *dag_text.flag_lines(record, colour),
        *map(one_line, _tree(analysis, node, 0, set())),
        "",
        f"{record.name} is at {record.address}{state}",
        *dag_text.origin_lines(record),
        *_user_lines(analysis, node),
    ]


def title(analysis: DagAnalysis) -> str:
    """Return the DAG's heading, with its function and its block."""
    ir = require_ir(analysis.compiler)
    heading = "SelectionDAG"
    if function := ir.identify(analysis.dag.function):
        heading += f" of {function_label(ir, function)}"
    block = current_block(ir, analysis.dag)
    if block and (name := ir.name(block)):
        heading += f", block %{name}"
    return f"{heading}: {len(analysis.dag.live):,} nodes"


def _states(analysis: DagAnalysis) -> dict[int, Highlight]:
    """Return the state of each node that isn't healthy. A later one here overrides an earlier."""
    states = {problem.node: Highlight.DAMAGED for problem in analysis.problems}
    if analysis.culprit:
        states[analysis.culprit.address] = Highlight.CULPRIT
    states.update(dict.fromkeys(analysis.deleted, Highlight.DELETED))
    return states


def _nodes_at(analysis: DagAnalysis, addresses: list[int]) -> list[Node]:
    return [node for address in dict.fromkeys(addresses) if (node := analysis.dag.read(address))]


def _all_nodes(analysis: DagAnalysis) -> list[Node]:
    return _nodes_at(analysis, [*analysis.dag.live, *analysis.deleted])


def dump_lines(analysis: DagAnalysis, colour: bool) -> list[str]:
    """Return a line for every node, marked if it is the culprit or is flagged."""
    analysis.printer.prefetch_all()
    states, root = _states(analysis), analysis.dag.root
    lines = []
    for node in _all_nodes(analysis):
        is_flagged = node.address in states
        mark = "!!" if is_flagged else "  "
        if analysis.evidence_against(node.address):
            mark = MARK
        notes = []
        if source := analysis.printer.source(node):
            notes.append(source)
        if node.address == root:
            notes.append("root")
        line = f"  {mark}  {analysis.printer.text(node)}"
        if notes:
            line += f"  ; {', '.join(notes)}"
        lines.append(paint(one_line(line), RED, colour and is_flagged))
    return lines


def check_lines(analysis: DagAnalysis, colour: bool) -> list[str]:
    """Return what follows the dump: the culprit, the flags, and whether the DAG is sound."""
    notable = sorted(_states(analysis), key=lambda address: not analysis.evidence_against(address))
    shown = _nodes_at(analysis, notable[:_MAX_FLAGGED])
    records = _rated(analysis, [describe_node(analysis, node) for node in shown])
    lines = dag_text.summary_lines(records, colour)
    if len(notable) > _MAX_FLAGGED:
        lines.append(f"and {len(notable) - _MAX_FLAGGED} more")
    if analysis.is_mid_update:
        lines.append("Not checked: the DAG is being relinked. Step out, and try again.")
    elif not analysis.problems:
        lines.append("Checked: the DAG's operands and use lists are sound.")
    return lines


def _edges(analysis: DagAnalysis, node: Node, keys: dict[int, int]) -> list[Edge]:
    edges = []
    for index, use in enumerate(analysis.dag.operands(node)):
        if use.node in keys and (operand := analysis.dag.read(use.node)):
            types = (analysis.printer.heads.head(operand).types or "").split(",")
            value_type = types[use.result] if use.result < len(types) else None
            edges.append(Edge(keys[use.node], f" {index}", value_type))
    return edges


def vertices(analysis: DagAnalysis) -> list[Vertex]:
    """Return the DAG as a graph to draw."""
    printer, states, nodes = analysis.printer, _states(analysis), _all_nodes(analysis)
    keys = {node.address: key for key, node in enumerate(nodes)}
    drawn = []
    for node in nodes:
        head, state = printer.heads.head(node), states.get(node.address)
        lines = [
            printer.opcode(node) + head.details,
            f"{printer.name(node.address)}: {head.types or '?'}",
        ]
        edges = []
        if state != Highlight.DELETED:
            edges = _edges(analysis, node, keys)
        elif former := describe_node(analysis, node).former_opcode:
            lines.append(f"was {former}")
        drawn.append(Vertex(keys[node.address], lines, state, edges))
    return drawn

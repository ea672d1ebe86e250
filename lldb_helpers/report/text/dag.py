"""Shows SDNodes."""

from __future__ import annotations

from lldb_helpers.base.terminal import BOLD, RED, one_line, paint, table
from lldb_helpers.report.kinds import Kind, NodeKind
from lldb_helpers.report.model import Report
from lldb_helpers.report.sdnodes import MARK, SDNode
from lldb_helpers.report.text.words import LINE_WIDTH, clipped, more_in_lldb

_FLAG = "!!"  # starts each line about a node that is deleted or damaged
_REPORT_ROWS = 8  # the table shares one screen with the function's IR
_OPERANDS_WIDTH = 60  # a TokenFactor or a BUILD_VECTOR may have hundreds


def _margin(node: SDNode) -> str:
    """Return the sign in front of a node's row: it is flagged, the culprit, or neither."""
    if node.deleted or node.problems:
        return _FLAG
    return MARK if node.confidence else ""


def node_table(nodes: list[SDNode], colour: bool) -> list[str]:
    """Return the lines of a table with a row for each node."""
    rows = [
        (
            _margin(node),
            None if node.frame is None else f"#{node.frame}",
            node.variable,
            node.name,
            node.opcode or "?",
            ",".join(node.types),
            clipped(", ".join(node.operands), _OPERANDS_WIDTH),
            node.uses,
        )
        for node in nodes
    ]
    headers = ("", "frame", "variable", "node", "opcode", "types", "operands", "uses")
    lines = table(headers, rows).split("\n")
    return [paint(line, RED, colour and line.startswith(_FLAG)) for line in lines]


def _flag_line(text: str, colour: bool) -> str:
    return paint(one_line(f"{_FLAG} {text}"), RED, colour)


def _deletion_lines(node: SDNode, colour: bool) -> list[str]:
    """Return what is known of a deleted node: what it was, what is left, and who deleted it."""
    headline = f"{node.name} ({node.address}) is a DELETED_NODE"
    if node.former_opcode:
        headline += f": was `{node.former_opcode}`, deleted by {node.deleted_by or 'unknown code'}"
    survivors = []
    if node.types:
        survivors.append(f"types {','.join(node.types)}")
    survivors.append(f"IR order {node.ir_order}")
    if node.source:
        survivors.append(f"location {node.source}")
    facts = [f"what survives: {', '.join(survivors)}"]
    if node.deletion_stack:
        innermost, *callers = node.deletion_stack
        facts.append(f"  in {innermost}")
        facts += [f"from {caller}" for caller in callers]
    return [_flag_line(headline, colour), *(f"   {one_line(fact)}" for fact in facts)]


def flag_lines(node: SDNode, colour: bool) -> list[str]:
    """Return what is wrong with a node; empty for a healthy one."""
    lines = _deletion_lines(node, colour) if node.deleted else []
    return lines + [_flag_line(f"{node.name}: {problem}", colour) for problem in node.problems]


def origin_lines(node: SDNode) -> list[str]:
    """Return the IR instruction and the place in the source that a node came from."""
    facts = []
    if node.instruction:
        facts.append(f"from {clipped(node.instruction, LINE_WIDTH)}")
    if node.source and not node.deleted:  # a deleted node's is among its flag lines
        facts.append(f"at {node.source}")
    return [f"  {one_line(fact)}" for fact in facts]


def _culprit_lines(node: SDNode, colour: bool) -> list[str]:
    """Return a node's text, the evidence against it and its origin; empty if it is no culprit."""
    if not node.confidence:
        return []
    return [
        paint(f"Node: {one_line(clipped(node.text or '', LINE_WIDTH))}", BOLD, colour),
        f"  {one_line(f'{node.confidence}: {node.evidence}')}",
        *origin_lines(node),
    ]


def summary_lines(nodes: list[SDNode], colour: bool) -> list[str]:
    """Return the lines about the culprit, then those about each flagged node, once."""
    if not nodes:
        return []
    lines = _culprit_lines(nodes[0], colour)
    by_address = {node.address: node for node in nodes}
    for node in by_address.values():
        lines += flag_lines(node, colour)
    return lines


def dag_section_lines(report: Report, colour: bool) -> list[str]:
    """Return the text report's section, after a blank line; empty if there is nothing to show."""
    nodes = [node for node in report.sdnodes if node.kind == NodeKind.SDNODE]
    if not nodes:
        return []
    summary = summary_lines(nodes, colour)
    lines = ["", *summary] if summary else []
    if summary and report.kind == Kind.ISEL:
        return lines  # the one node is the answer
    lines += ["", *node_table(nodes[:_REPORT_ROWS], colour)]
    if len(nodes) > _REPORT_ROWS:
        lines.append(more_in_lldb(len(nodes) - _REPORT_ROWS, "sdnode"))
    return lines

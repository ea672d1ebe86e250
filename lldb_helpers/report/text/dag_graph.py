"""Draws a SelectionDAG with Graphviz."""

from __future__ import annotations

from typing import NamedTuple

from lldb_helpers.base.enums import TextEnum
from lldb_helpers.report.text.graphviz import label_text, write_dot
from lldb_helpers.report.text.words import clipped


class Highlight(TextEnum):
    """Why a node stands out in the picture."""

    CULPRIT = "culprit"
    DELETED = "deleted"
    DAMAGED = "damaged"


_FILLS: dict[Highlight | None, str] = {
    Highlight.CULPRIT: "#ffd54f",  # yellow
    Highlight.DELETED: "#ff8a80",  # red
    Highlight.DAMAGED: "#ffcc99",  # orange
    None: "#f5f5f5",  # grey
}
_EDGE_STYLES = {
    "ch": 'color="#1565c0", style=dashed',
    "glue": 'color="#6a1b9a", style=bold',
}
_LABEL_WIDTH = 48  # one wide box would spread out its whole row


class Edge(NamedTuple):
    """An arrow from a node to one of its operands."""

    target: int  # the operand's `key`
    label: str
    value_type: str | None


class Vertex(NamedTuple):
    """The box that stands for one node."""

    key: int
    lines: list[str]
    state: Highlight | None  # None for an ordinary node
    edges: list[Edge]


def _quoted(lines: list[str]) -> str:
    """Return a label in which Graphviz shows these lines as they are."""
    return '"' + "\\n".join(map(label_text, lines)) + '"'


def _vertex_line(vertex: Vertex) -> str:
    label = _quoted([clipped(line, _LABEL_WIDTH) for line in vertex.lines])
    attributes = [f"label={label}", f'fillcolor="{_FILLS[vertex.state]}"']
    if vertex.state:
        attributes.append("penwidth=2.5")
    return f"  n{vertex.key} [{', '.join(attributes)}];"


def _edge_line(user: Vertex, edge: Edge) -> str:
    attributes = [f"label={_quoted([edge.label])}"]
    if edge.value_type in _EDGE_STYLES:
        attributes.append(_EDGE_STYLES[edge.value_type])
    return f"  n{user.key} -> n{edge.target} [{', '.join(attributes)}];"


def _dag_dot_source(title: str, vertices: list[Vertex]) -> str:
    """Return the graph in DOT. As in LLVM's own, arrows go up from a user to its operands."""
    lines = [
        "digraph dag {",
        f'  graph [rankdir=BT, labelloc=b, fontname="Helvetica", label={_quoted([title])}];',
        '  node [shape=box, style="rounded,filled", fontname="Helvetica", fontsize=11];',
        '  edge [fontname="Helvetica", fontsize=9];',
    ]
    for vertex in vertices:
        lines.append(_vertex_line(vertex))
        lines += [_edge_line(vertex, edge) for edge in vertex.edges]
    return "\n".join([*lines, "}\n"])


def write_graph(path: str, title: str, vertices: list[Vertex]) -> None:
    """Write a SelectionDAG to `path`, as `write_dot` does."""
    write_dot(path, _dag_dot_source(title, vertices))

"""Shows a control-flow graph, as a table and as a picture."""

from __future__ import annotations

from typing import NamedTuple

from lldb_helpers.base.terminal import table
from lldb_helpers.report.text.graphviz import label_text
from lldb_helpers.report.text.words import clipped, counted, end_lines

_LINE_WIDTH = 64  # one wide box would spread out its whole row
_LINES_AT_EACH_END = 10  # of a long block
_CONDITION_WIDTH = 24  # a switch can have hundreds of cases for one block
_FILL = "#f5f5f5"  # grey
_FAULT_FILL = "#ff8a80"  # red
_BACK_EDGE = 'color="#1565c0", fontcolor="#1565c0", style=bold'


class Successor(NamedTuple):
    """An edge out of a block."""

    name: str
    condition: str  # such as `true` or a switch's cases; empty if there is none


class Block(NamedTuple):
    """A basic block."""

    name: str
    instructions: list[str]
    terminator: str | None  # its opcode; None if the block lacks one
    successors: list[Successor]


class _Search(NamedTuple):
    """What a depth-first search from the entry finds."""

    reached: set[str]
    back_edges: set[tuple[str, str]]


def _search(blocks: list[Block]) -> _Search:
    successors = {block.name: iter(block.successors) for block in blocks}
    found = _Search({blocks[0].name}, set())
    path = {blocks[0].name: None}  # a stack that can be searched quickly
    while path:
        current = next(reversed(path))
        successor = next(successors.get(current, iter(())), None)
        if successor is None:
            del path[current]
        elif successor.name in path:
            found.back_edges.add((current, successor.name))
        elif successor.name not in found.reached:
            found.reached.add(successor.name)
            path[successor.name] = None
    return found


def _faults(block: Block, names: set[str]) -> list[str]:
    """Return what is wrong with a block, in a function whose blocks have these names."""
    faults = [] if block.terminator else ["no terminator"]
    strays = [each.name for each in block.successors if each.name not in names]
    return faults + [f"{name} is not in this function" for name in strays]


def _successor_text(successor: Successor, is_back_edge: bool) -> str:
    notes = [clipped(successor.condition, _CONDITION_WIDTH), "back edge" if is_back_edge else ""]
    note = "; ".join(filter(None, notes))
    return f"{successor.name} ({note})" if note else successor.name


def cfg_title(function: str, blocks: list[Block]) -> str:
    """Return a line on the graph's size."""
    edges = sum(len(block.successors) for block in blocks)
    return f"{function}: {counted(len(blocks), 'block')}, {counted(edges, 'edge')}"


def cfg_table(blocks: list[Block]) -> str:
    """Return a row for each block."""
    found, names = _search(blocks), {block.name for block in blocks}
    rows = []
    for block in blocks:
        successors = ", ".join(
            _successor_text(each, (block.name, each.name) in found.back_edges)
            for each in block.successors
        )
        notes = _faults(block, names) + ([] if block.name in found.reached else ["unreachable"])
        size = len(block.instructions)
        rows.append([block.name, size, block.terminator, successors, "; ".join(notes)])
    headers = ["block", "size", "ends in", "successors", "note"]
    if any(row[-1] for row in rows):
        return table(headers, rows)
    return table(headers[:-1], [row[:-1] for row in rows])  # no block has a note


def _box_label(block: Block, notes: list[str]) -> str:
    lines = [line for each in block.instructions for line in f"  {each}".split("\n")]
    left_out = len(lines) - 2 * _LINES_AT_EACH_END
    lines = end_lines(lines, _LINES_AT_EACH_END, f"  ; ... {left_out} more")
    lines = [f"{block.name[1:]}:", *lines, *(f"  ; {note}" for note in notes)]
    # Graphviz ends a line that is set to the left with \l.
    return "".join(label_text(clipped(line, _LINE_WIDTH)) + "\\l" for line in lines)


def cfg_dot_source(title: str, blocks: list[Block]) -> str:
    """Return the graph in DOT."""
    found = _search(blocks)
    keys = {block.name: key for key, block in enumerate(blocks)}
    names = set(keys)
    lines = [
        "digraph cfg {",
        f'  graph [labelloc=t, fontname="Helvetica", label="{label_text(title)}"];',
        '  node [shape=box, fontname="Courier", fontsize=10, margin="0.15,0.08"];',
        '  edge [fontname="Helvetica", fontsize=9];',
    ]
    for key, block in enumerate(blocks):
        faults, is_reached = _faults(block, names), block.name in found.reached
        label = _box_label(block, faults if is_reached else [*faults, "unreachable"])
        style = "rounded,filled" if is_reached else "rounded,filled,dashed"
        fill = _FAULT_FILL if faults else _FILL
        lines.append(f'  b{key} [label="{label}", style="{style}", fillcolor="{fill}"];')
        for name, condition in block.successors:
            attributes = [f'label=" {label_text(clipped(condition, _CONDITION_WIDTH))} "']
            if (block.name, name) in found.back_edges:
                attributes.append(_BACK_EDGE)
            if name in keys:
                lines.append(f"  b{key} -> b{keys[name]} [{', '.join(attributes)}];")
    return "\n".join([*lines, "}\n"])

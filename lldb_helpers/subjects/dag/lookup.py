"""The node that a user means by a name, a variable, a register or an address."""

from __future__ import annotations

import re

from lldb_helpers.base.errors import HelperError
from lldb_helpers.process.stack import Frame
from lldb_helpers.process.variables import address_of, lookup, parse_address, variable_named
from lldb_helpers.subjects.dag.analysis import DagAnalysis
from lldb_helpers.subjects.dag.in_frames import entry_arguments, nodes_of
from lldb_helpers.subjects.dag.objects import Node

_SHORT_NAME = re.compile(r"[tn]\d+")


def _address(analysis: DagAnalysis, frames: list[Frame], what: str) -> int:
    if _SHORT_NAME.fullmatch(what):
        if address := analysis.named(what):
            return address
        if all(variable_named(frame, what) is None for frame in frames):
            raise HelperError(f"the DAG has no node {what}; `dag-dump` shows those that it has")
    if address := entry_arguments(frames[0]).get(what):
        return address
    if parse_address(what) is None and (typed := nodes_of(analysis.dag, lookup(frames, what)[1])):
        return typed[""]
    return address_of(frames, what)


def named_node(analysis: DagAnalysis, frames: list[Frame], what: str) -> Node:
    """Return the node that `what` stands for. The address of an operand stands for its user."""
    address = _address(analysis, frames, what)
    use = analysis.dag.operand_slots.get(address)
    node = analysis.dag.node(use.user if use else address)
    if not node:
        state = "not a node of the current DAG" if address else "null"
        raise HelperError(f"{what} is {state}; `sdnode` shows the nodes that the frames hold")
    return node

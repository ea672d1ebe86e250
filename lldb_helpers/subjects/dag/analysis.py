"""What is going on in a SelectionDAG: the nodes in play, the deleted ones, and the culprit."""

from __future__ import annotations

import re
from functools import cached_property
from typing import NamedTuple

from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.process.disassembly import slots_just_used
from lldb_helpers.process.scan import reachable_pointers
from lldb_helpers.process.stack import Frame, values_by_frame
from lldb_helpers.report.kinds import Kind
from lldb_helpers.subjects.dag.in_frames import Holder, NodeReference, nodes_in_frame
from lldb_helpers.subjects.dag.objects import Dag, dag_at
from lldb_helpers.subjects.dag.printing import NodePrinter
from lldb_helpers.subjects.dag.type_legalizer import node_being_legalized
from lldb_helpers.subjects.dag.verifier import Problem, check_dag
from lldb_helpers.subjects.evidence import Basis, Evidence
from lldb_helpers.subjects.ir.find import find_ir

_CANNOT_SELECT = re.compile(
    r"Cannot select: (?:(?P<node>0x[0-9a-f]+|t\d+): |intrinsic %(?P<intrinsic>[\w.]+))"
)
_SAYS_DELETED = re.compile(r"DELETED_NODE|[Dd]eleted [Nn]ode")
_REPLACING = re.compile(r"llvm::SelectionDAG::ReplaceAllUses")
_UNHASHING = re.compile(r"llvm::SelectionDAG::RemoveNodeFromCSEMaps")
_RELINKING = re.compile(
    r"llvm::(SDUse::(set|addToList|removeFromList)|SDNode::addUse|ilist_base<|SelectionDAG::"
    r"(clear|allnodes_clear)\()"
)
_RELINKING_DEPTH = 12  # unoptimised, those functions call several small ones
# Most of what is in slots is left over, so only a few are shown, from the innermost frames.
_FRAMES_WITH_SLOTS = 2
_SLOTS_PER_FRAME = 4


class NodeCulprit(NamedTuple):
    """A node, and why it is the one at fault."""

    address: int
    evidence: Evidence


def find_dag(compiler: Compiler, frames: list[Frame]) -> Dag | None:
    """Return the DAG that the frames lead to. One whose function is gone is a leftover."""
    for address in reachable_pointers(compiler.memory, values_by_frame(frames)):
        if dag := dag_at(compiler.memory, address):
            ir = find_ir(compiler, hint=dag.function)
            if ir and ir.identify(dag.function):
                return dag
    return None


def _is_one_node(references: list[NodeReference]) -> bool:
    return len({reference.address for reference in references}) == 1


def _is_misuse(reference: NodeReference) -> bool:
    """Return whether a deleted node is a bug there, whether or not anything has failed yet."""
    frame, is_argument = reference.frame, reference.holder is Holder.ARGUMENT
    if _REPLACING.match(frame.symbol):
        return (is_argument and frame.is_at_entry) or reference.holder is Holder.ITERATOR
    return is_argument and bool(_UNHASHING.match(frame.symbol))


def _held(reference: NodeReference, basis: Basis) -> NodeCulprit:
    return NodeCulprit(reference.address, Evidence(basis, f"{reference.place} holds it"))


class DagAnalysis:
    """One DAG, as the frames and the failure of one stop bear on it."""

    def __init__(self, stop: Stop, dag: Dag) -> None:
        self.compiler = stop.compiler
        self.dag = dag
        self.printer = NodePrinter(stop.compiler, dag)
        self._frames = stop.frames
        self._kind = stop.kind
        self._message = stop.message or ""
        # Before any call: the expression evaluator makes lldb forget its frames.
        by_frame = (nodes_in_frame(dag, frame) for frame in self._frames)
        self._by_frame = [references for references in by_frame if references]
        self._references = [ref for references in self._by_frame for ref in references]
        self._has_failed = self._kind not in (Kind.NONE, Kind.HANG)
        innermost = stop.compiler.stack.frames[:_RELINKING_DEPTH]
        self.is_mid_update = not self._has_failed and any(
            _RELINKING.search(frame.symbol) for frame in innermost
        )

    @cached_property
    def problems(self) -> list[Problem]:
        """What is wrong with the DAG's links, unless they are just being changed."""
        return [] if self.is_mid_update else check_dag(self.dag)

    def _at_hand(self, in_one_frame: list[NodeReference]) -> list[NodeReference]:
        """Return the references that the frame is using: a slot only if its code just named it."""
        surer = [reference for reference in in_one_frame if reference.holder is not Holder.SLOT]
        if surer or not in_one_frame:
            return surer
        used = slots_just_used(self.compiler.snapshot, in_one_frame[0].frame)
        return [reference for reference in in_one_frame if reference.address in used]

    @cached_property
    def _misused(self) -> list[NodeReference]:
        """The deleted nodes that are held where that is a bug, or in the frame that failed.

        Healthy code holds deleted nodes all the time, in variables that it has done with.
        """
        by_frame = [
            [reference for reference in references if self.dag.is_deleted(reference.address)]
            for references in self._by_frame
        ]
        if misused := [ref for references in by_frame for ref in references if _is_misuse(ref)]:
            return misused
        if not self._has_failed or self._kind == Kind.ISEL or not by_frame:
            return []
        if not _SAYS_DELETED.search(self._message):
            return self._at_hand(by_frame[0])
        innermost = next((references for references in by_frame if references), [])
        return innermost if len(innermost) == 1 else self._at_hand(innermost)

    @cached_property
    def deleted(self) -> list[int]:
        """The deleted nodes that are still in use."""
        suspects = [reference.address for reference in self._misused]
        for problem in self.problems:
            suspects += [problem.other, problem.node] if problem.other else [problem.node]
        return [address for address in dict.fromkeys(suspects) if self.dag.is_deleted(address)]

    def _is_leftover(self, reference: NodeReference) -> bool:
        return self.dag.is_deleted(reference.address) and reference.address not in self.deleted

    @property
    def leftovers(self) -> list[NodeReference]:
        """The variables that still hold a deleted node, which does no harm."""
        return [ref for ref in self._references if ref.is_typed and self._is_leftover(ref)]

    @cached_property
    def in_play(self) -> list[NodeReference]:
        """Each variable, and a register or a slot only for a node that nothing further in has."""
        shown = []
        seen = {reference.address for reference in self._references if reference.is_typed}
        notable = {*self.deleted, *([self.culprit.address] if self.culprit else [])}
        for depth, references in enumerate(self._by_frame):
            slots_left = _SLOTS_PER_FRAME if depth < _FRAMES_WITH_SLOTS else 0
            for reference in references:
                is_repeat = not reference.is_typed and reference.address in seen
                if is_repeat or self._is_leftover(reference):
                    continue
                if reference.holder is Holder.SLOT and reference.address not in notable:
                    if not slots_left:
                        continue
                    slots_left -= 1
                seen.add(reference.address)
                shown.append(reference)
        return shown

    def named(self, name: str) -> int | None:
        """Return the node that has a short name such as `t7`."""
        known = (*(ref.address for ref in self._references), *self.dag.live, *self.deleted)
        return next((address for address in known if self.printer.name(address) == name), None)

    def _misused_culprit(self) -> NodeCulprit:
        first = self._misused[0]
        is_known_bug = _is_misuse(first) or _SAYS_DELETED.search(self._message)
        is_proved = first.is_typed and _is_one_node(self._misused) and is_known_bug
        return _held(first, Basis.IN_USE if is_proved else Basis.HINT)

    def _unselectable(self) -> NodeCulprit | None:
        error = _CANNOT_SELECT.match(self._message)
        if not error:
            return None
        if label := error["node"]:
            address = self.named(label) if label.startswith("t") else int(label, 16)
            if address and address in self.dag.live:
                return NodeCulprit(address, Evidence(Basis.NAMED, "the error names it"))
            return None
        printer = self.printer
        calls = [n for n in printer.intrinsic_calls if printer.opcode(n) == error["intrinsic"]]
        if not calls:
            return None
        if len(calls) == 1:
            evidence = Evidence(Basis.NAMED, "the DAG's only call of that intrinsic")
        else:  # selection runs from the end of the list, and what it has selected is no call now
            evidence = Evidence(Basis.HINT, "the next such call to select")
        return NodeCulprit(calls[-1].address, evidence)

    def _being_legalized(self) -> NodeCulprit | None:
        address = node_being_legalized(self.dag, self._frames, self._message)
        if address is None:
            return None
        # It is found by ruling out the others, which proves nothing if some of them are lost.
        basis = Basis.HINT if self.problems else Basis.IN_USE
        return NodeCulprit(address, Evidence(basis, "the type legalizer is working on it"))

    def _innermost(self) -> NodeCulprit | None:
        for references in self._by_frame:
            live = [
                reference
                for reference in references
                if reference.address in self.dag.live and reference.holder is not Holder.SLOT
            ]
            if live:
                stands_out = live[0].is_typed or _is_one_node(live) or self._kind == Kind.ISEL
                return _held(live[0], Basis.HINT) if stands_out else None
        return None

    @cached_property
    def culprit(self) -> NodeCulprit | None:
        """The node at fault, by the best evidence that there is."""
        if self._misused:
            return self._misused_culprit()
        if not self._has_failed:
            return None
        if refused := self._unselectable() or self._being_legalized():
            return refused
        if self.deleted:
            return NodeCulprit(self.deleted[0], Evidence(Basis.HINT, "the DAG still refers to it"))
        return self._innermost()

    def evidence_against(self, address: int) -> Evidence | None:
        """Return the evidence, if that node is the culprit."""
        return self.culprit.evidence if self.culprit and self.culprit.address == address else None

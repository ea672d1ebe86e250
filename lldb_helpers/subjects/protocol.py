"""What a subject offers: one thing that a compiler works on, such as LLVM IR or a SelectionDAG.

A subject returns values. It never touches the Report, and never says how sure it is.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lldb_helpers.engines.routines import Routine
from lldb_helpers.llvm.stop import Outline, Stop
from lldb_helpers.process.hit import Hit
from lldb_helpers.report.kinds import Language, Phase
from lldb_helpers.report.model import Finding, Function, LtoModule, Operation, SourceLine
from lldb_helpers.report.sdnodes import SDNode
from lldb_helpers.report.worklists import ForwardRef, Worklist
from lldb_helpers.subjects.evidence import Evidence


class Unit(NamedTuple):
    """A validated object that the subject can print, such as a Function or a MachineFunction."""

    address: int
    evidence: Evidence | None = None  # that the compiler is working on it
    language: Language | None = None  # if not the subject's own, as where it is emitting LLVM IR


class Listing(NamedTuple):
    """Something as the compiler's own printer writes it."""

    text: str | None  # None if nothing could be printed; a warning then says why
    is_complete: bool
    marks: Collection[int] = ()  # the lines at fault, from 1


NOT_PRINTED = Listing(None, is_complete=False)
NO_FUNCTION = "there is no current function; try `ir-dump @NAME` or `ir-dump --module`"


class Verdict(NamedTuple):
    """What the compiler's own verifier says of a unit."""

    findings: list[Finding]
    finished: bool  # if not, there may be more


class Wanted(NamedTuple):
    """What a user asks `ir-dump` for."""

    what: str | None  # a name, a variable or an address
    whole_module: bool
    language: Language | None  # if no other will do


class OwnPass(NamedTuple):
    """A running pass that is not one of LLVM's managers'."""

    name: str
    function: str | None  # only if that is proved
    contents: Iterator[object]  # the instructions of what it is on, to be counted


class Claim(NamedTuple):
    """A function that a subject blames. Its record's confidence and evidence are left unset."""

    function: Function
    evidence: Evidence


class ModuleClaim(NamedTuple):
    """The same, for one of a link's modules."""

    module: LtoModule
    evidence: Evidence


class FrontEnd(NamedTuple):
    """Where clang's front end is, in its work and in the source."""

    phase: Phase
    location: str | None = None
    source_line: SourceLine | None = None
    instantiation_stack: Sequence[str] = ()


@dataclass(frozen=True)
class Contribution:
    """What one subject knows of a stop. `diagnosis.merge` has the rule that combines these."""

    outline: Outline | None = None  # where it knows better than `stop.outline`
    culprit: Claim | None = None
    clears_culprit: bool = False  # the subjects asked earlier were misled
    other_culprits: Sequence[Claim] = ()
    findings: Sequence[Finding] = ()
    sdnodes: Sequence[SDNode] = ()
    node_evidence: Evidence | None = None  # that the first of `sdnodes` is at fault
    machine_ir: str | None = None
    lto_module: ModuleClaim | None = None
    front_end: FrontEnd | None = None
    operation: Operation | None = None
    pattern: str | None = None
    outer_passes: Sequence[str] = ()
    worklists: Sequence[Worklist] = ()
    forward_refs: Sequence[ForwardRef] = ()
    next_steps: Sequence[str] = ()


class Subject(ABC):
    """One thing that a compiler works on. Only `explain` is required."""

    name: str
    # Set where its units are the functions of a language, which `ir-dump` prints.
    language: Language | None = None
    # Where `crash-catch` must stop, because the evidence is gone by the time of the fatal error.
    stops: Sequence[Routine] = ()
    verifier_stops: Sequence[Routine] = ()  # those of them at which `verifier-culprit` stops too

    def is_failing(self, hit: Hit) -> bool:
        """Return whether `hit`, which may be at one of `stops`, is a failure of this subject's."""
        return False

    def ends_earlier_failure(self, stop: Stop) -> bool:
        """Return whether the failure only passes on one that `is_failing` has seen."""
        return False

    def is_innermost(self, stop: Stop) -> bool:
        """Return whether the stop is in its own code, so that later subjects would be misled."""
        return False

    def find(self, stop: Stop) -> Sequence[Unit]:
        """Return the units that the selected frame is working on, the best attested first."""
        return []

    def why_no_unit(self, stop: Stop) -> str | None:
        """Return the error for a stop in its own work at which `find` gives nothing."""
        return None

    def units_by_name(self, stop: Stop) -> Mapping[str, Unit]:
        """Return the current unit and the rest of its module, in a front end's own language."""
        return {}

    def title(self, stop: Stop, unit: Unit) -> str | None:
        """Return the words for a unit in a sentence, or None if it is known to be gone."""
        return "the function"

    def print(self, stop: Stop, unit: Unit) -> Listing:
        """Return a unit's text."""
        return NOT_PRINTED

    def print_wanted(self, stop: Stop, wanted: Wanted) -> Listing | None:
        """Return what is wanted; None if it is to be sought in `units_by_name` or in LLVM IR."""
        return None

    def verify(self, stop: Stop, unit: Unit) -> Verdict | None:
        """Return what the verifier says of a unit, or None if none applies at this stop."""
        return None

    def verify_module(self, stop: Stop) -> Contribution | None:
        """Return all that its own verifier rejects now, if that and not LLVM's applies."""
        return None

    def own_pass(self, stop: Stop) -> OwnPass | None:
        """Return the pass that its own manager is running, for a sample of a hang."""
        return None

    @abstractmethod
    def explain(self, stop: Stop) -> Contribution | None:
        """Return what the subject adds to the report, or None if the stop isn't about it."""

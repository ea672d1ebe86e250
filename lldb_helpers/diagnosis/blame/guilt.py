"""Says which step is to blame once the runs are over, and on what evidence."""

from __future__ import annotations

from typing import NamedTuple

from lldb_helpers.diagnosis.blame.authors import COPIES, REMAPS, REPLACES_USES
from lldb_helpers.diagnosis.blame.inquiry import Inquiry, Phrase, Step
from lldb_helpers.diagnosis.blame.timeline import Moment
from lldb_helpers.report.blame import Concern
from lldb_helpers.subjects.evidence import Basis, Evidence
from lldb_helpers.subjects.ir.changes import ChangeKind, Role
from lldb_helpers.subjects.ir.state import IrState

_PLACING = {ChangeKind.INSERTED, ChangeKind.MOVED, ChangeKind.REORDERED, ChangeKind.REMOVED}
_PROOF = "the verifier accepts the IR before this write, and rejects it from then on"
_UNKNOWN_SOURCE = "the start of its pass was not found, and the fault may be a copy of an older one"
_UNVERIFIED = "it is the last change before the function is whole enough to verify"


class Guilt(NamedTuple):
    """A step, and why it is the one."""

    step: Step
    evidence: Evidence

    def doubted(self, why: str) -> Guilt:
        """Return the same, with any proof made a hint."""
        if not self.evidence.is_proof:
            return self
        return hint(self.step, f"{self.evidence.text}, but {why}")


def hint(step: Step, text: str) -> Guilt:
    """Return the guilt of a step against which there is no proof."""
    return Guilt(step, Evidence(Basis.HINT, text))


def _is_own(inquiry: Inquiry, step: Step) -> bool:
    return any(life in inquiry.asked_lives for life, _ in step.changes)


def _may_have_copied(step: Step) -> bool:
    """Return whether the step may be an inliner's, whose other functions went unverified."""
    is_front_end = step.author.symbol and not step.author.pass_call
    return not (is_front_end or step.is_in_function_pass or step.pass_start)


def _unverified_steps(inquiry: Inquiry, earlier: list[Moment]) -> list[Step]:
    """Return the last steps, latest first, for as long as the function is unfinished after each."""
    steps = []
    for moment in reversed(earlier):
        if not inquiry.question.is_hidden_in(inquiry.states[moment]):
            break
        steps.append(inquiry.step_ending_at(moment))
    return [step for step in steps if step]


def _after_valid_ir(inquiry: Inquiry, step: Step, after: IrState) -> Guilt:
    """Judge a step before which the verifier accepts the IR. Only here is there any proof."""
    fault = inquiry.question.fault
    if not fault or not any(each.is_verifiers for each in after.faults):
        return hint(step, "the verifier accepts the IR before this write, and can't read it after")
    proved = Guilt(step, Evidence(Basis.REJECTED, _PROOF))
    if after.lacks_terminator and not fault.is_like(after.faults[0]):
        return proved.doubted("at first only for a block that is yet to be finished")
    return proved.doubted(_UNKNOWN_SOURCE) if _may_have_copied(step) else proved


def guilt_of(inquiry: Inquiry, step: Step, earlier: list[Moment]) -> Guilt:
    """Judge the step from whose end the complaint holds. `earlier` were read before that."""
    before = inquiry.state_before(step)
    if step.author.from_input:
        return hint(step, "the complaint holds as soon as the input has been read")
    if not before or not step.end:
        return hint(step, "the complaint is first seen after this write")
    if before.is_accepted:
        return _after_valid_ir(inquiry, step, inquiry.states[step.end])
    # A step that only finishes the function lets the verifier see what an earlier one did.
    if inquiry.question.is_hidden_in(before) and not _is_own(inquiry, step):
        for earlier_step in _unverified_steps(inquiry, earlier):
            if _is_own(inquiry, earlier_step):
                return hint(earlier_step, _UNVERIFIED)
    at_pass_start = inquiry.states.get(step.pass_start) if step.pass_start else None
    if at_pass_start and (at_pass_start.is_accepted or not at_pass_start.exists):
        text = "the pass was given valid IR, but had already made it invalid in another way"
    else:
        text = "the function was not yet whole or valid before it"
    return hint(step, f"the complaint holds from this write on; {text}")


def best_guess(inquiry: Inquiry, earlier: list[Moment], first: Moment) -> Guilt | None:
    """Return a suspect, when no step is seen to bring the complaint."""
    if step := inquiry.step_ending_at(first):  # an inlined change of many words
        return hint(step, "the complaint is first seen in the middle of this change")
    unverified = _unverified_steps(inquiry, earlier)
    if suspects := [step for step in unverified if _is_own(inquiry, step)] or unverified:
        return hint(suspects[0], _UNVERIFIED)
    start = inquiry.position(earlier[-1]) if earlier else -1
    for step in inquiry.steps:
        if not step.end and start < inquiry.position(step.write) < inquiry.position(first):
            return hint(step, "the compile failed in the middle of this change")
    return None


def _erasure(changes: list[tuple[Step, Phrase]]) -> Guilt | None:
    last = {phrase.life: (step, phrase.change.kind) for step, phrase in changes}
    for wanted in (ChangeKind.ERASED, ChangeKind.REMOVED):
        for step, kind in last.values():
            if kind is wanted:
                return hint(step, "the failing code still held a pointer to it")
    return None


def _shapes_it(step: Step, phrase: Phrase, concern: Concern) -> bool:
    """Return whether a change is one that decides what the instruction does."""
    kind, role = phrase.change.kind, phrase.change.word.role
    if kind is ChangeKind.OTHER_CHANGED:
        # A flag, such as `tail`, doesn't keep it from being selected.
        return role is Role.TYPE or (role is Role.HEADER and concern is Concern.ASKED)
    is_set_up = kind is ChangeKind.OPERAND_CHANGED and not phrase.change.old
    is_replacement = step.author.is_within(REPLACES_USES) or step.author.is_within(REMAPS)
    return kind not in _PLACING and not (is_set_up or is_replacement)


def guilt_by_history(inquiry: Inquiry) -> Guilt | None:
    """Return the step that made a valid instruction what it is, or that erased a dangling one."""
    question = inquiry.question
    changes = [
        (step, phrase)
        for step in inquiry.steps_in_order
        for phrase in step.phrases
        if phrase.life in inquiry.asked_lives
    ]
    if question.concern is Concern.DANGLING:
        return _erasure(changes)
    shaping = [step for step, phrase in changes if _shapes_it(step, phrase, question.concern)]
    if not shaping:
        return None
    replacing = [step for step, _ in changes if step.author.is_within(REPLACES_USES)]
    is_as_given = not shaping[-1].author.pass_call or shaping[-1].author.is_within(COPIES)
    if question.concern is Concern.ASKED and is_as_given and replacing:
        return hint(replacing[-1], "no pass rewrote it, and this is the last change of an operand")
    moves = [step for step, phrase in changes if phrase.change.kind in _PLACING]
    if question.concern is Concern.ASKED and shaping[-1].author.from_input and moves:
        return hint(moves[-1], "no pass rewrote it, and this is its last move")
    return hint(shaping[-1], "it is the last write that decides what the instruction does")

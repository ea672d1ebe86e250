"""Asks a failure's questions in turn, until one has an answer."""

from __future__ import annotations

from typing import NamedTuple

from lldb_helpers.base.errors import NoResult
from lldb_helpers.diagnosis.blame.authors import COPIES, Call
from lldb_helpers.diagnosis.blame.guilt import Guilt, guilt_by_history
from lldb_helpers.diagnosis.blame.history import History
from lldb_helpers.diagnosis.blame.inquiry import Inquiry, StartRun, Step
from lldb_helpers.diagnosis.blame.question import Question, about_fault, about_original
from lldb_helpers.diagnosis.blame.records import blame_record
from lldb_helpers.diagnosis.blame.refusals import NO_INSTRUCTION
from lldb_helpers.diagnosis.blame.sampling import find_start
from lldb_helpers.diagnosis.blame.search import Search
from lldb_helpers.diagnosis.blame.timeline import Moment
from lldb_helpers.report.blame import Blame, Concern
from lldb_helpers.report.kinds import Kind
from lldb_helpers.subjects.ir.layout import Layout

_MAX_COPIES = 8


class Sighting(NamedTuple):
    """What the first run found, at the last moment of `timeline`."""

    timeline: list[Moment]
    questions: list[Question]  # the likeliest first
    layout: Layout
    context: int
    kind: Kind = Kind.NONE
    running_pass: Call | None = None
    message: str | None = None
    signature: str | None = None
    refusal: str = NO_INSTRUCTION  # for when none of the questions is real

    @property
    def is_crash(self) -> bool:
        """Whether the compile fails, and not in the verifier."""
        return self.kind not in (Kind.NONE, Kind.VERIFIER)


class Answer(NamedTuple):
    """The record, and the way back to the guilty write."""

    blame: Blame
    inquiry: Inquiry
    step: Step | None


def _fault_on_entry(inquiry: Inquiry, call: Call) -> bool:
    """Turn to the fault that a pass was given, if any. Its own work may be unfinished."""
    start = find_start(inquiry, call, inquiry.end)
    if not start:
        return False
    with inquiry.visit() as visit:
        visit.go_to(start)
    state = inquiry.states[start]
    if state.faults:
        inquiry.ask(about_fault(inquiry.question.scope, state, state.faults[0]), start)
        inquiry.lives.pop(0)  # the question at the crash is dropped
    return bool(state.faults)


def _guilt_of_original(inquiry: Inquiry, history: History) -> Guilt | None:
    """Return the guilt that the history shows. A mere copy, as by the inliner, is not to blame."""
    guilt = None
    for _ in range(_MAX_COPIES):
        history.trace()
        guilt = guilt_by_history(inquiry) or guilt
        if not guilt or not guilt.step.author.is_within(COPIES) or guilt.step.write is inquiry.end:
            break
        copy, concern = inquiry.question.instructions[0], inquiry.question.concern
        with inquiry.visit() as visit:
            visit.go_to(guilt.step.write)
            with visit.run.stop() as stop:
                original = about_original(stop, visit.ir(stop), copy, concern)
        if not original:
            inquiry.warnings.append("it is a copy, and the original was not found")
            break
        inquiry.ask(original, guilt.step.write)
    return guilt


def _answer(sighting: Sighting, asked: Question, inquiry: Inquiry, guilt: Guilt | None) -> Answer:
    if guilt and (inquiry.question is not asked or sighting.is_crash):
        guilt = guilt.doubted("the compile fails in another way")
    blame = blame_record(asked, inquiry, guilt)
    blame.message = blame.message or sighting.message
    blame.kind, blame.signature = sighting.kind, sighting.signature
    return Answer(blame, inquiry, guilt.step if guilt else None)


def find_answer(start_run: StartRun, sighting: Sighting, watchpoints: int) -> Answer:
    """Return the answer to the first of the questions that is real. Raise NoResult if none is."""
    for question in sighting.questions:
        inquiry = Inquiry(start_run, sighting.timeline, sighting.layout, question, watchpoints)
        history = History(inquiry, sighting.context)
        if not question.fault:
            if guilt := _guilt_of_original(inquiry, history):
                return _answer(sighting, question, inquiry, guilt)
            continue
        if sighting.is_crash and sighting.running_pass and question.concern is Concern.VERIFIER:
            if not _fault_on_entry(inquiry, sighting.running_pass):
                continue
            question = inquiry.question
        return _answer(sighting, question, inquiry, Search(inquiry, history).run())
    raise NoResult(sighting.refusal)

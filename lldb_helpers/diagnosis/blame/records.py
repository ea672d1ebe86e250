"""Turns an inquiry's steps into the records of the answer."""

from __future__ import annotations

from lldb_helpers.corefile.integrity import Integrity
from lldb_helpers.diagnosis.blame.guilt import Guilt
from lldb_helpers.diagnosis.blame.inquiry import Inquiry, Life, Step
from lldb_helpers.diagnosis.blame.question import Question
from lldb_helpers.diagnosis.confidence import rate
from lldb_helpers.report import blame as records
from lldb_helpers.subjects.ir.changes import ChangeKind
from lldb_helpers.subjects.ir.state import IrState
from lldb_helpers.subjects.ir.state_change import difference

_MAX_PHRASES = 3  # in the culprit's one sentence
_READ = "read it from the input"
_UNPLACED = "an instruction that was never in a block"
_MAY_BE_READER = "code with no symbol may be the reader of the input, which is then at fault"
_NO_WRITE = "no write to a block or an instruction brings the complaint; try `lldb-helpers bisect`"


def _symbol(step: Step) -> str | None:
    return step.author.symbol or step.pass_entry_point


def _record(step: Step, change: str, instruction: str | None, is_culprit: bool) -> records.Step:
    author = step.author
    return records.Step(
        change,
        instruction,
        step.pass_name,
        _symbol(step),
        author.source,
        author.backtrace,
        author.from_input,
        is_culprit,
    )


def _before_inlined_move(inquiry: Inquiry, step: Step, after: IrState) -> IrState | None:
    """Return the last state with the same instructions. A move takes one off its list at first."""
    earlier = reversed(inquiry.timeline[: inquiry.position(step.write)])
    states = (inquiry.states[moment] for moment in earlier if moment in inquiry.states)
    return next((state for state in states if state.lines.keys() == after.lines.keys()), None)


def _unwatched_change(inquiry: Inquiry, step: Step) -> tuple[str, str | None]:
    """Return a step's change and its instruction, where that is none of those asked about."""
    before, after = inquiry.state_before(step), step.end and inquiry.states.get(step.end)
    if step.author.from_input:
        return "read the IR from the input", None
    if not before or not after:
        return "changed the IR", None
    if not step.start and before.lines.keys() < after.lines.keys():
        before = _before_inlined_move(inquiry, step, after) or before
    found = difference(before, after, step.words)
    return found.phrase, found.text


def _text_of(inquiry: Inquiry, life: Life) -> str:
    """Return an instruction as it was when asked about, or else when it was last in a function."""
    phrases = [phrase for step in inquiry.steps_in_order for phrase in step.phrases]
    printed = [phrase.printed for phrase in phrases if phrase.life is life and phrase.printed]
    return life.text or (printed[-1] if printed else _UNPLACED)


def _history(inquiry: Inquiry, shown: list[Life], guilty: Step | None) -> list[records.Step]:
    texts = {life: _text_of(inquiry, life) for life in shown}
    last_printed: dict[Life, str | None] = {}
    history = []
    for step in inquiry.steps_in_order:
        changes: dict[tuple[str, str | None], None] = {}  # a set that keeps its order
        for phrase in (each for each in step.phrases if each.life in shown):
            text, earlier = phrase.text, last_printed.get(phrase.life)
            is_vague = phrase.change.kind is ChangeKind.OTHER_CHANGED
            if step.author.from_input:
                text = _READ
            elif is_vague and earlier and earlier != phrase.printed:
                text += f"; it was `{earlier}`"
            changes[text, texts[phrase.life]] = None
        last_printed.update((phrase.life, phrase.printed) for phrase in step.phrases)
        if step is guilty and not changes:
            changes[_unwatched_change(inquiry, step)] = None
        history += [_record(step, *change, step is guilty) for change in changes]
    return history


def _without_twins(question: Question, lives: list[Life], guilty: Step | None) -> list[Life]:
    """Return a question's instructions. Of several that might be meant, the culprit's is."""
    touched = {phrase.life.address for phrase in guilty.phrases} if guilty else set()
    groups = question.fault.instructions if question.fault else [frozenset(question.instructions)]
    meant = {address for alike in groups for address in alike & touched or alike}
    return [life for life in lives if life.address in meant]


def _culprit(inquiry: Inquiry, guilt: Guilt, own: list[records.Step]) -> records.Culprit:
    step, question = guilt.step, inquiry.question
    confidence, evidence = rate(guilt.evidence, Integrity([]))
    changes = [each.change for each in own if each.instruction == own[0].instruction]
    if len(changes) > _MAX_PHRASES:
        changes[1:] = [f"made {len(changes) - 1} more changes to it"]
    return records.Culprit(
        step.pass_name,
        confidence,
        ", and ".join(changes),
        _symbol(step),
        step.author.source,
        evidence,
        step.author.from_input,
        question.state.name,
        own[0].instruction,
        question.fault.message if question.fault else None,
    )


def blame_record(asked: Question, inquiry: Inquiry, guilt: Guilt | None) -> records.Blame:
    """Return all of the answer but what is the failure's. `asked` is the first question."""
    guilty = guilt.step if guilt else None
    own = _without_twins(asked, inquiry.lives[0], guilty)
    shown = own + [life for lives in inquiry.lives[1:] for life in lives]
    history = _history(inquiry, shown, guilty)
    blame = records.Blame(
        function=asked.state.name,
        instruction=_text_of(inquiry, own[0]) if own else None,
        history=history,
        warnings=list(dict.fromkeys(inquiry.warnings)),
        concern=asked.concern,
        message=asked.fault.message if asked.fault else None,
        other_functions=list(asked.others),
    )
    if guilt:
        blame.culprit = _culprit(inquiry, guilt, [each for each in history if each.is_culprit])
        if not blame.culprit.symbol and not guilt.step.author.pass_call:
            blame.warnings.append(_MAY_BE_READER)
    else:
        blame.reason = _NO_WRITE
    return blame

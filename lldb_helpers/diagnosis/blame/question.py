"""What `blame` asks about: the instructions of a failure, or the one that the user has named."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from lldb_helpers.base.errors import NoResult
from lldb_helpers.diagnosis.blame.authors import COPIES
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.process.stack import registers_then_slots
from lldb_helpers.report.blame import Concern
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.model import Report
from lldb_helpers.report.text.words import at_name
from lldb_helpers.subjects.ir import broken_ir, records
from lldb_helpers.subjects.ir.current_function import find_culprit
from lldb_helpers.subjects.ir.objects import IR, IRObject, ObjectKind
from lldb_helpers.subjects.ir.operands import operands
from lldb_helpers.subjects.ir.state import Fault, IrState, Scope, read_state
from lldb_helpers.subjects.ir.values import ContextValues, subclass_id
from lldb_helpers.subjects.ir.verifier import ModuleVerdict, verify_module
from lldb_helpers.subjects.ir.verifier_output import without_numbering
from lldb_helpers.subjects.worklists.progress import near_pointers

_MAX_INSTRUCTIONS = 3  # as many as one run can watch
_MAX_SHOWN = 4


class Verdict(Enum):
    """How a complaint stands in some state of the IR."""

    ACCEPTED = auto()  # the verifier has no complaint at all
    CLEAR = auto()  # this one doesn't hold
    HIDDEN = auto()  # the verifier doesn't get as far as its check
    HOLDS = auto()


class Question(NamedTuple):
    """Some instructions, and what is wrong with them in `state`."""

    concern: Concern
    scope: Scope
    state: IrState
    instructions: list[int]
    fault: Fault | None = None
    others: Sequence[str] = ()  # the functions that are broken as well
    warnings: Sequence[str] = ()

    def is_hidden_in(self, state: IrState) -> bool:
        """Return whether the function is too far from whole for the fault to be found."""
        return bool(self.fault and state.hides(self.fault))

    def verdict(self, state: IrState) -> Verdict:
        """Return how the fault stands in another state of the same scope."""
        assert self.fault
        if any(map(self.fault.is_like, state.faults)):
            return Verdict.HOLDS
        if state.is_accepted:
            return Verdict.ACCEPTED
        named = [alike for alike in self.fault.instructions if alike & self.state.lines.keys()]
        if state.was_verified and any(alike.isdisjoint(state.lines) for alike in named):
            return Verdict.CLEAR
        # The verifier makes only one complaint about an instruction.
        rejected = {at for fault in state.faults for alike in fault.instructions for at in alike}
        if state.hides(self.fault) or rejected.intersection(self.instructions):
            return Verdict.HIDDEN
        return Verdict.CLEAR


def about_fault(scope: Scope, state: IrState, fault: Fault) -> Question:
    """Return the question of who caused one of the state's faults."""
    firsts = [min(alike) for alike in fault.instructions]
    twins = [at for alike in fault.instructions for at in sorted(alike)]
    instructions = list(dict.fromkeys(firsts + twins))[:_MAX_INSTRUCTIONS]
    concern = Concern.VERIFIER if fault.is_verifiers else Concern.DAMAGE
    return Question(concern, scope, state, instructions, fault)


def about_rejected(
    stop: Stop, ir: IR, module: int, function: IRObject | None, verdict: ModuleVerdict
) -> Question | None:
    """Return the question of the first complaint about a function, or else about the module."""
    message = (verdict.by_function[function] if function else verdict.module_level)[0].message
    for needs_module in (False, True):
        scope = Scope(module, function.address if function else None, needs_module)
        state = read_state(stop.compiler, ir, scope)
        if fault := next((fault for fault in state.faults if fault.message == message), None):
            return about_fault(scope, state, fault)
    return None


def _uses_of_functions(ir: IR, start: int, among: set[int]) -> set[int]:
    """Return the functions that one refers to, by way of any others."""
    reached, pending = {start}, [start]
    while pending:
        used = {value for each in ir.body(pending.pop()) for value in operands(ir, each)}
        pending += (used & among) - reached
        reached |= used & among
    return reached


def about_broken_source(stop: Stop, ir: IR, question: Question, state: IrState) -> Question | None:
    """Return the question of a broken function that the asked one may yet be made of.

    `state` is that of the asked one now. An inliner is not to blame for what it copies.
    """
    module, asked, _ = question.scope
    verdict = verify_module(stop.compiler, ir, module)
    sources = {found.function for found in map(ir.identify, question.instructions) if found}
    if verdict.by_function and asked and state.exists:
        sources |= _uses_of_functions(ir, asked, set(ir.functions(module).positions))
    for function in verdict.by_function:
        if function.address in sources or not state.lines:
            return about_rejected(stop, ir, module, function, verdict)
    return None


def _about_verifier(stop: Stop, ir: IR, name: str | None) -> Question | None:
    current = find_culprit(stop, ir, scan=True)
    module, verdict = broken_ir.first_broken_module(stop.compiler, ir, current)
    first = current.function if current else None
    broken = sorted(verdict.by_function, key=lambda function: function != first)
    names = [ir.name(function) or "" for function in broken]
    if name and name not in names:
        listed = ", ".join(map(at_name, names[:_MAX_SHOWN])) or "only the module"
        raise NoResult(f"the verifier does not reject {at_name(name)}, but {listed}")
    if not verdict.is_broken:
        return None
    chosen = broken[names.index(name) if name else 0] if broken else None
    others = [each for each, function in zip(names, broken) if each and function != chosen]
    question = about_rejected(stop, ir, module, chosen, verdict)
    return question and question._replace(others=others)


def _unselectable(ir: IR, function: IRObject, report: Report) -> int | None:
    if report.kind != Kind.ISEL or not report.function or not report.function.line:
        return None
    return records.instructions_by_line(ir, function, report.function).get(report.function.line)


def _dangling(stop: Stop, ir: IR, module: int, report: Report) -> list[int]:
    """Return the instructions that the failing code holds, and that are in no function."""
    held = near_pointers(stop.running.frames)
    flagged = [entry for each in report.worklists for entry in each.entries if entry.is_flagged]
    flagged.sort(key=lambda entry: not (entry.popped or int(entry.address, 16) in held))
    if flagged:
        return [int(flagged[0].address, 16)]
    values = ContextValues(ir, module)
    lost = [at for at in sorted(held) if values.was_instruction(at) and not ir.identify(at)]
    return lost[:_MAX_INSTRUCTIONS]


def about_failure(stop: Stop, ir: IR, report: Report, name: str | None) -> list[Question]:
    """Return what a failure may be about, the likeliest first. `name` picks a broken function."""
    if report.kind == Kind.VERIFIER:
        question = _about_verifier(stop, ir, name)
        return [question] if question else []
    current = find_culprit(stop, ir, scan=True)
    if not current:
        return []
    function = current.function
    failing = ir.name(function)
    if name and name != failing:
        raise NoResult(f"the failure is in {at_name(failing)}, and not in {at_name(name)}")
    scope = Scope(function.module, function.address)
    state = read_state(stop.compiler, ir, scope)
    faults = sorted(state.faults, key=lambda fault: fault.is_verifiers)
    questions = [about_fault(scope, state, fault) for fault in faults[:1]]
    if unselectable := _unselectable(ir, function, report):
        questions.append(Question(Concern.ISEL, scope, state, [unselectable]))
    elif dangling := _dangling(stop, ir, function.module, report):
        questions.append(Question(Concern.DANGLING, scope, state, dangling))
    return questions


def _plain(text: str) -> str:
    return " ".join(without_numbering(text.strip().partition("\n")[0]).split())


def _matching(state: IrState, text: str) -> list[int]:
    """Return the instructions that `text` is; or else that it names, starts, or is a part of."""
    wanted = _plain(text)
    lines = {at: _plain(line.text) for at, line in state.lines.items()}
    starts = (f"{wanted} = ", f"{wanted},")
    return (
        [at for at, line in lines.items() if line == wanted]
        or [at for at, line in lines.items() if line.startswith(starts)]
        or [at for at, line in lines.items() if wanted in line]
    )


def about_original(stop: Stop, ir: IR, copy: int, concern: Concern) -> Question | None:
    """Return the question of the instruction that `clone` is making a copy of.

    That is its `this`, which it keeps for the metadata. Its caller's registers may hold others.
    """
    frames = [frame for frame in stop.frames if COPIES.match(frame.symbol)][:1]
    held = filter(None, map(ir.identify, registers_then_slots(frames)))
    alike = [
        each
        for each in dict.fromkeys(held)
        if each.kind is ObjectKind.INSTRUCTION
        and subclass_id(ir, each.address) == subclass_id(ir, copy)
        and ir.type_of(each.address) == ir.type_of(copy)
    ]
    if len(alike) != 1:
        return None
    original = alike[0]
    scope = Scope(original.module, original.function)
    return Question(concern, scope, read_state(stop.compiler, ir, scope), [original.address])


def about_text(stop: Stop, ir: IR, function: IRObject, text: str) -> list[Question]:
    """Return the questions of the instruction that `text` stands for, with any fault first."""
    scope = Scope(function.module, function.address)
    state = read_state(stop.compiler, ir, scope)
    found = _matching(state, text)
    spellings = list(dict.fromkeys(state.lines[at].text for at in found))
    if not found:
        raise NoResult(
            f"{at_name(state.name)} has no instruction `{text}`; copy it from the IR that this "
            "compile writes"
        )
    if len(spellings) > 1:
        listed = ", ".join(f"`{spelling}`" for spelling in spellings[:_MAX_SHOWN])
        raise NoResult(f"{len(found)} instructions match, such as {listed}; give more of the text")
    where = state.lines[found[0]].label
    twins = f"{len(found)} instructions are written so; this is the first, in {where}"
    plain = Question(Concern.ASKED, scope, state, found[:1], warnings=[twins] if found[1:] else [])
    faults = [each for each in state.faults if frozenset(found) in each.instructions]
    return [*(about_fault(scope, state, fault) for fault in faults[:1]), plain]

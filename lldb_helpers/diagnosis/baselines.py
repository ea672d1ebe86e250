"""The text that units had at an earlier stop, which `ir-diff` compares them with."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from lldb_helpers.diagnosis.registry import SUBJECTS, SUBJECTS_BY_NAME, CurrentUnit, current_unit
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.process.watch_state import state_of
from lldb_helpers.report.text.words import at_name
from lldb_helpers.subjects.ir.find import find_ir
from lldb_helpers.subjects.ir.objects import IR
from lldb_helpers.subjects.ir.pass_units import PassUnit, UnitKind
from lldb_helpers.subjects.ir.subject import IrSubject
from lldb_helpers.subjects.mir.objects import machine_function_at
from lldb_helpers.subjects.mir.stage import Stage, stage_of
from lldb_helpers.subjects.mir.subject import MirSubject
from lldb_helpers.subjects.protocol import Subject, Unit

LAST_DIFF = "the last `ir-diff`"
_IR, _MIR = SUBJECTS_BY_NAME[IrSubject.name], SUBJECTS_BY_NAME[MirSubject.name]


@dataclass
class Baseline:
    """One unit, and its text at some time."""

    subject: Subject
    address: int
    title: str  # such as `@f`
    since: str  # the time, such as `the start of sroa`
    text: str | None = None  # None if it could not be printed

    @property
    def may_renumber(self) -> bool:
        """Whether the printer makes up the numbers. A virtual register's is its own."""
        return self.subject is not _MIR

    def text_now(self, stop: Stop) -> str | None:
        """Return the unit's text at this stop, which is empty if it no longer exists."""
        ir = find_ir(stop.compiler, self.address)
        if self.subject is _IR and ir and not ir.identify(self.address):
            return ""
        if self.subject is _MIR and not machine_function_at(stop.compiler.memory, self.address):
            return ""  # it has no block until instruction selection
        if not self.subject.title(stop, Unit(self.address)):
            return ""
        return self.subject.print(stop, Unit(self.address)).text


@dataclass
class Baselines:
    """All that is remembered for one thread."""

    kept: list[Baseline] = field(default_factory=list)
    are_of_many_functions: bool = False  # as a module's, or an SCC's
    stop_id: int | None = None  # of the stop that `pass-break` made for them


@dataclass
class ThreadBaselines:
    """Each thread's, since several may be in a pass at one stop."""

    by_thread: dict[int, Baselines] = field(default_factory=dict)


def _baselines_of(stop: Stop) -> Baselines:
    by_thread = state_of(stop.compiler.snapshot.process, ThreadBaselines).by_thread
    return by_thread.setdefault(stop.compiler.stack.thread_id, Baselines())


def _name(ir: IR | None, function: int) -> str:
    listed = ir.identify(function) if ir else None
    return at_name(ir.name(listed)) if ir and listed else "the function"


def new_baseline(stop: Stop, subject: Subject, address: int, since: str) -> Baseline:
    """Return the text that one of the subject's units has now."""
    ir = find_ir(stop.compiler, address)
    if subject is _MIR:
        title = f"the machine code of {_name(ir, stop.compiler.memory.word_or_zero(address))}"
    elif subject is _IR:
        title = "the module" if ir and ir.is_module(address) else _name(ir, address)
    else:
        title = subject.title(stop, Unit(address)) or "the function"
    baseline = Baseline(subject, address, title, since)
    baseline.text = baseline.text_now(stop)
    return baseline


def baselines_for_pass(stop: Stop, unit: PassUnit, since: str) -> list[Baseline]:
    """Return the text of what a pass is about to work on."""
    if unit.kind is UnitKind.MACHINE_FUNCTION:
        return [new_baseline(stop, _MIR, unit.address, since)]
    return [new_baseline(stop, _IR, each, since) for each in unit.functions or [unit.module]]


def _in_play(stop: Stop, kept: list[Baseline]) -> Iterator[Baseline]:
    for subject in reversed(SUBJECTS):
        own = {each.address: each for each in kept if each.subject is subject}
        units = subject.find(stop) if own else []
        yield from (own[unit.address] for unit in units[:1] if unit.address in own)


def current_baselines(stop: Stop) -> list[Baseline]:
    """Return what is remembered of the selected frame's function, or of a unit that has it."""
    baselines = _baselines_of(stop)
    if baselines.stop_id == stop.compiler.snapshot.process.GetStopID():
        return baselines.kept
    if own := next(_in_play(stop, baselines.kept), None):
        return [own]
    return baselines.kept if baselines.are_of_many_functions else []


def remember_current(stop: Stop) -> Baseline | None:
    """Add a baseline for the selected frame's function, if it has one."""
    machine_code = _MIR.find(stop) if stage_of(stop) is Stage.MACHINE_PASS else []
    current = CurrentUnit(_MIR, machine_code[0]) if machine_code else current_unit(stop)
    if not current:
        return None
    baseline = new_baseline(stop, current.subject, current.unit.address, LAST_DIFF)
    _baselines_of(stop).kept.append(baseline)
    return baseline

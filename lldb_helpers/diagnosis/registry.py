"""The subjects. A new one is listed here, and nowhere else."""

from __future__ import annotations

from typing import NamedTuple

from lldb_helpers.llvm.stop import Stop
from lldb_helpers.process.hit import Hit
from lldb_helpers.subjects.bitcode.subject import BitcodeSubject
from lldb_helpers.subjects.clang.subject import ClangSubject
from lldb_helpers.subjects.dag.subject import DagSubject
from lldb_helpers.subjects.ir.subject import IrSubject
from lldb_helpers.subjects.lto.subject import LtoSubject
from lldb_helpers.subjects.mir.subject import MirSubject
from lldb_helpers.subjects.mlir.subject import MlirSubject
from lldb_helpers.subjects.protocol import Subject, Unit
from lldb_helpers.subjects.swift.runtime import SwiftRuntimeSubject
from lldb_helpers.subjects.swift.subject import SilSubject
from lldb_helpers.subjects.worklists.subject import WorklistSubject

# From the outside in: a front end calls LLVM, whose passes make machine code, keep worklists and
# read bitcode. Where subjects disagree, `merge` prefers the later one, as nearer to the failure.
SUBJECTS: tuple[Subject, ...] = (
    SilSubject(),
    MlirSubject(),
    ClangSubject(),
    LtoSubject(),
    IrSubject(),
    MirSubject(),
    DagSubject(),
    WorklistSubject(),
    BitcodeSubject(),
    SwiftRuntimeSubject(),
)
SUBJECTS_BY_NAME = {subject.name: subject for subject in SUBJECTS}


def subjects_at(stop: Stop) -> list[Subject]:
    """Return the subjects to ask about a stop: all, up to one that knows it is the innermost."""
    asked = []
    for subject in SUBJECTS:
        asked.append(subject)
        with stop.compiler.optional_part():
            if subject.is_innermost(stop):
                break
    return asked


def failing_subject(hit: Hit) -> Subject | None:
    """Return the subject whose own `stops` have caught a failure at `hit`."""
    return next((subject for subject in SUBJECTS if subject.is_failing(hit)), None)


class CurrentUnit(NamedTuple):
    """A unit, and the subject that can print it."""

    subject: Subject
    unit: Unit


def current_unit(stop: Stop) -> CurrentUnit | None:
    """Return the function that the selected frame is on, in the innermost language that has one.

    As in a report, proof beats a hint.
    """
    hinted = None
    for subject in reversed(subjects_at(stop)):
        if subject.language and (units := subject.find(stop)):
            language = units[0].language or subject.language
            printer = next(each for each in SUBJECTS if each.language == language)
            current = CurrentUnit(printer, units[0])
            if current.unit.evidence and current.unit.evidence.is_proof:
                return current
            hinted = hinted or current
    return hinted

"""The run that finds what to ask about: at the failure, or where the user's instruction is."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from lldb_helpers.base.errors import HelperError, NoResult
from lldb_helpers.diagnosis.blame import refusals
from lldb_helpers.diagnosis.blame.answer import Sighting
from lldb_helpers.diagnosis.blame.authors import running_pass_call
from lldb_helpers.diagnosis.blame.question import Question, about_failure, about_text
from lldb_helpers.diagnosis.blame.timeline import Cause, Event, Moment, Run, Walk
from lldb_helpers.diagnosis.explain import explain
from lldb_helpers.llvm.failure import frames_in_llvm
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.text.words import at_name
from lldb_helpers.subjects.ir.current_function import modules
from lldb_helpers.subjects.ir.find import find_ir
from lldb_helpers.subjects.ir.objects import IR, IRObject
from lldb_helpers.subjects.ir.routines import VERIFY_FUNCTION, VERIFY_MODULE

_MODULE_ARGUMENTS = 2  # a module is `this`, or the first argument after that
_DID_NOT_FAIL = (
    "the compiler did not fail again when it was watched; `lldb-helpers run` shows its failure"
)
_NOT_IN_LLVM = "the process that fails does so outside LLVM; try `lldb-helpers run`"


class NotHere(NoResult):
    """This process lacks what was asked for. Another of the command's may have it."""


def _require_engine(stop: Stop) -> None:
    compiler = stop.compiler
    if not compiler.engine.works_on_copy:
        raise HelperError(f"`blame` needs replay or the emulator: {compiler.engine.notice}")
    if not compiler.first_found(VERIFY_MODULE, VERIFY_FUNCTION):
        raise HelperError(f"`blame` needs the compiler's verifier: {compiler.why_not_found}")


class FirstRun:
    """Looks at each stop of a run that has breakpoints at the failures.

    For an instruction that the user names, it also has them wherever a finished module is used.
    `on_sighting` is called while the process is at the moment that may become the question's.
    """

    def __init__(
        self, run: Run, function: str | None, text: str | None, on_sighting: Callable[[], None]
    ) -> None:
        self._run = run
        self._function = function
        self._text = text
        self._on_sighting = on_sighting
        self._timeline: list[Moment] = []
        self._found: Sighting | None = None
        self._refusal: NoResult = NotHere(_DID_NOT_FAIL)
        if text:
            self._refusal = NotHere(
                f"the compile has no function {at_name(function)}; give its name as the IR has it"
            )

    def _sighting(self, ir: IR, questions: list[Question]) -> Sighting:
        context = ir.module_context(questions[0].scope.module)
        return Sighting(self._timeline, questions, ir.layout, context)

    def _at_failure(self, stop: Stop) -> Sighting:
        ir = find_ir(stop.compiler)
        if not ir:
            raise NotHere(refusals.without_ir(explain(stop)))
        _require_engine(stop)
        report = explain(stop)
        questions = about_failure(stop, ir, report, self._function)
        refusal = refusals.without_instruction(report)
        if not questions:
            raise NoResult(refusal)
        return self._sighting(ir, questions)._replace(
            kind=report.kind,
            running_pass=running_pass_call(stop.compiler),
            message=report.message,
            signature=report.signature,
            refusal=refusal,
        )

    def _named_function(self, stop: Stop, has_failed: bool) -> tuple[IR, IRObject] | None:
        frame = stop.compiler.stack.frames[0]
        arguments = [frame.argument_register(n) or 0 for n in range(_MODULE_ARGUMENTS)]
        ir = find_ir(stop.compiler, arguments[0]) or find_ir(stop.compiler, arguments[1])
        if not ir or not self._function:
            return None
        for module in modules(stop.compiler, ir) if has_failed else filter(ir.is_module, arguments):
            function = ir.function_named(module, self._function)
            if function and ir.has_body(function.address):
                return ir, function
        return None

    def _with_text(self, stop: Stop, text: str, has_failed: bool) -> Sighting | None:
        """Return the instruction with that text, unless an earlier stop found another."""
        found = self._named_function(stop, has_failed)
        if not found:
            return None
        _require_engine(stop)
        try:
            questions = about_text(stop, *found, text)
        except NoResult as refusal:
            self._refusal = NotHere(str(refusal))
            return None
        if self._found and self._found.questions[-1].instructions != questions[-1].instructions:
            return None
        sighting = self._sighting(found[0], questions)
        if not has_failed:
            return sighting
        return sighting._replace(kind=stop.kind, running_pass=running_pass_call(stop.compiler))

    def _look(self, event: Event) -> tuple[Sighting | None, bool]:
        """Return what a stop shows, and whether the compile has failed there."""
        with self._run.stop() as stop:
            has_failed = stop.failure.kind != Kind.NONE
            is_hosts_signal = event.trigger.cause is Cause.SIGNAL and not (
                frames_in_llvm(stop.compiler.stack) or find_ir(stop.compiler)
            )
            if is_hosts_signal:  # as a JVM's null check is
                if not self._text:  # in case the process dies of it
                    self._refusal = NotHere(_NOT_IN_LLVM)
                return None, False
            if self._text:
                return self._with_text(stop, self._text, has_failed), has_failed
            return self._at_failure(stop) if has_failed else None, has_failed

    def sighting(self) -> Sighting:
        """Run to the failure or to the end, and return what there is to ask."""
        with contextlib.closing(Walk(self._timeline, self._run)) as walk:
            has_failed = False
            while not has_failed and (events := walk.advance()):
                found, has_failed = self._look(events[0])
                if found:
                    self._found = found
                    self._on_sighting()
                    walk.keep(events[0])
        if not self._found:
            raise self._refusal
        return self._found

"""`inspect`: a stopped compiler, for a script or a breakpoint's callback in lldb."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from lldb_helpers.api.ir import IRFunction, IRModule
from lldb_helpers.api.reports import Report
from lldb_helpers.api.session import Session
from lldb_helpers.base.errors import HelperError
from lldb_helpers.process.snapshot import is_stopped_frame
from lldb_helpers.report.kinds import Language
from lldb_helpers.report.text.words import warning_lines
from lldb_helpers.subjects.ir.find import require_ir
from lldb_helpers.subjects.ir.lookup import selected_module


class Inspection:
    """A stopped compiler, seen from one frame. `inspect` makes it.

    Everything is read when first asked for, so ask inside the `with` block. A value that was read
    there stays usable afterwards.
    """

    def __init__(self, session: Session) -> None:
        self._session = session

    def explain(self) -> Report:
        """Return the report that `crash-explain` gives. At a healthy stop its kind is `none`."""
        # Imported here, since most commands give no report.
        from lldb_helpers.diagnosis.surroundings import surroundings
        from lldb_helpers.report.wire import Answer
        from lldb_helpers.runner.advice.advise import advise_at_prompt

        self._session.begin_request()
        snapshot = self._session.snapshot
        answer = Answer(self._session.explain(), surroundings=surroundings(snapshot))
        engine = self._session.failing_stop.compiler.started_engine
        answer.engine = engine.name if engine else None
        advise_at_prompt(answer, snapshot.is_core, snapshot.core_path)
        return Report._wrap(answer.report)

    @cached_property
    def function(self) -> IRFunction | None:
        """The function of LLVM IR that the frame is working on; None if there is none."""
        session = self._session
        session.begin_request()
        current = session.current_unit()
        if not current or current.subject.language != Language.LLVM_IR:
            return None
        function = require_ir(session.stop.compiler).identify(current.unit.address)
        return IRFunction(session, function, current.unit.evidence) if function else None

    @cached_property
    def module(self) -> IRModule:
        """The module that the frame is working on. Raises HelperError if the thread has none."""
        self._session.begin_request()
        return IRModule(self._session, selected_module(self._session.stop))

    @property
    def warnings(self) -> list[str]:
        """What has been missing or doubtful in the answers so far, such as corrupt IR."""
        return self._session.warnings


@contextlib.contextmanager
def inspect(frame: Any) -> Iterator[Inspection]:
    """Give the compiler that is stopped at `frame`, an lldb.SBFrame, for a `with` block.

    The process is left as it was. Where only the `expr` engine can serve, which does change it, a
    warning is printed.

    Raises HelperError unless the frame is of a stopped process or a core.
    """
    if not is_stopped_frame(frame):
        raise HelperError(
            "that is no frame of a stopped process; in lldb, stop one or load a core, and pass "
            "`lldb.frame` or the callback's `frame`"
        )
    with Session.at(frame) as session:
        try:
            yield Inspection(session)
        finally:
            if notice := session.notice_of_change:
                # Not `warnings.warn`: lldb drops what a script writes to stderr.
                print(*warning_lines([notice], colour=False), flush=True)

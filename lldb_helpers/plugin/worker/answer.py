"""What the CLI gets back about a failure, live or from a core."""

from __future__ import annotations

from typing import TYPE_CHECKING

import lldb

from lldb_helpers.api.session import Session
from lldb_helpers.base.errors import HelperError, error_line
from lldb_helpers.base.integers import low_half
from lldb_helpers.diagnosis.surroundings import surroundings
from lldb_helpers.engines.routines import Routine
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.stop import Interruption
from lldb_helpers.process.snapshot import Snapshot
from lldb_helpers.report.traced_signal import TracedSignal
from lldb_helpers.report.wire import Answer, LiveOptions

if TYPE_CHECKING:
    from lldb_helpers.diagnosis.progress import Verdict


def _test_result(compiler: Compiler, symbol: str) -> int | None:
    result = compiler.call(Routine(symbol, (symbol,)))
    if not result.returned:
        compiler.warn(f"{symbol} could not be called: {result.problem}")
    return low_half(result.value) if result.returned else None


def make_answer(
    session: Session,
    wants_capture: bool,
    verdict: Verdict | None = None,
    test_call: str | None = None,
) -> Answer:
    """Return the report and, if it is wanted, what a bundle needs beyond that."""
    compiler = session.failing_stop.compiler
    test_result = _test_result(compiler, test_call) if test_call else None
    report = session.explain(verdict)
    capture = session.capture(report) if wants_capture else None
    answer = Answer(report, capture, surroundings=surroundings(session.snapshot))
    answer.engine = compiler.started_engine.name if compiler.started_engine else None
    answer.test_result = test_result
    return answer


def _save_core(session: Session, path: str) -> None:
    from lldb_helpers.process.save_core import save_core

    stop = session.failing_stop
    stopped_for = session.interruption.kind if session.interruption else None
    try:
        save_core(session.snapshot, stop.compiler.stack.thread, path, stopped_for)
    except (HelperError, OSError) as error:
        stop.compiler.warn(f"no core was saved: {error_line(error)}")


def answer_at(
    thread: lldb.SBThread,
    options: LiveOptions,
    interruption: Interruption | None = None,
    verdict: Verdict | None = None,
    *,
    may_run_code: bool = True,
    traced_signal: TracedSignal | None = None,
) -> Answer:
    """Return the answer for a live process's stop, and save a core if the options ask for one.

    `interruption` is for a process that has not failed, and `verdict` for one that was sampled.
    """
    snapshot = Snapshot(thread.GetProcess(), traced_signal=traced_signal)
    stack = snapshot.stack(thread)
    with Session(snapshot, stack, may_run_code=may_run_code, interruption=interruption) as session:
        if options.save_core:  # first, while no expression has changed the process
            _save_core(session, options.save_core)
        return make_answer(session, options.wants_capture, verdict, options.test_call)

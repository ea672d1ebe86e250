"""Inside lldb, for `lldb-helpers core`: loads a core and sends back its report."""

from __future__ import annotations

from typing import Any

import lldb

from lldb_helpers.commands.batch import Channel
from lldb_helpers.commands.batch_answer import answer
from lldb_helpers.diagnosis.failure import failing_stack
from lldb_helpers.errors import HelperError
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.process.snapshot import Snapshot


def run(debugger: lldb.SBDebugger, job: dict[str, Any], channel: Channel) -> None:
    error = lldb.SBError()
    target = debugger.CreateTarget(job["executable"], None, None, False, error)
    if error.Fail():
        raise HelperError(f"lldb can't load {job['executable']} ({error}); give it with --exe")
    process = target.LoadCore(job["core"], error)
    if error.Fail() or not process.GetNumThreads():
        raise HelperError(f"lldb can't load the core ({error}); check that it was copied whole")
    snapshot = Snapshot(process, job["core"])
    with Compiler(snapshot, failing_stack(snapshot, process.GetSelectedThread())) as compiler:
        channel.send("report", **answer(compiler, job))

"""Inside the lldb that `--debug` leaves to the user. runner/prompt.py calls these functions."""

from __future__ import annotations

import os
import signal
import sys
from pathlib import Path

import lldb

from lldb_helpers.base.errors import HelperError, error_line
from lldb_helpers.base.network import wants_debuginfod
from lldb_helpers.base.terminal import one_line
from lldb_helpers.plugin.registry import keeping_bytecode, register_commands, run_command


def append_path(_debugger: lldb.SBDebugger, folder: str) -> None:
    """Let Python look in one more folder, after its own."""
    sys.path.append(folder)


def load_plugin(debugger: lldb.SBDebugger) -> None:
    """Add our commands, and keep lldb off the network unless the user has asked for that."""
    if not wants_debuginfod():  # Debian's lldb 22 names a server in /etc/lldb/lldbinit
        run_command(debugger, "settings clear plugin.symbol-locator.debuginfod.server-urls")
    register_commands(debugger)


def load_core(debugger: lldb.SBDebugger, job_file: str) -> None:
    """Load the core of the CoreJob in that file, with the binaries that the report used."""
    with keeping_bytecode():
        from lldb_helpers.plugin.worker.core import open_core
        from lldb_helpers.report import wire

    job = wire.decode_message(Path(job_file).read_bytes())
    assert isinstance(job, wire.CoreJob)
    try:
        open_core(debugger, job)
    except HelperError as error:
        print(f"error: {one_line(error_line(error))}", file=sys.stderr)


def cancel_stop(debugger: lldb.SBDebugger) -> None:
    """Take back the SIGSTOP that kept the process still for us. It would spoil the first step."""
    if pid := debugger.GetSelectedTarget().GetProcess().GetProcessID():
        os.kill(pid, signal.SIGCONT)


def select_failure(
    debugger: lldb.SBDebugger, thread_id: int | None, index: int | None = None
) -> None:
    """Select the thread that failed and its frame that did, past any crash handler; show it.

    `index` names another frame.
    """
    with keeping_bytecode():
        from lldb_helpers.corefile.macho.core import MachOCore
        from lldb_helpers.llvm.failure import classify, failing_stack
        from lldb_helpers.process.core_snapshot import CoreSnapshot
        from lldb_helpers.process.snapshot import Snapshot, is_stopped

    process = debugger.GetSelectedTarget().GetProcess()
    if not is_stopped(process):  # an earlier command has said why
        return
    if thread_id is not None:
        process.SetSelectedThreadByID(thread_id)
    snapshot = Snapshot(process)
    if isinstance(snapshot.core_file, MachOCore):  # lldb may need an added thread to get that far
        snapshot = CoreSnapshot(process)
    stack = failing_stack(snapshot, snapshot.stack(process.GetSelectedThread()))
    process.SetSelectedThread(stack.thread)
    if (frame := stack.lldb_frame(index or classify(snapshot, stack).origin)).IsValid():
        process.SetSelectedThread(frame.GetThread())
        frame.GetThread().SetSelectedFrame(frame.GetFrameID())
    # The command that we are in still has the frame that was selected before.
    context = lldb.SBExecutionContext(process.GetSelectedThread().GetSelectedFrame())
    result = lldb.SBCommandReturnObject()
    debugger.GetCommandInterpreter().HandleCommand("frame select", context, result)
    print(result.GetOutput() or "", end="", flush=True)

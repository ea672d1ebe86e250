"""Inside lldb, for `lldb-helpers attach`: samples a running process, and lets it go."""

from __future__ import annotations

import os
import select
import signal

import lldb

from lldb_helpers.base.errors import HelperError
from lldb_helpers.plugin.worker.busy import explain_timeout
from lldb_helpers.plugin.worker.channel import Channel
from lldb_helpers.plugin.worker.resume import attach, disable_internal_breakpoints
from lldb_helpers.process.snapshot import is_stopped
from lldb_helpers.report import wire

_ALLOW_PTRACE = (
    "allow ptrace, with kernel.yama.ptrace_scope=0 or CAP_SYS_PTRACE, or use `run --timeout`"
)


def _require_cli(channel: Channel) -> None:
    """End the sampling if the CLI has gone. It sends nothing more, so any input is its end."""
    if select.select([channel], [], [], 0)[0]:
        raise HelperError("the sampling was interrupted")


def sample_process(debugger: lldb.SBDebugger, job: wire.AttachJob, channel: Channel) -> wire.Answer:
    """Return the answer for the job's process, once lldb has detached from it."""
    process = attach(debugger, job.pid, _ALLOW_PTRACE)
    disable_internal_breakpoints(process.GetTarget())
    count = 1 if job.was_stopped else job.samples
    try:
        return explain_timeout(
            process, job.options, count, may_run_code=False, check=lambda: _require_cli(channel)
        )
    finally:
        if is_stopped(process):
            process.Detach()
            if job.was_stopped:  # lldb sends SIGCONT as it detaches
                os.kill(job.pid, signal.SIGSTOP)

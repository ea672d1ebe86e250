"""What a process was given besides its command line."""

from __future__ import annotations

from lldb_helpers.process.snapshot import Snapshot
from lldb_helpers.report.wire import Surroundings


def surroundings(snapshot: Snapshot) -> Surroundings:
    """Return the process's variables and stdin, which a step must give it again."""
    system, environment = snapshot.platform.system, snapshot.environment
    if snapshot.is_core:
        return Surroundings(environment)
    pid = snapshot.pid
    return Surroundings(environment, system.live_stdin(pid), system.live_stdin_inode(pid))

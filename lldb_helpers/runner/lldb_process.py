"""An lldb that runs plugin/worker/main.py, from its start to its end.

This imports little, so that lldb can be starting up while the CLI loads the rest of itself.
"""

from __future__ import annotations

import contextlib
import os
import resource
import shutil
import signal
import socket
import subprocess
from typing import BinaryIO

from lldb_helpers.base.janitor import Janitor, scratch_path
from lldb_helpers.base.network import wants_debuginfod
from lldb_helpers.runner.lldb_death import LldbDied, death_of
from lldb_helpers.runner.lldb_search import worker_command, worker_environment

_START = (
    "script import os, sys; sys.path[:] = [os.environ['LLDB_HELPERS_PATH'], *filter(os.path.isabs, "
    "sys.path)]; sys.dont_write_bytecode = not sys.pycache_prefix; "
    "from lldb_helpers.plugin.worker.main import main; main(lldb.debugger, {})"
)
_ROOM_FOR_INDEXES = 2 << 30  # bytes; a debug build of a compiler has large ones
_EXIT_SECONDS = 5  # from the closing of its socket to its end
_DETACH_SECONDS = 30  # it may have to finish reading symbols first
_LAST_WORDS_BYTES = 64 << 10  # enough to reach back past its stack dump


def socket_pair() -> tuple[socket.socket, socket.socket]:
    """Return two connected sockets, which block whatever default timeout our caller has set."""
    ours, theirs = socket.socketpair()
    ours.setblocking(True)
    theirs.setblocking(True)
    return ours, theirs


def _may_write_indexes(scratch: str) -> bool:
    """Return whether lldb may cache its indexes in `scratch`. It crashes if a write fails."""
    if wants_debuginfod():  # a server may have more symbols to give at any time
        return False
    file_limit, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
    free = shutil.disk_usage(scratch).free
    return file_limit == resource.RLIM_INFINITY and free > _ROOM_FOR_INDEXES


class LldbProcess:
    """An lldb that waits on `socket`. Close it. It has no terminal, so it can't touch the user's.

    A killed lldb leaves its breakpoints behind, so one that `must_detach` from a process that is
    to live on is left to end by itself, which it does once the socket closes.
    """

    def __init__(self, lldb: str, must_detach: bool = False) -> None:
        self.lldb = lldb
        self.index_folder: str | None = None  # where it caches its indexes, if it does
        self._must_detach = must_detach
        self._process: subprocess.Popen[bytes] | None = None
        self._janitor: Janitor | None = None
        self._stderr: BinaryIO | None = None
        self.socket, theirs = socket_pair()
        try:
            with theirs:
                self._start(theirs.fileno())
        except BaseException:
            self.close()
            raise

    def _make_scratch(self, environment: dict[str, str]) -> None:
        """Give lldb a folder that we remove: it ends by SIGKILL, so it can't clean up itself."""
        scratch = scratch_path()
        self._janitor = Janitor(scratch)
        os.mkdir(scratch, 0o700)
        environment["TMPDIR"] = scratch
        self._stderr = open(os.path.join(scratch, "stderr"), "a+b")  # noqa: SIM115
        if _may_write_indexes(scratch):
            folder = os.path.join(scratch, "index")
            os.mkdir(folder)
            environment["LLDB_HELPERS_INDEXES"] = self.index_folder = folder

    def _start(self, descriptor: int) -> None:
        environment = worker_environment()
        with contextlib.suppress(OSError):  # lldb can do without
            self._make_scratch(environment)
        self._janitor = self._janitor or Janitor()
        self._process = subprocess.Popen(
            worker_command(self.lldb, _START.format(descriptor)),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=self._stderr or subprocess.DEVNULL,
            pass_fds=[descriptor],
            env=environment,
            start_new_session=True,
        )
        if not self._must_detach:
            self._janitor.kill_if_we_die(-self._process.pid)

    def _wait(self, seconds: float) -> int | None:
        """Return lldb's status, if it ends in that time."""
        if not self._process:
            return None
        try:
            return self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None

    def _last_words(self) -> str:
        if not self._stderr:
            return ""
        size = self._stderr.seek(0, os.SEEK_END)
        self._stderr.seek(max(0, size - _LAST_WORDS_BYTES))
        return self._stderr.read().decode(errors="replace")

    def death(self, core: str | None) -> LldbDied:
        """Return the error that says why lldb has closed its socket, while it read that core."""
        return death_of(self.lldb, self._wait(_EXIT_SECONDS) or 0, self._last_words(), core)

    def end(self) -> None:
        """Kill lldb and its helpers. Their files stay until `close`."""
        self.socket.close()
        if self._must_detach:
            self._wait(_DETACH_SECONDS)
        if self._process and self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def close(self) -> None:
        """Kill lldb and its helpers, and remove their temporary files."""
        self.end()
        if self._stderr:
            self._stderr.close()
        if self._janitor:
            self._janitor.close()

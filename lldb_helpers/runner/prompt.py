"""Leaves the user at an lldb prompt at the failure. plugin/worker/prompt.py is the other end."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import stat
import subprocess
import sys
from collections.abc import Iterator, Sequence
from typing import IO

from lldb_helpers.base.janitor import Janitor
from lldb_helpers.base.libraries import folder_with
from lldb_helpers.runner.foreground import Foreground
from lldb_helpers.runner.lldb_search import lldb_environment

# The user's ~/.lldbinit is read first, and may have loaded another copy of the package.
_USE_OUR_COPY = (
    "script import os, sys; sys.path.insert(0, os.environ['LLDB_HELPERS_PATH']); "
    "_ = [sys.modules.pop(name) for name in list(sys.modules) "
    "if name.partition('.')[0] == 'lldb_helpers']; "
    "import lldb_helpers.plugin.worker.prompt"
)
_STDIN = 0
_QUIT_SECONDS = 2  # for an lldb that is asked to end


def prompt_call(function: str, *arguments: str | int | None) -> str:
    """Return lldb's command that calls a function of plugin/worker/prompt.py on the debugger."""
    listed = "".join(f", {argument!a}" for argument in arguments)
    listed = listed.replace("`", r"\x60")  # lldb would evaluate what is between two of them
    return f"script lldb_helpers.plugin.worker.prompt.{function}(lldb.debugger{listed})"


@contextlib.contextmanager
def _leaving_ctrl_c_to_lldb() -> Iterator[None]:
    # With SIG_IGN in place of a handler, lldb and what it starts would inherit that.
    usual = signal.signal(signal.SIGINT, lambda _number, _frame: None)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


def _sharing_tabulate() -> list[str]:
    """Return the command that lets lldb's Python find our tabulate, if it has none of its own."""
    folder = folder_with("tabulate")
    return [prompt_call("append_path", folder)] if folder else []


def _stdin_is_used_up() -> bool:
    """Return whether stdin was the compiler's input, and has nothing left for lldb."""
    status = os.fstat(_STDIN)
    if stat.S_ISREG(status.st_mode):
        return os.lseek(_STDIN, 0, os.SEEK_CUR) >= status.st_size
    poller = select.poll()
    poller.register(_STDIN, select.POLLIN)
    return [events for _, events in poller.poll(0)] == [select.POLLHUP]


def terminal_for_prompt() -> IO[bytes] | None:
    """Return the terminal, if the prompt can't read our stdin."""
    with contextlib.suppress(OSError):
        if _stdin_is_used_up():
            return open("/dev/tty", "rb")
    return None


def _end(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(_QUIT_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def open_prompt(
    lldb: str,
    make_target: Sequence[str],
    thread_id: int | None = None,
    stdin: IO[bytes] | None = None,
    frame: int | None = None,
) -> int:
    """Run an lldb for the user to type at, and return its status once it has ended.

    It loads the plugin, runs the commands `make_target`, and selects the frame that failed.
    `thread_id` is the thread to select if the stop itself shows no failure, and `frame` its frame.
    """
    commands = [
        _USE_OUR_COPY,
        *_sharing_tabulate(),
        prompt_call("load_plugin"),
        *make_target,
        prompt_call("select_failure", thread_id, frame),
    ]
    options = [word for command in commands for word in ("--one-line", command)]
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    foreground = Foreground(stdin.fileno() if stdin else _STDIN)
    with foreground.restored(), _leaving_ctrl_c_to_lldb(), contextlib.closing(Janitor()) as janitor:
        process = subprocess.Popen(
            [lldb, "--source-quietly", *options],
            stdin=stdin,
            env=lldb_environment(),
            preexec_fn=foreground.enter_in_child,
        )
        janitor.kill_if_we_die(process.pid)
        try:
            return foreground.wait(process)
        finally:
            _end(process)

"""What every command shares: parsing, preconditions, output and errors."""

from __future__ import annotations

import argparse
import importlib
import os
import shlex
from collections.abc import Iterable
from typing import NoReturn

import lldb

from lldb_helpers.api.session import Session
from lldb_helpers.base.errors import HelperError, error_line, wants_traceback
from lldb_helpers.base.terminal import one_line, wants_colour
from lldb_helpers.process.snapshot import Snapshot, has_ended, is_core, is_stopped
from lldb_helpers.report.text.words import warning_lines

_HELP_WIDTH = 80
_STDOUT = 1


def uses_colour(debugger: lldb.SBDebugger) -> bool:
    """Return whether lldb, the terminal and the user's settings all allow colour."""
    return wants_colour(debugger.GetUseColor() and os.isatty(_STDOUT))


class Invocation:
    """One use of a command: the context that lldb gave it, and its output."""

    def __init__(
        self,
        debugger: lldb.SBDebugger,
        context: lldb.SBExecutionContext,
        result: lldb.SBCommandReturnObject,
    ) -> None:
        self.debugger = debugger
        self.colour = uses_colour(debugger)
        self._context = context
        self._result = result

    def print(self, text: str) -> None:
        """Show `text`, which must have been escaped."""
        self._result.AppendMessage(text.rstrip("\n"))

    def print_lines(self, lines: Iterable[str]) -> None:
        """Show `lines`, which must have been escaped."""
        self.print("\n".join(lines))

    def print_warnings(self, warnings: list[str]) -> None:
        """Show each warning on a line of its own."""
        for line in warning_lines(warnings, self.colour):
            self.print(line)

    @property
    def target(self) -> lldb.SBTarget:
        """The target, or before there is one the dummy, whose breakpoints each new one copies."""
        target = self._context.GetTarget()
        return target if target.IsValid() else self.debugger.GetDummyTarget()

    @property
    def has_process(self) -> bool:
        """Whether there is a live process or a core."""
        return not has_ended(self._context.GetProcess())

    def _stopped_process(self) -> lldb.SBProcess:
        if not self.has_process:
            raise HelperError("there is no process; `crash-catch` and `run`, or load a core")
        if not is_stopped(self._context.GetProcess()):
            raise HelperError("the process is running; stop it with `process interrupt`")
        return self._context.GetProcess()

    @property
    def is_core(self) -> bool:
        """Whether the process is a core, which can't be watched. A running one is refused."""
        return self.has_process and is_core(self._stopped_process())

    def session(self, may_run_code: bool = True) -> Session:
        """Return a session on the command's own frame: in a stop hook, lldb's is another."""
        snapshot = Snapshot(self._stopped_process())
        stack = snapshot.stack(self._context.GetThread())
        selected = self._context.GetFrame().GetFrameID()
        return Session(snapshot, stack, selected, may_run_code=may_run_code)


def add_path_option(
    parser: argparse.ArgumentParser, flag: str, help_line: str, metavar: str = "FILE"
) -> None:
    """Add an option that takes a path. No shell has expanded its `~`."""
    parser.add_argument(flag, metavar=metavar, type=os.path.expanduser, help=help_line)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise HelperError(f"{message}; see `help {self.prog}`")


def _formatter(prog: str) -> argparse.HelpFormatter:
    return argparse.RawDescriptionHelpFormatter(prog, width=_HELP_WIDTH)


def _parser(name: str) -> argparse.ArgumentParser:
    module = importlib.import_module(f"lldb_helpers.plugin.commands.{name.replace('-', '_')}")
    parser = _Parser(name, description=module.__doc__, add_help=False, formatter_class=_formatter)
    if hasattr(module, "add_arguments"):
        module.add_arguments(parser)
    parser.set_defaults(run=module.run)
    return parser


def help_text(name: str) -> str:
    """Return what `help NAME` shows."""
    return _parser(name).format_help()


def _words(name: str, line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError as error:
        raise HelperError(f"{str(error).lower()}; see `help {name}`") from None


def invoke(
    name: str,
    line: str,
    debugger: lldb.SBDebugger,
    context: lldb.SBExecutionContext,
    result: lldb.SBCommandReturnObject,
) -> None:
    """Run a command, and set its status: an exception that escaped would leave that at success."""
    invocation = Invocation(debugger, context, result)
    try:
        words = _words(name, line)
        if "--help" in words or "-h" in words:
            invocation.print(help_text(name))
        else:
            args = _parser(name).parse_args(words)
            args.run(invocation, args)
        result.SetStatus(lldb.eReturnStatusSuccessFinishResult)
    except KeyboardInterrupt:
        result.SetError("interrupted")
    except Exception as error:
        result.SetError(one_line(error_line(error)))
        if wants_traceback(error):
            raise

"""The commands that would fail again, now that the one that failed has ended."""

from __future__ import annotations

import itertools
import os
import re
import shlex
import shutil
from typing import NamedTuple

from lldb_helpers.report.kinds import Language
from lldb_helpers.report.stack_entries import is_command_entry
from lldb_helpers.report.wire import Answer, Invocation
from lldb_helpers.toolchain.compilers import family_by_name
from lldb_helpers.toolchain.mlir_command import names_a_pass
from lldb_helpers.toolchain.operands import has_its_files, reads_descriptor, reads_stdin
from lldb_helpers.toolchain.tools import override_variable, overriding_tool

_FRONT_END_FLAGS = ("-cc1", "-cc1as", "-fc1", "-frontend")
_LINKER = re.compile(r"(ld|lld|wasm-ld)\b")
_DRIVER = re.compile(r".*\b(clang|flang|swift|zig)")
_LONG_COMMAND = 4000  # characters: a screenful, which would push the report out of sight
_SETS_VARIABLES = ("env", "sh", "bash", "dash", "zsh")
_LIBRARY_PATHS = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")  # it may not even start without them
_OUR_TEMPORARY_FILE = "lldb-helpers-"  # such as the copy of a piped stdin
_MAY_LACK_OPT_BISECT = re.compile(r"mlir(?!-opt)|flang|clang-tidy|clangd|zig")


class Rerun(NamedTuple):
    """A command, with what it needs in order to fail again."""

    command: list[str]
    folder: str | None
    stdin: str | None = None
    variables: tuple[str, ...] = ()  # each NAME=VALUE
    our_variables: tuple[str, ...] = ()  # those that lldb-helpers itself needs

    @property
    def with_variables(self) -> list[str]:
        """The command, after an `env` that sets the variables if there are any."""
        return ["env", *self.variables, *self.command] if self.variables else self.command


def script_rerun(path: str, folder: str | None) -> Rerun:
    """Return how to run clang's crash script again, with the clang that was chosen for it."""
    chosen = overriding_tool("clang")
    variables = (f"{override_variable('clang')}={chosen}",) if chosen else ()
    return Rerun([path], folder, our_variables=variables)


class Reruns(NamedTuple):
    """The ways to have a failure again. Each is None if there is no such way."""

    process: Rerun | None = None  # the very process that failed
    compile: Rerun | None = None  # its driver, or else that process, if bisect can take it
    best: Rerun | None = None  # the driver, the process, or else the user's command
    lost_its_pipe: bool = False  # why there is none

    def through_script(self, path: str) -> Reruns:
        """Return these with clang's crash script in the place of its command, which is long."""
        if not self.best:
            return self
        script = script_rerun(path, self.best.folder)
        return self._replace(compile=script if self.compile else None, best=script)


def _program_path(program: str, folder: str | None) -> str | None:
    """Return the real path of what our shell would start for `program`, in `folder`."""
    if "/" in program and not os.path.isabs(program):
        if not folder:
            return None
        program = os.path.join(folder, program)
    path = shutil.which(program)
    return path and os.path.realpath(path)


def _startable_name(program: str, executable: str | None, folder: str | None) -> str | None:
    """Return a word that starts `executable`, though the build may have had a PATH of its own."""
    if not executable:
        return program if _program_path(program, folder) else None
    # clang++ and ld.lld are links, and do what their names say.
    beside = os.path.join(os.path.dirname(executable), os.path.basename(program))
    for name in (program, beside, os.path.abspath(executable)):
        if _program_path(name, folder) == os.path.realpath(executable):
            return name
    return None


def _variables(environment: dict[str, str], caller: Invocation | None) -> tuple[str, ...]:
    """Return the variables that a process had and that our shell lacks, as far as is safe.

    Reports get published and a variable may be a secret. So apart from the loader's, these are
    only the ones that the caller's command line spells out.
    """
    line = ""
    if caller and os.path.basename(caller.command[0]) in _SETS_VARIABLES:
        line = f" {' '.join(caller.command)} "
    variables = []
    for name, value in environment.items():
        is_spelled_out = f" {name}={value} " in line or f" {name}={shlex.quote(value)} " in line
        if os.environ.get(name) != value and (name in _LIBRARY_PATHS or is_spelled_out):
            variables.append(f"{name}={value}")
    return tuple(variables)


def _is_our_file(path: str) -> bool:
    return os.path.basename(path).startswith(_OUR_TEMPORARY_FILE)


def _stdin_file(answer: Answer) -> str | None:
    """Return the file that was the process's stdin, if it will still be there."""
    path = answer.surroundings.stdin
    return path if path and not _is_our_file(path) and os.path.isfile(path) else None


def _lost_its_pipe(answer: Answer, command: list[str], folder: str | None) -> bool:
    return reads_descriptor(command) or (reads_stdin(command, folder) and not _stdin_file(answer))


def _rerun(
    answer: Answer, process: Invocation, executable: str | None, callers: list[Invocation]
) -> Rerun | None:
    """Return how to run one process of the failure again, or None if what it read is gone."""
    command, folder = process.command, process.cwd
    if not has_its_files(command, folder) or _lost_its_pipe(answer, command, folder):
        return None
    program = _startable_name(command[0], executable, folder)
    if not program:
        return None
    stdin = _stdin_file(answer) if reads_stdin(command, folder) else None
    variables = _variables(answer.surroundings.environment, callers[0] if callers else None)
    return Rerun([program, *command[1:]], folder, stdin, variables)


def _driver(answer: Answer, callers: list[Invocation]) -> Rerun | None:
    """Return how to run the compiler driver again, if the failing process was one of its jobs.

    A job's command is long, and names files that the driver deletes.
    """
    command, executable = answer.report.command, answer.report.executable
    if not callers:
        return None
    paths = [_program_path(caller.command[0], caller.cwd) for caller in callers]
    # clang and zig start themselves, and zig more than once.
    itself = os.path.realpath(executable) if executable else None
    depth = len(list(itertools.takewhile(lambda path: path and path == itself, paths)))
    if depth:
        return _rerun(answer, callers[depth - 1], executable, callers[depth:])
    is_front_end = len(command) > 1 and command[1] in _FRONT_END_FLAGS
    is_linker = _LINKER.match(os.path.basename(command[0])) is not None
    names = [os.path.basename(name) for name in (callers[0].command[0], paths[0] or "")]
    if not (is_front_end or is_linker) or not any(map(_DRIVER.match, names)):
        return None
    # Only the build's PATH may have the driver, but a front end is the driver's own program.
    stand_in = executable if is_front_end and not paths[0] else None
    return _rerun(answer, callers[0], stand_in, callers[1:])


def _reads_our_stdin(answer: Answer) -> bool:
    """Return whether the process's stdin was ours, or our copy of it."""
    surroundings = answer.surroundings
    if surroundings.stdin:
        return _is_our_file(surroundings.stdin)
    try:
        return os.fstat(0).st_ino == surroundings.stdin_inode
    except OSError:
        return False


def _users_command(answer: Answer, callers: list[Invocation]) -> Rerun | None:
    """Return the command that `run` was given, if that would make the process's input again."""
    report = answer.report
    if not callers or callers[-1].command == report.command:
        return None
    user = callers[-1]
    is_fed_by_us = reads_stdin(report.command, report.cwd) and _reads_our_stdin(answer)
    if is_fed_by_us or reads_descriptor(user.command):
        return None
    return Rerun(user.command, user.cwd)


def _can_bisect(answer: Answer, rerun: Rerun, may_ask: bool) -> bool:
    """Return whether the command is a compiler's that takes LLVM's options."""
    program = rerun.command[0]
    names = [program, _program_path(program, rerun.folder) or program]
    is_known = any(map(family_by_name, names))
    is_doubtful = any(_MAY_LACK_OPT_BISECT.search(os.path.basename(name)) for name in names)
    if is_known and not is_doubtful:
        return True
    # Any other program might do its work, and fail again, whatever it is asked.
    is_tool = any(map(is_command_entry, answer.report.stack_entries))
    if not is_tool and not names_a_pass(answer.report):
        return False
    if not may_ask:
        function = answer.report.function
        if function and function.language == Language.MLIR:  # only the opt driver has a limit
            return names_a_pass(answer.report)
        return not is_doubtful
    from lldb_helpers.toolchain.recognise import can_bisect  # slow to import, and seldom needed

    return can_bisect(rerun.with_variables, rerun.folder)


def find_reruns(answer: Answer, folder: str | None, *, may_ask: bool = False) -> Reruns:
    """Return the ways to have the answer's failure again. Its process ran in `folder`.

    With `may_ask`, its program may be run with --version. A core's may be a stranger's choice.
    """
    report = answer.report
    callers = [caller for caller in answer.callers if caller.command]
    if not report.command:
        return Reruns(best=Rerun(callers[-1].command, callers[-1].cwd) if callers else None)
    process = _rerun(answer, Invocation(report.command, folder), report.executable, callers)
    compiles = [rerun for rerun in (_driver(answer, callers), process) if rerun]
    to_bisect = next((rerun for rerun in compiles if _can_bisect(answer, rerun, may_ask)), None)
    candidates = [rerun for rerun in (*compiles, _users_command(answer, callers)) if rerun]
    short = [rerun for rerun in candidates if len(" ".join(rerun.command)) <= _LONG_COMMAND]
    best = next(iter(short or candidates), None)
    return Reruns(
        process,
        to_bisect,
        best,
        lost_its_pipe=not best and _lost_its_pipe(answer, report.command, folder),
    )

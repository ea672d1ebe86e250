"""Finds the compiler in a command, and asks it what it is."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.janitor import scratch_folder
from lldb_helpers.toolchain import response_files
from lldb_helpers.toolchain.command_line import LLVM_LIMIT, CompilerCommand, Stage
from lldb_helpers.toolchain.compilers import (
    Family,
    family_by_banner,
    family_by_name,
    release_by_banner,
    tool_by_name,
)
from lldb_helpers.toolchain.driver_jobs import DriverJobs, read_clang_jobs, read_swift_jobs
from lldb_helpers.toolchain.linkers import gold_plugin, recognise_linker
from lldb_helpers.toolchain.mlir_command import has_opt_driver
from lldb_helpers.toolchain.run import TimeLimit, run_compile

_LAUNCHERS = {"env", "nice", "time", "timeout", "stdbuf", "setarch", "ccache", "sccache", "xcrun"}
_SHELLS = {"sh", "bash", "dash", "zsh"}
_PROBE_DEADLINE = TimeLimit(30)  # ample for a large compiler to load from a cold disk
_MLIR_OPTION = "-mlir-print-ir-before-all"
# With these, rustc and swiftc leave passes to a linker whose messages they hold back.
_HIDDEN_LINK = re.compile(r"(-C)?linker-plugin-lto(?!=(n|no|off|false)$)|-lto=")


@dataclass
class _Program:
    """A program that is asked about itself."""

    start: list[str]  # the words that run it
    scratch: Path
    folder: Path | None
    _answers: dict[tuple[str, ...], str] = field(default_factory=dict)

    def ask(self, *words: str) -> str:
        """Return what it prints when given `words`."""
        if words not in self._answers:
            log = self.scratch / "probe"
            command = [*self.start, *words]
            ran = run_compile(command, log, _PROBE_DEADLINE, cwd=self.folder, log_stdout=True)
            self._answers[words] = ran.whole_log
        return self._answers[words]


def can_bisect(command: Sequence[str], folder: str | None = None) -> bool:
    """Return whether `bisect` takes a command that runs in `folder`, and can reach its passes.

    This runs the command's program, with --version and the like.
    """
    with scratch_folder() as scratch:
        cwd = Path(folder) if folder else None
        try:
            compiler = recognise(command, Path(scratch), cwd)
        except HelperError:
            return False
        if (
            compiler.family != Family.TOOL
            or tool_by_name(compiler.executable)
            or compiler.mlir_help
        ):
            return True
        # Every tool of LLVM has its banner, clang-tidy too.
        program = _Program(compiler.start, Path(scratch), cwd)
        return not compiler.runs_mlir and LLVM_LIMIT in program.ask("--help-hidden")


def recognise(command: Sequence[str], scratch: Path, folder: Path | None = None) -> CompilerCommand:
    """Return `command` with the facts about its compiler, or raise HelperError.

    The program is asked first, since a fork or a wrapper can have any name.
    """
    _check_takes_options(command, folder)
    position = _compiler_position(command, folder)
    name = command[position]
    arguments = response_files.expand(command[position + 1 :], str(folder or ""))
    program = _Program([*command[: position + 1], *_selector(arguments)], scratch, folder)
    family = _family(name, arguments, program)
    # Only rustc's long form names its LLVM.
    banner = program.ask("-vV" if family == Family.RUSTC else "--version")
    executable = _which(name, folder) or name
    compiler = CompilerCommand(
        family, tuple(command), executable, release_by_banner(banner), position
    )
    if family in (Family.LLD, Family.GOLD):
        linker = recognise_linker(executable, arguments, program.ask)
        return replace(compiler, stages=(Stage.LINK,), stage=Stage.LINK, linker=linker)
    if family == Family.CLANG:
        return compiler if compiler.is_frontend else _with_jobs(compiler, program)
    if family == Family.TOOL:
        help_text = "" if tool_by_name(name) else program.ask("--help-hidden")
        mlir_help = help_text if has_opt_driver(help_text) else None
        return replace(compiler, runs_mlir=_MLIR_OPTION in help_text, mlir_help=mlir_help)
    return replace(compiler, has_hidden_link=any(map(_HIDDEN_LINK.match, arguments)))


def driver_jobs(compiler: CompilerCommand, scratch: Path, folder: Path | None = None) -> DriverJobs:
    """Return the jobs that a command would run: none, unless it is clang's or Swift's driver."""
    if compiler.family not in (Family.CLANG, Family.SWIFT) or compiler.is_frontend:
        return DriverJobs([])
    flags = ["-###"]
    if any(word.startswith("-MJ") for word in compiler.arguments):
        flags += ["-MJ", str(scratch / "entry.json")]  # even -### removes the last one's file
    listing = _Program([], scratch, folder).ask(*compiler.adding(flags).command)
    return read_clang_jobs(listing) if compiler.family == Family.CLANG else read_swift_jobs(listing)


def _selector(arguments: Sequence[str]) -> Sequence[str]:
    """Return the first arguments, if they choose rustup's toolchain or lld's flavour."""
    if arguments and arguments[0].startswith("+"):
        return arguments[:1]
    return arguments[:2] if "-flavor" in arguments[:1] else ()


def _family(name: str, arguments: Sequence[str], program: _Program) -> Family:
    if family := family_by_banner(program.ask("--version")) or family_by_name(name):
        return family
    if re.match("GNU (ld|gold)|mold", program.ask("--version")) and gold_plugin(arguments):
        return Family.GOLD
    if LLVM_LIMIT in program.ask("--help-hidden") or has_opt_driver(program.ask("--help-hidden")):
        return Family.TOOL
    raise HelperError(
        f"{name} is not a compiler that can be bisected; give a command of opt, llc, clang, "
        "lld, rustc, swiftc or mlir-opt, under any name, or of a linker that loads LLVMgold.so"
    )


def _with_jobs(compiler: CompilerCommand, driver: _Program) -> CompilerCommand:
    """Return a command of clang's driver, with what the driver says that it would run."""
    jobs = driver_jobs(compiler, driver.scratch, driver.folder)
    linker = None
    if jobs.link and _which(jobs.link[0], driver.folder):
        name, *arguments = jobs.link
        arguments = response_files.expand(arguments, str(driver.folder or ""))
        program = _Program([name, *_selector(arguments)], driver.scratch, driver.folder)
        linker = recognise_linker(name, arguments, program.ask)
    # Only running the linker tells whether an object or an archive has bitcode in it.
    stages: tuple[Stage, ...] = (Stage.COMPILE,)
    if linker:
        stages = (Stage.COMPILE, Stage.LINK) if jobs.compiles else (Stage.LINK,)
    return replace(
        compiler,
        stages=stages,
        stage=stages[0],
        linker=linker,
        has_hidden_link=jobs.defers_to_link and not linker,
        has_one_output=jobs.has_one_output,
    )


def _which(name: str, folder: Path | None) -> str | None:
    """Return the path of the program that a command in `folder` would run."""
    return shutil.which(str(folder / name) if folder and "/" in name else name)


def _check_takes_options(command: Sequence[str], folder: Path | None) -> None:
    """Refuse a command that can't be run, or on which an added limit would have no effect."""
    if not _which(command[0], folder):
        raise HelperError(f"{command[0]} is not an executable program; check its name and PATH")
    if os.path.basename(command[0]) in _SHELLS and "-c" in command[1:2]:
        raise HelperError("can't add options inside `sh -c`; give the compiler's own command")
    if any("-opt-bisect=" in word for word in response_files.expand(command, str(folder or ""))):
        raise HelperError("-opt-bisect= would override the search's limit; remove it")


def _compiler_position(command: Sequence[str], folder: Path | None) -> int:
    """Return the index of the compiler, past any launchers and their arguments."""
    wrappers = _LAUNCHERS | _SHELLS
    first = os.path.basename(command[0])
    if first not in wrappers:
        return 0
    for position, word in enumerate(command):
        if os.path.basename(word) in wrappers:
            continue
        is_script = first in _SHELLS and os.path.isfile(os.path.join(folder or "", word))
        if is_script or _which(word, folder):
            return position
    return 0

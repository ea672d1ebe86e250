"""Adds LLVM's options to a compiler's command line, in that compiler's way."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from lldb_helpers.base.enums import TextEnum
from lldb_helpers.toolchain import response_files
from lldb_helpers.toolchain.compilers import Family, Tool, tool_by_name
from lldb_helpers.toolchain.linkers import Linker
from lldb_helpers.toolchain.tools import Toolbox

LLVM_LIMIT = "-opt-bisect-limit"
SIL_LIMIT = "-sil-opt-pass-count"
NO_LIMIT = "-1"  # as the value of LLVM_LIMIT, it runs every pass and lists them
IR_SUFFIXES = (".ll", ".bc", ".mir")  # of the files that opt and llc read

_ENDS_OPTIONS = ("--", "/link", "-link")  # the last two are clang-cl's
_PLUGIN = re.compile(r"[-\0](?:load|load-pass-plugin|fpass-plugin|Z?llvm-plugins)[=\0]([^\0]+)")
# How the text before one of a driver's options ends, if that option is for the linker.
_FOR_LINKER = re.compile(r"\0(-Wl,|-Xlinker\0)[^\0]*$")


class Stage(TextEnum):
    """A part of a command that runs LLVM's passes. Each counts them from 1."""

    COMPILE = "compile"
    LINK = "link"  # link-time optimisation


@dataclass(frozen=True)
class CompilerCommand:
    """A command, and the compiler that it runs. LLVM's options go to one `stage` of it.

    Patterns are matched against its words joined by NULs, so that one can span two words.
    """

    family: Family
    command: tuple[str, ...]
    executable: str
    llvm_release: int | None
    position: int = 0  # of the compiler in `command`, after any launchers
    stages: tuple[Stage, ...] = (Stage.COMPILE,)
    stage: Stage = Stage.COMPILE
    linker: Linker | None = None
    has_hidden_link: bool = False  # its linker runs passes too, out of reach of any option
    has_one_output: bool = False  # for clang's driver: whether a last -o would name its result
    runs_mlir: bool = False
    mlir_help: str | None = field(default=None, repr=False)  # if it has mlir-opt's driver

    @property
    def is_frontend(self) -> bool:
        """Whether this is clang's or Swift's front end, called without its driver."""
        return "-cc1" in self.command or "-frontend" in self.command

    @property
    def is_clang_driver(self) -> bool:
        """Whether this is clang's driver."""
        return self.family == Family.CLANG and not self.is_frontend

    @property
    def start(self) -> list[str]:
        """The words that start the compiler: any launchers, and its name."""
        return list(self.command[: self.position + 1])

    @property
    def arguments(self) -> list[str]:
        """The compiler's arguments, with those in response files."""
        words = self.command[self.position + 1 :]
        if self.family == Family.RUSTC:  # it has one argument on each line
            return response_files.expand(words, split=str.splitlines)
        return response_files.expand(words)

    @property
    def stage_arguments(self) -> list[str]:
        """The arguments of the program that runs this stage's passes, or of its driver."""
        if self.linker and self.stage == Stage.LINK:
            return list(self.linker.arguments)
        return self.arguments

    @property
    def tool(self) -> Tool | None:
        """Which of opt and llc the compiler is. A fork of opt shows itself by its -passes."""
        if self.family != Family.TOOL:
            return None
        has_pipeline = any(re.match("--?passes(=|$)", word) for word in self.arguments)
        return tool_by_name(self.executable) or (Tool.OPT if has_pipeline else None)

    @property
    def plugins(self) -> list[str]:
        """The paths of the pass plugins that this stage loads."""
        names = _PLUGIN.findall("\0".join(["", *self.stage_arguments]))
        return [path for path in map(self._library_path, names) if path]

    def toolbox(self, scratch: Path) -> Toolbox:
        """Return the tools for the LLVM that runs this stage. A linker's need not be clang's."""
        if self.linker and self.stage == Stage.LINK:
            return Toolbox([self.linker.llvm_file], self.linker.llvm_release, scratch)
        return Toolbox([self.executable], self.llvm_release, scratch)

    def at_stage(self, stage: Stage) -> CompilerCommand:
        """Return the command with LLVM's options going to `stage`."""
        return replace(self, stage=stage)

    def own_limit(self, option: str) -> str | None:
        """Return the value that the command already gives to `option`."""
        limits = self._limits_in("\0".join(["", *self.arguments]), option)
        return limits[-1]["value"] if limits else None

    def adding(self, flags: Sequence[str]) -> CompilerCommand:
        """Return the command with `flags` as the compiler's last options."""
        end = self.position + 1
        while end < len(self.command) and self.command[end] not in _ENDS_OPTIONS:
            end += 1
        return replace(self, command=(*self.command[:end], *flags, *self.command[end:]))

    def with_limit(self, option: str, value: str) -> CompilerCommand:
        """Return the command with this value of `option`."""
        line = "\0".join(self.command)
        limits = self._limits_in(line, option)
        if not limits:
            return self.adding(self._wrap(f"{option}={value}"))
        # Changed in place, however it is wrapped: LLVM 14 refuses to be given it twice.
        for limit in reversed(limits):
            line = line[: limit.start("value")] + value + line[limit.end("value") :]
        return replace(self, command=tuple(line.split("\0")))

    def command_for(
        self, limits: dict[str, str], options: Sequence[str] = (), flags: Sequence[str] = ()
    ) -> list[str]:
        """Return the command with these limits, further LLVM `options`, and `flags` of its own."""
        wrapped = [word for option in options for word in self._wrap(option)]
        compiler = self.adding([*self._steadying_flags(), *flags, *wrapped])
        for option, value in limits.items():
            compiler = compiler.with_limit(option, value)
        line = "\0".join(compiler.command)
        if self.family == Family.RUSTC:  # a cached object runs no pass
            line = re.sub(r"\0-C\0?incremental=[^\0]*", "", line)
        return line.split("\0")

    def for_linker(self, flags: Sequence[str]) -> list[str]:
        """Return the words that hand these flags to the command's linker."""
        if self.is_clang_driver:
            return [word for flag in flags for word in ("-Xlinker", flag)]
        return list(flags)

    def verifier_flags(self) -> list[list[str]]:
        """Return the ways to verify after every pass, to be tried in turn.

        An old compiler may reject one.
        """
        if self.family == Family.SWIFT:
            if "-sil-verify-all" in self.arguments:
                return []
            if self.is_frontend:
                return [["-sil-verify-all"]]
            return [["-Xfrontend", "-sil-verify-all"]]
        machine = [
            word
            for stage in self.stages
            for word in self.at_stage(stage)._wrap("-verify-machineinstrs")
        ]
        if self.family == Family.CLANG and self.is_frontend:
            return [["-llvm-verify-each"], machine]
        if self.family == Family.CLANG and Stage.COMPILE in self.stages:
            return [["-Xclang", "-llvm-verify-each", "-fverify-intermediate-code"], machine]
        if self.family == Family.RUSTC:
            return [["-Zverify-llvm-ir"], machine]
        if self.family == Family.TOOL:
            return [["-verify-each"], machine]
        return [machine]

    def _library_path(self, name: str) -> str | None:
        """Return the file that dlopen takes for `name`, unless that is among the system's."""
        folders = [""]
        if "/" not in name:
            search_path = os.environ.get("LD_LIBRARY_PATH", "")
            for word in self.command[: self.position]:
                if word.startswith("LD_LIBRARY_PATH="):
                    search_path = word.partition("=")[2]
            folders = [*search_path.split(":"), ""]
        paths = (os.path.abspath(os.path.join(folder, name)) for folder in folders)
        return next(filter(os.path.isfile, paths), None)

    def _limits_in(self, line: str, option: str) -> list[re.Match[str]]:
        """Return the places where `option` is given to this stage. Swift's value may be "N.M"."""
        limits = list(re.finditer(rf"{option}[=\0](?P<value>-?\d+(?:\.\d+)?)", line))
        if not self.is_clang_driver:
            return limits
        wants_linker = self.stage == Stage.LINK
        return [
            limit
            for limit in limits
            if bool(_FOR_LINKER.search(line[: limit.start()])) == wants_linker
        ]

    def _wrap(self, option: str) -> list[str]:
        """Return the words that hand one of LLVM's options through this compiler."""
        if self.linker and self.stage == Stage.LINK:
            return self.for_linker(self.linker.wrap(option))
        if self.family == Family.TOOL:
            return [option]
        if self.family == Family.RUSTC:
            return [f"-Cllvm-args={option}"]
        if self.family == Family.SWIFT:
            return ["-Xllvm", option]
        return ["-mllvm", option]

    def _steadying_flags(self) -> list[str]:
        """Return the flags for no crash reports, and one thread to number the passes alike."""
        if self.family == Family.RUSTC:
            return ["-Ccodegen-units=1"]
        flags = ["-fno-crash-diagnostics"] if self.is_clang_driver else []
        if self.linker:
            flags += self.for_linker(self.linker.steadying_flags())
        return flags

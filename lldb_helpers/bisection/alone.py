"""Runs a few passes by themselves, in opt or llc, with the options that the compiler had."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from lldb_helpers.base.encoding import encode
from lldb_helpers.bisection.guilty_pass import Replay
from lldb_helpers.bisection.trials import Trials
from lldb_helpers.toolchain.compilers import Tool
from lldb_helpers.toolchain.options import Options, options_of
from lldb_helpers.toolchain.run import Compiled
from lldb_helpers.toolchain.tools import Toolbox, overriding_tool

_ANNOUNCEMENT = rb"Running pass|Executing Pass"
_LEGACY_PASS_FLAG = re.compile(r"^ {6}--([\w-]+)", re.M)  # in opt's help
# Options that choose which passes run, or that would hide the damage.
_REPLACED = re.compile(r"-+((start|stop)-(before|after)|run-pass|disable-verify|verify-each)\b")


class AloneRun(NamedTuple):
    """A run of opt or llc, and its log."""

    replay: Replay
    compiled: Compiled


@dataclass
class Alone:
    """The opt or llc that stands in for one compiler."""

    trials: Trials
    toolbox: Toolbox
    tool: Tool
    program: str

    @property
    def is_same_build(self) -> bool:
        """Whether it has the compiler's own passes, so that its doing no damage means anything."""
        if self.trials.compiler.tool == self.tool or overriding_tool(self.tool):
            return True
        return self.toolbox.is_of_the_same_build(self.tool, self.program)

    @cached_property
    def options(self) -> Options:
        """The compiler's options, in the terms of opt and llc."""
        return options_of(self.trials.compiler)

    def run(
        self,
        module: str | Path,
        flags: Sequence[str],
        purpose: str,
        printing: Sequence[str] = (),
        variables: Sequence[str] = (),
    ) -> AloneRun:
        """Return the run of the tool with `flags`, on a module's text or file.

        `printing` are options that only make it print. `variables` are each NAME=VALUE.
        """
        if isinstance(module, str):
            text = module
            module = self.trials.scratch / "alone.ll"
            module.write_bytes(encode(text))
        is_opt = self.tool == Tool.OPT
        no_output = ["-disable-output"] if is_opt else ["-o", os.devnull]
        arguments = (*self._words, *flags, *no_output)
        command = [*self._start, *arguments, *printing, str(module)]
        if self.trials.deadlines.chases_hang:
            is_legacy = not any(flag.startswith("-passes=") for flag in flags)
            command.append("-debug-pass=Executions" if is_legacy else "-debug-pass-manager")
        if variables:
            command = ["env", *variables, *command]
        compiled = self.trials.run(command, purpose, self.trials.deadlines.for_alone(_ANNOUNCEMENT))
        replay = Replay(self.tool, self.program, arguments, tuple(printing), compiled.failure)
        return AloneRun(replay, compiled)

    def ask(self, module: str, *flags: str) -> str:
        """Return what opt prints about a small module, without counting that as a compile."""
        path = self.trials.scratch / "probe.ll"
        path.write_bytes(encode(module))
        command = [*self._start, *self._words, *flags, "-disable-output", str(path)]
        return self.toolbox.output_of(*command)

    @property
    def _start(self) -> Sequence[str]:
        """The words that run the tool. A plugin may need the variables that `env` sets."""
        compiler = self.trials.compiler
        launchers = compiler.command[: compiler.position]
        if compiler.tool == self.tool or launchers[:1] == ("env",):
            return [*(word for word in launchers if "ccache" not in word), self.program]
        return [self.program]

    @cached_property
    def _words(self) -> list[str]:
        """The compiler's options that this tool is given."""
        words = [word for word in self.options.words if not _REPLACED.match(word)]
        if self.tool == Tool.LLC and not self.options.tool:
            return [word for word in words if "-load-pass-plugin" not in word]
        if self.options.tool == Tool.OPT and not self.options.pipeline:  # as in `opt -sroa -gvn`
            passes = _LEGACY_PASS_FLAG.findall(self.toolbox.output_of(*self._start, "--help"))
            return [word for word in words if word.lstrip("-") not in passes]
        return words


def find_alone(trials: Trials, toolbox: Toolbox, tool: Tool) -> Alone | None:
    """Return the compiler itself if it is this tool, or else the tool that matches it."""
    compiler = trials.compiler
    if compiler.tool == tool:
        name = compiler.command[compiler.position]
        return Alone(trials, toolbox, tool, os.path.abspath(name) if "/" in name else name)
    program = toolbox.find_for_known_release(tool)
    return Alone(trials, toolbox, tool, program) if program else None

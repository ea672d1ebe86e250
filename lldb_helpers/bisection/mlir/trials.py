"""Runs MLIR's opt driver with a limit on its passes.

The limit is MLIR's debug counter. It counts each run of a pass on an operation, and also each run
of an adaptor, which is what nests a pipeline. A pass that it skips is still announced.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from lldb_helpers.bisection.mlir.log import Header, read_headers
from lldb_helpers.bisection.trials import TrialResult, Trials
from lldb_helpers.toolchain.command_line import CompilerCommand
from lldb_helpers.toolchain.mlir_command import (
    GENERIC_FORM,
    MLIR_LIMIT,
    ONE_THREAD,
    OptArguments,
    read_arguments,
)
from lldb_helpers.toolchain.mlir_pipeline import dumped_steps
from lldb_helpers.toolchain.pipeline_text import Step

# The generic form runs no verifier, and none of a dialect's code.
_ANNOUNCE = ("--mlir-print-ir-before-all", "--mlir-print-ir-after-all", GENERIC_FORM)
_SKIP_REGIONS = "--mlir-print-skip-regions"
_ELIDE_CONSTANTS = "--mlir-elide-elementsattrs-if-larger=8"


def limit_flags(limit: int | str | None) -> list[str]:
    """Return the flags that skip every pass execution after this many."""
    return [] if limit is None else [f"{MLIR_LIMIT}={limit}"]


@dataclass
class MlirTrials(Trials):
    """The compiles of one search in MLIR's opt driver."""

    option: str = MLIR_LIMIT
    announces: bool = True  # which is slow, and spoils the output
    chunk: str | None = None  # a file with the part of a split input that fails
    _headers: dict[tuple[object, ...], list[Header]] = field(default_factory=dict)

    @cached_property
    def arguments(self) -> OptArguments:
        """The user's arguments, by role."""
        return read_arguments(self.compiler.arguments, self.compiler.mlir_help or "")

    @cached_property
    def steps(self) -> list[Step]:
        """The passes of the command, with every option, and with its pipelines expanded."""
        command = self.bare_command([*self.arguments.passes, *limit_flags(0)])
        command += ["--dump-pass-pipeline", "-o", os.devnull]
        listed = self.run(command, "listing the pipeline", self.deadlines.for_printing())
        return dumped_steps(listed.whole_log)

    def bare_command(self, flags: Sequence[str], module: str | None = None) -> list[str]:
        """Return the command with `flags` for its passes and output, on the input or `module`."""
        arguments = self.arguments
        source = module or self.chunk or arguments.input or "-"
        if source.startswith("-") and source != "-":
            source = os.path.join(os.curdir, source)
        if arguments.split_marker and not (module or self.chunk):
            flags = [*flags, f"--split-input-file={arguments.split_marker}"]
        return [*self.compiler.start, source, *arguments.options, ONE_THREAD, *flags]

    def headers(self, limit: int | None, *flags: str) -> list[Header]:
        """Return the announcements of a compile at this limit, which has these further flags."""
        key = (limit, *flags)
        if key not in self._headers and self.announces and self.test is None and not flags:
            self._headers[key] = read_headers(self.at(limit).compiled.log)
        if key not in self._headers:
            words = [*self.arguments.passes, *limit_flags(limit), *self._announcing, *flags]
            command = self.bare_command([*words, "-o", os.devnull])
            compiled = self.run(command, "listing the passes", self.deadlines.for_printing())
            self._headers[key] = read_headers(compiled.log)
        return self._headers[key]

    def with_passes(self, flags: Sequence[str], label: str) -> TrialResult:
        """Return the result of the command with other passes."""
        return self._try(self._with(flags), label, self.deadlines.for_trial(self.test))

    def command_at(self, limit: int | str | None) -> list[str]:
        """Return the command with which the user can compile at this limit."""
        arguments = self.arguments
        flags = [*arguments.passes, *limit_flags(limit), *arguments.watches]
        flags += ["-o", arguments.output] if arguments.output else []
        return replace(self, chunk=None).bare_command(flags)  # a chunk's file goes with the search

    @property
    def heartbeat_flags(self) -> list[str]:
        """The flags, if a deadline needs them, that announce passes but leave the output alone."""
        is_needed = self.deadlines.timeout or self.deadlines.chases_hang
        return ["--mlir-print-ir-before-all"] if is_needed else []

    @property
    def _announcing(self) -> list[str]:
        can_skip_regions = _SKIP_REGIONS in (self.compiler.mlir_help or "")
        return [*_ANNOUNCE, _ELIDE_CONSTANTS, *([_SKIP_REGIONS] if can_skip_regions else [])]

    def _with(self, flags: Sequence[str]) -> list[str]:
        arguments = self.arguments
        if self.announces and self.test is None:
            return self.bare_command([*flags, *self._announcing, "-o", os.devnull])
        flags = [*flags, *self.heartbeat_flags]
        if self.test is not None:  # it needs the output as the user asked for it
            return self.bare_command([*flags, *arguments.watches, "-o", arguments.output or "-"])
        writers = [word for word in arguments.watches if "emit-bytecode" in word]
        return self.bare_command([*flags, *writers, "-o", os.devnull])

    def _command(
        self,
        limit: int | str | None,
        options: Sequence[str] = (),
        compiler: CompilerCommand | None = None,
        flags: Sequence[str] = (),
    ) -> list[str]:
        return self._with([*self.arguments.passes, *limit_flags(limit), *options, *flags])

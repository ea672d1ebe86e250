"""Compiles at a given limit, runs the user's test, and says how it went."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

from lldb_helpers.base.errors import HelperError, NoResult
from lldb_helpers.bisection.deadlines import Deadlines
from lldb_helpers.bisection.llvm_log import Gate, read_gates
from lldb_helpers.report.text.words import short_at_name
from lldb_helpers.toolchain.command_line import (
    LLVM_LIMIT,
    NO_LIMIT,
    SIL_LIMIT,
    CompilerCommand,
    Stage,
)
from lldb_helpers.toolchain.output_flags import keeping_flags, writing_into
from lldb_helpers.toolchain.run import Compiled, TimeLimit, run_compile
from lldb_helpers.toolchain.stderr import PrintedFailure, PrintedKind

_SHELL_ERRORS = (2, 126, 127)  # bad syntax, not executable, not found
_REJECTION = re.compile(r"[Uu]nknown (command line )?argument|only accepted on the nightly")


@dataclass(frozen=True)
class TrialResult:
    """One compile, and how it or the test after it failed."""

    failure: PrintedFailure | None
    compiled: Compiled


@dataclass
class Trials:
    """The compiles of one search.

    A limit is a number of pass executions, Swift's "N.M", or None for the command's own.
    """

    compiler: CompilerCommand
    scratch: Path
    stdin: Path | None
    test: str | None
    deadlines: Deadlines
    progress: Callable[[str], None]
    crash_script: Path | None = None  # of clang's, that the command was read from
    option: str = LLVM_LIMIT
    verifier_flags: Sequence[str] = ()
    # For a command that compiles and links: the limit of the stage that is not being searched.
    other_limit: str | None = None
    link_runs_passes: bool = False  # for such a command, once that has been seen
    compiles: int = 0
    listing: str | None = None  # of the pipeline, once the compiler has been asked
    _results: dict[tuple[str, ...], TrialResult] = field(default_factory=dict)

    def at(self, limit: int | str | None) -> TrialResult:
        """Return the result at this limit, compiling only if it is not known yet."""
        key = tuple(self._command(limit))
        if key not in self._results:
            self._results[key] = self.again(limit)
        return self._results[key]

    def unoptimised(self) -> TrialResult:
        """Return the result with the optional passes of every stage skipped."""
        other_limit = self.other_limit
        self.other_limit = "0" if len(self.compiler.stages) > 1 else None
        result = self.at(0)
        self.other_limit = other_limit
        return result

    def again(self, limit: int | str | None) -> TrialResult:
        """Return the result of a new compile at this limit."""
        label = "no limit" if limit is None else f"limit {limit}"
        if self.link_runs_passes:
            label += f" in the {self.compiler.stage}"
        if self.other_limit:
            label += f", limit {self.other_limit} in the {self._other_stage}"
        if self.verifier_flags:
            label += f", {self.verifier_flags[-1]}"
        result = self._try(self._command(limit), label, self.deadlines.for_trial(self.test))
        if limit is None and not self.deadlines.first_compile:
            self.deadlines.first_compile = result.compiled
        return result

    def unchanged(self) -> TrialResult:
        """Return the result of the command with none of the search's options."""
        command = self._compiler_to_run().command
        return self._try(command, "the command as given", self.deadlines.for_unchanged())

    def inspect(
        self, limit: int | str | None, options: Sequence[str], purpose: str, stdout: bool = False
    ) -> Compiled:
        """Return a compile that is run only for what LLVM's `options` make it print."""
        command = self._command(limit, options)
        return self.run(command, purpose, self.deadlines.for_printing(), stdout)

    def outputs_of(
        self, limit: int | None, options: Sequence[str], purpose: str, flags: Sequence[str] = ()
    ) -> list[Path]:
        """Return the files that a compile writes, given LLVM's `options` and `flags` of its own."""
        if self.compiler.is_clang_driver and not self.compiler.has_one_output:
            return []  # it would write them in the user's folder, over any a.s or a.ll
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        compiler = writing_into(self.compiler, folder)
        command = self._command(
            limit, options, compiler, [*keeping_flags(compiler, folder), *flags]
        )
        self.run(command, purpose, self.deadlines.for_printing())
        return sorted(path for path in folder.rglob("*") if path.is_file())

    def run(
        self, command: Sequence[str], purpose: str, deadline: TimeLimit, stdout: bool = False
    ) -> Compiled:
        """Return how any command ended, and count it among the compiles."""
        compiled = self._compile(command, deadline, stdout)
        self.progress(f"[{self.compiles}] {purpose}")
        return compiled

    def gates(self, limit: int | None) -> list[Gate]:
        """Return the optional passes that run at this limit, in the stage that is searched."""
        gates = read_gates(self.at(limit).compiled.log)
        if self.link_runs_passes and self.compiler.stage == Stage.LINK and not self.other_limit:
            starts = [position for position, gate in enumerate(gates) if gate.index == 1]
            return gates[max(starts, default=0) :]  # the compile's come first
        return gates

    def drop_test(self) -> None:
        """Let the compile alone decide from now on."""
        self.progress("the compile itself fails, so that is bisected and the test is not used")
        self.test = None
        self._results.clear()

    def command_at(self, limit: int | str | None) -> list[str]:
        """Return the command with which the user can compile at this limit."""
        compiler = self.compiler
        if self.link_runs_passes and self.other_limit:
            compiler = self._with_other_limit(compiler)
        limits = {} if limit is None else {self.option: str(limit)}
        return compiler.command_for(limits, flags=self.verifier_flags)

    def _command(
        self,
        limit: int | str | None,
        options: Sequence[str] = (),
        compiler: CompilerCommand | None = None,
        flags: Sequence[str] = (),
    ) -> list[str]:
        """Return the command that compiles at this limit and lists its passes."""
        value = self.compiler.own_limit(self.option) if limit is None else str(limit)
        if self.option == SIL_LIMIT:
            limits = {SIL_LIMIT: value} if value else {}
            options = ["-sil-print-pass-name", *options]
        else:
            limits = {LLVM_LIMIT: value or NO_LIMIT}
        compiler = compiler or self._compiler_to_run()
        if len(compiler.stages) > 1:
            compiler = self._with_other_limit(compiler)
        return compiler.command_for(limits, options, [*self.verifier_flags, *flags])

    @property
    def _other_stage(self) -> Stage:
        return Stage.LINK if self.compiler.stage == Stage.COMPILE else Stage.COMPILE

    def _with_other_limit(self, compiler: CompilerCommand) -> CompilerCommand:
        """Return the command with the other stage limited, or else listing its passes."""
        other = compiler.at_stage(self._other_stage)
        value = self.other_limit or other.own_limit(LLVM_LIMIT) or NO_LIMIT
        return other.with_limit(LLVM_LIMIT, value).at_stage(compiler.stage)

    def _compiler_to_run(self) -> CompilerCommand:
        if self.test is not None:
            return self.compiler  # the test needs the output in its place
        outputs = self.scratch / "output"
        outputs.mkdir(exist_ok=True)
        return writing_into(self.compiler, outputs)

    def _try(self, command: Sequence[str], label: str, deadline: TimeLimit) -> TrialResult:
        """Compile, run the test if that succeeds, and show the result as progress."""
        compiled = self._compile(command, deadline)
        if compiled.is_advancing:
            raise _still_advancing(compiled)
        failure = compiled.failure
        if self.test is not None and not failure:
            failure = self._run_test(self.test)
        if not failure:
            summary = "ok"
        elif self.verifier_flags and _REJECTION.search(failure.message):
            summary = "not supported"
        else:
            summary = str(failure)
        self.progress(f"[{self.compiles}] {label}: {summary}")
        return TrialResult(failure, compiled)

    def _compile(
        self, command: Sequence[str], deadline: TimeLimit, stdout: bool = False
    ) -> Compiled:
        self.compiles += 1
        log = self.scratch / f"compile-{self.compiles}"
        return run_compile(command, log, deadline, stdin=self.stdin, log_stdout=stdout)

    def _run_test(self, test: str) -> PrintedFailure | None:
        """Return how the user's test fails, or None if it passes."""
        seconds = self.deadlines.test_seconds()
        ran = run_compile(["/bin/sh", "-c", test], self.scratch / "test", TimeLimit(seconds))
        if ran.status == 0:
            self.deadlines.add_good_test(ran.seconds)
            return None
        # Once the test has passed, these are the miscompiled program's statuses, not the shell's.
        if self.deadlines.good_test_seconds is None and ran.status in _SHELL_ERRORS:
            last_line = ran.stderr.strip().rpartition("\n")[2]
            if last_line.startswith("/bin/sh: "):
                raise HelperError(f"the test can't run ({last_line}); check --test")
        if ran.status is None:
            return PrintedFailure(PrintedKind.TEST, f"the test does not finish in {seconds:.3g} s")
        ending = f"signal {-ran.status}" if ran.status < 0 else f"status {ran.status}"
        return PrintedFailure(PrintedKind.TEST, f"the test ends with {ending}")


def _still_advancing(compiled: Compiled) -> NoResult:
    """Return the error for a compile that was still starting passes when we stopped it."""
    gates = read_gates(compiled.log)
    functions = [gate.functions[-1] for gate in gates if gate.functions]
    so_far = f"{len(gates):,} passes in " if gates else "stopped after "
    lately = f", lately on {short_at_name(functions[-1])}" if functions else ""
    return NoResult(
        "nothing to bisect so far: the compile is slow, and advancing "
        f"({so_far}{compiled.seconds:.0f} s{lately}); if it fails later, give a longer --timeout"
    )

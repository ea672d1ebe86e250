"""From a command to the pass that makes it fail."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Callable

from lldb_helpers.base.janitor import scratch_folder
from lldb_helpers.base.shell import shell_command
from lldb_helpers.bisection import inputs, llvm_dumps, outputs
from lldb_helpers.bisection.deadlines import Deadlines
from lldb_helpers.bisection.guilty_pass import GuiltyPass
from lldb_helpers.bisection.llvm_blame import blame_llvm_pass
from lldb_helpers.bisection.mlir.blame import blame_mlir_pass
from lldb_helpers.bisection.mlir.modules import add_whole_compile
from lldb_helpers.bisection.mlir.trials import MlirTrials
from lldb_helpers.bisection.search import choose_failure
from lldb_helpers.bisection.sil_blame import blame_sil_pass
from lldb_helpers.bisection.stages import add_stage, choose_stage
from lldb_helpers.bisection.trials import Trials
from lldb_helpers.toolchain.command_line import LLVM_LIMIT, SIL_LIMIT, CompilerCommand
from lldb_helpers.toolchain.compilers import Family
from lldb_helpers.toolchain.recognise import recognise
from lldb_helpers.toolchain.stderr import stack_entries


def find_guilty_pass(
    command: Sequence[str],
    *,
    test: str | None = None,
    timeout: float | None = None,
    stdin: Path | None = None,
    progress: Callable[[str], None] = lambda line: None,
    for_bundle: bool = False,
    crash_script: Path | None = None,
) -> GuiltyPass:
    """Return the first pass execution that makes `command` fail, or raise NoResult.

    `test` is a shell command that decides in the compiler's place. Without `stdin`, the command
    may get our own. `progress` gets a line after each compile.
    `for_bundle` also gets `last_module`, where the pass alone gives no failure.
    Advice names `crash_script`, if the command is that script's.
    """
    with scratch_folder() as folder:
        scratch = Path(folder)
        compiler = inputs.save_substitutions(recognise(command, scratch), scratch)
        stdin = stdin or inputs.save_stdin(compiler, scratch)
        announces_passes = compiler.family != Family.SWIFT or compiler.is_frontend
        deadlines = Deadlines(timeout, announces_passes)
        kind = MlirTrials if compiler.mlir_help else Trials
        trials = kind(compiler, scratch, stdin, test, deadlines, progress, crash_script)
        with outputs.put_back(compiler, scratch) if test is None else contextlib.nullcontext():
            guilty = _search(trials)
            if for_bundle:
                _add_for_bundle(guilty, trials)
        guilty.compiler = trials.compiler
        guilty.to_see_it = inputs.pasteable(guilty.command, stdin, scratch)
        guilty.stdin = stdin
        guilty.is_repeatable = inputs.pasteable(compiler.command, stdin, scratch) is not None
        if deadlines.first_compile:
            guilty.own_failure = deadlines.first_compile.failure
        if trials.test is not None and guilty.fails_test:
            _add_test(guilty, trials.test, compiler)
        return guilty


def _search(trials: Trials) -> GuiltyPass:
    if isinstance(trials, MlirTrials):
        return blame_mlir_pass(trials)
    if trials.compiler.family == Family.SWIFT:
        trials.option = SIL_LIMIT
        guilty = blame_sil_pass(trials, choose_failure(trials))
        if guilty:
            guilty.why_unconfirmed = "no SIL pass is run alone"
            return guilty
        trials.progress("it fails with every optional SIL pass skipped; on to LLVM's")
        trials.option = LLVM_LIMIT
        trials.verifier_flags = ()
    failure = choose_failure(trials)
    choose_stage(trials, failure)
    guilty = blame_llvm_pass(trials, failure)
    add_stage(guilty, trials)
    return guilty


def _add_for_bundle(guilty: GuiltyPass, trials: Trials) -> None:
    guilty.stack_entries = stack_entries(trials.at(guilty.limit).compiled.stderr)
    if isinstance(trials, MlirTrials):
        add_whole_compile(guilty, trials)
    if not guilty.replay and trials.option == LLVM_LIMIT:
        function = guilty.failure.function or guilty.function
        executions = llvm_dumps.dump_passes(trials, guilty.limit, [function] if function else [])
        guilty.last_module = llvm_dumps.last_module(executions)


def _add_test(guilty: GuiltyPass, test: str, compiler: CompilerCommand) -> None:
    """Make the answer say that it was the test that failed."""
    if guilty.to_see_it:
        guilty.to_see_it += f" && {shell_command(['sh', '-c', test])}"
    if compiler.family == Family.CLANG:
        guilty.notes.append("to look for undefined behaviour, test with -O0 -fsanitize=undefined")

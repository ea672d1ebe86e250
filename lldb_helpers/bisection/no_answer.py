"""Says why a search has no answer, and claims no more than its compiles showed."""

from __future__ import annotations

import os
from collections.abc import Sequence

from lldb_helpers.base.errors import HelperError, NoResult
from lldb_helpers.base.shell import our_command
from lldb_helpers.bisection.guilty_pass import NoPassToBlame
from lldb_helpers.bisection.inputs import pasteable
from lldb_helpers.bisection.llvm_log import skips_first_pass
from lldb_helpers.bisection.trials import Trials
from lldb_helpers.toolchain.command_line import Stage
from lldb_helpers.toolchain.compilers import CLANG
from lldb_helpers.toolchain.mlir_command import ONE_THREAD
from lldb_helpers.toolchain.stderr import PrintedFailure, PrintedKind
from lldb_helpers.toolchain.tools import override_variable, overriding_tool

SUCCEEDS = (
    "nothing to bisect: the command succeeds; if the program that it builds is wrong, add --test"
)


def flaky(evidence: str) -> NoResult:
    """Return the error for a failure that comes and goes."""
    return NoResult(
        f"the failure is flaky ({evidence}), so a search would blame a pass at random; "
        "make it steady first, for example with `setarch -R` or MALLOC_PERTURB_=85"
    )


def another_failure_below(index: int, pass_name: str, below: PrintedFailure) -> NoResult:
    """Return the error for a lowest bad limit under which the compile fails in another way."""
    return NoResult(
        f"no pass can be blamed: limit {index} ({pass_name}) gives this failure, "
        f"but limit {index - 1} gives another ({below}); bisect that one first"
    )


def nothing_to_bisect(trials: Trials) -> NoResult:
    """Return the error for a command that succeeded with the search's options."""
    seconds = trials.at(None).compiled.seconds
    timeout = trials.deadlines.timeout
    if timeout and seconds > timeout and trials.test is None:
        return NoResult(
            f"nothing to bisect: the compile is slow, and advancing; it succeeds in {seconds:.0f} "
            f"s, and no pass takes {timeout:g} s; -time-passes shows where the time goes"
        )
    if trials.unchanged().failure:
        if trials.again(None).failure or not trials.unchanged().failure:
            return flaky("the same command both failed and passed")
        return NoResult(
            "the failure is flaky, or goes away with the options that a search needs"
            + _suggestion(trials, "see whether this ever fails", trials.command_at(None))
        )
    if trials.test is not None:
        return NoResult("nothing to bisect: the test passes; it must exit non-zero on a bad build")
    return NoResult(SUCCEEDS)


def stops_early(trials: Trials, failure: PrintedFailure) -> HelperError:
    """Return the error for a compile that is refused before any pass is announced."""
    if trials.compiler.runs_mlir and not trials.compiler.mlir_help:
        return HelperError(
            f"the compiler fails ({failure}) before any pass of LLVM's, "
            "and its MLIR passes can't be bisected, since it takes no --pass-pipeline; "
            "check the command and its input"
        )
    return HelperError(
        f"the compiler stops before it announces any pass ({failure}); "
        "check the command and its input"
    )


def ignores_limit(trials: Trials) -> NoResult:
    """Return the error for a compiler that runs optional passes at limit 0."""
    return NoResult(
        f"the compiler runs its passes whatever {trials.option} says, so none can be "
        "ruled out; if it is a wrapper, give the command that it runs"
    )


def no_optional_pass(
    trials: Trials, failure: PrintedFailure, where: str = "", module: str | None = None
) -> NoResult:
    """Return the error for a failure that limit 0 does not stop.

    `where` names the pass that fails, if known, and `module` is the IR that it refuses.
    """
    compiler = trials.compiler
    if compiler.has_hidden_link and (failure.kind == PrintedKind.TEST or not where):
        return NoResult(
            f"it fails ({failure}) with the compiler's optional passes skipped, but its linker "
            "runs passes too, which no limit reaches; bisect the command of lld itself, "
            "or build without link-time optimisation"
        )
    limit_works = skips_first_pass(trials.at(0).compiled.log)
    if not limit_works and compiler.runs_mlir:
        return _in_mlir(trials, failure)
    advice = _advice(trials, failure)
    if not limit_works:
        return NoPassToBlame(
            f"nothing to bisect: it fails{where} ({failure}), and announces no pass that "
            f"{trials.option} could skip{advice}",
            module,
        )
    if failure.kind == PrintedKind.TEST:
        return NoPassToBlame(
            "no optional pass of this command is to blame: "
            f"the test fails even with every optional pass skipped{advice}"
        )
    return NoPassToBlame(
        "no pass is to blame: with every optional pass skipped it still fails"
        f"{where} ({failure}){advice}",
        module,
    )


def run_explains(trials: Trials) -> str:
    """Return the end of a message, with the command that explains a crash."""
    script = trials.crash_script
    command = [our_command(), "run", "--", *([str(script)] if script else trials.compiler.command)]
    if script and (clang := overriding_tool(CLANG)):
        command = ["env", f"{override_variable(CLANG)}={clang}", *command]
    return _suggestion(trials, "this explains the failure itself", command)


def _advice(trials: Trials, failure: PrintedFailure) -> str:
    """Return the end of a message about a failure that no optional pass causes."""
    if failure.kind == PrintedKind.TEST and Stage.COMPILE not in trials.compiler.stages:
        return (
            "; its inputs were optimised when they were compiled, "
            "so bisect the compile of each, and link in --test"
        )
    asks_for_lto = any(word.startswith("-flto") for word in trials.compiler.arguments)
    if failure.kind == PrintedKind.TEST and asks_for_lto and not trials.link_runs_passes:
        return "; its output is bitcode, on which the linker runs passes too, so bisect the link"
    if failure.kind == PrintedKind.TEST:
        return "; check that it passes on a build of all its inputs without optimisation"
    if failure.kind == PrintedKind.ERROR:
        return "; check the command and its input"
    if failure.kind == PrintedKind.HANG:
        return "; if it is merely slow, give a longer --timeout"
    return run_explains(trials)


def _in_mlir(trials: Trials, failure: PrintedFailure) -> NoResult:
    program = os.path.basename(trials.compiler.executable)
    flags = [ONE_THREAD, "--mlir-print-ir-before-all"]
    command = trials.compiler.command_for({}, flags)
    return NoResult(
        f"{program} can't be bisected: it fails ({failure}), but MLIR's passes ignore "
        f"{trials.option}" + _suggestion(trials, "this names each as it starts", command)
    )


def _suggestion(trials: Trials, purpose: str, command: Sequence[str]) -> str:
    """Return the end of a message that gives a command, or nothing if it could not be run again."""
    line = pasteable(command, trials.stdin, trials.scratch)
    return f"; {purpose}: {line}" if line else ""

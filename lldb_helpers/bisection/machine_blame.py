"""Names the pass that leaves invalid machine code.

Several passes can run between two runs of the machine verifier, and its banner may name a stage:
"After Instruction Selection" follows finalize-isel. So the suspects are all the passes that changed
the function since it was last verified.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from lldb_helpers.bisection import damage, llvm_dumps, no_answer
from lldb_helpers.bisection.guilty_pass import Effect, GuiltyPass, NoPassToBlame
from lldb_helpers.bisection.llvm_evidence import PassEvidence
from lldb_helpers.bisection.llvm_log import Dump, Execution, read_executions
from lldb_helpers.bisection.trials import Trials
from lldb_helpers.toolchain.same_failure import same_failure

_VERIFIER = "machineverifier"
_NOT_VERIFIED = "FailsVerification"  # the verifier skips a function that has this property


class _Suspect(NamedTuple):
    """A pass that may have done the damage. Analyses and unregistered passes print no dump."""

    name: str | None
    execution: Execution | None = None
    stop: str | None = None  # the option that ends the pipeline just after it
    result: Dump | None = None


def blame_machine_pass(evidence: PassEvidence) -> GuiltyPass:
    """Return the pass that made the machine code invalid, or raise to say which ones may have."""
    trials = evidence.trials
    failure = evidence.failure
    banners = re.findall(r"^# After (.*)", trials.at(None).compiled.stderr, re.M)
    functions = [failure.function] if failure.function else []
    executions = llvm_dumps.dump_passes(trials, None, functions, whole_module=False)
    executions = [each for each in executions if each.before.read().startswith("# Machine code")]
    if not banners or not executions:
        raise NoPassToBlame(
            f"no pass can be named: the machine code is invalid ({failure}) "
            "where it is first verified, or too much is printed; check the input"
        )
    suspects = _narrowed(evidence, _suspects(trials, executions, banners[-1]))
    name, execution, _, _ = suspects[0]
    if len(suspects) > 1 or not name:
        names = " or ".join(each.name or "a pass that prints no dump" for each in suspects)
        raise NoPassToBlame(
            f"no one pass can be named: the machine code is made invalid ({failure}) by {names}, "
            f"and the verifier can't tell more{no_answer.run_explains(trials)}"
        )
    index = execution.index if execution else None
    # Instruction selection has a number, but runs whatever the limit.
    if index and same_failure(trials.at(index - 1).failure, failure):
        index = None
    guilty = evidence.guilty_pass(name, Effect.BREAKS, index)
    if execution:
        evidence.add_dumps(guilty, execution, failure.function)
    guilty.function = failure.function
    return guilty


def _code(dump: Dump) -> list[str]:
    return damage.machine_code(dump.read())


def _is_accepted(execution: Execution) -> bool:
    """Return whether this is a run of the verifier that found the function valid."""
    if execution.argument != _VERIFIER or execution.is_unfinished:
        return False
    return _NOT_VERIFIED not in _code(execution.before)[0]


def _suspects(trials: Trials, executions: list[Execution], banner: str) -> list[_Suspect]:
    """Return the passes that changed the function since it was last valid. There is always one."""
    accepted = [position for position, each in enumerate(executions) if _is_accepted(each)]
    start = max(accepted, default=0)
    previous = executions[start].before
    suspects = []
    # Machine IR is verified as it is read. Any other code was selected by some pass.
    reads_mir = any(word.endswith(".mir") for word in trials.compiler.arguments)
    if not accepted and not reads_mir and previous.has_machine_code():
        suspects.append(_Suspect(None, None, f"-stop-before={executions[0].argument}", previous))
    for position, execution in enumerate(executions[start:], start):
        instance = sum(each.argument == execution.argument for each in executions[:position])
        place = f"{execution.argument},{instance}"
        is_verifier = execution.argument == _VERIFIER
        if _code(previous) != _code(execution.before):
            if is_verifier and execution.is_unfinished:
                suspects.append(_Suspect(_pass_of_banner(trials, banner)))
            else:
                suspects.append(_Suspect(None, None, f"-stop-before={place}", execution.before))
        previous = execution.after or execution.before
        # A pass that doesn't finish has called the verifier itself.
        has_changed = execution.is_unfinished or _code(execution.before) != _code(previous)
        if has_changed and not is_verifier:
            stop = f"-stop-after={place}"
            suspects.append(_Suspect(execution.name, execution, stop, execution.after))
    if suspects:
        return suspects
    # The damage is to something that no dump shows, such as the live intervals.
    passes = [each for each in executions[start:] if each.argument != _VERIFIER]
    suspects = [_Suspect(each.name, each) for each in passes]
    if not passes or passes[-1].name != banner:
        suspects.append(_Suspect(_pass_of_banner(trials, banner)))
    return suspects


def _pass_of_banner(trials: Trials, banner: str) -> str | None:
    """Return the name in the verifier's banner, if that is a pass's and not a stage's."""
    compiled = trials.inspect(None, ["-debug-pass=Executions"], "listing the passes")
    return banner if f"Executing Pass '{banner}' on " in compiled.stderr else None


def _narrowed(evidence: PassEvidence, suspects: list[_Suspect]) -> list[_Suspect]:
    """Return the suspects that are left once the code has been verified between them."""
    first = 0
    for position, suspect in enumerate(suspects[:-1]):
        is_valid = _is_valid_after(evidence, suspect)
        if is_valid:
            first = position + 1
        elif is_valid is False:
            return suspects[first : position + 1]
    return suspects[first:]


def _is_valid_after(evidence: PassEvidence, suspect: _Suspect) -> bool | None:
    """Return whether the verifier accepts what a pass leaves, or None if that can't be seen.

    A pipeline that is stopped early keeps the verifier that ends a stage. Verifying a file of
    machine IR would prove less, since reading one recomputes the function's properties.
    """
    if not suspect.stop or not suspect.result:
        return None
    failure = evidence.failure
    functions = [failure.function] if failure.function else []
    options = [suspect.stop, *llvm_dumps.printing_options(functions, [_VERIFIER], False)]
    compiled = evidence.trials.inspect(None, options, f"verifying with {suspect.stop}")
    runs = read_executions(compiled.log)
    if not runs or _code(runs[-1].before) != _code(suspect.result):
        return None
    if runs[-1].is_unfinished:
        return False if same_failure(compiled.failure, failure) else None
    return True if _is_accepted(runs[-1]) else None

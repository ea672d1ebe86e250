"""Decides which LLVM pass is guilty, from the limit that fails and the IR around it."""

from __future__ import annotations

from typing import NamedTuple

from lldb_helpers.base.errors import NoResult
from lldb_helpers.bisection import llvm_dumps, no_answer, search
from lldb_helpers.bisection.confirm import confirm
from lldb_helpers.bisection.guilty_pass import Effect, GuiltyPass
from lldb_helpers.bisection.llvm_breaker import find_breaker
from lldb_helpers.bisection.llvm_evidence import PassEvidence
from lldb_helpers.bisection.llvm_log import Execution, Gate
from lldb_helpers.bisection.machine_blame import blame_machine_pass
from lldb_helpers.bisection.trials import Trials
from lldb_helpers.report.text.words import short_at_name
from lldb_helpers.toolchain.opt_verifier import find_verifier
from lldb_helpers.toolchain.same_failure import same_failure
from lldb_helpers.toolchain.stderr import BREAKDOWNS, PrintedFailure, PrintedKind


class _NumberedPass(NamedTuple):
    """The pass that -opt-bisect-limit gives some number."""

    gate: Gate
    short_name: str | None
    execution: Execution | None  # None if no IR was printed around it


def blame_llvm_pass(trials: Trials, failure: PrintedFailure) -> GuiltyPass:
    """Return the LLVM pass that causes `failure`, or raise NoResult."""
    toolbox = trials.compiler.toolbox(trials.scratch)
    evidence = PassEvidence(trials, failure, toolbox, verifier=None)
    if failure.kind == PrintedKind.MACHINE_VERIFIER:
        return _blame_for_machine_code(evidence)
    if failure.kind != PrintedKind.TEST:
        evidence.verifier = find_verifier(toolbox, trials.scratch)
    return confirm(evidence, _blame(evidence))


def _blame_for_machine_code(evidence: PassEvidence) -> GuiltyPass:
    """Return the pass that the machine verifier names, unless the compile fails without it too."""
    trials = evidence.trials
    guilty = blame_machine_pass(evidence)
    verifier_flags = trials.verifier_flags
    trials.verifier_flags = ()
    unverified = trials.at(None).failure
    if unverified and unverified.kind != evidence.failure.kind:
        # Many targets leave invalid machine code that does no harm.
        if guilty.index and same_failure(trials.at(guilty.index - 1).failure, unverified):
            return blame_llvm_pass(trials, unverified)
        guilty.notes.append(
            f"without this verifier it fails later ({unverified}), perhaps unrelatedly"
        )
    trials.verifier_flags = verifier_flags
    return confirm(evidence, guilty)


def _blame(evidence: PassEvidence, invalid_ir_counts: bool = True) -> GuiltyPass:
    """Return the pass at the lowest bad limit, unless the dumps show that another broke the IR."""
    trials = evidence.trials
    failure = evidence.failure
    is_bad = search.is_bad if invalid_ir_counts else same_failure
    last_index = max((gate.index for gate in trials.gates(None)), default=0)
    index = search.lowest_bad_limit(trials, last_index, lambda printed: is_bad(printed, failure))
    suspect = None
    if index:
        suspect, is_proven = _examine(evidence, index)
        if is_proven:
            return suspect
    elif trials.gates(0):
        raise no_answer.ignores_limit(trials)

    # The IR may have been broken earlier, or later by a pass that no limit skips.
    lowest = index or 0
    is_invalid_ir = failure.kind == PrintedKind.VERIFIER
    is_reproduced = is_invalid_ir or same_failure(trials.at(lowest).failure, failure)
    limit = lowest if is_reproduced else None
    executions: list[Execution] = []
    if failure.kind != PrintedKind.TEST and (evidence.verifier or not suspect):
        function = _failing_function(trials, limit)
        executions = llvm_dumps.dump_passes(trials, limit, [function] if function else [])
        if breaker := find_breaker(evidence, executions, limit, is_filtered=bool(function)):
            return breaker
    if not is_reproduced and evidence.verifier and executions and invalid_ir_counts:
        return _blame(evidence, invalid_ir_counts=False)  # skipping passes made that invalid IR
    if suspect and index:
        return _with_doubts(evidence, suspect, index)
    return _blame_required_pass(evidence, executions, limit)


def _examine(evidence: PassEvidence, index: int) -> tuple[GuiltyPass, bool]:
    """Return the pass with this number, and whether the IR around it proves it guilty."""
    gate, short_name, execution = _pass_numbered(evidence.trials, index)
    long_name = execution.name if execution and gate.is_legacy else gate.name
    suspect = evidence.guilty_pass(short_name or long_name, Effect.TRIGGERS, index)
    printed = evidence.trials.at(index).failure
    fails_test = evidence.failure.kind == PrintedKind.TEST
    if not execution:
        suspect.function = gate.functions[0] if len(gate.functions) == 1 else None
        suspect.notes.append("the compiler printed no IR around it, or too much to keep")
        if printed and printed.running_pass == gate.name:
            suspect.effect = Effect.FAILS
        return suspect, fails_test
    evidence.add_dumps(suspect, execution, gate.functions[0] if gate.functions else None)
    if fails_test:
        return suspect, True
    if execution.is_unfinished and printed and printed.kind != PrintedKind.VERIFIER:
        suspect.effect = Effect.FAILS
    if evidence.complaint(execution.before):
        return suspect, False
    if complaint := evidence.complaint(execution.after):
        evidence.add_damage(suspect, execution, complaint)
    return suspect, suspect.effect != Effect.TRIGGERS


def _pass_numbered(trials: Trials, index: int) -> _NumberedPass:
    """Return the pass with this number. Raise NoResult if several could be meant."""
    gates = [gate for gate in trials.gates(index) if gate.index == index]
    if not gates or not set(gates) <= set(trials.gates(None)):
        raise no_answer.flaky(f"pass {index} is not the same one in every compile")
    candidates = []
    for gate in dict.fromkeys(gates):
        short_name, executions = llvm_dumps.dump_gated(trials, gate)
        candidates += [_NumberedPass(gate, short_name, execution) for execution in executions]
        if not executions:
            candidates.append(_NumberedPass(gate, short_name, None))
    # Each file's compile counts from 1. A pass that changed nothing is innocent.
    if len(candidates) > 1:
        died = list(filter(_died, candidates))
        candidates = died or list(filter(_may_have_changed_ir, candidates))
    if len(candidates) != 1:
        names = " or ".join(f"{gate.name} on {gate.unit}" for gate in gates)
        raise NoResult(
            f"the command compiles several files, and pass {index} is {names}; "
            "bisect the compile of one file, and link in --test"
        )
    return candidates[0]


def _died(candidate: _NumberedPass) -> bool:
    return candidate.execution is not None and candidate.execution.is_unfinished


def _may_have_changed_ir(candidate: _NumberedPass) -> bool:
    execution = candidate.execution
    if not execution or not execution.after:
        return True
    return execution.before.read() != execution.after.read()


def _failing_function(trials: Trials, limit: int | None) -> str | None:
    """Return the function that the failure names, or else the last one that a pass ran on."""
    printed = trials.at(limit).failure
    if printed and printed.function:
        return printed.function
    executions = llvm_dumps.dump_passes(trials, limit, whole_module=False)
    return llvm_dumps.function_of(executions[-1]) if executions else None


def _with_doubts(evidence: PassEvidence, suspect: GuiltyPass, index: int) -> GuiltyPass:
    """Return the pass that the limits point to, with notes on what is not shown about it."""
    if suspect.effect == Effect.FAILS:
        return suspect
    printed = evidence.trials.at(index).failure
    if below := evidence.trials.at(index - 1).failure:
        raise no_answer.another_failure_below(index, suspect.pass_name, below)
    if not evidence.verifier:
        suspect.notes.append("its output was not verified: no installed opt can read it")
    if printed and printed.kind == PrintedKind.VERIFIER:
        suspect.message = printed.message
    else:
        where = f" in {printed.running_pass}" if printed and printed.running_pass else ""
        suspect.notes.append(
            f"the failure comes later{where}, so this pass may only expose a bug there"
        )
    return suspect


def _blame_required_pass(
    evidence: PassEvidence, executions: list[Execution], limit: int | None
) -> GuiltyPass:
    """Return the required pass that the compiler breaks down in, or raise to say why none does."""
    trials = evidence.trials
    failure = trials.at(limit).failure or evidence.failure
    if failure.kind == PrintedKind.TEST:
        raise no_answer.no_optional_pass(trials, failure)
    is_refusal = failure.kind in (PrintedKind.ERROR, PrintedKind.FATAL_ERROR)
    if is_refusal and not (executions or failure.running_pass or trials.gates(None)):
        raise no_answer.stops_early(trials, failure)
    if limit is None:
        raise NoResult(
            "no pass can be blamed: with every optional pass skipped it fails in another way "
            f"({trials.at(0).failure}); bisect that first, by adding {trials.option}=0"
        )
    function = failure.function
    running_pass = failure.running_pass
    if executions and executions[-1].is_unfinished:
        last = executions[-1]
        function = function or llvm_dumps.function_of(last)
        running_pass = last.name
        if failure.kind in BREAKDOWNS:
            return _blame_last_execution(evidence, executions, limit, function)
    if failure.kind == PrintedKind.VERIFIER and not evidence.verifier:
        raise NoResult(
            f"the IR is invalid ({failure}) with every optional pass skipped, and no installed "
            "opt can read it, to check the required ones; install the compiler's own, "
            "or set LLVM_OPT"
        )
    in_pass = f" in {running_pass}" if running_pass else ""
    on_function = f" on {short_at_name(function)}" if function else ""
    module = llvm_dumps.last_module(executions)
    raise no_answer.no_optional_pass(trials, failure, in_pass + on_function, module)


def _blame_last_execution(
    evidence: PassEvidence, executions: list[Execution], limit: int | None, function: str | None
) -> GuiltyPass:
    last = executions[-1]
    guilty = evidence.guilty_pass(evidence.pass_name(last, limit), Effect.FAILS, None, limit)
    evidence.add_dumps(guilty, last, function)
    guilty.module_before = llvm_dumps.last_module(executions)
    # Instruction selection starts from an empty machine function, so its input is the IR.
    if guilty.module_before and not last.before.is_module() and not last.before.has_machine_code():
        guilty.set_dumps(guilty.module_before, None, function)
    return guilty

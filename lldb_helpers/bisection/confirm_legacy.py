"""Runs a pass of the legacy manager alone: one of the code generator's, or of an old opt's."""

from __future__ import annotations

from pathlib import Path

from lldb_helpers.base.encoding import encode
from lldb_helpers.bisection import damage, doubts, llvm_dumps
from lldb_helpers.bisection.alone import Alone, find_alone
from lldb_helpers.bisection.guilty_pass import Effect, GuiltyPass
from lldb_helpers.bisection.llvm_evidence import PassEvidence
from lldb_helpers.bisection.llvm_log import Execution, read_executions
from lldb_helpers.bisection.trials import Trials
from lldb_helpers.toolchain import ir_text
from lldb_helpers.toolchain.compilers import Tool
from lldb_helpers.toolchain.stderr import PrintedFailure, PrintedKind

_MIR_START = b"--- |"


def confirm_legacy_pass(evidence: PassEvidence, guilty: GuiltyPass) -> None:
    """Set `guilty.confirmed`, or else say why it can't be known."""
    trials = evidence.trials
    argument = guilty.pass_argument
    tool = Tool.OPT if trials.compiler.tool == Tool.OPT else Tool.LLC
    alone = find_alone(trials, evidence.toolbox, tool)
    if not argument:
        guilty.why_unconfirmed = "it has no name by which a tool could run it"
        return
    if not alone:
        guilty.why_unconfirmed = doubts.no_tool(tool)
        return
    assert guilty.module_before
    module: str | Path | None = guilty.module_before
    place = argument
    if not ir_text.is_module(guilty.module_before):
        place = f"{argument},{_instance(trials, guilty)}"
        module = _machine_ir(trials, guilty, place) if tool == Tool.LLC else None
    if not module:
        guilty.why_unconfirmed = "the compiler wrote no machine IR for llc to start from"
        return

    flags = [f"-{argument}"] if tool == Tool.OPT else _llc_flags(alone, guilty, module, place)
    printing = llvm_dumps.printing_options([guilty.function] if guilty.function else [], [argument])
    replay, compiled = alone.run(module, flags, f"{guilty.pass_name} alone", printing)
    executions = read_executions(compiled.log)
    if not executions:
        guilty.why_unconfirmed = f"{alone.program} does not get to it ({replay.failure or 'ok'})"
        return
    is_llvm_ir = isinstance(module, str)  # a bundle can't start from machine IR
    if is_llvm_ir and (guilty.fails_test or damage.is_same_damage(guilty, replay.failure)):
        guilty.replay = replay
    if _does_damage(evidence, guilty, replay.failure, executions):
        guilty.confirmed = True
    elif replay.failure:
        guilty.why_unconfirmed = doubts.other_failure(alone.program, replay.failure)
    elif guilty.fails_test and not damage.changes_nothing(guilty, executions):
        guilty.why_unconfirmed = doubts.OTHER_CHANGE
    elif _leaves_other_machine_code(guilty, executions):
        guilty.why_unconfirmed = doubts.LOSSY_MIR
    elif not alone.is_same_build:
        guilty.why_unconfirmed = doubts.other_build(tool, alone.program)
    else:
        guilty.confirmed = False
        if not guilty.fails_later:
            guilty.notes.append(doubts.HIDDEN_STATE)


def _does_damage(
    evidence: PassEvidence,
    guilty: GuiltyPass,
    failure: PrintedFailure | None,
    executions: list[Execution],
) -> bool:
    if damage.is_same_damage(guilty, failure):
        return True
    if guilty.fails_test:
        return damage.makes_same_change(guilty, executions)
    # llc verifies no IR after the pass that it stops at.
    return guilty.effect == Effect.BREAKS and evidence.complaint(executions[-1].after) is not None


def _leaves_other_machine_code(guilty: GuiltyPass, executions: list[Execution]) -> bool:
    """Return whether the verifier was not shown the function that it rejected in the compile."""
    after = executions[-1].after
    if guilty.failure.kind != PrintedKind.MACHINE_VERIFIER or not after or not guilty.module_after:
        return False
    return damage.machine_code(after.read()) != damage.machine_code(guilty.module_after)


def _llc_flags(llc: Alone, guilty: GuiltyPass, module: str | Path, place: str) -> list[str]:
    """Return the flags with which llc runs only the pass at `place`."""
    flags = [f"-O{llc.options.llc_level}", f"-start-before={place}", f"-stop-after={place}"]
    is_verified = llc.options.has("verify-machineinstrs")
    if guilty.failure.kind == PrintedKind.MACHINE_VERIFIER and not is_verified:
        flags.append("-verify-machineinstrs")
    data = module.read_bytes() if isinstance(module, Path) else encode(module)
    if b'!"PIC Level"' in data and not llc.options.tool:
        flags.append("-relocation-model=pic")
    return flags


def _instance(trials: Trials, guilty: GuiltyPass) -> int:
    """Return how many times a machine pass is in the pipeline before the guilty execution."""
    functions = [guilty.function] if guilty.function else []
    passes = [guilty.pass_argument or ""]
    executions = llvm_dumps.dump_passes(trials, guilty.limit, functions, passes, whole_module=False)
    return llvm_dumps.position_of(guilty, executions) or 0


def _machine_ir(trials: Trials, guilty: GuiltyPass, place: str) -> Path | None:
    """Return the file of machine IR that the compiler writes if it stops before `place`."""
    # Stopping early renumbers the passes, so only a limit of 0 still means the same.
    limit = 0 if guilty.limit == 0 else None
    for output in trials.outputs_of(limit, [f"-stop-before={place}"], "writing the machine IR"):
        with open(output, "rb") as file:
            if file.read(len(_MIR_START)) != _MIR_START:
                continue
        return output.rename(trials.scratch / "alone.mir")
    return None

"""Runs the blamed pass alone on its input, before it is accused."""

from __future__ import annotations

from dataclasses import replace

from lldb_helpers.bisection import damage, doubts, llvm_dumps, stale_analysis, use_order
from lldb_helpers.bisection.alone import Alone, find_alone
from lldb_helpers.bisection.confirm_legacy import confirm_legacy_pass
from lldb_helpers.bisection.guilty_pass import GuiltyPass
from lldb_helpers.bisection.llvm_evidence import PassEvidence
from lldb_helpers.bisection.llvm_log import read_executions
from lldb_helpers.bisection.spelling import PLUGINS_ONLY, Speller
from lldb_helpers.toolchain.compilers import Tool
from lldb_helpers.toolchain.pipeline_text import Step, pipeline_text

# glibc spoils no block that goes to a thread's cache.
_SPOIL_FREED_MEMORY = ("MALLOC_PERTURB_=85", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0")


def confirm(evidence: PassEvidence, guilty: GuiltyPass) -> GuiltyPass:
    """Return the answer with `confirmed` set, or an earlier pass if that is the real cause."""
    if not guilty.module_before:
        guilty.why_unconfirmed = doubts.NO_INPUT
        return guilty
    if not guilty.pass_class:
        confirm_legacy_pass(evidence, guilty)
        return guilty
    opt = find_alone(evidence.trials, evidence.toolbox, Tool.OPT)
    if not opt:
        guilty.why_unconfirmed = doubts.no_tool(Tool.OPT)
        return guilty
    speller = Speller(opt)
    steps = speller.steps(guilty.pass_class, guilty.pass_name)
    if not steps:
        guilty.why_unconfirmed = f"no name was found by which -passes of {opt.program} runs it"
        return guilty
    if steps != [PLUGINS_ONLY]:
        guilty.pass_name = steps[0].name
    guilty.confirmed = _run_alone(opt, guilty, steps)
    if guilty.confirmed:
        return guilty
    if guilty.fails_later:
        stale_analysis.check_trigger(evidence.trials, speller, guilty, steps)
    else:
        guilty = _look_beyond_the_ir(evidence, speller, guilty, steps)

    if guilty.confirmed is False and not opt.is_same_build:
        guilty.confirmed = None
        guilty.why_unconfirmed = doubts.other_build(opt.tool, opt.program)
    elif guilty.confirmed is False and not guilty.fails_later:
        stale_analysis.add_suspicions(evidence.trials, guilty)
    return guilty


def _look_beyond_the_ir(
    evidence: PassEvidence, speller: Speller, guilty: GuiltyPass, steps: list[Step]
) -> GuiltyPass:
    """Return the answer for a pass whose damage needs something that its printed input lacks."""
    _try_with_use_order(speller.opt, guilty, steps)
    # A valid analysis can change a pass's result too, so wrong code proves nothing about one.
    if guilty.confirmed is not False or guilty.fails_test:
        return guilty
    if earlier := stale_analysis.find_earlier_pass(evidence, speller, guilty, steps):
        return earlier
    if _uses_freed_memory(speller.opt, guilty, steps[0]):
        guilty.confirmed = True
        guilty.notes.append(
            f"run alone, it needs {' '.join(_SPOIL_FREED_MEMORY)}, so it probably uses freed memory"
        )
    return guilty


def _run_alone(opt: Alone, guilty: GuiltyPass, steps: list[Step]) -> bool | None:
    """Return whether any spelling of the pass does the damage, or None if that is not known."""
    pipelines = [[step] for step in steps]
    # Many passes use an analysis, or keep it up to date, only if it happens to be there.
    if not guilty.fails_later:
        pipelines += [[*stale_analysis.REQUIRE_ALL, step] for step in steps]
    verdicts = set()
    for pipeline in pipelines:
        verdict = _try(opt, guilty, pipeline)
        if verdict:
            return True
        verdicts.add(verdict)
    if guilty.fails_test:
        return None if None in verdicts else False
    return False if False in verdicts else None


def _try_with_use_order(opt: Alone, guilty: GuiltyPass, steps: list[Step]) -> None:
    """Confirm the pass if it does the damage on a module that has each value's uses in order."""
    module = use_order.module_before(opt.trials, guilty)
    if not module:
        return
    ordered = replace(guilty, module_before=module, replay=None)
    if _run_alone(opt, ordered, steps):
        guilty.confirmed = True
        guilty.module_before = module
        guilty.replay = ordered.replay
        guilty.notes.append("it depends on the order of a value's uses, which plain IR text loses")


def _uses_freed_memory(opt: Alone, guilty: GuiltyPass, step: Step) -> bool:
    """Return whether the pass does the damage alone once freed memory holds nothing useful."""
    assert guilty.module_before
    flags = [f"-passes={pipeline_text([step])}", "-verify-each"]
    purpose = f"{guilty.pass_name} alone, with freed memory spoilt"
    ran = opt.run(guilty.module_before, flags, purpose, variables=_SPOIL_FREED_MEMORY)
    return damage.is_same_damage(guilty, ran.replay.failure)


def _try(opt: Alone, guilty: GuiltyPass, pipeline: list[Step]) -> bool | None:
    """Return whether a pipeline does the damage, and keep the best replay in the answer."""
    assert guilty.module_before
    flags = [f"-passes={pipeline_text(pipeline)}", "-verify-each"]
    printing = []
    if guilty.fails_test:
        printing = llvm_dumps.printing_options(guilty.changed if guilty.function else [])
    purpose = f"{guilty.pass_name} alone{', with analyses cached' if len(pipeline) > 1 else ''}"
    replay, compiled = opt.run(guilty.module_before, flags, purpose, printing)
    verdict = None
    if damage.is_same_damage(guilty, replay.failure):
        verdict = True
    elif replay.failure:
        guilty.why_unconfirmed = doubts.other_failure(opt.program, replay.failure)
    elif not guilty.fails_test:
        verdict = False
    else:
        executions = read_executions(compiled.log)
        if damage.makes_same_change(guilty, executions):
            verdict = True
        elif damage.changes_nothing(guilty, executions):
            verdict = False
        else:
            guilty.why_unconfirmed = doubts.OTHER_CHANGE
    if verdict or (guilty.fails_test and not guilty.replay):
        guilty.replay = replay
    return verdict

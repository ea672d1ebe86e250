"""Gets the IR around pass executions, printing as little as will do: a module can be huge."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lldb_helpers.bisection.guilty_pass import GuiltyPass
from lldb_helpers.bisection.llvm_log import Execution, Gate, read_executions
from lldb_helpers.bisection.trials import Trials
from lldb_helpers.toolchain import ir_text
from lldb_helpers.toolchain.command_line import Stage
from lldb_helpers.toolchain.compilers import Family
from lldb_helpers.toolchain.pass_names import by_likeness, comparable_name, is_short_name
from lldb_helpers.toolchain.pipeline_text import Step, read_pipeline


def printing_options(
    functions: Sequence[str] = (), passes: Sequence[str] | None = None, whole_module: bool = True
) -> list[str]:
    """Return the options that print the IR around `passes` (or all) on `functions` (or all)."""
    if passes is None:
        options = ["-print-before-all", "-print-after-all"]
    else:
        options = [f"-print-{side}={','.join(passes)}" for side in ("before", "after")]
    # The list is split at commas, and by rustc at spaces.
    if functions and not re.search(r"[,\s]", "".join(functions)):
        options.append(f"-filter-print-funcs={','.join(functions)}")
    if whole_module:
        options.append("-print-module-scope")
    return options


def dump_passes(
    trials: Trials,
    limit: int | None,
    functions: Sequence[str] = (),
    passes: Sequence[str] | None = None,
    whole_module: bool = True,
) -> list[Execution]:
    """Return the executions of `passes` (or all) on `functions` (or all), with their dumps.

    There are none if too much is printed.
    """
    options = printing_options(functions, passes, whole_module)
    compiled = trials.inspect(limit, options, "printing the IR")
    # A log that we cut short would look like a compile that ended in its last pass.
    cut_short = compiled.status is None and trials.at(None).compiled.status is not None
    if compiled.overflowed or compiled.is_advancing or cut_short:
        compiled.log.unlink()
        return []
    return read_executions(compiled.log)


def dump_gated(trials: Trials, gate: Gate) -> tuple[str | None, list[Execution]]:
    """Return the short name of the pass behind `gate`, and its execution in each compiled file."""
    if gate.is_legacy:
        return None, _dump_legacy_pass(trials, gate)
    name: str | None = gate.name
    if not is_short_name(gate.name):
        name = short_name(trials, gate.name, gate.index, gate.functions)
    # A pass that has no short name, such as a plugin's, answers to the empty one.
    executions = _dump_at_gate(trials, gate, [name or ""])
    # LLVM 16 and older print nothing after a named pass that deleted its loop or SCC.
    failure = trials.at(gate.index).failure
    died_in_it = failure and name and (failure.running_pass or "").partition("<")[0] == name
    if executions and (died_in_it or all(execution.after for execution in executions)):
        return name, executions
    return name, _dump_at_gate(trials, gate, None) or executions


def _dump_at_gate(
    trials: Trials, gate: Gate, passes: list[str] | None, whole_module: bool = True
) -> list[Execution]:
    """Return the executions behind `gate`, from a compile that prints `passes` (or all)."""
    executions = dump_passes(trials, gate.index, gate.functions, passes, whole_module)
    return [execution for execution in executions if gate in execution.gates]


def _dump_legacy_pass(trials: Trials, gate: Gate) -> list[Execution]:
    """Return the executions behind a legacy gate, with whole modules if the pass works on IR."""
    # Only a dump's banner gives the argument by which the pass can be printed alone.
    brief = _dump_at_gate(trials, gate, None, whole_module=False)
    if not brief or not brief[0].argument or brief[0].before.read().startswith("# Machine"):
        return brief
    whole = _dump_at_gate(trials, gate, [brief[0].argument])
    if whole and brief[0].after and not whole[0].after:  # it took the next pass's dump to show
        whole = _dump_at_gate(trials, gate, None)
    return whole or brief


def short_name(
    trials: Trials, class_name: str, limit: int | None, functions: Sequence[str]
) -> str | None:
    """Return what -passes calls a class. Only the compiler knows: -print-before=NAME asks it."""
    steps = listed_pipeline(trials)
    if any(step.text == class_name for step in steps):
        return None  # only a pass with no short name is listed by its class
    names = by_likeness(class_name, {step.name for step in steps if is_short_name(step.name)})
    if not names:
        return None

    def prints_the_class(passes: list[str]) -> bool:
        executions = dump_passes(trials, limit, functions, passes, whole_module=False)
        return any(execution.name == class_name for execution in executions)

    likeliest, *names = names
    if comparable_name(likeliest) == comparable_name(class_name) or prints_the_class([likeliest]):
        return likeliest
    while len(names) > 1:
        half = len(names) // 2
        names = names[:half] if prints_the_class(names[:half]) else names[half:]
    return names[0] if names and prints_the_class(names) else None


def listed_pipeline(trials: Trials) -> list[Step]:
    """Return the compiler's pipeline. Only opt, and clang from 15 on, can list it."""
    compiler = trials.compiler
    if compiler.family not in (Family.TOOL, Family.CLANG) or compiler.stage == Stage.LINK:
        return []
    if trials.listing is None:
        options = ["-print-pipeline-passes"]
        trials.listing = trials.inspect(0, options, "listing the pipeline", stdout=True).stderr
    return read_listing(trials.listing)


def read_listing(output: str) -> list[Step]:
    """Return the pipeline in the output of -print-pipeline-passes, among any messages."""
    line = re.search(r"^(?:\(anonymous namespace\)::)?[\w-]+(?:(?:[,(<]|::).*)?$", output, re.M)
    return read_pipeline(line[0]) if line else []


def position_of(guilty: GuiltyPass, executions: Sequence[Execution]) -> int | None:
    """Return where the guilty execution is among those of another compile at its limit."""
    positions = [
        position
        for position, execution in enumerate(executions)
        if execution.name == (guilty.pass_class or guilty.pass_name)
        and (not guilty.index or execution.index == guilty.index)
    ]
    return positions[-1] if positions else None


def function_of(execution: Execution) -> str | None:
    """Return the one function that an execution ran on."""
    defined = list(ir_text.functions(execution.before.read()))
    if execution.unit_function in defined:
        return execution.unit_function
    if len(defined) == 1 and not execution.before.is_module():
        return defined[0]
    return None


def last_module(executions: Sequence[Execution]) -> str | None:
    """Return the module on entry to the last execution.

    For a machine pass, that is the module as the IR passes left it.
    """
    if not executions:
        return None
    *earlier, last = executions
    dumps = [dump for execution in earlier for dump in execution.dumps]
    dumps.append(last.before)
    return next((dump.read() for dump in reversed(dumps) if dump.is_module()), None)

"""Gets the whole module as it is at the start, and before and after a pass."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from lldb_helpers.base.encoding import decode, encode
from lldb_helpers.bisection.guilty_pass import GuiltyPass
from lldb_helpers.bisection.mlir.log import Execution, dumped_module, interrupted_dump
from lldb_helpers.bisection.mlir.trials import MlirTrials, limit_flags
from lldb_helpers.toolchain import mlir_text
from lldb_helpers.toolchain.mlir_command import GENERIC_FORM, NO_VERIFIER, option_name
from lldb_helpers.toolchain.mlir_pipeline import pipeline_flags
from lldb_helpers.toolchain.pipeline_text import pipeline_text
from lldb_helpers.toolchain.run import Compiled
from lldb_helpers.toolchain.stderr import PrintedFailure

CUSTOM_FORM: tuple[str, ...] = ()
# A dialect's own syntax may lose something, and a pass may read locations.
EXACT_FORM = (GENERIC_FORM, "--mlir-print-debuginfo")


class Output(NamedTuple):
    """What a run of the tool wrote, or else how it failed."""

    text: str | None
    failure: PrintedFailure | None


def output_of(
    trials: MlirTrials, flags: Sequence[str], purpose: str, module: str | None = None
) -> Output:
    """Return the result of the tool with these flags, on the input or on the file `module`."""
    path = trials.scratch / "result.mlir"
    path.unlink(missing_ok=True)
    command = trials.bare_command([*flags, *trials.heartbeat_flags, "-o", str(path)], module)
    deadline = trials.deadlines.for_alone(b"IR Dump") if module else trials.deadlines.for_printing()
    ran = trials.run(command, purpose, deadline)
    failure = ran.failure
    if failure or not path.is_file():
        return Output(None, failure)
    return Output(decode(path.read_bytes()).rstrip("\n") + "\n", None)


def on_entry(
    trials: MlirTrials, execution: Execution, limit: int | None, form: Sequence[str]
) -> str | None:
    """Return the module on entry to the execution that `limit` is the first to allow."""
    if limit is None or execution.parent:  # the pass around it would go on to change the module
        return _dumped(trials, execution, limit, "before", form)
    flags = [*trials.arguments.passes, *limit_flags(limit - 1), *form]
    return output_of(trials, flags, "printing the module before the pass").text


def on_exit(
    trials: MlirTrials, execution: Execution, limit: int | None, form: Sequence[str]
) -> str | None:
    """Return the module as the execution leaves it, valid or not."""
    if limit is None or execution.parent:
        return _dumped(trials, execution, limit, "after", [NO_VERIFIER, *form])
    flags = [*trials.arguments.passes, *limit_flags(limit), NO_VERIFIER, *form]
    return output_of(trials, flags, "printing the module after the pass").text


def _dumped(
    trials: MlirTrials, execution: Execution, limit: int | None, when: str, flags: Sequence[str]
) -> str | None:
    """Return the module from a dump. That costs a whole module for each run of the pass."""
    argument = execution.header.argument
    if not argument:
        return None
    ran = _dumping(trials, argument, limit, when, flags)
    number = sum(header.argument == argument for header in execution.earlier) + 1
    return None if ran.overflowed else dumped_module(ran.log, number)


def _dumping(
    trials: MlirTrials, argument: str, limit: int | None, when: str, flags: Sequence[str]
) -> Compiled:
    """Return a compile that prints the module before or after each run of one pass."""
    dumping = [f"--mlir-print-ir-{when}={argument}", "--mlir-print-ir-module-scope", *flags]
    words = [*trials.arguments.passes, *limit_flags(limit), *dumping, "-o", os.devnull]
    purpose = f"printing the module {when} the pass"
    return trials.run(trials.bare_command(words), purpose, trials.deadlines.for_printing())


def until_printer_crashes(
    trials: MlirTrials, execution: Execution, limit: int | None
) -> str | None:
    """Return the module after an execution, up to the operation that the printer crashes on."""
    if not execution.header.argument:
        return None
    # Without a local scope, the printer looks at every operation before it prints any.
    flags = [NO_VERIFIER, GENERIC_FORM, "--mlir-print-local-scope"]
    return interrupted_dump(_dumping(trials, execution.header.argument, limit, "after", flags).log)


def rejected_function(trials: MlirTrials, module: str) -> str | None:
    """Return the function of an invalid module in which the tool finds its first error."""
    path = trials.scratch / "broken.mlir"
    path.write_bytes(encode(module))
    command = trials.bare_command(["-o", os.devnull], str(path))
    ran = trials.run(command, "verifying that module", trials.deadlines.for_printing())
    error = re.search(r"broken\.mlir:(\d+):\d+: error: ", ran.stderr)
    return mlir_text.function_at(module, int(error[1])) if error else None


def set_modules(guilty: GuiltyPass, before: str | None, after: str | None) -> None:
    """Keep the modules around the pass, with its function or else those that it changed."""
    if not before:
        return
    guilty.module_before, guilty.module_after = before, after
    old = mlir_text.comparable_functions(before)
    new = mlir_text.comparable_functions(after or "")
    if after:
        guilty.changed = [name for name in {**old, **new} if old.get(name) != new.get(name)]
    guilty.show(guilty.function, old, new)


def add_whole_compile(guilty: GuiltyPass, trials: MlirTrials) -> None:
    """Keep the command's passes and input, for a bundle in which the pass alone does no damage."""
    parts = guilty.mlir
    assert parts
    parts.pipeline = pipeline_text(trials.steps) or None
    parts.passes = list(trials.arguments.passes)
    if "run-reproducer" in map(option_name, parts.passes):  # its pipeline is not printed again
        parts.passes = pipeline_flags(trials.steps)
    flags = [*trials.arguments.passes, *limit_flags(0)] if guilty.limit else []
    parts.input = output_of(trials, flags, "printing the input").text

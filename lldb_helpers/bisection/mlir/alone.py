"""Runs the guilty pass alone, on the module that it was given."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lldb_helpers.base.encoding import encode
from lldb_helpers.bisection import doubts
from lldb_helpers.bisection.guilty_pass import GuiltyPass, MlirParts
from lldb_helpers.bisection.mlir.log import Execution
from lldb_helpers.bisection.mlir.modules import Output, output_of
from lldb_helpers.bisection.mlir.trials import MlirTrials
from lldb_helpers.toolchain import mlir_text
from lldb_helpers.toolchain.mlir_failure import is_same_bug
from lldb_helpers.toolchain.mlir_pipeline import ROOT, pass_argument, pipeline_flags
from lldb_helpers.toolchain.pipeline_text import Step

_ANY_OPERATION = "any"


def steps_for(trials: MlirTrials, execution: Execution, module: str) -> list[Step]:
    """Return the ways to spell the execution's pass, with its options and nesting, best first."""
    header = execution.header
    listed = [
        step
        for step in trials.steps
        if pass_argument(step) == header.argument
        and step.adaptors[-1] in (header.operation, _ANY_OPERATION)
    ]
    if execution.parent or not listed:  # no pipeline lists what a pass runs itself
        # It may be in that pass's options, as with inline{default-pipeline=...}.
        spelled = re.compile(rf"(?<![\w-]){re.escape(header.argument)}\{{[^{{}}]*\}}")
        texts = [text for step in trials.steps for text in spelled.findall(step.text, 1)]
        texts.insert(0 if header.options else len(texts), header.argument + header.options)
        nestings = _nestings(execution, module)
        return [Step(nesting, text) for text in dict.fromkeys(texts) for nesting in nestings]
    # Each time that it ran on this operation before, it was an earlier step.
    position = min(execution.earlier.count(header), len(listed) - 1)
    likeliest = listed[position]
    # Not every option can be read back as it is printed.
    with_defaults = Step(likeliest.adaptors, header.argument)
    return list(dict.fromkeys([likeliest, *listed, with_defaults]))


def has_known_options(trials: MlirTrials, execution: Execution) -> bool:
    """Return whether the pass ran as a pipeline's text says. Code may give it more than options."""
    spelled_out = " ".join(trials.arguments.passes)
    return not execution.parent and execution.header.argument in spelled_out


def _nestings(execution: Execution, module: str) -> list[tuple[str, ...]]:
    """Return the names on each way from the root down to an operation like the execution's."""
    header = execution.header
    nestings = [
        (
            *(ROOT if each.name == "module" else each.name for each in found.ancestors),
            header.operation,
        )
        for found in mlir_text.operations(module)
        if found.symbol == header.symbol and header.operation.endswith(found.name)
    ]
    return sorted(dict.fromkeys(nestings), key=len, reverse=True) or [(ROOT, header.operation)]


def confirm(trials: MlirTrials, guilty: GuiltyPass, module: str, steps: Sequence[Step]) -> None:
    """Set `confirmed` by whether one of `steps` does the same damage to the module."""
    if not guilty.mlir or not guilty.mlir.on_entry:
        guilty.mlir = MlirParts(module, pipeline_flags(steps[:1]))
    path = trials.scratch / "entry.mlir"
    path.write_bytes(encode(module))
    if unread := output_of(trials, [], "reading that module back", str(path)).failure:
        guilty.why_unconfirmed = f"the module on entry to it can't be read back ({unread})"
        return
    results = []
    for step in steps:
        flags = pipeline_flags([step])
        result = output_of(trials, flags, f"{guilty.pass_name} alone", str(path))
        if _does_the_damage(guilty, result):
            guilty.mlir = MlirParts(module, flags)
            guilty.confirmed, guilty.why_unconfirmed = True, None
            return
        results.append(result)
    likeliest = results[0]
    if likeliest.failure:
        guilty.why_unconfirmed = doubts.other_failure(trials.compiler.start[-1], likeliest.failure)
    elif guilty.fails_test and likeliest.text != module:
        guilty.why_unconfirmed = doubts.OTHER_CHANGE
    else:
        guilty.confirmed = False


def makes_same_change(guilty: GuiltyPass, result: str) -> bool:
    """Return whether a module has what the guilty pass changed, as that pass left it."""
    if not guilty.changed:
        return result.strip() == (guilty.module_after or "").strip()
    wanted = mlir_text.comparable_functions(guilty.module_after or "")
    found = mlir_text.comparable_functions(result)
    return all(found.get(name) == wanted.get(name) for name in guilty.changed)


def _does_the_damage(guilty: GuiltyPass, result: Output) -> bool:
    if guilty.fails_test:
        return result.text is not None and makes_same_change(guilty, result.text)
    return is_same_bug(result.failure, guilty.failure)

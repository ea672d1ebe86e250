"""Tells LLVM's printers and verifiers from the other candidates, in a binary with no symbols.

Each is tried on the process's own module, cut down in the copy to one instruction. So the rest
may be large, broken or corrupt.
"""

from __future__ import annotations

import itertools
import re
from functools import cached_property
from typing import NamedTuple

from lldb_helpers.engines.protocol import CALL_SECONDS, STREAM
from lldb_helpers.engines.trials import Trial
from lldb_helpers.llvm.adt.ilist import first_node, relink
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.subjects.ir import routines, slot_tracker
from lldb_helpers.subjects.ir.objects import IR
from lldb_helpers.subjects.ir.operands import operands
from lldb_helpers.subjects.ir.text import instruction_texts, without_leading_comments

_SAMPLED_FUNCTIONS = 16
_SAMPLED_INSTRUCTIONS = 64  # of each one's entry block
_NO_TERMINATOR = re.compile(r"Basic Block in function '.*' does not have terminator!\n", re.DOTALL)
_NUMBER = re.compile(r"\d+")
_BAD_POINTER = 0x100
_BOOL_MASK = 0xFF


class _Sample(NamedTuple):
    """An instruction that can be printed, and where it is."""

    function: int
    block: int
    instruction: int


class _Proofs:
    """The proofs that one module allows."""

    def __init__(self, ir: IR, module: int) -> None:
        self._ir = ir
        self._module = module

    def _has_sound_operands(self, instruction: int) -> bool:
        ir, context = self._ir, self._ir.module_context(self._module)
        return all(ir.context_of(each) == context for each in operands(ir, instruction))

    @cached_property
    def _sample(self) -> _Sample | None:
        """The simplest instruction among the first few. An entry block has no phis."""
        ir = self._ir
        bodies = filter(ir.has_body, ir.functions(self._module).positions)
        samples = [
            _Sample(function, block, instruction)
            for function in itertools.islice(bodies, _SAMPLED_FUNCTIONS)
            for block in list(ir.blocks(function).positions)[:1]
            for instruction in list(ir.instructions(block).positions)[:_SAMPLED_INSTRUCTIONS]
            if self._has_sound_operands(instruction)
        ]
        return min(samples, key=lambda each: len(ir.operand_slots(each.instruction)), default=None)

    def _cut_down(self, trial: Trial, is_empty: bool = False) -> _Sample | None:
        """Leave the copy's module only the sample; with `is_empty`, only the sample's block."""
        ir, sample = self._ir, self._sample
        if not sample:
            return None
        functions = ir.functions(self._module).sentinel
        instructions = [] if is_empty else [sample.instruction + ir.layout.instruction.node]
        lists = {
            functions: [sample.function + ir.layout.function.node],
            ir.blocks(sample.function).sentinel: [sample.block + ir.layout.block.node],
            ir.instructions(sample.block).sentinel: instructions,
        }
        variables = ir.variables_sentinel(self._module)
        if first_node(ir.memory, variables):
            lists[variables] = []
        for sentinel, nodes in lists.items():
            relink(trial.engine, ir.memory, sentinel, nodes)
        return sample

    def _prints_both(self, trial: Trial, sample: _Sample, *tracker: int) -> bool:
        """Return whether it prints the function, and the instruction as that has it."""
        function = trial.printed(sample.function, STREAM, *tracker, seconds=CALL_SECONDS)
        if not _is_definition(function):
            return False
        alone = trial.printed(sample.instruction, STREAM, *tracker, seconds=CALL_SECONDS)
        return (
            [_NUMBER.sub("N", alone).strip()] == instruction_texts(_NUMBER.sub("N", function))
            and alone.startswith("  ")
            and trial.needs_stream(sample.instruction, STREAM, *tracker)
        )

    def prints_value(self, trial: Trial) -> bool:
        sample = self._cut_down(trial)
        return sample is not None and self._prints_both(trial, sample)

    def prints_value_with_tracker(self, trial: Trial) -> bool:
        sample = self._cut_down(trial)
        tracker = slot_tracker.forge(trial.engine, self._module)
        return (
            sample is not None
            and self._prints_both(trial, sample, tracker)
            and slot_tracker.was_used(trial.engine, tracker)
        )

    def prints_as_operand(self, trial: Trial) -> bool:
        sample = self._cut_down(trial)
        if not sample:
            return False
        bare = trial.printed(sample.function, STREAM, False, seconds=CALL_SECONDS)
        if not bare.startswith("@"):
            return False
        typed = trial.printed(sample.function, STREAM, True, seconds=CALL_SECONDS)
        return typed.endswith(f" {bare}")

    def prints_module(self, trial: Trial) -> bool:
        """A wrapper gives the same text, but doesn't fault on a bad annotation writer."""
        if not self._cut_down(trial):
            return False
        text = trial.printed(self._module, STREAM, seconds=CALL_SECONDS)
        return (
            "\ndefine " in text
            and not trial.call(self._module, STREAM, _BAD_POINTER, seconds=CALL_SECONDS).returned
            and trial.needs_stream(self._module, STREAM)
        )

    def verifies_function(self, trial: Trial) -> bool:
        sample = self._cut_down(trial, is_empty=True)
        return sample is not None and _rejects_empty_block(trial, sample.function)

    def verifies_module(self, trial: Trial) -> bool:
        sample = self._cut_down(trial, is_empty=True)
        return sample is not None and _rejects_empty_block(trial, self._module)


def _is_definition(text: str) -> bool:
    return without_leading_comments(text).startswith("define ") and text.endswith("\n}\n")


def _rejects_empty_block(trial: Trial, unit: int) -> bool:
    result = trial.call(unit, STREAM, seconds=CALL_SECONDS)
    return (
        result.returned
        and result.value & _BOOL_MASK == 1
        and _NO_TERMINATOR.match(result.text) is not None
        and trial.needs_stream(unit, STREAM)
    )


def offer_proofs(compiler: Compiler, ir: IR, module: int) -> None:
    """Let the compiler search for the printers and verifiers, if it comes to need them."""
    proofs = _Proofs(ir, module)
    compiler.offer_proof(routines.PRINT_VALUE, proofs.prints_value)
    compiler.offer_proof(routines.PRINT_VALUE_WITH_TRACKER, proofs.prints_value_with_tracker)
    compiler.offer_proof(routines.PRINT_AS_OPERAND, proofs.prints_as_operand)
    compiler.offer_proof(routines.PRINT_MODULE, proofs.prints_module)
    compiler.offer_proof(routines.VERIFY_FUNCTION, proofs.verifies_function)
    compiler.offer_proof(routines.VERIFY_MODULE, proofs.verifies_module)

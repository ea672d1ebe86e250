"""Runs the machine verifier again, and splits what it prints."""

from __future__ import annotations

import re
from functools import partial
from typing import NamedTuple

from lldb_helpers.engines.protocol import STREAM, Argument
from lldb_helpers.engines.trials import Trial
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.passes.entries import pass_entries
from lldb_helpers.subjects.mir.routines import VERIFY_TO_STDERR, VERIFY_TO_STREAM

_VERIFY_SECONDS = 30.0  # it prints the function, and checks liveness besides
_TRIAL_SECONDS = 2.0  # a wrong candidate may never return
_ABORTS = False
_NO_BANNER = 0
_NO_PASS = 0
_NO_STREAM = 0
_FALSE_OR_BAD_STREAM = 0x100  # as a bool, only its low byte counts
_ERROR_COUNT = re.compile(r"Found (\d+)")
_LISTING = re.compile(r"^# Machine code for function .*?^# End machine code .*?\n", re.M | re.S)
_HEADLINE = re.compile(r"^\*\*\* (Bad machine code: .*) \*\*\*$", re.M)
_BLOCK = re.compile(r"^- basic block: %bb\.(\d+)", re.M)
_BLOCK_ADDRESS = re.compile(r"^(- basic block: .*?) +\(0x\w+\)", re.M)
_INSTRUCTION = re.compile(r"^- instruction: (.*)", re.M)


class BadCode(NamedTuple):
    """One of the verifier's errors."""

    message: str
    block: int | None  # its number
    instruction: str | None
    details: list[str]


class MachineVerdict(NamedTuple):
    """All that one run of the verifier printed."""

    listing: str | None  # with the slot indexes that the messages refer to, if there are any
    errors: list[BadCode]
    problem: str = ""  # empty if it ran to its end


def _bad_code(message: str, body: str) -> BadCode:
    block = _BLOCK.search(body)
    instruction = _INSTRUCTION.search(body)
    # A block's address would make the same bug look different in each run.
    lines = _BLOCK_ADDRESS.sub(r"\1", body).split("\n")
    details = [line for line in lines if line.strip() and not line.startswith("- function:")]
    number = int(block[1]) if block else None
    return BadCode(message, number, instruction[1] if instruction else None, details)


def parse_machine_errors(text: str) -> MachineVerdict:
    """Return the listing and the errors in the verifier's output."""
    before, *parts = _HEADLINE.split(text)
    errors = [_bad_code(message, body) for message, body in zip(parts[::2], parts[1::2])]
    listing = _LISTING.search(before)
    return MachineVerdict(listing[0] if listing else None, errors)


def _finds_errors(trial: Trial, function: int, passes: list[int], stream: Argument) -> bool:
    """Return whether a candidate rejects the function, when it has that as its fourth argument."""
    for running_pass in passes:
        result = trial.call(function, running_pass, _NO_BANNER, stream, seconds=_TRIAL_SECONDS)
        if result.returned and _HEADLINE.search(result.text):
            return True
    return False


def _offer_proofs(compiler: Compiler, function: int, passes: list[int]) -> None:
    def to_stderr(trial: Trial) -> bool:
        return _finds_errors(trial, function, passes, _FALSE_OR_BAD_STREAM)

    def to_stream(trial: Trial) -> bool:
        finds_errors = partial(_finds_errors, trial, function, passes)
        return finds_errors(STREAM) and not finds_errors(_NO_STREAM)

    compiler.offer_proof(VERIFY_TO_STDERR, to_stderr)
    compiler.offer_proof(VERIFY_TO_STREAM, to_stream)


def _run(compiler: Compiler, function: int, running_pass: int) -> MachineVerdict:
    """Return one run's output. Through `running_pass` the verifier gets liveness to check too."""
    arguments = (function, running_pass, _NO_BANNER)
    if compiler.first_found(VERIFY_TO_STREAM, VERIFY_TO_STDERR) == VERIFY_TO_STREAM:
        result = compiler.call(
            VERIFY_TO_STREAM, *arguments, STREAM, _ABORTS, seconds=_VERIFY_SECONDS
        )
    elif compiler.engine.works_on_copy:
        result = compiler.call(VERIFY_TO_STDERR, *arguments, _ABORTS, seconds=_VERIFY_SECONDS)
    else:
        problem = "it prints only to stderr, which takes replay or the emulator"
        return MachineVerdict(None, [], problem)
    return parse_machine_errors(result.text)._replace(problem=result.problem)


def rerun_machine_verifier(compiler: Compiler, function: int, message: str) -> MachineVerdict:
    """Return the run that gives as many errors as `message` counts, or the nearest to it."""
    counted = _ERROR_COUNT.match(message)
    count = int(counted[1]) if counted else 0
    entries = pass_entries(compiler)
    passes = [entries[0].legacy_pass, _NO_PASS] if entries and entries[0].is_legacy else [_NO_PASS]
    _offer_proofs(compiler, function, passes)
    verdicts = []
    for running_pass in passes:
        verdict = _run(compiler, function, running_pass)
        if len(verdict.errors) == count:
            return verdict
        verdicts.append(verdict)
    nearest = max(verdicts, key=lambda verdict: len(verdict.errors))
    if compiler.engine.can_call:
        cause = nearest.problem or "the first run had other analyses to check"
        gave = f"{len(nearest.errors)} of the {count} errors"
        compiler.warn(f"the machine verifier's rerun gave {gave} ({cause}); see the compiler's log")
    return nearest

"""The end of `doctor`: crashes a small program, and explains it live and from its core."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lldb_helpers.base.errors import HelperError, error_line
from lldb_helpers.base.janitor import scratch_folder
from lldb_helpers.report.wire import Answer, Check, Health
from lldb_helpers.runner.cores import CoreExplainer, CoreOptions, open_core
from lldb_helpers.runner.live.request import Request
from lldb_helpers.runner.live.supervisor import supervise
from lldb_helpers.runner.quiet import forbid_cores
from lldb_helpers.toolchain.tools import overriding_tool

_CRASH_SECONDS = 30  # for a program to start, on a busy machine
_COMPILE_SECONDS = 120

_INVALID_IR = """\
define i32 @self_test(i32 %x) {
entry:
  %early = add i32 %late, 1
  %late = add i32 %x, 1
  ret i32 %early
}
"""

# Like LLVM's printers, `self_test` reads the heap, allocates, and calls the C library.
_C_PROGRAM = """\
#include <stdlib.h>
#include <string.h>
static char *text;
long self_test(void) {
  size_t size = strlen(text) + 1;
  return strlen(memcpy(malloc(size), text, size));
}
int main(int count, char **words) {
  text = strdup(words[1]);
  return *(volatile char *)words[count];
}
"""
_C_ARGUMENT = "a text that only the process has"
_NO_IR = "LLVM's printer was not tried, as no opt could be; put one on PATH, or set LLVM_OPT"


class _Victim(NamedTuple):
    """A program that fails, and what an engine must get out of it."""

    name: str
    command: list[str]
    function: str | None = None  # to call, where there is no IR to print
    result: int | None = None


class SelfTest(NamedTuple):
    """The lines of `doctor` that come from the crash."""

    live_runs: Check
    explanations: list[Check]


def _opt(lldb: str, folder: Path) -> _Victim | None:
    beside_lldb = Path(lldb).resolve().with_name("opt")
    opt = overriding_tool("opt") or shutil.which("opt") or shutil.which(str(beside_lldb))
    if not opt:
        return None
    module = folder / "invalid.ll"
    module.write_text(_INVALID_IR)
    return _Victim(opt, [opt, "-disable-verify", "-passes=verify", "-disable-output", str(module)])


def _c_program(folder: Path) -> _Victim | None:
    source, program = folder / "crash.c", folder / "crash"
    source.write_text(_C_PROGRAM)
    command = [*shlex.split(os.environ.get("CC") or "cc"), str(source), "-o", str(program)]
    try:
        subprocess.run(command, capture_output=True, check=True, timeout=_COMPILE_SECONDS)
    except (OSError, subprocess.SubprocessError):
        return None
    return _Victim("a small C program", [str(program), _C_ARGUMENT], "self_test", len(_C_ARGUMENT))


def _victims(lldb: str, folder: Path) -> Iterator[_Victim]:
    """Yield the programs that this machine has, those that prove most first."""
    if opt := _opt(lldb, folder):
        yield opt
    if program := _c_program(folder):
        yield program
    python = [sys.executable, "-I", "-c", "import os; os.abort()"]
    yield _Victim("Python", python, "Py_IsInitialized", 1)


def _crash(victim: _Victim, lldb: str, core: Path) -> Answer:
    """Return the answer for the program's failure, or raise HelperError if lldb gave none."""
    request = Request(victim.command, lldb=lldb, timeout=_CRASH_SECONDS, save_core=str(core))
    request.test_call = victim.function
    environment = {**os.environb, b"LLVM_DISABLE_SYMBOLIZATION": b"1"}
    with open(os.devnull, "wb") as null:
        streams = {1: null.fileno(), 2: null.fileno()}
        outcome = supervise(request, is_ours=True, streams=streams, environment=environment)
    if outcome.interrupted:
        raise SystemExit(outcome.status)
    if outcome.error or outcome.timed_out or not outcome.failures:
        raise HelperError(outcome.error or "a test crash went unseen; try another lldb with --lldb")
    return outcome.failures[0]


def _verdict(name: str, victim: _Victim, answer: Answer) -> Check:
    """Return whether the engine got out of the process what is known to be in it."""
    engine, report = f"the `{answer.engine}` engine", answer.report
    if victim.function and answer.test_result == victim.result:
        return Check(name, Health.OK, f"{engine} ran a function of {victim.name}. {_NO_IR}")
    printed = report.function.ir if report.function else None
    if printed and printed.strip() == _INVALID_IR.strip() and report.findings:
        proof = f"{victim.name} failed on invalid IR, and {engine} verified and printed it exactly"
        return Check(name, Health.OK, proof)
    why = "; ".join(report.warnings) or f"{engine} gave a wrong answer; please report that"
    return Check(name, Health.LIMITED, f"{victim.name} was not explained in full: {why}")


def _verdict_on_core(victim: _Victim, lldb: str, core: Path, live: Answer) -> Check:
    name, options = "self-test: core", CoreOptions(lldb=lldb)
    if not core.exists():
        return Check(name, Health.LIMITED, f"not tried: {'; '.join(live.report.warnings)}")
    explainer = CoreExplainer(options)
    try:
        with open_core(str(core), options) as opened:
            if opened.job:
                opened.job.test_call = victim.function
            return _verdict(name, victim, explainer.explain_open(opened).answer)
    except (HelperError, OSError) as error:
        return Check(name, Health.LIMITED, error_line(error))
    finally:
        explainer.close()


def _test_in(folder: Path, lldb: str) -> SelfTest:
    core = folder / "core"
    errors = []
    for victim in _victims(lldb, folder):
        try:
            answer = _crash(victim, lldb, core)
        except HelperError as error:  # lldb may be allowed to debug the next
            errors.append(error)
            continue
        return SelfTest(
            Check("live runs", Health.OK, f"lldb attached to {victim.name}, and saw it fail"),
            [
                _verdict("self-test: live", victim, answer),
                _verdict_on_core(victim, lldb, core, answer),
            ],
        )
    raise errors[0]


def self_test(lldb: str) -> SelfTest:
    """Return what a real crash shows. From then on, this process and its children dump no core."""
    forbid_cores()
    try:
        with scratch_folder() as folder:
            return _test_in(Path(folder), lldb)
    except (HelperError, ModuleNotFoundError, OSError) as error:
        return SelfTest(
            Check("live runs", Health.LIMITED, error_line(error)),
            [Check("self-test", Health.LIMITED, "not tried, since it needs live runs")],
        )

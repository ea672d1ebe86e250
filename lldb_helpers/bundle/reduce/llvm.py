"""Shrinks a bundle's LLVM IR, with llvm-reduce or llvm-extract."""

from __future__ import annotations

import math
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from lldb_helpers.base.encoding import encode
from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.janitor import scratch_folder
from lldb_helpers.bundle.folder import BITCODE, MODULE, REDUCED, Shows
from lldb_helpers.bundle.markdown import with_reduced_module
from lldb_helpers.bundle.reduce.extraction import Extractor
from lldb_helpers.bundle.reduce.interestingness import (
    InterestingnessTest,
    first_trial,
    parallel_jobs,
    write_test_program,
)
from lldb_helpers.bundle.reduce.job import Job
from lldb_helpers.bundle.reduce.reduction import Reduction
from lldb_helpers.bundle.reduce.saved_text import read_text
from lldb_helpers.report.model import Report
from lldb_helpers.toolchain.ir_text import functions
from lldb_helpers.toolchain.run import TimeLimit, run_compile
from lldb_helpers.toolchain.tools import Toolbox, override_variable

_REDUCED_BITCODE = "reduced.bc"
_EXTRACT = "llvm-extract"


def reduce_llvm_ir(job: Job) -> Reduction:
    """Write the smallest module found that fails alike into the bundle."""
    manifest = job.manifest
    is_bitcode = manifest.module == BITCODE
    as_text = job.result_file(REDUCED)
    result = job.result_file(_REDUCED_BITCODE) if is_bitcode else as_text
    original = re.sub(r"[ \t]+$", "", read_text(job.folder / MODULE), flags=re.M)
    blamed = _blamed_functions(job.report, original)
    with scratch_folder() as folder:
        scratch = Path(folder)
        module = scratch / (manifest.module or MODULE)
        module.write_bytes((job.folder / BITCODE).read_bytes() if is_bitcode else encode(original))
        test = first_trial(job.report, job.script, module, manifest, scratch)
        program = shutil.which(str(manifest.program))
        toolbox = Toolbox([program] if program else [], manifest.llvm_release, scratch)
        # llvm-reduce refuses invalid IR.
        reducer = _reducer(toolbox, test) if manifest.shows == Shows.PASS else None
        extract = [_require(toolbox, _EXTRACT), *toolbox.keep_debug_info_flags(_EXTRACT)]
        best = Path(shutil.copyfile(module, scratch / f"best{module.suffix}"))
        extractor = Extractor(extract, test, module, original, best)
        with job.saving(result, best.read_bytes):
            if reducer:
                extractor.fails_with_only(blamed)  # in one step, what would take llvm-reduce many
                is_finished = _run_llvm_reduce(reducer, test, best, job.progress)
            else:
                is_finished = extractor.keep_only_needed(blamed)
        if is_bitcode:
            if not extractor.write_as_text(best, scratch / REDUCED):
                raise HelperError(f"{_EXTRACT} can't print {result.path} as text; use it as it is")
            as_text.save((scratch / REDUCED).read_bytes())
    reduced = read_text(as_text.path)
    job.update_markdown(lambda text: with_reduced_module(text, reduced, result.path.name), REDUCED)
    also_needed = []
    if is_finished and blamed:
        also_needed = [name for name in functions(reduced) if name not in blamed]
    return Reduction(result.path, as_text.path, original, reduced, also_needed, functions)


def _require(toolbox: Toolbox, name: str) -> str:
    """Return the program for a tool, or raise an error that says how to get it."""
    if program := toolbox.find(name):
        return program
    variable = override_variable(name)
    raise HelperError(f"{toolbox.usual_name(name)} was not found; install it, or set {variable}")


def _blamed_functions(report: Report, module: str) -> list[str]:
    """Return the names of the module's functions that the report blames."""
    named = {function.name for function in [report.function, *report.other_functions] if function}
    return [name for name in functions(module) if name in named]


def _reducer(toolbox: Toolbox, test: InterestingnessTest) -> list[str]:
    """Return llvm-reduce's command, with as many jobs as it can use."""
    program = _require(toolbox, "llvm-reduce")
    answer = toolbox.ask("llvm-reduce", "-j=1", "--version")  # LLVM 13 has no -j, and 14 hides it
    has_jobs = "Unknown command line" not in answer
    return [program, f"-j={parallel_jobs(test.failure)}"] if has_jobs else [program]


def _run_llvm_reduce(
    reducer: list[str], test: InterestingnessTest, best: Path, progress: Callable[[str], None]
) -> bool:
    """Return whether llvm-reduce ran to its end. Its result is left in `best` in any case."""
    scratch = best.parent
    output = scratch / "output.ll"
    program = write_test_program(test, scratch)
    command = [*reducer, f"--test={program}", "-o", str(output), best.name]
    progress(f"running {reducer[0]}; Ctrl-C keeps the smallest so far")
    try:
        ran = run_compile(command, scratch / "reduce.log", TimeLimit(math.inf), cwd=scratch)
    finally:
        if output.exists() and test.accepts(output):
            output.replace(best)
    if failure := ran.failure:
        progress(f"Warning: llvm-reduce stopped early: {failure}")
    return not failure

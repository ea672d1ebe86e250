"""Shrinks a bundle's module, and saves the result."""

from __future__ import annotations

import math
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from lldb_helpers.base.encoding import encode
from lldb_helpers.base.errors import HelperError, NoResult
from lldb_helpers.base.files import check_writable
from lldb_helpers.base.janitor import scratch_folder
from lldb_helpers.bundle.folder import (
    BITCODE,
    MARKDOWN,
    MLIR_MODULE,
    MLIR_REDUCED,
    MODULE,
    REDUCED,
    SCRIPT,
    Manifest,
    Shows,
    read_bundle,
)
from lldb_helpers.bundle.markdown import with_reduced_module
from lldb_helpers.bundle.reduce.clang.reduce import reduce_source
from lldb_helpers.bundle.reduce.extraction import Extractor
from lldb_helpers.bundle.reduce.interestingness import (
    InterestingnessTest,
    first_trial,
    parallel_jobs,
)
from lldb_helpers.bundle.reduce.mlir.judge import judge_for
from lldb_helpers.bundle.reduce.mlir.shrink import Shrinker
from lldb_helpers.bundle.reduce.reduction import Reduction
from lldb_helpers.bundle.reduce.saved_text import read_text
from lldb_helpers.bundle.reduce.saving import ResultFile, update_markdown
from lldb_helpers.report.model import Report
from lldb_helpers.toolchain import mlir_text
from lldb_helpers.toolchain.ir_text import functions
from lldb_helpers.toolchain.run import TimeLimit, run_compile
from lldb_helpers.toolchain.tools import Toolbox, override_variable


def reduce_bundle(
    folder: Path,
    *,
    is_thorough: bool = False,
    progress: Callable[[str], None] = lambda line: None,
    moved_aside: Callable[[Path, Path], None] = lambda old, new: None,
) -> Reduction:
    """Write the smallest module or source found that fails alike into the bundle, and return it.

    An interrupt still saves the smallest so far. `progress` gets news of the reducer, and
    `moved_aside` the old and new paths of an earlier result. `is_thorough` is for source alone.
    """
    report, manifest = read_bundle(folder)
    if manifest.source:
        return reduce_source(folder, report, manifest, is_thorough, progress, moved_aside)
    is_mlir = manifest.module == MLIR_MODULE
    if manifest.shows == Shows.CHANGE:
        reducer = "mlir-reduce" if is_mlir else "llvm-reduce"
        raise NoResult(
            "this bundle shows wrong code, which only your test can judge; "
            f"run {reducer} on {manifest.text_module} with a test of your own"
        )
    if manifest.sources:
        raise NoResult(
            f"this bundle has Swift's sources, which are not reduced; cut them down with "
            f"{SCRIPT} as the test"
        )
    if not manifest.module:
        raise NoResult(f"this bundle has no {SCRIPT}, so there is nothing to reduce; see report.md")
    for name in (SCRIPT, manifest.text_module, manifest.module):
        if not (folder / name).is_file():
            raise HelperError(f"{folder / name} is missing; copy the whole bundle")
    check_writable(str(folder / (MLIR_REDUCED if is_mlir else REDUCED)))
    reduce = _reduce_mlir if is_mlir else _reduce
    with scratch_folder() as scratch:
        return reduce(folder, report, manifest, Path(scratch), progress, moved_aside)


def _reduce_mlir(
    folder: Path,
    report: Report,
    manifest: Manifest,
    scratch: Path,
    progress: Callable[[str], None],
    moved_aside: Callable[[Path, Path], None],
) -> Reduction:
    original = read_text(folder / MLIR_MODULE)
    judge = judge_for(report, manifest, (folder / SCRIPT).absolute(), original, scratch)
    blamed = report.function.name if report.function else None
    shrinker = Shrinker(original, judge, progress)
    result = folder / MLIR_REDUCED
    progress("dropping operations; Ctrl-C keeps the smallest so far")
    try:
        shrinker.shrink(blamed)
    finally:
        ResultFile(result, moved_aside).save(encode(shrinker.best))
    _update_markdown(folder / MARKDOWN, shrinker.best, result, progress)
    kept = list(mlir_text.functions(shrinker.best))
    also_needed = [name for name in kept if name != blamed] if blamed in kept else []
    return Reduction(
        folder, result, original, shrinker.best, also_needed, MLIR_REDUCED, mlir_text.functions
    )


def _reduce(
    folder: Path,
    report: Report,
    manifest: Manifest,
    scratch: Path,
    progress: Callable[[str], None],
    moved_aside: Callable[[Path, Path], None],
) -> Reduction:
    original = re.sub(r"[ \t]+$", "", read_text(folder / MODULE), flags=re.M)
    module = scratch / (manifest.module or MODULE)
    is_bitcode = manifest.module == BITCODE
    module.write_bytes((folder / BITCODE).read_bytes() if is_bitcode else encode(original))
    test = first_trial(report, (folder / SCRIPT).absolute(), module, manifest.seconds, scratch)
    program = shutil.which(str(manifest.program))
    toolbox = Toolbox([program] if program else [], manifest.llvm_release, scratch)
    # llvm-reduce refuses invalid IR.
    llvm_reduce = _require(toolbox, "llvm-reduce") if manifest.shows == Shows.PASS else None
    extract = [_require(toolbox, "llvm-extract"), *toolbox.keep_debug_info_flags("llvm-extract")]
    blamed = _blamed_functions(report, original)
    best = Path(shutil.copyfile(module, scratch / f"best{module.suffix}"))
    extractor = Extractor(extract, test, module, original, best)

    failing_file = (folder / REDUCED).with_suffix(module.suffix)
    try:
        if llvm_reduce:
            extractor.fails_with_only(blamed)  # in one step, what would take llvm-reduce many
            is_finished = _run_llvm_reduce(
                _reducer(llvm_reduce, toolbox, test), test, best, progress
            )
        else:
            is_finished = extractor.keep_only_needed(blamed)
    finally:
        ResultFile(failing_file, moved_aside).save(best.read_bytes())
    if failing_file.name != REDUCED:
        if not extractor.write_as_text(best, scratch / REDUCED):
            raise HelperError(f"llvm-extract can't print {failing_file} as text; use it as it is")
        ResultFile(folder / REDUCED, moved_aside).save((scratch / REDUCED).read_bytes())

    reduced = read_text(folder / REDUCED)
    _update_markdown(folder / MARKDOWN, reduced, failing_file, progress)
    also_needed = []
    if is_finished and blamed:
        also_needed = [name for name in functions(reduced) if name not in blamed]
    return Reduction(folder, failing_file, original, reduced, also_needed)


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


def _reducer(program: str, toolbox: Toolbox, test: InterestingnessTest) -> list[str]:
    """Return llvm-reduce's command, with as many jobs as it can use."""
    answer = toolbox.ask("llvm-reduce", "-j=1", "--version")  # LLVM 13 has no -j, and 14 hides it
    has_jobs = "Unknown command line" not in answer
    return [program, f"-j={parallel_jobs(test.failure)}"] if has_jobs else [program]


def _run_llvm_reduce(
    reducer: list[str], test: InterestingnessTest, best: Path, progress: Callable[[str], None]
) -> bool:
    """Return whether llvm-reduce ran to its end. Its result is left in `best` in any case."""
    scratch = best.parent
    output = scratch / "output.ll"
    command = [*reducer, f"--test={test.as_program(scratch)}", "-o", str(output), best.name]
    progress(f"running {reducer[0]}; Ctrl-C keeps the smallest so far")
    try:
        ran = run_compile(command, scratch / "reduce.log", TimeLimit(math.inf), cwd=scratch)
    finally:
        if output.exists() and test.accepts(output):
            output.replace(best)
    if failure := ran.failure:
        progress(f"Warning: llvm-reduce stopped early: {failure}")
    return not failure


def _update_markdown(
    path: Path, reduced: str, failing_file: Path, progress: Callable[[str], None]
) -> None:
    def rewrite(markdown: str) -> str | None:
        return with_reduced_module(markdown, reduced, failing_file.name)

    update_markdown(path, rewrite, failing_file.name.replace(".bc", ".ll"), progress)

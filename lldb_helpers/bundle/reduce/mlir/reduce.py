"""Shrinks a bundle's MLIR, and saves the result."""

from __future__ import annotations

from pathlib import Path

from lldb_helpers.base.encoding import encode
from lldb_helpers.base.janitor import scratch_folder
from lldb_helpers.bundle.folder import MLIR_MODULE, MLIR_REDUCED
from lldb_helpers.bundle.markdown import with_reduced_module
from lldb_helpers.bundle.reduce.job import Job
from lldb_helpers.bundle.reduce.mlir.judge import judge_for
from lldb_helpers.bundle.reduce.mlir.shrink import Shrinker
from lldb_helpers.bundle.reduce.reduction import Reduction
from lldb_helpers.bundle.reduce.saved_text import read_text
from lldb_helpers.toolchain import mlir_text


def reduce_mlir(job: Job) -> Reduction:
    """Write the smallest module found that fails alike into the bundle."""
    result = job.result_file(MLIR_REDUCED)
    original = read_text(job.folder / MLIR_MODULE)
    blamed = job.report.function.name if job.report.function else None
    with scratch_folder() as scratch:
        judge = judge_for(job.report, job.manifest, job.script, original, Path(scratch))
        shrinker = Shrinker(original, judge, job.progress)
        job.progress("dropping operations; Ctrl-C keeps the smallest so far")
        with job.saving(result, lambda: encode(shrinker.best)):
            shrinker.shrink(blamed)
    reduced = shrinker.best
    job.update_markdown(lambda text: with_reduced_module(text, reduced, MLIR_REDUCED), MLIR_REDUCED)
    kept = list(mlir_text.functions(reduced))
    also_needed = [name for name in kept if name != blamed] if blamed in kept else []
    return Reduction(result.path, result.path, original, reduced, also_needed, mlir_text.functions)

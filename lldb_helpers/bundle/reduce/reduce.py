"""Hands a bundle to the reducer for its language."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from lldb_helpers.base.errors import HelperError, NoResult
from lldb_helpers.bundle.folder import (
    MLIR_MODULE,
    SCRIPT,
    SWIFT_SOURCES,
    Manifest,
    Shows,
    read_bundle,
)
from lldb_helpers.bundle.reduce.clang.reduce import reduce_source
from lldb_helpers.bundle.reduce.job import Job
from lldb_helpers.bundle.reduce.llvm import reduce_llvm_ir
from lldb_helpers.bundle.reduce.mlir.reduce import reduce_mlir
from lldb_helpers.bundle.reduce.reduction import Reduction
from lldb_helpers.bundle.reduce.swift.reduce import reduce_swift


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
    _check_reducible(folder, manifest)
    job = Job(folder, report, manifest, is_thorough, progress, moved_aside)
    if manifest.sources:
        return reduce_swift(job)
    if manifest.source:
        return reduce_source(job)
    return reduce_mlir(job) if manifest.module == MLIR_MODULE else reduce_llvm_ir(job)


def _check_reducible(folder: Path, manifest: Manifest) -> None:
    """Raise unless the bundle has a script that fails, and an input that we can shrink."""
    if manifest.shows == Shows.CHANGE:
        reducer = "mlir-reduce" if manifest.module == MLIR_MODULE else "llvm-reduce"
        raise NoResult(
            "this bundle shows wrong code, which only your test can judge; "
            f"run {reducer} on {manifest.text_module} with a test of your own"
        )
    if manifest.sources:
        inputs = [f"{SWIFT_SOURCES}/{name}" for name in manifest.sources]
    elif manifest.source and manifest.tool:
        inputs = [manifest.source]
    elif manifest.module:
        inputs = [manifest.text_module, manifest.module]
    else:
        raise NoResult(f"this bundle has no {SCRIPT}, so there is nothing to reduce; see report.md")
    for name in (SCRIPT, *inputs):
        if not (folder / name).is_file():
            raise HelperError(f"{folder / name} is missing; copy the whole bundle")

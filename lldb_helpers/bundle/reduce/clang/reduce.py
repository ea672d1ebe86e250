"""Shrinks a bundle's source, and saves the result."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from lldb_helpers.base.encoding import decode, encode
from lldb_helpers.base.janitor import scratch_folder
from lldb_helpers.base.progress import status
from lldb_helpers.bundle.folder import SCRIPT
from lldb_helpers.bundle.markdown import with_reduced_source
from lldb_helpers.bundle.reduce.clang.calibration import demands, judge_for
from lldb_helpers.bundle.reduce.clang.judge import Judge
from lldb_helpers.bundle.reduce.clang.reducers import find_reducer
from lldb_helpers.bundle.reduce.clang.shrink import Shrinker
from lldb_helpers.bundle.reduce.job import Job
from lldb_helpers.bundle.reduce.reduction import Reduction
from lldb_helpers.bundle.reduce.saved_text import read_text

# C-Vise gives its test's path to a shell unquoted, and makes a socket whose path must be short.
_USABLE_TEMPORARY_FOLDER = re.compile(r"[\w./-]{1,40}", re.ASCII)


def reduce_source(job: Job) -> Reduction:
    """Write the smallest source found that fails alike into the bundle."""
    manifest, progress = job.manifest, job.progress
    assert manifest.source
    result = job.result_file(manifest.reduced_source)
    reducer = find_reducer(job.is_thorough)
    original = read_text(job.folder / manifest.source)
    is_usable = _USABLE_TEMPORARY_FOLDER.fullmatch(tempfile.gettempdir())
    with scratch_folder(None if is_usable else "/tmp") as scratch:
        source = Path(scratch, manifest.reduced_source)
        source.write_bytes(encode(original))
        with status(f"trying {SCRIPT} on the whole source"):
            judge = judge_for(job.report, manifest, job.script, source, Path(scratch))
        for line in demands(judge):
            progress(line)
        _choose_start(source, original, result.path, judge, progress)
        shrinker = Shrinker(source, judge, progress, result.save)
        try:
            with job.saving(result, lambda: shrinker.best):
                shrinker.shrink(reducer)
        except (SystemExit, KeyboardInterrupt):
            job.offer_to_go_on()
            raise
        finally:
            reduced = decode(shrinker.best)
            job.update_markdown(
                lambda text: with_reduced_source(text, manifest, reduced), result.path.name
            )
    return Reduction(result.path, result.path, original, reduced, [], None)


def _choose_start(
    source: Path, original: str, earlier: Path, judge: Judge, progress: Callable[[str], None]
) -> None:
    """Put in `source` an earlier result if that still fails alike, and otherwise the original."""
    if earlier.is_file():
        source.write_bytes(_as_utf8(read_text(earlier)))
        if judge.accepts(source):
            progress(f"going on from {earlier.name}; remove it to start afresh")
            return
    source.write_bytes(_as_utf8(original))
    if source.read_bytes() != encode(original) and not judge.accepts(source):
        source.write_bytes(encode(original))


def _as_utf8(text: str) -> bytes:
    """Return the text with a `?` for each byte that isn't UTF-8, which C-Vise can't read."""
    return text.encode("utf-8", "replace")

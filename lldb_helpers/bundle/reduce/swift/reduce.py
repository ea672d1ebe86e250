"""Shrinks a bundle's Swift or SIL, and saves the result.

The script takes no file, but compiles the folder that is beside it. So each trial has a copy of
it, and so does the result.
"""

from __future__ import annotations

import shutil
from pathlib import Path

from lldb_helpers.base.encoding import decode, encode
from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.files import write_error
from lldb_helpers.base.janitor import scratch_folder
from lldb_helpers.base.progress import status
from lldb_helpers.bundle.attempts import write_texts
from lldb_helpers.bundle.folder import SCRIPT, SWIFT_REDUCED, SWIFT_SOURCES
from lldb_helpers.bundle.markdown import with_reduced_swift
from lldb_helpers.bundle.reduce.clang.calibration import failure_demand
from lldb_helpers.bundle.reduce.job import Job, ResultFile
from lldb_helpers.bundle.reduce.reduction import Reduction
from lldb_helpers.bundle.reduce.saved_text import read_text
from lldb_helpers.bundle.reduce.swift.judge import Judge, judge_for
from lldb_helpers.bundle.reduce.swift.shrink import Shrinker

_RESULT = f"{SWIFT_REDUCED}/{SWIFT_SOURCES}"


def reduce_swift(job: Job) -> Reduction:
    """Write the smallest sources found that fail alike into the bundle."""
    original = _read_sources(job, SWIFT_SOURCES)
    unchanged = _script_and_added_files(job)
    with scratch_folder() as scratch:
        write_texts(Path(scratch), unchanged)
        write_texts(Path(scratch, SWIFT_SOURCES), original)
        with status(f"trying {SCRIPT} on the whole source"):
            judge = judge_for(job.report, job.manifest, Path(scratch))
        results = {name: _result_file(job, f"{SWIFT_SOURCES}/{name}") for name in original}
        job.progress(failure_demand(judge.general))
        shrinker = Shrinker(_earlier_result(job, judge) or original, judge, job.progress)
        for name, text in unchanged.items():
            _result_file(job, name).save(encode(text))
        shutil.copymode(job.script, job.folder / SWIFT_REDUCED / SCRIPT)

        def smallest() -> dict[ResultFile, bytes]:
            return {results[name]: encode(text) for name, text in shrinker.best.items()}

        try:
            with job.saving_files(job.folder / _RESULT, smallest):
                shrinker.shrink()
        except (SystemExit, KeyboardInterrupt):
            job.offer_to_go_on()
            raise
        finally:
            listing = _listing(shrinker.best)
            job.update_markdown(
                lambda text: with_reduced_swift(text, job.manifest, listing), _RESULT
            )
    whole = "".join(original.values())
    return Reduction(None, job.folder / _RESULT, whole, shrinker.text, [], None, listing)


def _read_sources(job: Job, folder: str) -> dict[str, str]:
    return {name: read_text(job.folder / folder / name) for name in job.manifest.sources}


def _script_and_added_files(job: Job) -> dict[str, str]:
    """Return the script and any file, such as a header, that the user put among the sources."""
    texts = {SCRIPT: read_text(job.script)}
    folder = job.folder / SWIFT_SOURCES
    for path in filter(Path.is_file, folder.rglob("*")):
        name = str(path.relative_to(folder))
        if name not in job.manifest.sources:
            texts[f"{SWIFT_SOURCES}/{name}"] = decode(path.read_bytes())
    return texts


def _result_file(job: Job, name: str) -> ResultFile:
    """Return a file in the result's folder, and make the folders that lead to it."""
    folder = job.folder
    for part in (SWIFT_REDUCED, *Path(name).parent.parts):
        folder /= part
        if folder.is_symlink() or folder.is_file():  # a link may lead to the original sources
            raise HelperError(f"{folder} is a link or a file, where the result goes; move it away")
        try:
            folder.mkdir(exist_ok=True)
        except OSError as error:
            raise write_error(str(folder), error) from None
    return job.result_file(f"{SWIFT_REDUCED}/{name}")


def _earlier_result(job: Job, judge: Judge) -> dict[str, str] | None:
    """Return the sources of an earlier result, if they still fail alike."""
    if not all((job.folder / _RESULT / name).is_file() for name in job.manifest.sources):
        return None
    earlier = _read_sources(job, _RESULT)
    if not judge.accepts(earlier):
        return None
    job.progress(f"going on from {SWIFT_REDUCED}/; remove it to start afresh")
    return earlier


def _listing(sources: dict[str, str]) -> str:
    """Return the sources as one text, in which a comment names each."""
    parts = [f"// {name}\n{text.rstrip()}" for name, text in sources.items() if text.strip()]
    if empty := [name for name, text in sources.items() if not text.strip()]:
        parts.append(f"// empty: {', '.join(empty)}")
    return "\n".join(parts)

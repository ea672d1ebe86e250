"""Puts back the files that a search writes in the user's folders.

A compile's output is sent to a scratch folder where a flag can do that. None can for `clang -c`
with several files, or for what -save-temps keeps.
"""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from lldb_helpers.toolchain.command_line import CompilerCommand
from lldb_helpers.toolchain.output_flags import writing_into
from lldb_helpers.toolchain.recognise import driver_jobs


@contextlib.contextmanager
def put_back(compiler: CompilerCommand, scratch: Path) -> Iterator[None]:
    """Leave the files that a driver writes in place as they were before the body, times and all."""
    written = driver_jobs(writing_into(compiler, scratch), scratch).written_files
    paths = {Path(os.path.abspath(name)) for name in written}
    with contextlib.ExitStack() as undo:
        for number, path in enumerate(path for path in paths if scratch not in path.parents):
            if not os.path.lexists(path):
                undo.callback(_remove, path)
            elif path.is_file():
                with contextlib.suppress(PermissionError):
                    copy = shutil.copy2(path, scratch / f"kept-{number}")
                    undo.callback(_restore, Path(copy), path)
        yield


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):  # as a rule, it was never written
        path.unlink()


def _restore(copy: Path, path: Path) -> None:
    if not path.exists() or path.stat().st_mtime_ns != copy.stat().st_mtime_ns:
        shutil.copy2(copy, path)

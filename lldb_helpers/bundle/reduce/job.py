"""A bundle that is being reduced. Saving a result loses nothing that the user put there."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lldb_helpers.base.errors import HelperError, error_line
from lldb_helpers.base.files import check_writable, replacing, write_text
from lldb_helpers.bundle.folder import MARKDOWN, SCRIPT, Manifest
from lldb_helpers.bundle.reduce.saved_text import read_text
from lldb_helpers.report.model import Report
from lldb_helpers.report.text.words import counted


class ResultFile:
    """The file for a result, which may be saved again and again as it improves."""

    def __init__(self, path: Path, moved_aside: Callable[[Path, Path], None]) -> None:
        self.path = path
        self._moved_aside = moved_aside
        self._saved: bytes | None = None

    def save(self, data: bytes) -> None:
        """Write the result. A file that isn't ours may have been edited, so it is moved aside."""
        path = self.path
        if path.is_symlink() or (path.exists() and path.read_bytes() not in (data, self._saved)):
            self._moved_aside(path, path.rename(_free_name(path)))
        with replacing(str(path)) as file:
            file.write(data)
        self._saved = data


def _free_name(path: Path) -> Path:
    """Return the first of name.1.ll, name.2.ll and so on that is not taken."""
    number = 1
    while os.path.lexists(numbered := path.with_suffix(f".{number}{path.suffix}")):
        number += 1
    return numbered


@dataclass(frozen=True)
class Job:
    """A bundle to reduce."""

    folder: Path
    report: Report
    manifest: Manifest
    is_thorough: bool
    progress: Callable[[str], None]
    moved_aside: Callable[[Path, Path], None]

    @property
    def script(self) -> Path:
        """The absolute path of repro.sh."""
        return (self.folder / SCRIPT).absolute()

    def result_file(self, name: str) -> ResultFile:
        """Return the bundle's file for a result, or raise if that can't be written."""
        check_writable(str(self.folder / name))
        return ResultFile(self.folder / name, self.moved_aside)

    @contextlib.contextmanager
    def saving(self, result: ResultFile, smallest: Callable[[], bytes]) -> Iterator[None]:
        """Save the smallest so far when the body ends, even if it is interrupted."""
        try:
            yield
        except (SystemExit, KeyboardInterrupt):
            size = counted(len(smallest()), "byte", commas=True)
            self.progress(f"{result.path} is the smallest so far: {size}")
            raise
        finally:
            result.save(smallest())

    def update_markdown(self, rewrite: Callable[[str], str | None], shown: str) -> None:
        """Have `rewrite` put the file named `shown` into report.md, or say why that wasn't done."""
        path = self.folder / MARKDOWN
        if not path.is_file():
            return
        try:
            text = rewrite(read_text(path))
            if text is None:
                raise HelperError('its part "To reproduce" has been edited')
            write_text(str(path), text)
        except (HelperError, OSError) as error:
            self.progress(f"Warning: {MARKDOWN} doesn't show {shown}: {error_line(error)}")

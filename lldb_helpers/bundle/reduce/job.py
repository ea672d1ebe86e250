"""A bundle that is being reduced. Saving a result loses nothing that the user put there."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lldb_helpers.base.errors import HelperError, error_line
from lldb_helpers.base.files import check_writable, replacing, write_text
from lldb_helpers.base.shell import our_command, shell_command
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

    def saving(
        self, result: ResultFile, smallest: Callable[[], bytes]
    ) -> contextlib.AbstractContextManager[None]:
        """Save the smallest so far when the body ends, even if it is interrupted."""
        return self.saving_files(result.path, lambda: {result: smallest()})

    @contextlib.contextmanager
    def saving_files(
        self, path: Path, smallest: Callable[[], dict[ResultFile, bytes]]
    ) -> Iterator[None]:
        """Do as `saving` does, for a result that is all the files at `path`."""
        try:
            yield
        except (SystemExit, KeyboardInterrupt):
            size = counted(sum(map(len, smallest().values())), "byte", commas=True)
            self.progress(f"{path} is the smallest so far: {size}")
            raise
        finally:
            for result, data in smallest().items():
                result.save(data)

    def offer_to_go_on(self) -> None:
        """Show the command that goes on after an interrupt."""
        options = ["--thorough"] if self.is_thorough else []
        again = [our_command(), "reduce", *options, str(self.folder.absolute())]
        self.progress(f"Next: {shell_command(again)}")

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

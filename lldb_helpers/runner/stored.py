"""Reads the JSON files that earlier runs have left."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from typing import Any

from lldb_helpers.base.errors import HelperError
from lldb_helpers.bundle.folder import REPORT
from lldb_helpers.report.json_form import MAX_JSON_BYTES, parse_json
from lldb_helpers.report.triage import Triage
from lldb_helpers.report.triage_json import read_saved

# In any of JSON's encodings: a byte order mark, white space, then an object or a list.
_JSON_START = re.compile(rb"[\0\s\xef\xbb\xbf\xfe\xff]*[{[]")
_START_BYTES = 4096  # enough to tell JSON from a core without reading the core


@contextlib.contextmanager
def _blaming(path: str) -> Iterator[None]:
    """Add the file's name and the remedy to an error about its contents."""
    try:
        yield
    except HelperError as error:
        remedy = "write it again with --json"
        raise HelperError(f"{path} is not a usable report: {error}; {remedy}") from None


def _read_json(path: str) -> Any:
    """Return the object or the list in a file, or None if it doesn't start like one."""
    if os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path):
        raise HelperError(f"{path} is not a regular file; save it as one")
    with open(path, "rb") as file, _blaming(path):
        start = file.read(_START_BYTES)
        if not _JSON_START.match(start):
            return None
        if os.fstat(file.fileno()).st_size > MAX_JSON_BYTES:
            raise HelperError(f"it is over {MAX_JSON_BYTES >> 20} MiB")
        return parse_json(start + file.read())


def read_stored_reports(path: str) -> Triage | None:
    """Return the reports in a report, a list of them or a triage file; None if it isn't JSON."""
    data = _read_json(path)
    if data is None:
        return None
    with _blaming(path):
        return read_saved(data, path)


def read_stored_report(path: str) -> dict[str, Any]:
    """Return the checked JSON of a file that holds exactly one report, or of a bundle's."""
    if os.path.isdir(path):
        if not os.path.lexists(os.path.join(path, REPORT)):
            raise HelperError(f"{path} has no {REPORT}; give a report's file or a bundle's folder")
        path = os.path.join(path, REPORT)
    data = _read_json(path)
    if data is None:
        raise HelperError(f"{path} is not JSON; give a file that `run` or `core` wrote with --json")
    if isinstance(data, list):
        raise HelperError(f"{path} holds a list; give a file with one report")
    if "kind" not in data and "groups" in data:
        raise HelperError(f"{path} is a triage file; give one report, such as a group's `report`")
    if "kind" not in data:
        raise HelperError(
            f"{path} is not a crash report; give a file that `run` or `core` wrote with --json"
        )
    with _blaming(path):
        read_saved(data, path)  # it refuses what triage would
    return dict(data)

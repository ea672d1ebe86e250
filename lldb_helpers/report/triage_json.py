"""The JSON of a triage, which can be read and merged again."""

from __future__ import annotations

from typing import Any

from lldb_helpers.base.errors import HelperError
from lldb_helpers.report.json_form import from_data, require_type
from lldb_helpers.report.model import SCHEMA
from lldb_helpers.report.triage import Group, Triage, likenesses_of


def _group_data(group: Group) -> dict[str, Any]:
    return {
        "signature": group.report.signature,
        "signature_version": group.version,
        "count": group.count,
        "sources": sorted(group.sources),
        "example": group.example,
        "report": group.data,
        **group.extra,
    }


def triage_data(triage: Triage) -> dict[str, Any]:
    """Return a triage as the plain lists and dicts that `triage --json` writes."""
    return {
        "schema": SCHEMA,
        "groups": [_group_data(group) for group in triage.ordered],
        "unreadable": triage.unreadable,
        "no_failure": triage.no_failure,
        "warnings": triage.warnings,
    }


def _read_strings(value: Any, where: str) -> list[str]:
    """Return a list of strings, which is empty for null. `where` names it in an error."""
    if value is None:
        return []
    items = require_type(value, list, where)
    return [require_type(item, str, f"{where}[{index}]") for index, item in enumerate(items)]


def _read_report(data: Any, source: str, where: str) -> Group:
    """Return a group of the one report in `data`."""
    require_type(data, dict, where)
    if data.get("kind") is None or ("schema" not in data and "signature" not in data):
        raise HelperError(f"`{where}` lacks the `kind` and `schema` of a crash report")
    report = from_data(data, where)
    return Group(data, report, example=source, sources=[source], likenesses=likenesses_of(report))


def _read_group(data: Any, source: str, where: str) -> Group:
    """Return a group of an earlier triage."""
    require_type(data, dict, where)
    group = _read_report(data.get("report"), source, f"{where}.report")
    group.sources = _read_strings(data.get("sources"), f"{where}.sources") or [source]
    group.count = require_type(data.get("count", len(group.sources)), int, f"{where}.count")
    if group.count < 1:
        raise HelperError(f"`{where}.count` is {group.count}, where it should be at least 1")
    group.example = require_type(data.get("example") or group.sources[0], str, f"{where}.example")
    known_fields = _group_data(group)
    group.extra = {name: value for name, value in data.items() if name not in known_fields}
    return group


def _read_triage(data: dict[str, Any], source: str) -> Triage:
    """Return an earlier triage."""
    triage = Triage()
    for index, group in enumerate(require_type(data["groups"], list, "groups")):
        triage.add(_read_group(group, source, f"groups[{index}]"))
    for index, file in enumerate(require_type(data.get("unreadable", []), list, "unreadable")):
        require_type(file, dict, f"unreadable[{index}]")
        for name in ("source", "reason"):
            require_type(file.get(name), str, f"unreadable[{index}].{name}")
        triage.unreadable.append(file)
    triage.no_failure += _read_strings(data.get("no_failure"), "no_failure")
    return triage


def read_saved(data: Any, source: str) -> Triage:
    """Return the triage of a JSON file: a report, a list of reports, or an earlier triage.

    The file is read whole, or refused.
    """
    if isinstance(data, dict) and "groups" in data and "kind" not in data:
        return _read_triage(data, source)
    triage = Triage()
    if isinstance(data, list) and data:
        for index, report in enumerate(data):
            triage.add(_read_report(report, f"{source}[{index}]", f"[{index}]"))
    else:
        triage.add(_read_report(data, source, "report"))
    return triage

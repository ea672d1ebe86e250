"""A Report to and from JSON."""

from __future__ import annotations

import dataclasses
import json
import re
from typing import Any

from lldb_helpers.report import model
from lldb_helpers.report.files import write_text
from lldb_helpers.report.model import Report

_JSON_NAMES = {"pass_name": "pass"}


def to_data(report: Report) -> dict[str, Any]:
    return {_JSON_NAMES.get(name, name): v for name, v in dataclasses.asdict(report).items()}


def write_json(path: str, data: object) -> None:
    write_text(path, json.dumps(data, indent=2) + "\n")


def _record(record_class: Any, data: dict[str, Any]) -> Any:
    values = {}
    for field in dataclasses.fields(record_class):
        key = _JSON_NAMES.get(field.name, field.name)
        if key in data:
            value = data[key]
            named = re.search(r"\b(?!None)[A-Z]\w+", str(field.type))
            if named and isinstance(value, list):
                value = [_record(getattr(model, named[0]), item) for item in value]
            elif named and value is not None:
                value = _record(getattr(model, named[0]), value)
            values[field.name] = value
    return record_class(**values)


def from_data(data: dict[str, Any]) -> Report:
    """A field that an earlier release didn't write gets its default."""
    report: Report = _record(Report, data)
    return report

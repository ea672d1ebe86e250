"""Properties of reports as JSON, and of merging them."""

import json
import typing
from enum import Enum

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lldb_helpers.base.errors import HelperError
from lldb_helpers.report.json_form import from_data, parse_json, to_data
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.model import Report
from lldb_helpers.report.text.triage import triage_text
from lldb_helpers.report.triage import Triage
from lldb_helpers.report.triage_json import read_saved, triage_data

quick = settings(derandomize=True, deadline=None, database=None, max_examples=60)
texts = st.sampled_from(["", "a", "é\n", "\udcff\x1b[2J"])
scalars = {str: texts, int: st.integers(0, 2), bool: st.booleans(), type(None): st.none()}
values = st.recursive(
    st.one_of(*scalars.values(), st.just(0.5)),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)


def typed(annotation):
    arguments = typing.get_args(annotation)
    if typing.get_origin(annotation) is list:
        return st.lists(typed(arguments[0]), max_size=2)
    if arguments:
        return st.one_of(*map(typed, arguments))
    if annotation is Kind:
        return texts.map(Kind)  # as a later release may write
    if issubclass(annotation, Enum):
        return st.sampled_from(annotation)
    return scalars[annotation] if annotation in scalars else records(annotation)


def records(record_class):
    annotations = typing.get_type_hints(record_class)
    return st.builds(record_class, **{name: typed(each) for name, each in annotations.items()})


reports = records(Report)


def places(data):
    """Every container in `data`, with each of its keys."""
    keys = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    for key in keys:
        yield data, key
        yield from places(data[key])


def merged(documents):
    triage = Triage()
    for source, data in documents:
        triage.merge(read_saved(data, source))
    return triage_data(triage)


@quick
@given(reports, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32-be"]))
def test_round_trip(report, encoding):
    text = json.dumps({**to_data(report), "unknown": 1}, indent=1).replace("\n", "\r\n")
    assert from_data(parse_json(text.encode(encoding))) == report
    with pytest.raises(HelperError):
        parse_json(text[:-1].encode(encoding))


def test_missing_and_null_fields_get_their_defaults():
    assert from_data({"kind": "hang", "findings": None}) == Report(kind="hang")


@settings(quick, max_examples=150)
@given(reports, st.booleans(), values, st.data())
def test_a_wrong_value_is_refused_or_harmless(report, is_triage, value, data):
    document = merged([("a", to_data(report))]) if is_triage else to_data(report)
    container, key = data.draw(st.sampled_from(list(places(document))))
    container[key] = value
    try:
        triage = read_saved(document, "file")
    except HelperError as error:
        assert str(error).startswith("`")  # it names the field
    else:
        assert "\x1b" not in triage_text(triage, colour=False)
        saved = json.loads(json.dumps(triage_data(triage)))
        assert triage_data(read_saved(saved, "saved")) == saved


@settings(quick, max_examples=30)
@given(st.lists(reports, max_size=5), st.integers(0, 5))
def test_merging_in_steps_changes_nothing(found, split):
    documents = [(str(index), to_data(report)) for index, report in enumerate(found)]
    at_once = merged(documents)
    assert sum(group["count"] for group in at_once["groups"]) == len(found)
    halves = [("x", merged(documents[split:])), ("y", merged(documents[:split]))]
    assert merged(halves) == at_once

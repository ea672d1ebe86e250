"""Takes apart and puts together pipelines, as -passes and -print-pipeline-passes spell them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

# A plugin's pass is listed by its class, which may have brackets that don't nest anything.
_TOKEN = re.compile(r"\(anonymous namespace\)|.")
_FUNCTION_ADAPTORS = ("function", "loop", "loop-mssa")


class Step(NamedTuple):
    """One pass of a pipeline."""

    adaptors: tuple[str, ...]  # the fewest that nest it in a module's pipeline, outermost first
    text: str  # with its parameters

    @property
    def name(self) -> str:
        """Its name without its parameters."""
        return self.text.partition("<")[0]


def function_step(text: str) -> Step:
    """Return the step for a function pass."""
    return Step(("function",), text)


def read_pipeline(pipeline: str) -> list[Step]:
    """Return the passes of a pipeline, in order."""
    return [Step(_needed(step.adaptors), step.text) for step in nested_steps(_elements(pipeline))]


def nested_steps(elements: Iterable[tuple[str, str]]) -> list[Step]:
    """Return the passes with all their adaptors. An element is a text and the mark after it."""
    steps = []
    enclosing: list[str] = []
    for text, mark in elements:
        if mark == "(":
            enclosing.append(text)
            continue
        if text:
            steps.append(Step(tuple(enclosing), text))
        if mark == ")" and enclosing:
            enclosing.pop()
    return steps


def pipeline_text(steps: Sequence[Step]) -> str:
    """Return the value of -passes that runs these steps. Neighbours share their adaptors."""
    text = ""
    enclosing: tuple[str, ...] = ()
    for step in steps:
        while step.adaptors[: len(enclosing)] != enclosing:
            text += ")"
            enclosing = enclosing[:-1]
        if text:
            text += ","
        text += "".join(f"{adaptor}(" for adaptor in step.adaptors[len(enclosing) :]) + step.text
        enclosing = step.adaptors
    return text + ")" * len(enclosing)


def _elements(pipeline: str) -> Iterator[tuple[str, str]]:
    """Yield each pass or adaptor with the comma or bracket after it, which the last one lacks."""
    text = ""
    for token in _TOKEN.findall(pipeline):
        is_in_parameters = text.count("<") > text.count(">")
        if token in ("(", ")", ",") and not is_in_parameters:
            yield text, token
            text = ""
        else:
            text += token
    yield text, ""


def _needed(adaptors: Sequence[str]) -> tuple[str, ...]:
    """Return those of a pass's adaptors that it can't run without, less their parameters."""
    enclosing = [adaptor.partition("<")[0] for adaptor in adaptors]
    if "function" in enclosing:
        return tuple(name for name in enclosing if name in _FUNCTION_ADAPTORS)
    return ("cgscc",) if "cgscc" in enclosing else ()

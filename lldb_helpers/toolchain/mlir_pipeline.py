"""Takes apart MLIR's pipelines, as --pass-pipeline and --dump-pass-pipeline spell them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from lldb_helpers.toolchain.pipeline_text import Step, nested_steps, pipeline_text

ROOT = "builtin.module"
# A pass with no argument is listed by its class, which may have brackets that don't nest anything.
_TOKEN = re.compile(r"""unknown<[^\n]*?>(?=\s*[,){])|"[^"]*"|'[^']*'|.""", re.S)
_DUMP = re.compile(r"^Pass Manager with \d+ passes:\n(.*\(\n(?: .*\n|\n)*\)|.*)$", re.M)


def pass_argument(step: Step) -> str:
    """Return the name of a step's pass, without its options."""
    return step.text.partition("{")[0]


def read_steps(pipeline: str) -> list[Step]:
    """Return the passes of a pipeline in order, each with the operations that it is nested in."""
    return nested_steps(_elements(pipeline))


def dumped_steps(stderr: str) -> list[Step]:
    """Return the passes that --dump-pass-pipeline listed, in which pipelines are expanded."""
    dump = _DUMP.search(stderr)
    return read_steps(dump[1]) if dump else []


def pipeline_flags(steps: Sequence[Step]) -> list[str]:
    """Return the flags with which mlir-opt runs these steps."""
    return [f"--pass-pipeline={pipeline_text(steps)}"] if steps else []


def _elements(pipeline: str) -> Iterator[tuple[str, str]]:
    """Yield each pass or anchor with the comma or bracket after it, which the last one lacks."""
    text = ""
    depth = 0  # of the braces around options, which may hold whole pipelines
    for token in _TOKEN.findall(pipeline):
        if token in ("(", ")", ",") and not depth:
            yield text.strip(), token
            text = ""
            continue
        if token == "{":
            depth += 1
        elif token == "}":
            depth -= 1
        is_padding = token == " " and text.endswith((" ", "{"))  # left by an empty list option
        if not is_padding:
            text += token
    yield text.strip(), ""

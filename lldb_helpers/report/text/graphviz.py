"""Writes a graph to a file, in DOT or as SVG."""

from __future__ import annotations

import shutil
import subprocess

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.files import write_text
from lldb_helpers.base.terminal import one_line

# Graphviz reads backslashes and HTML entities in a label.
_LABEL_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
_LAYOUT_SECONDS = 60  # `dot` can take far longer on thousands of nodes
_ERROR_WIDTH = 200  # of what `dot` says, in our one-line error


def label_text(line: str) -> str:
    """Return what to put between a label's quotes, for Graphviz to show the line as it is."""
    return one_line(line).translate(_LABEL_ESCAPES)


def _as_svg(source: str) -> str:
    remedy = "give a name that ends in .dot"
    if not shutil.which("dot"):
        raise HelperError(f"SVG needs Graphviz, and `dot` is not on PATH; install it, or {remedy}")
    try:
        dot = subprocess.run(
            ["dot", "-Tsvg"],
            input=source,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_LAYOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise HelperError(f"Graphviz took over {_LAYOUT_SECONDS} s; {remedy}") from None
    if dot.returncode:
        raise HelperError(f"Graphviz failed ({dot.stderr.strip()[:_ERROR_WIDTH]}); {remedy}")
    return dot.stdout


def write_dot(path: str, source: str) -> None:
    """Write a graph to `path`: as SVG if the name ends so, and otherwise in DOT."""
    write_text(path, _as_svg(source) if path.lower().endswith(".svg") else source)

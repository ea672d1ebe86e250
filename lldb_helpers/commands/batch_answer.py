"""What the CLI gets back about a failure, live or from a core."""

from __future__ import annotations

from typing import Any

from lldb_helpers.diagnosis.explain import explain
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.report.serial import to_data


def answer(compiler: Compiler, job: dict[str, Any], hung: bool = False) -> dict[str, Any]:
    return {"report": to_data(explain(compiler, hung))}

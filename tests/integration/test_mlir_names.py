"""A function of MLIR whose name needs escapes can be asked for as the reports spell it."""

import pytest
from support.session import Lldb
from support.tools import require

pytestmark = pytest.mark.extra

NAME = r'@"say \22hi\22"'


def test_ir_dump_takes_an_escaped_name(tmp_path):
    source = tmp_path / "quotes.mlir"
    source.write_text(f"func.func {NAME}() {{\n  return\n}}\n")
    pipeline = "--pass-pipeline=builtin.module(func.func(cse))"
    with Lldb() as lldb:
        lldb.ok("pass-break cse")
        assert f"cse is about to run on {NAME}." in lldb.launch(
            require("mlir-opt-19"), source, pipeline
        )
        assert f"func.func {NAME}() {{" in lldb.ok(f"ir-dump '{NAME}'")

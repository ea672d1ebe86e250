"""A Mach-O core whose header names a model of processor that lldb doesn't know."""

import pytest
from macos_rig.cores import crash_of
from support.macos_reports import report_of

pytestmark = pytest.mark.extra

CPU_SUBTYPE = 8


def test_it_is_still_explained(tmp_path):
    data = bytearray(crash_of("verifier", "x86_64").core("dirty").read_bytes())
    data[CPU_SUBTYPE] = 0
    (tmp_path / "core").write_bytes(data)
    report = report_of(tmp_path / "core")
    assert (report["kind"], report["function"]["name"]) == ("verifier", "victim")

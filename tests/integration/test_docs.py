"""Holds the docs to the product."""

import dataclasses
import re
import subprocess

from support import reference, released
from support.cases import copy_case, expected
from support.crashes import core_report, make_core
from support.session import lldb_path
from support.tools import ROOT, environment, require

from lldb_helpers.report import blame, model, sdnodes, worklists
from lldb_helpers.report.text.crash import TITLES


def test_command_reference_is_the_real_help():
    assert reference.PAGE.read_text() == reference.page(), "run `make reference`"


def test_every_field_and_kind_is_documented():
    page = (ROOT / "docs" / "reference" / "report.md").read_text()
    records = [
        each
        for module in (model, sdnodes, worklists)
        for each in vars(module).values()
        if dataclasses.is_dataclass(each)
    ]
    names = {field.name for record in records for field in dataclasses.fields(record)}
    assert {name for name in [*names, *TITLES] if f"`{name}`" not in page} == {"pass_name"}


def test_every_field_of_blame_is_documented():
    page = (ROOT / "docs" / "reference" / "blame.md").read_text()
    records = (blame.Blame, blame.Culprit, blame.Step)
    names = {field.name for record in records for field in dataclasses.fields(record)}
    assert {name for name in [*names, *blame.Concern] if f"`{name}`" not in page} == {"pass_name"}


def test_every_setting_is_documented():
    """Those that the source reads by name, and the released ones, some of whose names it builds."""
    source = "".join(path.read_text() for path in ROOT.glob("lldb_helpers/**/*.py"))
    read = re.findall(r'(?:os\.environ\.get\(|os\.environ\[|SETTING = )"([A-Z_]+)"', source)
    assert "NO_COLOR" in read
    section = reference.PAGE.read_text().partition("## Settings")[2].partition("\n## ")[0]
    names = [*read, *released.interface()["settings"]]
    assert [name for name in names if f"`{name}`" not in section] == []


def test_readme_shows_real_output(tmp_path):
    case = copy_case("verifier-debuginfo-icp-19", tmp_path)
    done, _ = core_report(make_core(case["command"], tmp_path))
    assert done.stdout.startswith(f"IR verifier failure in @{case['function']} (")
    shown = done.stdout.replace(str(tmp_path), "/src")
    assert f"$ lldb-helpers core core\n{shown}```" in (ROOT / "README.md").read_text()


def test_the_demo_takes_the_three_steps(tmp_path):
    case = expected("verifier-debuginfo-icp-19")
    require(case["command"][0])
    lldb_path()
    demo = [ROOT / "scripts" / "demo.sh", tmp_path]
    done = subprocess.run(demo, env=environment(), capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    command, function = " ".join(case["command"]), case["function"]
    for step in [
        f"$ {command}\n{case['message']}\n",
        f"$ lldb-helpers core core\nIR verifier failure in @{function} (certain",
        f"$ lldb-helpers bisect -- {command}\n{case['culprit_pass']} breaks the IR of @{function}",
        f"$ lldb-helpers blame -- {command}\nCulprit: llvm::promoteCall, in pass",
    ]:
        assert step in done.stdout

"""The real crashes in tests/cases."""

import json
import re
import shutil

import pytest
from support.tools import ROOT, require

CASES = ROOT / "tests" / "cases"
KNOWN_BUGS = ROOT / "tests" / "known_bugs"


def expected(name):
    return json.loads((CASES / name / "case.json").read_text())


def case_names(wanted=lambda case: True):
    """Parameters for the cases that `wanted` accepts. Debian 12's rustc is too old for ours."""
    return [
        pytest.param(name, marks=[pytest.mark.extra] if name.startswith("rustc") else [])
        for name in sorted(path.parent.name for path in CASES.glob("*/case.json"))
        if wanted(expected(name))
    ]


def copy_case(name, folder):
    """Copies a case into `folder`, where its command can run, and returns its case.json."""
    case = expected(name)
    require(case["command"][0])
    shutil.copytree(CASES / name, folder, dirs_exist_ok=True)
    return case


def unnumbered(ir):
    """IR without the metadata and attribute numbers, which depend on the rest of the module."""
    return re.sub(r"([!#])\d+", r"\1N", ir).strip()

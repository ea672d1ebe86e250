"""`bisect` where several passes run between two runs of the machine verifier."""

import pytest
from support.bisecting import bisect, script, suggested
from support.next_lines import paste
from support.tools import ROOT, require

pytestmark = pytest.mark.extra

SJLJ = [
    "-exception-model=sjlj",
    "-verify-machineinstrs",
    ROOT / "tests/back_end_inputs/x86-sjlj.ll",
]
FINALIZE = "Finalize ISel and expand pseudo-instructions"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("release", [16, 19, 22])
def test_a_banner_that_names_a_stage_accuses_no_pass(release):
    answer = bisect(f"llc-{release}", *SJLJ, "-o", "/dev/null")
    assert answer["text"].startswith(f"{FINALIZE} breaks the IR of @guarded\n")
    assert answer["before"] != answer["after"] and answer["confirmed"] is not False
    line = suggested(answer["text"])
    assert line.count("-verify-") == 1
    assert "# After Instruction Selection\n" in paste(line).stderr


def test_passes_that_cannot_be_told_apart_are_listed(tmp_path):
    body = f'case "$*" in *-stop-*) exit 1;; esac\nexec {require("llc-19")} "$@"'
    answer = bisect(script(tmp_path / "llc", body), *SJLJ, "-o", "/dev/null", status=1)
    assert answer["pass"] is None
    assert f"by X86 DAG->DAG Instruction Selection or {FINALIZE}, " in answer["reason"]

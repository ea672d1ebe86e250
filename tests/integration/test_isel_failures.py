"""The node that instruction selection refuses, and the IR that it came from."""

import re
import subprocess

import pytest
from support.cases import case_names, copy_case
from support.crashes import core_report, make_core, run_report
from support.session import Lldb
from support.tools import ROOT, require

INPUTS = ROOT / "tests" / "back_end_inputs"
# The node's opcode, and the start of its instruction.
REFUSED = {
    "aarch64-crc.ll": ("llvm.aarch64.crc32b", "%last = call"),
    "aarch64-split.ll": ("llvm.aarch64.neon.sqadd", "%sum = call"),
    "nvptx-sin.ll": ("fsin", "%sine = call"),
    "riscv-expand.ll": ("llvm.aarch64.crc32x", "%crc = call"),
}


def llc(major, name, *options):
    return [require(f"llc-{major}"), *options, INPUTS / name, "-o", "/dev/null"]


def marked_ir(report):
    function = report["function"]
    return function["ir"].split("\n")[function["line"] - 1].strip()


@pytest.mark.parametrize("name", case_names(lambda case: case["kind"] == "isel"))
def test_known_cases_name_their_node(name, tmp_path):
    case = copy_case(name, tmp_path)
    done, live = run_report(case["command"], tmp_path, "--save-core", tmp_path / "saved")
    node = live["sdnodes"][0]
    assert node["opcode"] == case["node"]
    if node["kind"] == "sdnode":
        assert node["confidence"] == "certain"
        assert f"@{case['node']}" in node["instruction"] == marked_ir(live)
        assert f"Node: {node['text']}" in done.stderr
    assert not any(each["deleted"] or each["problems"] for each in live["sdnodes"])
    assert core_report(tmp_path / "saved")[1]["sdnodes"][0] == node


@pytest.mark.parametrize(
    ("major", "name"),
    [
        *((major, "nvptx-sin.ll") for major in (14, 16, 19, 22)),
        *((major, "aarch64-split.ll") for major in (16, 19, 22)),
        (16, "riscv-expand.ll"),
        (22, "aarch64-crc.ll"),
    ],
)
def test_other_targets_from_a_core(major, name, tmp_path):
    _, report = core_report(make_core(llc(major, name), tmp_path))
    opcode, instruction = REFUSED[name]
    node = report["sdnodes"][0]
    assert (report["kind"], node["opcode"], report["warnings"]) == ("isel", opcode, [])
    assert node["instruction"].startswith(instruction)
    assert marked_ir(report) == node["instruction"]
    assert not any(each["deleted"] or each["problems"] for each in report["sdnodes"])


def test_one_call_that_fast_isel_hands_over(tmp_path):
    """That DAG counts its instructions from the call, and not from the start of the block."""
    source = tmp_path / "input.ll"
    source.write_text((INPUTS / "riscv-expand.ll").read_text().replace("riscv32", "x86_64"))
    _, report = run_report([require("llc-19"), "-O0", source, "-o", "/dev/null"], tmp_path)
    assert report["sdnodes"][0]["instruction"].startswith("%crc = call")


@pytest.mark.parametrize(("engine", "opcode"), [("expr", "fsin"), ("none", None)])
def test_other_engines(engine, opcode, tmp_path):
    env = {"LLDB_HELPERS_ENGINE": engine}
    _, report = run_report(llc(19, "nvptx-sin.ll"), tmp_path, env=env)
    node = report["sdnodes"][0]
    assert (node["opcode"], node["confidence"], node["uses"]) == (opcode, "certain", 1)
    assert report["message"].startswith(f"Cannot select: {node['address']}: ")
    assert len(report["warnings"]) == 1


def test_commands_agree_with_llvm(tmp_path):
    command = llc(19, "nvptx-sin.ll")
    said = subprocess.run(command, capture_output=True, text=True).stderr
    expected = re.findall(r"0x\w+: (\S+ = .*)", said.partition("In function")[0])
    with Lldb(cwd=tmp_path) as lldb:
        assert "there is no process" in lldb.type("sdnode")
        lldb.load_core(make_core(command, tmp_path), command[0])
        dump = lldb.ok("dag-dump --dot dag.dot")
        name = re.search(r">>  (t\d+): f32 = fsin t\d+\n", dump)[1]
        tree = lldb.ok(f"sdnode {name}")
        for line in expected[:2]:  # the rest are leaves, or the same again
            pattern = re.sub(r"0x\w+", r"t\\d+", re.escape(line))
            assert re.search(rf"t\d+: {pattern}\n", tree)
        assert re.search(rf"Users:\n  t\d+: f32 = FMUL_\w+ {name}, ", tree)
        assert "from %sine = call" in tree
        assert "use lists are sound" in dump
        assert re.search(r'label="fsin.*#ffd54f', (tmp_path / "dag.dot").read_text())

        for line, cause in [
            ("sdnode t9999", "no node t9999"),
            ("sdnode 0x10", "not a node"),
            ("sdnode nothing", "no variable nothing"),
            ("sdnode --watch", "a core"),
            ("sdnode t1 --watch", "without WHAT"),
            ("dag-dump --dot nowhere/dag.dot", "folder does not exist"),
        ]:
            assert re.fullmatch(rf"error: .*{cause}.*\n", lldb.type(line))

        require("dot")
        lldb.ok("dag-dump --dot dag.svg")
        assert re.search(r"(?s)<svg.*>fsin<", (tmp_path / "dag.svg").read_text())

    with Lldb() as lldb:  # another run has other addresses, and the same names
        lldb.launch(*command)
        assert lldb.ok("dag-dump") == dump.replace("Wrote dag.dot\n", "")

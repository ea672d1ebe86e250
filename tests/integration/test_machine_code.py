"""Machine code in the report and from `mir-dump`, against what LLVM itself prints."""

import re
import subprocess

import pytest
from support import builds
from support.cases import copy_case
from support.crashes import core_report, make_core, run_report
from support.session import Lldb
from support.tools import ROOT, require

INPUTS = ROOT / "tests" / "back_end_inputs"
BROKEN = {
    "x86-undefined.mir": ("tally", []),
    "x86-liveness.mir": ("relay", ["-run-pass=liveintervals,machineverifier"]),
    "x86-sjlj.ll": ("guarded", ["-exception-model=sjlj", "-verify-machineinstrs"]),
}


def llc(major, name):
    return [require(f"llc-{major}"), *BROKEN[name][1], INPUTS / name, "-o", "/dev/null"]


def marked(text):
    return [line.strip() for line in re.findall(r"^ *>>(.*)", text, re.M)]


def assert_as_llvm_says(report, command):
    said = subprocess.run(command, capture_output=True, text=True).stderr
    listing = re.search(r"(?s)# Machine code.*?# End machine code.*?\n", said)[0]
    findings = report["findings"]
    assert (report["kind"], report["warnings"]) == ("machine-verifier", [])
    assert [each["message"] for each in findings] == re.findall(r"\*\*\* (Bad.*) \*\*\*", said)
    assert re.sub("(?m)^>>", "", report["machine_ir"]) == listing
    instructions = [each["instruction"] for each in findings if each["instruction"]]
    assert instructions == re.findall(r"- instruction: (?:\d+B\t)?(.*)", said)
    for finding in findings:
        if not any(detail.startswith("- basic block") for detail in finding["details"]):
            assert finding["line"] is None
            continue
        line = report["machine_ir"].split("\n")[finding["line"] - 1]
        assert line.startswith(">>")
        assert (finding["instruction"] or "bb.") in line


@pytest.mark.parametrize("name", BROKEN)
@pytest.mark.parametrize("major", [16, 19, 22])
def test_machine_verifier(major, name, tmp_path):
    command = llc(major, name)
    done, report = core_report(make_core(command, tmp_path))
    assert_as_llvm_says(report, command)
    assert report["function"]["name"] == BROKEN[name][0]
    assert report["function"]["confidence"] == "certain"
    assert {finding["function"] for finding in report["findings"]} == {BROKEN[name][0]}
    assert marked(done.stdout) == marked(report["machine_ir"])


@pytest.mark.parametrize(
    ("major", "engine", "count"),
    [(19, "replay", 2), (22, "expr", 2), (19, "expr", 0), (19, "none", 0)],
)
def test_live_under_each_engine(major, engine, count, tmp_path):
    _, report = run_report(llc(major, "x86-sjlj.ll"), tmp_path, env={"LLDB_HELPERS_ENGINE": engine})
    assert len(report["findings"]) == count
    assert bool(report["machine_ir"]) == (engine != "none")
    assert count or re.search("replay", report["warnings"][-1])


def test_global_isel(tmp_path):
    case = copy_case("gisel-x86-jumptable-exit-22", tmp_path)
    with Lldb(cwd=tmp_path) as lldb:
        lldb.ok("crash-catch")
        stop = lldb.launch(*case["command"])
        report = lldb.report(tmp_path)
        refused = re.search(r"instruction: (.*) \(in function", report["message"])[1]
        assert marked(stop) == marked(report["machine_ir"]) == [refused]
        assert marked(lldb.ok("mir-dump")) == [refused]
        assert "not working on a SelectionDAG" in lldb.type("dag-dump")


def test_global_isel_with_debug_locations(tmp_path):
    """The listing has them, and the error doesn't."""
    (tmp_path / "crc.c").write_text("int f(int a, int b) { return __builtin_arm_crc32b(a, b); }")
    options = ["--target=aarch64", "-march=armv8-a+crc", "-O1", "-g", "-S", "-emit-llvm", "-o-"]
    ir = subprocess.check_output([require("clang-19"), *options, "crc.c"], cwd=tmp_path, text=True)
    (tmp_path / "crc.ll").write_text(ir.replace("+crc,", ""))
    _, report = core_report(make_core([require("llc-19"), "-global-isel", "crc.ll"], tmp_path))
    (line,) = marked(report["machine_ir"])
    assert report["sdnodes"][0]["opcode"] == "G_INTRINSIC"
    assert line.startswith(report["sdnodes"][0]["text"] + ", debug-location")


def test_mir_dump_in_a_healthy_pass():
    command = [require("llc-19"), builds.VICTIM, "-o", "/dev/null"]
    said = subprocess.run([*command, "-print-before=greedy"], capture_output=True, text=True).stderr
    expected = re.findall(r"(?s)# Machine code.*?# End machine code.*?\n", said)
    listings = [re.sub(r"(?m)^\d+B\t", "", each).split() for each in expected]
    with Lldb() as lldb:
        lldb.ok(f"target create {command[0]}")
        lldb.ok("breakpoint set --name llvm::RegAllocBase::allocatePhysRegs")
        lldb.ok("breakpoint set --one-shot true --name llvm::legacy::PassManager::run")
        lldb.resume(f"process launch -- {builds.VICTIM} -o /dev/null")
        assert "error: there is no current MachineFunction" in lldb.type("mir-dump")
        lldb.resume()
        assert lldb.ok("mir-dump").split() in listings


def test_crash_in_a_machine_pass(tmp_path):
    done, report = run_report([builds.program("machine-pass", "debug"), builds.VICTIM], tmp_path)
    assert report["machine_ir"].startswith(
        f"# Machine code for function {report['function']['name']}:"
    )
    first_instruction = re.search(r"(?m)^(>>)?  (?!successors|liveins|fi#)\S", report["machine_ir"])
    assert first_instruction[1]
    assert "SegvMachinePass::runOnMachineFunction" in done.stderr

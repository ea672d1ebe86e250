"""`bisect`, bundles and `reduce` on real failures of mlir-opt and iree-opt."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support.bisecting import bisect, enter_inputs, fails, folder_contents, script, suggested
from support.crashes import make_core
from support.mlir import INPUTS, faulty_passes, iree_opt
from support.next_lines import next_lines, paste
from support.tools import require, run_cli

from lldb_helpers.toolchain.recognise import can_bisect

pytestmark = pytest.mark.extra

UNROLL = "--affine-loop-unroll=unroll-factor=0"
TILE = "--affine-loop-tile=tile-sizes=0"
SPECIALIZE = "--pass-pipeline=builtin.module(func.func(cse,linalg-specialize-generic-ops,cse))"
MANY = "many-dialects.mlir"


@pytest.fixture(autouse=True)
def _in_a_folder_of_inputs(tmp_path, monkeypatch):
    enter_inputs(tmp_path, monkeypatch)
    shutil.copytree(INPUTS, tmp_path, dirs_exist_ok=True)


def stored(folder="bug"):
    return json.loads(Path(folder, "report.json").read_text())


def reduced_functions(folder="bug"):
    """Reduces the bundle, checks that its `Next:` line fails, and names what is left."""
    ran = run_cli("reduce", folder)
    assert ran.returncode == 0, ran.stderr
    assert paste(next_lines(ran.stdout)[0]).returncode != 0
    text = Path(folder, "reduced.mlir").read_text()
    assert text in Path(folder, "report.md").read_text()
    return set(re.findall(r"\.func (?:\w+ )?@(\w+)", text))


@pytest.mark.parametrize(
    ("command", "guilty", "needed"),
    [
        (["19", "unroll.mlir", "--cse", UNROLL], "affine-loop-unroll", {"tile"}),
        (["19", "extern-function.mlir", "--remove-dead-values"], "remove-dead-values", 1),
        (["19", "inline-unreachable.mlir", "--inline"], "inline", 2),
        (["19", "specialize.mlir", SPECIALIZE], "linalg-specialize-generic-ops", 1),
        (["19", MANY, "--cse", "--convert-to-spirv"], "convert-to-spirv", 1),
        (["19", MANY, "--convert-math-to-rocdl"], "convert-math-to-rocdl", {"vectors"}),
        (["22", MANY, "--cse", TILE], "affine-loop-tile", {"loops"}),
        (
            ["22", MANY, "--cse", "--convert-tensor-to-spirv"],
            "convert-tensor-to-spirv",
            {"tensors"},
        ),
    ],
)
def test_a_bundle_from_run_reproduces_and_reduce_drops_the_decoys(command, guilty, needed):
    release, *arguments = command
    tool = require(f"mlir-opt-{release}")
    ran = run_cli("run", "--bundle", "bug", "--", tool, *arguments, "-o", os.devnull)
    report = stored()
    assert report["reproduces"] is True, ran.stderr
    assert (report["bundle"]["origin"], report["bundle"]["guilty_pass"]) == ("pass-entry", guilty)
    assert guilty in report["bundle"]["pipeline"]
    assert not fails(tool, "bug/module.mlir") and fails("bug/repro.sh")
    kept = reduced_functions()
    assert needed in (kept, len(kept)) and report["function"]["name"] in kept
    assert not fails(tool, "bug/reduced.mlir")


def test_a_bundle_from_a_core_has_the_module_as_it_was(tmp_path):
    core = make_core([require("mlir-opt-19"), "unroll.mlir", "--cse", UNROLL], tmp_path)
    os.remove("unroll.mlir")
    run_cli("core", "--bundle", "bug", core)
    report = stored()
    assert report["reproduces"] is True and report["bundle"]["origin"] == "memory"
    assert re.search(r"cse,.*unroll-factor=0", report["bundle"]["pipeline"])
    # As a mail program on Windows would hand it on.
    for path in Path("bug/module.mlir"), Path("bug/repro.sh"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert reduced_functions() == {"tile"}


@pytest.mark.parametrize(
    "passes",
    [
        ["--cse", UNROLL, "--canonicalize"],
        [
            "-p",
            "builtin.module(any(affine-loop-unroll{unroll-factor=2},"
            "affine-loop-unroll{unroll-factor=0}))",
        ],
        ["--inline=default-pipeline=affine-loop-unroll{unroll-factor=0}"],
    ],
    ids=["flags", "the second of two", "run by another pass"],
)
def test_it_finds_the_pass_and_the_function_of_a_crash(passes):
    command = ["mlir-opt-19", "unroll.mlir", *passes, "-o", "out.mlir"]
    Path("out.mlir").write_text("an earlier build")
    before = folder_contents()
    answer = bisect(*command)
    assert folder_contents() == before
    assert (answer["pass"], answer["function"]) == ("affine-loop-unroll", "tile")
    assert (answer["effect"], answer["confirmed"]) == ("fails", True)
    assert answer["before"].startswith("func.func @tile(") and answer["compiles"] <= 22
    assert paste(suggested(answer["text"])).returncode in (-signal.SIGFPE, 128 + signal.SIGFPE)
    below = f"{answer['option']}={answer['index'] - 1}"
    assert not fails(*command, "--mlir-disable-threading", below)
    assert can_bisect(command)


def test_it_finds_the_pass_that_breaks_the_ir_inside_a_registered_pipeline():
    command = [require("mlir-opt-22"), MANY, "--canonicalize", "--sparsifier"]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    answer = bisect(*command, options=["--bundle", "bug"])
    assert (answer["pass"], answer["function"]) == ("sparsification-and-bufferization", "tensors")
    assert (answer["effect"], answer["confirmed"]) == ("breaks", True)
    assert f"error: {answer['message']}\n" in said
    assert (stored()["kind"], stored()["reproduces"]) == ("mlir-verifier", True)
    assert reduced_functions() == {"tensors"}


def test_the_inliner_is_blamed_for_what_crashes_the_passes_that_it_runs():
    answer = bisect("mlir-opt-19", "inline-unreachable.mlir", "--cse", "--inline")
    assert (answer["pass"], answer["confirmed"]) == ("inline", True)
    assert (answer["effect"], answer["function"]) == ("breaks", "on_bad_state")
    assert "llvm.call @halt_now" in answer["before"] and answer["after"] is None
    assert 'the printer crashes at "llvm.return"(' in answer["text"]


def test_a_plugins_pass_is_found_with_the_verifier_off_and_in_a_hang():
    shutil.copy(faulty_passes(), "faulty.so")
    start = ["mlir-opt-22", "--load-pass-plugin=./faulty.so", "victim.mlir"]
    hoist = [*start, "-p", "builtin.module(func.func(hoist,cse))"]
    assert "succeeds" in bisect(*hoist, "--verify-each=false", status=1)["reason"]
    answer = bisect(*hoist, options=["--bundle", "bug"])
    assert (answer["pass"], answer["function"], answer["effect"]) == ("hoist", "victim", "breaks")
    assert "does not dominate" in paste(os.path.abspath("bug/repro.sh")).stderr
    assert reduced_functions() == {"victim"}

    spin = [*start, "-p", "builtin.module(func.func(cse,spin))"]
    answer = bisect(*spin, options=["--timeout", "1"])
    assert (answer["pass"], answer["function"], answer["confirmed"]) == ("spin", "victim", True)


def test_a_test_finds_the_one_function_that_it_minds():
    pipeline = "--pass-pipeline=builtin.module(func.func(canonicalize,math-uplift-to-fma,cse))"
    options = ["--test", "! grep -q 'math.fma.*f64' out.mlir", "--bundle", "bug"]
    answer = bisect("mlir-opt-22", "contract.mlir", pipeline, "-o", "out.mlir", options=options)
    assert (answer["pass"], answer["function"]) == ("math-uplift-to-fma", "wide")
    assert answer["confirmed"] and "math.fma" in answer["after"]
    assert stored()["bundle"]["shows"] == "change" and stored()["reproduces"]
    assert re.search("math.fma.*f64", paste(os.path.abspath("bug/repro.sh")).stdout)


def test_passes_are_left_out_for_a_test_that_needs_the_lowering():
    translate = require("mlir-translate-19")
    test = f"{translate} --mlir-to-llvmir out.mlir -o out.ll && ! grep -q llvm.fma out.ll"
    passes = ["--canonicalize", "--math-uplift-to-fma", "--cse", "--convert-to-llvm"]
    command = ["mlir-opt-19", "contract.mlir", *passes, "-o", "out.mlir"]
    answer = bisect(*command, options=["--test", test])
    assert (answer["pass"], answer["changed"]) == ("math-uplift-to-fma", ["narrow", "wide"])
    assert (answer["index"], answer["confirmed"]) == (None, True)
    reason = bisect(*command, options=["--test", "false"], status=1)["reason"]
    assert "with each pass left out" in reason and "to blame" not in reason


def test_it_takes_the_part_of_a_split_input_that_crashes():
    expected = '// expected-error @+1 {{unregistered dialect}}\n"no.such"() : () -> ()\n'
    parts = f"{expected}// -----\n{Path('unroll.mlir').read_text()}"
    flags = ["-split-input-file", "-verify-diagnostics", UNROLL]
    answer = bisect("mlir-opt-19", *flags, options=["--bundle", "bug"], input=parts)
    assert (answer["function"], answer["confirmed"], stored()["reproduces"]) == ("tile", True, True)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["missing.mlir", "--cse"], "cannot open input file"),
        ([MANY, "--no-such-pass"], "Unknown command line argument"),
        ([MANY, "--pass-pipeline=func.func(cse)"], "can't run 'func.func' pass manager"),
    ],
)
def test_an_error_before_any_pass_is_the_users(arguments, said):
    ran = run_cli("bisect", "--", require("mlir-opt-19"), *arguments)
    assert ran.returncode == 2 and said in ran.stderr and not ran.stdout


def test_a_tool_of_any_name_is_known_by_its_options(tmp_path):
    # pip's launchers exit with the negative signal.
    body = f'{require("mlir-opt-19")} "$@"; status=$?; [ $status = 136 ] && exit 248; exit $status'
    answer = bisect(script(tmp_path / "lower", body), "unroll.mlir", UNROLL)
    assert (answer["pass"], answer["message"]) == ("affine-loop-unroll", "killed by SIGFPE")


def test_a_bundle_from_iree_opt_keeps_its_own_dialects():
    pipeline = "builtin.module(util.func(cse,affine-loop-unroll-jam{unroll-jam-factor=0}))"
    ran = run_cli("run", "--bundle", "bug", "--", iree_opt(), "iree.mlir", "-p", pipeline)
    assert stored()["reproduces"] is True, ran.stderr
    assert reduced_functions() == {"copy"}


def test_it_finds_a_pass_deep_in_irees_pipeline():
    target = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=vmvx"]
    command = [iree_opt(), "quad-precision.mlir", *target, "--iree-transformation-pipeline"]
    answer = bisect(*command, options=["--bundle", "bug"])
    assert (answer["pass"], answer["confirmed"]) == ("iree-vm-conversion", True)
    assert answer["notes"][0] == "it is run by iree-hal-translate-target-executable-variants"
    assert "failed to legalize" in paste(os.path.abspath("bug/repro.sh")).stderr

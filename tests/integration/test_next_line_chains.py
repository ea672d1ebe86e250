"""Following the `Next:` lines leads from a crash to a small reproducer, and never in a circle."""

import shlex
import shutil

import pytest
from support.bisecting import INPUTS
from support.blaming import blame, guilty_place, mistaken_opt
from support.next_lines import next_lines, paste
from support.tools import ROOT, require, run_cli

pytestmark = pytest.mark.extra

QUICK = {"LLVM_DISABLE_SYMBOLIZATION": "1"}
UNROLL = ["unroll.mlir", "--cse", "--affine-loop-unroll=unroll-factor=0"]


def follow(text, words):
    """What is printed by the one `Next:` line that has these words."""
    (line,) = [line for line in next_lines(text) if f"lldb-helpers {words} " in line]
    done = paste(line)
    assert done.returncode == 0, done.stderr
    return done.stdout


def reduced(bundled, file):
    assert "fails as the original did" in bundled
    follow(bundled, "reduce")
    return file.read_text()


def copy_unroll(folder):
    shutil.copy(INPUTS / "unroll.mlir", folder)
    return [require("mlir-opt-19"), *UNROLL]


def test_from_invalid_ir(tmp_path):
    report = run_cli("run", "--", *mistaken_opt("wrong-argument"), cwd=tmp_path, env=QUICK).stderr
    answer = follow(report, "bisect")
    assert "define " in reduced(follow(answer, "bisect --bundle bug"), tmp_path / "bug/reduced.ll")

    culprit = follow(answer, "blame")
    assert guilty_place("wrong-argument") in culprit
    bundled = follow(culprit, "blame --bundle bug-2")
    assert next_lines(bundled) == [f"lldb-helpers reduce {tmp_path}/bug-2"]
    assert guilty_place("wrong-argument") in (tmp_path / "bug-2/report.md").read_text()


def test_from_a_crash_in_mlir(tmp_path):
    report = run_cli("run", "--", *copy_unroll(tmp_path), cwd=tmp_path, env=QUICK).stderr
    answer = follow(report, "bisect")
    assert len(next_lines(answer)) == 1
    bundled = follow(answer, "bisect --bundle bug")
    assert "affine.for" in reduced(bundled, tmp_path / "bug/reduced.mlir")


def test_the_line_keeps_the_test_the_timeout_and_stdin(tmp_path):
    options = ["--test", "! grep -q shl out.ll", "--timeout", "30"]
    opt = shlex.join([require("opt-19"), "-passes=sccp,instcombine", "-S", "-o", "out.ll"])
    start = f"cd {tmp_path} && lldb-helpers bisect"
    end = f"{shlex.join(options)} -- {opt} < {INPUTS}/sum.ll"
    answer = paste(f"{start} {end}").stdout
    assert next_lines(answer) == [f"{start} --bundle bug {end}"]
    assert "makes the same change" in follow(answer, "bisect --bundle bug")


@pytest.mark.parametrize("subcommand", ["bisect", "blame"])
def test_no_line_needs_a_pipe_that_is_gone(subcommand, tmp_path):
    *_, source = mistaken_opt("wrong-argument")
    command = mistaken_opt("wrong-argument", "-")
    done = run_cli(subcommand, "--", *command, input=source.read_text(), cwd=tmp_path)
    assert (done.returncode, next_lines(done.stdout)) == (0, [])


def test_blame_refers_mlir_to_bisect(tmp_path):
    reason = blame(copy_unroll(tmp_path), cwd=tmp_path, status=1)["reason"]
    assert reason.startswith("`blame` watches only LLVM IR, and the failure is in MLIR; ")
    assert reason.endswith("`lldb-helpers bisect` finds the pass")


@pytest.mark.parametrize("action", ["-c", "-fsyntax-only"])
def test_blame_refers_a_front_end_to_a_bundle(action, tmp_path):
    (tmp_path / "a.c").write_text("int f(void) {\n#pragma clang __debug crash\n}\n")
    command = [require("clang-19"), "-fno-crash-diagnostics", action, "a.c"]
    reason = blame(command, cwd=tmp_path, status=1)["reason"]
    assert "`lldb-helpers run --bundle DIR`" in reason and "bisect" not in reason


def test_the_report_after_a_prompt_does_not_advise_one(tmp_path):
    command = [require("llc-19"), ROOT / "tests/back_end_inputs/x86-undefined.mir", "-o", "out.s"]
    (step,) = next_lines(run_cli("run", "--", *command, cwd=tmp_path, env=QUICK).stderr)
    assert " run --debug " in step
    done = run_cli("run", "--debug", "--", *command, cwd=tmp_path, env=QUICK, input="quit\n")
    assert "Next: (lldb) mir-dump" in done.stdout
    assert "Machine verifier" in done.stderr and next_lines(done.stderr) == []

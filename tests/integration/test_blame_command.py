"""`blame` as a command: its options, its refusals, the line that suggests it, and its guide."""

import json
import os
import re
import shlex
import signal
import subprocess

import pytest
from support import builds
from support.blaming import INPUTS, TALLY, blame, blamed_place, guilty_place, mistaken_opt
from support.cases import copy_case
from support.faults import c_program, faulty_opt
from support.next_lines import next_lines, paste, paste_at_terminal
from support.tools import CLI, ROOT, environment, require, run_cli
from support.zig import zig_caches, zig_cc

from lldb_helpers.runner.live import procfs
from lldb_helpers.runner.processes import process_tree

extra = pytest.mark.extra

GUIDE = ROOT / "docs" / "guides" / "blame.md"
QUICK = {"LLVM_DISABLE_SYMBOLIZATION": "1"}


def examples(page):
    """The output that a page shows, by the command line."""
    found = re.findall(r"^```\n\$ (lldb-helpers [^\n]*)\n(.*?)^```", page.read_text(), re.M | re.S)
    return dict(found)


@pytest.mark.parametrize("subcommand", ["run", pytest.param("bisect", marks=extra), "blame"])
def test_the_guide_shows_real_output(subcommand):
    builds.compiler("opt", ours=True)
    shown = examples(GUIDE)
    (line,) = [line for line in shown if line.startswith(f"lldb-helpers {subcommand} -- ")]
    done = run_cli(*shlex.split(line)[1:], cwd=ROOT, env=QUICK)
    printed = done.stdout or done.stderr[done.stderr.index("IR verifier failure") :]
    assert printed.replace(str(ROOT), "/src") == shown[line]


@extra
def test_the_reports_next_line_from_behind_make_and_a_pipe(tmp_path):
    opt = shlex.join(map(str, mistaken_opt("wrong-argument", "-")))
    (tmp_path / "Makefile").write_text(f"all:\n\tcat {TALLY} | {opt}\n")
    done = run_cli("run", "--", require("make"), cwd=tmp_path, env=QUICK)
    step = next_lines(done.stderr)[-1]
    assert step == f"cd {tmp_path} && lldb-helpers blame -- {require('make')}"
    assert f" at {guilty_place('wrong-argument')}, " in paste(step).stdout.splitlines()[0]


@extra
def test_the_reports_next_line_for_an_instruction_that_cannot_be_selected(tmp_path):
    command = copy_case("clang-x86-cannot-select-19", tmp_path)["command"]
    bundle, step = next_lines(run_cli("run", "--", *command, cwd=tmp_path, env=QUICK).stderr)
    assert " run --bundle " in bundle
    assert paste(step).stdout.startswith("Culprit: clang::CodeGen::CodeGenFunction::EmitLValue")


@extra
def test_no_next_line_where_only_machine_code_is_known_to_be_at_fault(tmp_path):
    command = copy_case("gisel-x86-jumptable-exit-22", tmp_path)["command"]
    (step,) = next_lines(run_cli("run", "--", *command, cwd=tmp_path, env=QUICK).stderr)
    assert " run --bundle " in step


@extra
def test_a_stripped_compiler_whose_driver_names_its_files_at_random(tmp_path):
    command = zig_cc("-c", ROOT / "tests/host_inputs/foreign-intrinsic.ll")
    settings = {"cwd": tmp_path, "env": zig_caches(tmp_path)}
    assert " blame -- " not in run_cli("run", "--", *command, **settings).stderr
    answer = blame(command, **settings)
    assert (answer["function"], answer["culprit"]["symbol"]) == ("kernel", None)
    assert "may be the reader of the input" in answer["warnings"][-1]


@extra
@pytest.mark.parametrize(
    ("make_input", "reason"),
    [("mkfifo", "did not end within 3 s"), (f"cp {TALLY}", "over 3 s when it was watched")],
    ids=["at once", "under lldb"],
)
def test_a_compile_that_hangs_is_killed(make_input, reason, tmp_path):
    """opt waits for ever to open a named pipe."""
    subprocess.run(f"{make_input} input.ll", shell=True, cwd=tmp_path, check=True)
    opt = shlex.join(map(str, mistaken_opt("wrong-argument", "input.ll")))
    script = f"{opt} & echo $! >pid; wait; rm input.ll; mkfifo input.ll"
    answer = blame(["sh", "-c", script], "--timeout=3", cwd=tmp_path, status=1)
    assert reason in answer["reason"] and len(answer["text"].splitlines()) == 1
    assert not procfs.is_alive(int((tmp_path / "pid").read_text()))


@extra
def test_a_compiler_that_is_woken_on_its_way_to_lldb():
    """`fg` sends SIGCONT to the whole job."""
    command = [*CLI, "blame", "--", *mistaken_opt("wrong-argument")]
    settings = {"env": environment(), "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen(command, text=True, **settings) as job:
        while procfs.STOPPED not in map(procfs.state, process_tree(job.pid)):
            assert job.poll() is None
        os.killpg(job.pid, signal.SIGCONT)
        assert f" at {guilty_place('wrong-argument')}, " in job.communicate()[0]


@extra
def test_a_script_that_wanted_the_pipe_which_it_was_not_given():
    opt = shlex.join(map(str, mistaken_opt("wrong-argument", "-")))
    answer = blame(["sh", "-c", opt], input=TALLY.read_text(), status=1)
    assert "redirect that from a file" in answer["reason"]


@extra
def test_a_crash_that_is_not_a_compilers():
    assert "outside LLVM" in blame(["sh", "-c", "kill -SEGV $$"], status=1)["reason"]


@extra
def test_piped_input_serves_every_run():
    answer = blame(mistaken_opt("wrong-type", "-"), input=TALLY.read_text())
    assert blamed_place(answer) == guilty_place("wrong-type")


@extra
def test_a_healthy_compile_still_writes_its_output(tmp_path):
    clang = [require("clang-19"), "-O2", f"-fpass-plugin={builds.faulty_passes()}", builds.VICTIM_C]
    asked = ["--function", "victim", "--instruction", "sub"]
    answer = blame(clang, *asked, cwd=tmp_path, env={"FAULTY_PASS": "miscompile"})
    assert answer["culprit"]["pass"] == "miscompile"
    assert [path.name for path in tmp_path.iterdir()] == ["a.out"]
    assert subprocess.run(tmp_path / "a.out").returncode == 1


@extra
def test_a_prompt_at_the_guilty_write():
    line = shlex.join(map(str, [*CLI, "blame", "--debug", "--", *mistaken_opt("hoist")]))
    place = guilty_place("hoist")
    shown = f"Culprit: hoist at {place}(?s:.*)frame #\\d+: [^\\n]* at {place}"
    moved = r"%weight = call [^\n]*\n *%item = load"
    paste_at_terminal(line, shown, "ir-dump", moved, "finish", "stop reason = step out")


@extra
def test_a_bundle_carries_the_answer_once(tmp_path):
    command = copy_case("verifier-debuginfo-icp-19", tmp_path)["command"]
    markdown = tmp_path / "bug/report.md"
    blame(command, "--bundle", "bug", cwd=tmp_path)
    markdown.write_text(markdown.read_text() + "\nMy own note.\n")
    blame(command, "--bundle", "bug", cwd=tmp_path)
    assert run_cli("reduce", "bug", cwd=tmp_path).returncode == 0
    text = markdown.read_text()
    assert text.count("Culprit: llvm::promoteCall") == 1
    assert "My own note." in text and "reduced.ll" in text
    other = run_cli("blame", "--bundle", "bug", "--", *faulty_opt("drop-terminator"), cwd=tmp_path)
    assert (other.returncode, markdown.read_text()) == (2, text)
    assert "DropTerminatorPass" in other.stdout and "another failure" in other.stderr


@extra
def test_a_compile_that_differs_from_run_to_run(tmp_path):
    """Each run has one more function in front, so the objects move."""
    (tmp_path / "input.ll").write_text(TALLY.read_text())
    opt = shlex.join(map(str, mistaken_opt("wrong-argument", "input.ll")))
    script = f'sed -i "1i declare void @f$$()" input.ll; {opt}'
    answer = blame(["sh", "-c", script], cwd=tmp_path, status=1)
    assert answer["culprit"] is None
    assert "did not reach the same object" in answer["reason"]


@extra
@pytest.mark.parametrize(
    ("lack", "cause"),
    [
        ("FIXED_ADDRESSES", "address randomisation can't be turned off"),
        ("WATCHPOINTS", "watchpoint"),
    ],
)
def test_a_machine_that_cannot_do_it(lack, cause, tmp_path):
    refuse = c_program(tmp_path, (INPUTS / "refuse.c").read_text(), f"-DWITHOUT_{lack}")

    def confined(subcommand):
        command = [refuse, *CLI, subcommand, "--", *faulty_opt("break-dominance")]
        return subprocess.run(command, env=environment(**QUICK), capture_output=True, text=True)

    done = confined("blame")
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "") and cause in line
    if lack == "FIXED_ADDRESSES":
        assert [step for step in next_lines(confined("run").stderr) if " blame " in step] == []


@extra
@pytest.mark.parametrize(
    ("options", "passes", "reason"),
    [
        ([], "instcombine", "does not fail"),
        ([], "no-such-pass", "unknown pass name"),
        ([], "segv-function", "not about an instruction"),
        (["--function=nobody", "--instruction=add"], "dce", "no function @nobody"),
        (["--function=victim", "--instruction=fdiv"], "dce", "no instruction `fdiv`"),
        (["--function=victim", "--instruction=add"], "dce", "2 instructions match"),
        (["--function=decoy_first"], "break-dominance", "does not reject @decoy_first"),
    ],
)
def test_no_answer_has_its_reason(options, passes, reason, tmp_path):
    path = tmp_path / "answer.json"
    done = run_cli("blame", "--json", path, *options, "--", *faulty_opt(passes))
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "") and reason in line
    assert reason in json.loads(path.read_text())["reason"]


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["--instruction=ret", "--", "true"],
        ["--", "no-such-program"],
        ["--bundle=", "true"],
        ["--timeout=0", "true"],
    ],
)
def test_unusable_input(arguments):
    done = run_cli("blame", *arguments)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


@extra
def test_a_linker_whose_threads_would_make_each_run_differ(tmp_path):
    require("ld.lld-19")
    (tmp_path / "other.c").write_text("int other(int x) { return x * x; }\n")
    linker = [f"--load-pass-plugin={builds.faulty_passes()}"]
    linker += ["--lto-newpm-passes=function(drop-terminator),verify"]
    clang = [require("clang-19"), "-O1", "-flto=thin", "-fuse-ld=lld", builds.VICTIM_C, "other.c"]
    answer = blame(
        [*clang, *(word for each in linker for word in ("-Xlinker", each))], cwd=tmp_path
    )
    assert (answer["function"], answer["culprit"]["symbol"]) == (
        "victim",
        "DropTerminatorPass::run",
    )

"""Loading the plugin, its errors, and its commands on stock compilers."""

import hashlib
import re
import subprocess
from pathlib import Path

import pytest
from support.builds import program
from support.cases import copy_case
from support.crashes import make_core
from support.faults import c_program, faulty_opt
from support.leftovers import wait_until
from support.session import PROMPT, Lldb, lldb_path
from support.tools import ROOT, require, run_cli


def test_it_imports_any_number_of_times(tmp_path):
    case = copy_case("gisel-x86-jumptable-exit-22", tmp_path)
    again = f"command script import {ROOT / 'lldb_helpers'}"
    with Lldb(cwd=tmp_path) as lldb:
        assert lldb.ok(again).strip() == ""
        lldb.ok(f"target create {case['command'][0]}")
        for _ in range(2):
            assert lldb.ok("command script import lldb_helpers").strip() == ""
            lldb.ok("crash-catch")
        stop = lldb.resume(f"run {' '.join(case['command'][1:])}")
        assert stop.count("Instruction selection failure in @opcode_cost") == 1
        assert "LLVM ERROR" not in stop  # it has not got as far as printing that
        assert lldb.report(tmp_path)["pass"] == "Legalizer"
        assert "The verifier accepts" in lldb.ok("verifier-culprit")

        lldb.ok("crash-catch --off")
        assert "No breakpoints" in lldb.ok("breakpoint list")
        assert "exited with status = 1" in lldb.resume("run")


@pytest.mark.parametrize(
    "command", ["crash-explain", "crash-bt", "ir-dump 'open", "crash-catch --what", "ir-dump a b"]
)
def test_a_failure_sets_the_status(command):
    arguments = ["-x", "-b", "-o", "command script import lldb_helpers", "-o", command]
    done = subprocess.run([lldb_path(), *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1
    assert re.fullmatch(r"error: .*; .*\n", done.stderr)


def writable_memory(pid):
    digests = {}
    with open(f"/proc/{pid}/mem", "rb") as memory:
        for start, end in re.findall(
            r"^(\w+)-(\w+) rw", Path(f"/proc/{pid}/maps").read_text(), re.M
        ):
            memory.seek(int(start, 16))
            digests[start] = hashlib.sha256(memory.read(int(end, 16) - int(start, 16))).digest()
    return digests


def test_commands_leave_the_process_as_it_was(tmp_path):
    copy_case("verifier-debuginfo-icp-19", tmp_path)
    opt = [require("opt-19"), "-passes=instcombine", "-S", "input.ll"]
    with Lldb(cwd=tmp_path) as lldb:
        lldb.ok("breakpoint set --name llvm::InstCombinePass::run --ignore-count 2")
        pid = re.search(r"Process (\d+)", lldb.launch(*opt, "-o", "out.ll"))[1]
        before = writable_memory(pid)
        assert lldb.report(tmp_path)["kind"] == "none"
        for command in ("verifier-culprit", "ir-dump", "ir-dump --module", "crash-bt"):
            assert lldb.ok(command).strip()
        assert writable_memory(pid) == before
        lldb.ok("breakpoint delete")
        assert "exited with status = 0" in lldb.resume()
    assert (tmp_path / "out.ll").read_bytes() == subprocess.check_output(opt, cwd=tmp_path)


def test_backtrace_drops_the_handler_and_folds_recursion(tmp_path):
    case = copy_case("overflow-gvnsink-14", tmp_path)
    with Lldb() as lldb:
        lldb.load_core(make_core(case["command"], tmp_path), require("opt-14"))
        output = lldb.ok("crash-bt")
    assert len(output.splitlines()) < 40
    assert re.search(r"\(x\d\d,\d\d\d\)", output)
    assert "llvm::PassManager<...>::run" in output


def test_backtrace_starts_at_the_fault(tmp_path):
    case = copy_case("segv-statepoints-22", tmp_path)
    with Lldb() as lldb:
        lldb.load_core(make_core(case["command"], tmp_path), require("opt-22"))
        output = lldb.ok("crash-bt")
    assert "libLLVM" in output.splitlines()[3]
    assert "restore_rt" not in output


LOADS_LLVM_LATER = """
#include <dlfcn.h>
int main(void) {
  void *llvm = dlopen("libLLVM.so.19.1", RTLD_NOW);
  void (*fail)(const char *, int) = dlsym(llvm, "_ZN4llvm18report_fatal_errorEPKcb");
  fail("late \\033[2J library", 0);
}
"""


def test_library_loaded_later(tmp_path):
    require("opt-19")
    host = c_program(tmp_path, LOADS_LLVM_LATER)
    with Lldb() as lldb:
        lldb.ok("crash-catch")
        assert "late \\x1b[2J library" in lldb.launch(host)
    done = run_cli("run", "--", host)
    assert done.returncode == 1
    assert "Fatal error\n  late \\x1b[2J library" in done.stderr


def test_lists_with_sentinel_tracking():
    """As a full Debug build has them, with a flag in the sentinel's `prev`."""
    walk = (
        "script from lldb_helpers.llvm.adt import ilist; "
        "from lldb_helpers.process.snapshot import *; "
        "s = Snapshot(lldb.process); m = s.memory; head = s.symbols.address('{}'); "
        "ring = ilist.walk(m, head); "
        "print([m.word_or_zero(n - 8) for n in ring.nodes], ring.damage, "
        "m.word_or_zero(head) & 7 != 0, "
        "ilist.first_node(m, head) == (ring.nodes or [None])[0])"
    )
    with Lldb() as lldb:
        lldb.launch(program("sentinel-list", "debug"))
        assert "[10, 20, 30, 40, 50] None True True" in lldb.ok(walk.format("owning_list"))
        assert "[1, 2, 3] None True True" in lldb.ok(walk.format("simple_list"))
        assert "[] None True True" in lldb.ok(walk.format("empty_list"))


def test_ctrl_c_ends_a_command_and_its_helper(tmp_path):
    core = make_core(faulty_opt("cyclic-list"), tmp_path)

    def helper_is_running():
        return not subprocess.run(
            ["pgrep", "-P", str(lldb.child.pid), "replay-"], capture_output=True
        ).returncode

    with Lldb() as lldb:
        lldb.load_core(core, require("opt-19"))
        lldb.ok("ir-dump")  # builds the helper, if need be
        lldb.child.sendline("ir-dump --module")  # LLVM follows the cycle until the deadline
        wait_until(helper_is_running)
        lldb.child.sendintr()
        lldb.child.expect("(?i)interrupted")
        lldb.child.expect_exact(PROMPT)
        lldb.ok("version")  # a prompt alone may only have been redrawn
        assert not helper_is_running()
        assert "@victim" in lldb.ok("ir-dump")

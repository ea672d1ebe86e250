"""Cores as people have them: other formats, compressed, cut short, their binaries moved or gone."""

import gzip
import os
import shutil
import subprocess

import pytest
from support.aarch64 import emulated_core
from support.cases import copy_case, unnumbered
from support.crashes import core_report, make_core, require_kernel_core
from support.leftovers import assert_interrupt_is_clean, lldb_is_running
from support.session import Lldb, lldb_path
from support.tools import require, run_cli

from lldb_helpers.corefile.formats import read_core

CASE = "segv-loopsimplifycfg-19"
AWKWARD = 'l\'été "2" $x; é'


class Crash:
    """A core of a copy of opt, which has loaded a copy of one library."""

    def __init__(self, folder, keep_build_id=True):
        self.folder, self.case = folder, copy_case(CASE, folder)
        self.program, self.library = folder / "tree/bin/opt", folder / "tree/lib/libz.so.1"
        self.program.parent.mkdir(parents=True)
        self.library.parent.mkdir()
        shutil.copy(require("opt-19"), self.program)
        shutil.copy("/lib/x86_64-linux-gnu/libz.so.1", self.library)
        if not keep_build_id:
            subprocess.run([require("objcopy"), "-R.note.gnu.build-id", self.program], check=True)
        self.command = [str(self.program), *self.case["command"][1:]]
        self.core = make_core(self.command, folder, {"LD_LIBRARY_PATH": str(self.library.parent)})

    def assert_explained(self, report, confidence="certain"):
        function = report["function"]
        assert (function["name"], function["confidence"]) == ("run_bytecode", confidence)
        assert unnumbered(function["ir"]) == unnumbered((self.folder / "crash-ir.txt").read_text())


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cores") / AWKWARD
    folder.mkdir()
    return Crash(folder)


@pytest.fixture
def crash(tmp_path):
    return Crash(tmp_path)


def refusal(*arguments, **options):
    done = run_cli("core", *arguments, **options)
    assert (done.returncode, done.stdout) == (2, "")
    assert len(done.stderr.splitlines()) == 1
    assert "; " in done.stderr  # the remedy
    return done.stderr


def compressed(tool, core, path):
    with open(core, "rb") as source, open(path, "wb") as output:
        subprocess.run([require(tool), "-1c"], stdin=source, stdout=output, check=True)
    return path


def cut(source, path, size):
    path.write_bytes(source.read_bytes()[:size])
    return path


@pytest.mark.parametrize("tool", ["gzip", "xz", "zstd", "lz4"])
def test_compressed_whole_or_cut(tool, shared, tmp_path):
    packed = compressed(tool, shared.core, tmp_path / f"{AWKWARD}.dump")
    _, report = core_report(packed, env={"TMPDIR": str(tmp_path)})
    shared.assert_explained(report)
    assert report["warnings"] == []
    assert len(os.listdir(tmp_path)) == 2  # it, and its report
    _, report = core_report(cut(packed, tmp_path / "cut", packed.stat().st_size * 9 // 10))
    assert "truncated" in report["warnings"][0]


def test_from_a_pipe(shared):
    with subprocess.Popen(["cat", shared.core], stdout=subprocess.PIPE) as cat:
        assert "@run_bytecode (certain" in run_cli("core", "/dev/stdin", stdin=cat.stdout).stdout


def test_gcore(shared, tmp_path):
    steps = ["-ex", "run", "-ex", f"gcore {tmp_path}/dump", "--args", require("opt-19")]
    command = [require("gdb"), "-nx", "-batch", *steps, *shared.command[1:]]
    subprocess.run(command, cwd=shared.folder, capture_output=True, check=True)
    _, report = core_report(tmp_path / "dump")
    shared.assert_explained(report)
    assert (report["fault_address"], report["warnings"]) == ("0x30", [])
    # gdb writes the threads last.
    _, report = core_report(cut(tmp_path / "dump", tmp_path / "cut", 1 << 20))
    assert report["function"] is None
    assert "truncated" in report["warnings"][0]


@pytest.mark.extra
def test_minidump(shared, tmp_path):
    save = "process save-core --plugin-name=minidump --style {0} {1}/{0}"
    steps = [word for style in ("full", "stack") for word in ("-k", save.format(style, tmp_path))]
    command = [lldb_path(), "-x", "-b", "-o", "run", *steps, "-k", "quit", "--", require("opt-19")]
    subprocess.run(
        [*command, *shared.command[1:]], cwd=shared.folder, input=b"", capture_output=True
    )
    _, report = core_report(tmp_path / "full")
    shared.assert_explained(report)
    assert report["warnings"] == []
    _, report = core_report(tmp_path / "stack")
    assert report["pass_class"] == "LoopSimplifyCFGPass"
    assert "--style full" in report["warnings"][0]
    assert "rebuilt" in refusal("--exe", require("llc-19"), tmp_path / "stack")
    _, report = core_report(cut(tmp_path / "full", tmp_path / "cut", 1 << 20))
    assert report["kind"] == "segfault"
    assert "truncated" in report["warnings"][0]


def test_unusable_files(shared, tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "zeros").write_bytes(gzip.compress(bytes(4 << 20)))
    packed = compressed("gzip", shared.core, tmp_path / "packed")
    (tmp_path / "damaged").write_bytes(packed.read_bytes()[:-8] + bytes(8))
    (tmp_path / "endless").write_bytes(packed.read_bytes() + gzip.compress(bytes(1 << 20)) * 64)
    assert "is empty" in refusal(tmp_path / "empty")
    assert "not a core" in refusal(shared.folder / "input.ll")
    assert "not a core" in refusal(tmp_path / "zeros")
    assert "a program" in refusal(shared.program)
    assert "is a folder" in refusal(tmp_path)
    assert "No such file" in refusal(tmp_path / "absent")
    assert "damaged" in refusal(tmp_path / "damaged")
    assert "past the end" in refusal(tmp_path / "endless")
    assert "unpacks to over" in refusal(packed, env={"LLDB_HELPERS_MAX_CORE_GIB": "0.002"})
    assert "not a folder" in refusal("--sysroot", packed, shared.core)
    assert "not an ELF program" in refusal("--exe", packed, shared.core)
    assert "install zstd" in refusal(compressed("zstd", shared.core, packed), env={"PATH": "/none"})


def test_truncated_gives_what_is_left_and_invents_nothing(shared, tmp_path):
    require_kernel_core(shared.core)
    whole = read_core(str(shared.core))
    # Cut where LLVM's globals begin: the library's file has stale values for them.
    in_llvm = [file for file in whole.files if "libLLVM" in file.path]
    lost = next(memory for memory in whole.ranges if memory.address == in_llvm[-1].start)
    core = cut(shared.core, tmp_path / "cut", lost.offset + 100)
    done, report = core_report(core)
    assert "truncated" in done.stdout
    assert (report["kind"], report["function"]["name"]) == ("segfault", "run_bytecode")
    assert report["backtrace"][0]["module"].startswith("libLLVM")
    with Lldb() as lldb:
        lldb.load_core(core, require("opt-19"))
        lldb.ok("script from lldb_helpers.process import snapshot, binaries as images")
        llvm = {in_llvm[0].start: in_llvm[0].path}
        lldb.ok(f"script images.place_binaries(lldb.target, {llvm})")
        lldb.ok("script s = snapshot.Snapshot(lldb.process)")
        reads = [in_llvm[0].start + 8192, lost.address, lost.address + 4096]
        lengths = lldb.ok(f"script [len(s.memory.read_some(a, 8)) for a in {reads}]")
        assert "[8, 0, 0]" in lengths
        assert "truncated" in lldb.ok("script s.integrity")


def test_moved_binaries(crash, tmp_path):
    moved = (tmp_path / "tree").rename(tmp_path / AWKWARD)
    assert "--exe" in refusal(crash.core)
    _, report = core_report(crash.core, "--force")
    crash.assert_explained(report, "likely")
    assert report["executable"] == str(crash.program)
    assert report["warnings"][0].startswith(f"the program {crash.program} (and 1 more library)")
    _, report = core_report(crash.core, "--exe", moved / "bin/opt")
    crash.assert_explained(report)
    assert report["warnings"] == []

    root = tmp_path / "root"
    (root / tmp_path.relative_to("/")).mkdir(parents=True)
    moved.rename(root / tmp_path.relative_to("/") / "tree")
    crash.program.parent.mkdir(parents=True)
    shutil.copy(require("llc-19"), crash.program)  # the sysroot comes first
    _, report = core_report(crash.core, "--sysroot", root)
    crash.assert_explained(report)
    assert report["warnings"] == []
    assert report["executable"].startswith(str(root))


def test_missing_library(crash):
    crash.library.unlink()
    assert f"library {crash.library} is missing" in refusal(crash.core)
    _, report = core_report(crash.core, "--force")
    crash.assert_explained(report, "likely")
    assert "libz.so.1 is missing" in report["warnings"][0]


def test_rebuilt_binary(crash):
    shutil.copy("/lib/x86_64-linux-gnu/libm.so.6", crash.library)
    assert "libz.so.1 does not match the core: it was rebuilt" in refusal(crash.core)
    done, report = core_report(crash.core, "--force")
    crash.assert_explained(report, "likely")
    assert "certain" not in done.stdout
    with Lldb() as lldb:
        lldb.load_core(crash.core, crash.program)
        lldb.ok("script from lldb_helpers.process.snapshot import Snapshot")
        integrity = lldb.ok("script Snapshot(lldb.process).integrity")
    assert "build id differs" in integrity
    assert "in_doubt=True" in integrity
    shutil.copy(require("llc-19"), crash.program)
    assert "bin/opt (and 1 more library) does not match" in refusal(crash.core)
    assert "certain" not in core_report(crash.core, "--force")[0].stdout


def test_no_build_id(tmp_path):
    crash = Crash(tmp_path, keep_build_id=False)
    require_kernel_core(crash.core)  # what can be compared depends on what the kernel saves
    _, report = core_report(crash.core)
    crash.assert_explained(report)
    assert report["warnings"] == []
    crash.program.touch()
    assert "newer than the crash" in core_report(crash.core)[1]["warnings"][0]
    shutil.copy(require("llc-19"), crash.program)
    assert "segments differ" in refusal(crash.core)


def test_no_build_id_and_the_same_segments(tmp_path):
    """Only a table of pointers, far from the first page, shows this rebuild."""

    def build(last):
        source = f"""int a(void) {{ return 1; }} int b(void) {{ return *(volatile int *)0; }}
            int (*const table[])(void) = {{[0 ... 500] = a, {last}}};
            int main(int n, char **v) {{ return table[500 + n](); }}"""
        flags = ["-xc", "-", "-pie", "-fpie", "-Wl,--build-id=none", "-o", tmp_path / "program"]
        subprocess.run([require("gcc"), *flags], input=source.encode(), check=True)

    build("b")
    core = make_core([tmp_path / "program"], tmp_path)
    require_kernel_core(core)
    subprocess.run([require("strip"), tmp_path / "program"], check=True)
    assert core_report(core)[1]["kind"] == "segfault"
    build("a")
    assert "contents differ" in refusal(core)


@pytest.mark.parametrize("machine", ["aarch64", "i386"])
def test_other_architecture(machine, tmp_path):
    source = b"void fault(void) { *(volatile int *)48 = 1; } void _start(void) { fault(); }"
    flags = [f"--target={machine}-linux-gnu", "-nostdlib", "-static", "-fuse-ld=lld", "-xc", "-"]
    subprocess.run([require("clang-19"), *flags, "-o", tmp_path / "p"], input=source, check=True)
    core = emulated_core([require(f"qemu-{machine}"), tmp_path / "p"], tmp_path)
    _, report = core_report(core, "--exe", tmp_path / "p")
    assert (report["kind"], report["backtrace"][0]["symbol"]) == ("segfault", "fault")
    assert "another architecture" in refusal("--exe", require("opt-19"), core)
    assert "another architecture" in refusal("--force", "--exe", require("opt-19"), core)


def test_interrupt(shared, tmp_path):
    packed = compressed("zstd", shared.core, tmp_path / "packed")
    assert_interrupt_is_clean(["core", packed], tmp_path, lldb_is_running)
    slow = compressed("xz", shared.core, tmp_path / "slow")
    # Not at any file: Python first tries the folder with one of its own.
    assert_interrupt_is_clean(
        ["core", slow], tmp_path, lambda _, files: any("lldb-helpers" in name for name in files)
    )

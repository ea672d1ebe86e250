"""One real crash of each subject, and one real core of each format."""

import base64
import gzip
import subprocess
from pathlib import Path
from typing import Callable, NamedTuple, Optional

from macos_rig.cores import crash_of
from support import aarch64, builds, clang, mlir
from support.cases import KNOWN_BUGS, copy_case
from support.crashes import make_core, run_report
from support.faults import faulty_opt
from support.session import lldb_path
from support.swift import swiftc
from support.tools import ROOT, require

SEGFAULT = "segv-loopsimplifycfg-19"
VERIFIER = "verifier-debuginfo-icp-19"
ISEL = "isel-x86-split-result-19"


class Specimen(NamedTuple):
    core: Path
    function: str  # the guilty one
    options: tuple = ()  # that `lldb-helpers core` needs for it
    engines: tuple = ("replay", "emulator", "none")
    pack: Optional[Callable[[bytes], bytes]] = None  # into the file that a user has


def _case(name, folder):
    case = copy_case(name, folder)
    return Specimen(make_core(case["command"], folder), case["function"])


def _saved(command, folder, env=None):
    run_report(command, folder, "--save-core", folder / "saved", env=env)
    return folder / "saved"


def _deleted_node(folder):
    command = [builds.compiler("llc", ours=True), KNOWN_BUGS / "dag-rauw.ll", "-o", "/dev/null"]
    return Specimen(make_core(command, folder, {"DEMO_FAULT": "rauw"}), "graph")


def _machine_code(folder):
    source = ROOT / "tests/back_end_inputs/x86-undefined.mir"
    return Specimen(make_core([require("llc-19"), source, "-o", "/dev/null"], folder), "tally")


def _worklist(folder):
    command = [builds.compiler("opt-dangling-sroa"), "-passes=sroa", KNOWN_BUGS / "sroa-crash.ll"]
    return Specimen(make_core([*command, "-disable-output"], folder), "g")


def thinlto_link(folder):
    """The command of a ThinLTO link in which DEMO_FAULT can make the bitcode reader fail."""
    for name in "ab":
        options = ["-module-hash", "-module-summary", "-bitcode-mdindex-threshold=0"]
        source, output = KNOWN_BUGS / f"thinlto-{name}.ll", folder / f"{name}.bc"
        subprocess.run([require("opt-19"), *options, source, "-o", output], check=True)
    linker = builds.compiler("llvm-lto", ours=True)
    inputs = [folder / "a.bc", folder / "b.bc"]
    return [linker, "-thinlto-action=run", *inputs, "-exported-symbol=importer"]


def _bitcode(folder):
    core = _saved(thinlto_link(folder), folder, {"DEMO_FAULT": "md-forward-ref"})
    return Specimen(core, "no_debug")


def _lto(folder):
    source = ROOT / "tests/host_inputs/foreign-intrinsic.ll"
    opt = [require("opt-19"), "-module-summary", source, "-o", "kernel.o"]
    subprocess.run(opt, cwd=folder, check=True)
    return Specimen(make_core([require("ld.lld-19"), "-shared", "kernel.o"], folder), "kernel")


def _sil(folder):
    source = ROOT / "tests/swift_inputs/consumed_twice.sil"
    command = [swiftc(), "-Xfrontend", "-sil-verify-all", "-emit-sil", source, "-o", "out.sil"]
    return Specimen(make_core(command, folder), "twice")


def _mlir_crash(folder):
    pipeline = "--pass-pipeline=builtin.module(func.func(linalg-specialize-generic-ops))"
    command = [require("mlir-opt-19"), mlir.INPUTS / "specialize.mlir", pipeline]
    return Specimen(make_core(command, folder), "carry_through")


def _mlir_verifier(folder):
    pipeline = "--pass-pipeline=builtin.module(func.func(test-math-polynomial-approximation))"
    command = [require("mlir-opt-19"), mlir.INPUTS / "corners.mlir", pipeline]
    return Specimen(_saved([*command, "--mlir-disable-threading"], folder), "unranked")


def _clang(name, folder):
    case = clang.copy_case(name, folder)
    return Specimen(make_core(clang.leaving_a_core(case["command"]), folder), case["function"])


def _stripped(folder):
    return Specimen(make_core(faulty_opt("break-dominance", "stripped"), folder), "victim")


def _gcore(folder):
    case = copy_case(SEGFAULT, folder)
    gdb = [require("gdb"), "-nx", "-batch", "-ex", "run", "-ex", "gcore dump", "--args"]
    subprocess.run([*gdb, *case["command"]], cwd=folder, capture_output=True, check=True)
    return Specimen(folder / "dump", case["function"])


def _minidump(folder):
    case = copy_case(SEGFAULT, folder)
    save = "process save-core --plugin-name=minidump --style full dump"
    lldb = [lldb_path(), "-x", "-b", "-o", "run", "-k", save, "-k", "quit", "--"]
    subprocess.run([*lldb, *case["command"]], cwd=folder, input=b"", capture_output=True)
    return Specimen(folder / "dump", case["function"])


def apport_report(packed, line_bytes=100_001):
    """A report as apport writes it, around a compressed core."""
    lines = [packed[:19]] + [
        packed[at : at + line_bytes] for at in range(19, len(packed), line_bytes)
    ]
    return (
        b"ProblemType: Crash\nExecutablePath: /usr/bin/opt\nProcEnviron:\n LANG=C\n TERM=xterm\n"
        + b"CoreDump: base64\n"
        + b"".join(b" " + base64.b64encode(line) + b"\n" for line in lines)
        + b"Package: llvm-19\n"
    )


def _gzipped(core):
    return gzip.compress(core, 1)


def _aarch64(name, folder):
    case = copy_case(name, folder)
    core = aarch64.core_of_case(case, folder)
    return Specimen(core, case["function"], ("--sysroot", aarch64.SYSROOT), ("emulator", "none"))


def _macos(scenario, processor, form):
    core = crash_of(scenario, processor).core(form)
    return Specimen(core, "victim", engines=("emulator", "none"))


# Each makes its Specimen in a folder. A core is the kernel's unless its name says otherwise.
SPECIMENS = {
    "ir-verifier": lambda folder: _case(VERIFIER, folder),
    "ir-segfault": lambda folder: _case(SEGFAULT, folder),
    "ir-stripped": _stripped,
    "dag-isel": lambda folder: _case(ISEL, folder),
    "dag-deleted-node": _deleted_node,
    "machine-code": _machine_code,
    "worklist": _worklist,
    "bitcode-saved": _bitcode,
    "lto": _lto,
    "sil": _sil,
    "mlir-segfault": _mlir_crash,
    "mlir-verifier-saved": _mlir_verifier,
    "clang-sema": lambda folder: _clang("clang-consteval-null-member-19", folder),
    "clang-codegen": lambda folder: _clang("clang-codegen-debuginfo-alias-22", folder),
    "gcore": _gcore,
    "minidump": _minidump,
    "gzip": lambda folder: _case(ISEL, folder)._replace(pack=_gzipped),
    "apport": lambda folder: _case(VERIFIER, folder)._replace(
        pack=lambda core: apport_report(_gzipped(core))
    ),
    "aarch64-qemu": lambda folder: _aarch64(SEGFAULT, folder),
    "macos-arm64-kernel": lambda _: _macos("verifier", "arm64", "kernel"),
    "macos-x86_64-lldb": lambda _: _macos("segfault", "x86_64", "dirty"),
}

"""Finds what demo_programs/build.py has built."""

import os
from pathlib import Path

from support.tools import ROOT, missing

BUILD = ROOT / "build"
VICTIM = ROOT / "demo_programs" / "victim.ll"
VICTIM_C = ROOT / "demo_programs" / "victim.c"
FLAVOURS = ("shared", "debug", "static", "stripped")


def _built(path, remedy):
    return path if path.exists() else missing(f"{path} is not built; {remedy}")


def compiler(name, ours=False):
    """A debug-built tool. Only `ours` is sure to have DEMO_FAULT and the faulty passes."""
    theirs = os.environ.get("LLVM_BUILD")
    if theirs and not ours and name != "opt-dangling-sroa":
        return _built(Path(theirs).resolve() / "bin" / name, "build it, or unset LLVM_BUILD")
    return _built(BUILD / "compilers" / "bin" / name, "run `make compilers`")


def program(name, flavour="shared"):
    goal = "demo-programs" if flavour == "shared" else "compilers"
    return _built(BUILD / "programs" / flavour / name, f"run `make {goal}`")


def faulty_passes(major=19):
    """The pass plugin for Debian's opt and clang of that release."""
    name = "faulty-passes.so" if major == 19 else f"faulty-passes-{major}.so"
    return _built(BUILD / "programs" / name, f"install llvm-{major}-dev, run `make demo-programs`")

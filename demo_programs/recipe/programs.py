"""Our own sources: the demo programs and the faulty passes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from recipe.steps import Step
from recipe.toolchain import Toolchain, has_headers

SOURCES = Path(__file__).resolve().parents[1]
NAMES = sorted(path.stem for path in SOURCES.glob("*.cpp"))
PASSES = "passes/plugin.cpp"
LISTS = ("owning_list", "simple_list", "empty_list")
# These have no pretty stack entries for passes.
OLDER_RELEASES = (14, 16)

RELEASE = ("-O2", "-ffunction-sections", "-fdata-sections")
# -gpubnames writes the name index that lldb would otherwise build each time it starts.
DEBUG_INFO = ("-g", "-fstandalone-debug", "-gpubnames")
DEBUG = ("-O0", *DEBUG_INFO)
# The globals of sentinel-list are exported, so that a debugger still finds them by name.
STRIP = ("-Wl,--strip-all", *(f"-Wl,--export-dynamic-symbol={name}" for name in LISTS))


def _with_headers(source: Path) -> dict[str, str]:
    text = source.read_text(encoding="utf-8")
    files = {str(source.relative_to(SOURCES)): text}
    for header in re.findall(r'^#include "(?!llvm/)(.+)"', text, re.MULTILINE):
        files.update(_with_headers(source.parent / header))
    return files


def compile_ours(tools: Toolchain, source: str, flags: Sequence[str], variant: str) -> Step:
    strict = [*flags, "-Wall", "-Wextra", "-Werror"]
    return tools.compile(source, _with_headers(SOURCES / source), strict, variant)


def release_object(tools: Toolchain, name: str) -> Step:
    """Assertions stay on: two of the programs are about them."""
    return compile_ours(tools, f"{name}.cpp", RELEASE, "release")


def release_passes(tools: Toolchain) -> Step:
    return compile_ours(tools, PASSES, [*RELEASE, "-fPIC", "-DNDEBUG"], f"LLVM {tools.version}")


def _plugin(tools: Toolchain, name: str) -> Step:
    return tools.link(name, ["-shared", "-Wl,--strip-debug", release_passes(tools)])


def goals(tools: Toolchain) -> dict[str, Step]:
    """What needs no LLVM source, by its path under build/."""
    steps = {"programs/faulty-passes.so": _plugin(tools, "faulty-passes.so")}
    for major in filter(has_headers, OLDER_RELEASES):
        name = f"faulty-passes-{major}.so"
        steps[f"programs/{name}"] = _plugin(Toolchain(major), name)
    for name in NAMES:
        options = ["-lLLVM-19", *STRIP]
        steps[f"programs/shared/{name}"] = tools.link(
            f"shared/{name}", [release_object(tools, name), *options]
        )
    return steps

"""Static builds of opt, llc, llvm-lto and the demo programs.

A full debug LLVM takes hours on two cores. So only the files in which the tests stop are compiled,
and they take the place of the same members of Debian's static libraries.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from recipe import edits, llvm_source, programs
from recipe.programs import DEBUG, DEBUG_INFO, RELEASE, STRIP
from recipe.steps import BuildError, Step
from recipe.toolchain import Toolchain

VERIFIER = "lib/IR/Verifier.cpp"
SROA = "lib/Transforms/Scalar/SROA.cpp"
# No scheduler file may be added: ScheduleDAG changes its layout with assertions.
LIBRARY = (
    "lib/CodeGen/SelectionDAG/DAGCombiner.cpp",
    "lib/CodeGen/SelectionDAG/SelectionDAG.cpp",
    "lib/CodeGen/SelectionDAG/SelectionDAGISel.cpp",
    "lib/CodeGen/SelectionDAG/SelectionDAGDumper.cpp",
    "lib/Bitcode/Reader/BitcodeReader.cpp",
    "lib/Bitcode/Reader/MetadataLoader.cpp",
    "lib/IR/AsmWriter.cpp",
    "lib/Support/ErrorHandling.cpp",
    VERIFIER,
    SROA,
)
DRIVERS = {
    "opt": ("tools/opt/opt.cpp", "tools/opt/optdriver.cpp", "tools/opt/NewPMDriver.cpp"),
    "llc": ("tools/llc/llc.cpp", "tools/llc/NewPMDriver.cpp"),
    "llvm-lto": ("tools/llvm-lto/llvm-lto.cpp",),
}
TARGETS = ("X86", "AVR")
TARGET_LISTS = {
    "Targets": "LLVM_TARGET",
    "AsmPrinters": "LLVM_ASM_PRINTER",
    "AsmParsers": "LLVM_ASM_PARSER",
}

RELEASE_NO_ASSERTS = (*RELEASE, "-DNDEBUG")


def _overlay(tools: Toolchain) -> dict[str, str]:
    """Headers that hide the installed ones, or that Debian doesn't install."""
    lowering = "CodeGen/TargetLowering.h"
    installed = (tools.headers / "llvm" / lowering).read_text(encoding="utf-8")
    headers = {
        lowering: edits.apply([edits.RELEASE_VTABLE], installed, lowering),
        "Config/config.h": '#define HAVE_UNISTD_H 1\n#include "llvm/Config/llvm-config.h"\n',
        # LLVM's way to link a pass plugin into opt.
        "Support/Extension.def": "HANDLE_EXTENSION(FaultyPasses)\n#undef HANDLE_EXTENSION\n",
    }
    for name, macro in TARGET_LISTS.items():
        entries = "".join(f"{macro}({target})\n" for target in TARGETS)
        headers[f"Config/{name}.def"] = f"{entries}#undef {macro}\n"
    return {f"overlay/llvm/{name}": text for name, text in headers.items()}


class _Recipe:
    def __init__(self, tools: Toolchain) -> None:
        self.tools = tools
        paths = [*LIBRARY, *(path for driver in DRIVERS.values() for path in driver)]
        self.source = llvm_source.find(tools.version, {str(PurePosixPath(p).parent) for p in paths})
        self.overlay = _overlay(tools)
        self.library = {path: self.compile(path, DEBUG, "debug") for path in LIBRARY}
        no_polly = programs.compile_ours(tools, "recipe/no_polly.cpp", RELEASE, "release")
        self.debian: list[str | Step] = ["-Wl,--start-lib", no_polly, "-Wl,--end-lib"]
        self.debian += tools.archives()

    def compile(
        self, path: str, flags: Sequence[str], variant: str, changes: Sequence[edits.Edit] = ()
    ) -> Step:
        source = self.source / path
        if not source.is_file():
            raise BuildError(f"{source} is missing; set LLVM_SRC to a whole llvm-project checkout")
        files = {
            str(file.relative_to(self.source)): file.read_text(encoding="utf-8")
            for file in (source, *source.parent.glob("*.h"))
        }
        flags = [*flags, "-w", "-Ioverlay"]
        if source.name in edits.FAULTS:
            changes = [*changes, edits.FAULTS[source.name]]
            files["demo_fault.h"] = Path(__file__).with_name("demo_fault.h").read_text()
            flags += ["-include", "demo_fault.h"]
        files[path] = edits.apply(changes, files[path], str(source))
        return self.tools.compile(path, {**files, **self.overlay}, flags, variant)

    def driver(self, tool: str, debug: bool) -> list[Step]:
        flags, variant = (DEBUG, "debug") if debug else (RELEASE_NO_ASSERTS, "release")
        objects = [self.compile(path, flags, variant) for path in DRIVERS[tool]]
        if tool == "opt" and debug:
            objects.append(programs.compile_ours(self.tools, programs.PASSES, DEBUG, "debug"))
        elif tool == "opt":
            objects.append(programs.release_passes(self.tools))
        return objects

    def link_debug(self, name: str, objects: Sequence[Step], library: Sequence[Step]) -> Step:
        # lld takes each symbol from the first library that has it, and only the members it needs.
        ours: list[str | Step] = ["-Wl,--start-lib", *library, "-Wl,--end-lib"]
        return self.tools.link(name, ["-Wl,--debug-names", *objects, *ours, *self.debian])

    def link_release(self, name: str, objects: Sequence[Step]) -> dict[str, Step]:
        inputs = ["-Wl,--gc-sections", *objects, *self.debian]
        return {
            f"programs/{flavour}/{name}": self.tools.link(f"{flavour}/{name}", [*strip, *inputs])
            for flavour, strip in (("static", ["-Wl,--strip-debug"]), ("stripped", STRIP))
        }


def goals(tools: Toolchain) -> dict[str, Step]:
    """Everything that is linked statically, by its path under build/."""
    recipe = _Recipe(tools)
    library = list(recipe.library.values())
    steps = {}
    for tool in DRIVERS:
        objects = recipe.driver(tool, debug=True)
        steps[f"compilers/bin/{tool}"] = recipe.link_debug(tool, objects, library)

    dangling = {**recipe.library, SROA: recipe.compile(SROA, DEBUG, "buggy", edits.DANGLING_SROA)}
    steps["compilers/bin/opt-dangling-sroa"] = recipe.link_debug(
        "opt-dangling-sroa", recipe.driver("opt", debug=True), list(dangling.values())
    )

    for tool in ("opt", "llc"):
        steps.update(recipe.link_release(tool, recipe.driver(tool, debug=False)))
    for name in programs.NAMES:
        main = programs.compile_ours(tools, f"{name}.cpp", DEBUG, "debug")
        steps[f"programs/debug/{name}"] = recipe.link_debug(f"debug/{name}", [main], library)
        steps.update(recipe.link_release(name, [programs.release_object(tools, name)]))

    optimized = [*RELEASE_NO_ASSERTS, *DEBUG_INFO]
    steps["programs/optimized/avr-frontend"] = recipe.link_debug(
        "optimized/avr-frontend",
        [programs.compile_ours(tools, "avr-frontend.cpp", optimized, "optimized")],
        [recipe.compile(VERIFIER, optimized, "optimized")],
    )
    return steps

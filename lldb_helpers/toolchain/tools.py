"""Finds the LLVM tools that match a compiler. Those of another release would misread its IR."""

from __future__ import annotations

import contextlib
import glob
import mmap
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from lldb_helpers.base.errors import HelperError
from lldb_helpers.toolchain.compilers import tool_by_name
from lldb_helpers.toolchain.run import TimeLimit, run_compile

_PROBE_DEADLINE = TimeLimit(60)  # for a tool that only lists something or prints a module
_LIBRARY = re.compile(r"libLLVM\w*(?:-|\.so\.)(\d+)")
_BANNER = re.compile(r"LLVM version (\d+(?:\.\d+)+)")
_RELEASE_MARKS = (
    rb"LLVM(?: version )?(\d\d)\.\d\.\d",  # the version banner, or bitcode's producer
    rb"/llvm-(\d\d)/(?:include/)?llvm/",  # a header's path, where the linker dropped both
    rb"\0libLLVM(?:-|\.so\.)(\d\d)\b",  # the library that it needs
)


def override_variable(name: str) -> str:
    """Return the variable that chooses a tool: LLVM_OPT for opt, LLVM_REDUCE for llvm-reduce."""
    if name.startswith("mlir-"):
        return name.upper().replace("-", "_")
    return "LLVM_" + name.removeprefix("llvm-").upper().replace("-", "_")


def overriding_tool(name: str) -> str | None:
    """Return the path of the program that the user has chosen for this tool, if any."""
    variable = override_variable(name)
    chosen = os.environ.get(variable)
    if not chosen:
        return None
    path = shutil.which(chosen)
    if not path:
        raise HelperError(f"{variable} names no program; correct or unset it")
    return os.path.abspath(path)


def usual_name(name: str, release: int | None) -> str:
    """Return what Debian and apt.llvm.org call the tool of a release."""
    return f"{name}-{release}" if release else str(name)


def places_of_release(name: str, release: int | None) -> list[str]:
    """Return the names and paths that an installed tool of a release may have."""
    if not release:
        return []
    return [usual_name(name, release), f"/usr/lib/llvm-{release}/bin/{name}", name]


def plainest_name(path: str, *names: str) -> str:
    """Return the first name by which PATH finds a program, or else its absolute path.

    Others are likelier to have it by name.
    """
    for name in names:
        if (found := shutil.which(name)) and os.path.samefile(found, path):
            return name
    return os.path.abspath(path)


def _number_in(path: str, mark: bytes) -> int | None:
    """Return the number that the pattern `mark` first captures in a binary file."""
    with (
        contextlib.suppress(OSError, ValueError),
        open(path, "rb") as file,
        mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data,
    ):
        match = re.search(mark, data)
        return int(match[1]) if match else None
    return None


def release_in_name(path: str) -> int | None:
    """Return the major version in the name of a libLLVM."""
    library = _LIBRARY.match(os.path.basename(os.path.realpath(path)))
    return int(library[1]) if library else None


def llvm_release(files: Sequence[str]) -> int | None:
    """Return the major version of the LLVM in a program, which comes first, or its libraries."""
    if named := set(map(release_in_name, files)) - {None}:
        return named.pop() if len(named) == 1 else None
    holders = [*files[:1], *(path for path in files if re.search("LLVM|rustc_driver", path))]
    for mark in _RELEASE_MARKS:
        for path in holders:
            if release := _number_in(path, mark):
                return release
    return None


class Toolbox:
    """The tools for one compiler, whose `files` are its program and then its libraries."""

    def __init__(
        self, files: Sequence[str], release: int | None, scratch: Path, version: str | None = None
    ) -> None:
        """`version` is the release in full, such as 19.1.7."""
        self.release = release
        self._version = version
        self._files = [os.path.realpath(path) for path in files]
        self._scratch = scratch
        self._outputs: dict[tuple[str, ...], str] = {}

    def usual_name(self, name: str) -> str:
        """Return what Debian and apt.llvm.org call the tool of this release."""
        return usual_name(name, self.release)

    def find(self, name: str) -> str | None:
        """Return the user's choice of a tool, else this build's, version's or release's."""
        if chosen := overriding_tool(name):
            return chosen
        of_release = []
        for path in self._of_this_release(name):
            if not self._version or self._version.startswith(self.version_of(path) or "?"):
                return plainest_name(path, self.usual_name(name))
            of_release.append(path)
        return plainest_name(of_release[0], self.usual_name(name)) if of_release else None

    def version_of(self, program: str) -> str | None:
        """Return the version of LLVM that a tool says it has, such as 19.1.7."""
        banner = _BANNER.search(self.output_of(shutil.which(program) or program, "--version"))
        return banner[1] if banner else None

    def _of_this_release(self, name: str) -> Iterator[str]:
        """Yield the paths of the tools that have this name and major version, the nearest first."""
        candidates = self._of_the_same_build(name) + places_of_release(name, self.release)
        for path in filter(None, map(shutil.which, candidates)):
            version = self.version_of(path)
            if version and self.release in (None, int(version.partition(".")[0])):
                yield path

    def find_for_known_release(self, name: str) -> str | None:
        """Return the tool as `find` does, but guess none for a compiler of an unknown release.

        A tool that misreads the IR would get an innocent pass blamed.
        """
        return self.find(name) if self.release else overriding_tool(name)

    def is_of_the_same_build(self, name: str, program: str) -> bool:
        """Return whether the `program` that was found for a tool was built with the compiler."""
        found = os.path.realpath(shutil.which(program) or program)
        return found in map(os.path.realpath, self._of_the_same_build(name))

    def ask(self, name: str, *arguments: str) -> str:
        """Return what a tool prints, which is nothing if there is no such tool."""
        tool = self.find(name)
        return self.output_of(tool, *arguments) if tool else ""

    def keep_debug_info_flags(self, name: str) -> list[str]:
        """Return the flags without which a broken module aborts a tool, or loses its debug info."""
        for option in ("-disable-auto-upgrade-debug-info", "-disable-upgrade-debug-info"):
            if "Unknown command line" not in self.ask(name, option, "--version"):
                return [option]
        return []

    def output_of(self, *command: str) -> str:
        """Return what a command prints, running it only the first time."""
        if command not in self._outputs:
            log = self._scratch / "probe"
            try:
                output = run_compile(command, log, _PROBE_DEADLINE, log_stdout=True).stderr
            except HelperError:
                output = ""
            self._outputs[command] = output
        return self._outputs[command]

    def _of_the_same_build(self, name: str) -> list[str]:
        """Return the paths where the compiler's own build or install would have the tool."""
        if not self._files:
            return []
        program = self._files[0]
        folder = os.path.dirname(program)
        paths = [program] if tool_by_name(program) == name else []
        paths.append(os.path.join(folder, name))
        paths += glob.glob(f"{glob.escape(folder)}/../lib/rustlib/*/bin/{name}")
        libraries = [path for path in self._files if "libLLVM" in os.path.basename(path)]
        if "LLVMgold" in os.path.basename(program):
            libraries.append(program)
        if libraries:
            paths.append(f"{os.path.dirname(libraries[0])}/../bin/{name}")
        return paths

"""Debian's clang, lld and LLVM libraries, as compile and link steps."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from recipe.steps import BuildError, Step

COMPILER = "clang++-19"
PACKAGES = "clang-19 lld-19 llvm-19-dev"


def has_headers(major: int) -> bool:
    return Path(f"/usr/include/llvm-{major}/llvm/Pass.h").exists()


def _installed(tool: str) -> Path:
    path = shutil.which(tool)
    if not path:
        raise BuildError(f"{tool} is not installed; run: apt-get install {PACKAGES}")
    return Path(path)


class Toolchain:
    """Builds with clang 19, against the headers and libraries of one LLVM release."""

    def __init__(self, major: int = 19) -> None:
        if not has_headers(major):
            raise BuildError(f"LLVM {major} has no headers; run: apt-get install llvm-{major}-dev")
        self._config = _installed(f"llvm-config-{major}")
        self.version, headers, self._libraries = self._ask("--version", "--includedir", "--libdir")
        self.headers = Path(headers)
        self._flags = [flag for flag in self._ask("--cxxflags") if not flag.startswith("-I")]
        tools = [_installed(COMPILER), _installed("ld.lld-19"), self._config]
        self._stamp = str([(tool.stat().st_size, int(tool.stat().st_mtime)) for tool in tools])

    def _ask(self, *options: str) -> list[str]:
        return subprocess.check_output([str(self._config), *options], text=True).split()

    def compile(
        self, source: str, files: Mapping[str, str], flags: Sequence[str], variant: str
    ) -> Step:
        """`files` has the text of `source`, and of the headers that aren't installed."""
        command = [COMPILER, *self._flags, *flags, "-isystem", str(self.headers), "-c", source]
        return Step(f"compile {source}, {variant}", command, self._stamp, files)

    def link(self, name: str, inputs: Sequence[str | Step]) -> Step:
        options = ["-fuse-ld=lld", "-Wl,--build-id", "-pthread", f"-L{self._libraries}"]
        return Step(f"link {name}", [COMPILER, *options, *inputs], self._stamp)

    def archives(self) -> list[str]:
        """LLVM's static libraries. llvm-config also lists Polly's, which Debian doesn't ship."""
        found = sorted(Path(self._libraries).glob("libLLVM*.a"))
        # By file name, since the -dev packages of zlib and zstd may be absent.
        return [*map(str, found), "-l:libz.so.1", "-l:libzstd.so.1"]

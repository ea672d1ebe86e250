"""Sends a compiler's output into a folder of ours, and chooses its form."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path

from lldb_helpers.toolchain.command_line import CompilerCommand, Stage
from lldb_helpers.toolchain.compilers import Family, Tool

_NAMES_OUTPUT = ("-o", "-MF", "-MJ")
_TOOL_OUTPUT = re.compile(r"--?(o|pass-remarks-output|split-dwarf-output|thin-link-bitcode-file)")


def writing_into(compiler: CompilerCommand, folder: Path) -> CompilerCommand:
    """Return the command with its output moved, so that none passes for the user's build."""
    words = compiler.start
    arguments = list(compiler.command[len(words) :])
    is_tool = compiler.family == Family.TOOL
    # These refuse a second -o, so one in a response file must be changed where it is.
    hidden = set(compiler.arguments) - set(arguments)
    hides_output = any(_TOOL_OUTPUT.fullmatch(word.partition("=")[0]) for word in hidden)
    if compiler.family == Family.RUSTC or (is_tool and hides_output):
        arguments = compiler.arguments
    is_moved = False
    for word in arguments:
        option, has_value, value = word.partition("=")
        if words[-1] in _NAMES_OUTPUT or (is_tool and _TOOL_OUTPUT.fullmatch(words[-1])):
            is_moved = is_moved or words[-1] in ("-o", "--o")
            word = str(folder / os.path.basename(word))
        elif words[-1] == "--out-dir":
            is_moved = True
            word = str(folder)
        elif compiler.family == Family.RUSTC and option == "--out-dir" and has_value:
            is_moved = True
            word = f"{option}={folder}"
        elif is_tool and has_value and _TOOL_OUTPUT.fullmatch(option):
            is_moved = is_moved or option in ("-o", "--o")
            word = f"{option}={folder / os.path.basename(value)}"
        words.append(word)
    moved = replace(compiler, command=tuple(words))
    return moved if is_moved else moved.adding(_output_flags(moved, folder))


def _output_flags(compiler: CompilerCommand, folder: Path) -> list[str]:
    """Return the flags that send the output into `folder`, for a command that shows no -o."""
    output = str(folder / "output")
    if compiler.family == Family.RUSTC:  # one that dies leaves temporary files beside its output
        names_output = any(word.startswith(("-o", "--out-dir")) for word in compiler.command)
        return [] if names_output else ["--out-dir", str(folder)]
    if compiler.has_one_output or compiler.tool == Tool.LLC:
        hides_depfile = "-MF" in compiler.arguments and "-MF" not in compiler.command
        return ["-o", output, *(["-MF", f"{output}.d"] if hides_depfile else [])]
    return compiler.linker.output_flags(output) if compiler.linker else []


def keeping_flags(compiler: CompilerCommand, folder: Path) -> list[str]:
    """Return the flags with which the compiler's output stays in `folder`."""
    if compiler.family == Family.RUSTC:
        return ["-Csave-temps"]
    if compiler.linker and compiler.stage == Stage.LINK:
        return compiler.for_linker(compiler.linker.keeping_flags(str(folder / "object")))
    names_output = any(re.match("--?o(=|$)", word) for word in compiler.command)
    if compiler.tool == Tool.OPT and not names_output:
        return ["-o", str(folder / "output")]
    return ["-S"] if compiler.is_clang_driver else []


def ordered_ir_flags(compiler: CompilerCommand) -> list[str]:
    """Return the flags, if any, that make the output IR text that keeps the order of uses."""
    if compiler.tool == Tool.OPT:
        is_disabled = any(word.lstrip("-") == "disable-output" for word in compiler.arguments)
        enable = ["-disable-output=false"] if is_disabled else []
        return ["-S", "-preserve-ll-uselistorder", *enable]
    if compiler.is_clang_driver and compiler.stage == Stage.COMPILE:
        return ["-emit-llvm", "-Xclang", "-emit-llvm-uselists"]
    return []

"""The compile that failed, and the programs here that can repeat it."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path

from lldb_helpers.base.errors import HelperError
from lldb_helpers.report.capture import ClangCapture, ProcessCapture, SourceFile
from lldb_helpers.report.model import Report
from lldb_helpers.toolchain import clang_tidy, response_files
from lldb_helpers.toolchain.clang_command import (
    CC1,
    Compile,
    Option,
    Role,
    compilation_folder,
    read_compile,
)
from lldb_helpers.toolchain.clang_tools import (
    ClangProgram,
    clang_tool_by_name,
    find_program,
    output_of,
)
from lldb_helpers.toolchain.compilers import CLANG, CLANG_TIDY, Tool
from lldb_helpers.toolchain.driver_jobs import read_clang_jobs
from lldb_helpers.toolchain.options import needs_note

_DRIVERS_FOLDERS = ("-internal-isystem", "-internal-externc-isystem")
_NO_COMMAND = "its compile's arguments were not found; run clang itself on the source"
# Stands for a folder that a core doesn't tell. It is deep, so that any `..` has somewhere to go.
_UNKNOWN_FOLDER = "/unknown" + "/folder" * 16


@dataclass(frozen=True)
class Original:
    """A compile, and what runs it."""

    compile: Compile
    files: list[SourceFile]  # that it had read
    tool: Tool
    program: ClangProgram | None  # None if it is not installed
    clang: str | None  # to preprocess with
    tidy_options: list[str]
    notes: list[str]

    def arguments_for(self, compile_arguments: list[str]) -> list[str]:
        """Return the tool's arguments, but for the source, for a compile with those."""
        if self.tool == CLANG_TIDY:
            return [*self.tidy_options, clang_tidy.END_OF_OPTIONS, *compile_arguments]
        return [*compile_arguments, "-o", os.devnull]


def find_original(
    report: Report, capture: ProcessCapture, release: int | None, scratch: Path
) -> Original:
    """Return the compile that the process was doing, or raise why that is unknown."""
    held = capture.clang or ClangCapture()
    # A core has only $PWD, which `make -C` and clang-tidy leave behind when they change folder.
    folder = report.cwd or compilation_folder(held.cc1_command) or capture.folder or _UNKNOWN_FOLDER
    is_tidy = clang_tool_by_name(report.executable) == CLANG_TIDY
    tool = CLANG_TIDY if is_tidy else CLANG
    clang = find_program(CLANG, report.executable, release, scratch)
    program = find_program(tool, report.executable, release, scratch) if is_tidy else clang
    command = held.tool_command if is_tidy else _cc1_command(report, held, clang, folder, scratch)
    compile = read_compile(command, folder, held.files[0].name if held.files else None)
    if not compile:
        raise HelperError(_NO_COMMAND)
    plugins = _Plugins(capture.files, folder)
    compile = plugins.in_compile(compile)
    tidy_options = []
    if is_tidy:
        compile = _with_system_folders(compile.without(Role.ACTION), held.cc1_command)
        options = clang_tidy.own_options(report.command, folder)
        if (plugin := options.pop("load", None)) and (path := plugins.loaded_path(plugin)):
            options["load"] = path
        check = clang_tidy.running_check(report)
        tidy = program.name if program else None
        tidy_options = clang_tidy.portable_options(
            tidy, options, compile.source, folder, check, scratch
        )
    notes = plugins.notes
    if program and program.version and (report.llvm_version or "") not in program.version:
        notes.append(f"{program.name} is of another LLVM: the failure was in {report.llvm_version}")
    preprocessor = clang.name if clang else None
    return Original(compile, held.files, tool, program, preprocessor, tidy_options, notes)


def _with_system_folders(compile: Compile, cc1_command: list[str]) -> Compile:
    """Return a driver's compile with the folders that it chose, so that they can be moved."""
    job = read_compile(cc1_command, compile.folder, compile.source)
    chosen = [
        Option("-isystem", option.path, role=Role.SEARCH_FOLDER)
        for option in (job.options if job else ())
        if option.name in _DRIVERS_FOLDERS
    ]
    if not chosen:
        return compile
    no_others = Option("-nostdinc", role=Role.SEARCH_RULE)
    return replace(compile, options=(*compile.options, no_others, *chosen))


def _cc1_command(
    report: Report, held: ClangCapture, clang: ClangProgram | None, folder: str, scratch: Path
) -> list[str]:
    """Return the front end's command: from memory, or else the one that the driver would run."""
    if held.cc1_command:
        return held.cc1_command
    command = response_files.expand(held.tool_command or report.command, folder)
    if CC1 in command[:2]:
        return command
    if not clang or not (held.tool_command or clang_tool_by_name(report.executable)):
        return []
    mode = ["--driver-mode=g++"] if command and "++" in os.path.basename(command[0]) else []
    listing = output_of([clang.name, "-###", *mode, *command[1:]], scratch, folder)
    jobs = read_clang_jobs(listing).compiles
    return jobs[0] if len(jobs) == 1 else []


class _Plugins:
    """Keeps only the plugins that the process had loaded, since a command may come from a core."""

    def __init__(self, libraries: list[str], folder: str) -> None:
        self._libraries = list(map(os.path.realpath, libraries))
        self._folder = folder
        self.notes: list[str] = []

    def loaded_path(self, name: str) -> str | None:
        """Return the path of a plugin, or None if it is to be left out."""
        path = os.path.realpath(os.path.join(self._folder, name))
        on_search_path = [each for each in self._libraries if os.path.basename(each) == name]
        loaded = path if path in self._libraries else next(iter(on_search_path), None)
        if loaded:
            self.notes.append(needs_note(loaded))
        else:
            self.notes.append(f"repro.sh lacks the plugin {name}, which the process had not loaded")
        return loaded

    def in_compile(self, compile: Compile) -> Compile:
        """Return the compile with its plugins named in full, or left out."""
        options = []
        for option in compile.options:
            if option.role != Role.PLUGIN:
                options.append(option)
            elif path := self.loaded_path(option.path):
                options.append(option.with_path(path))
        return replace(compile, options=tuple(options))

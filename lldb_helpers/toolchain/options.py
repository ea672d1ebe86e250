"""Picks out of a compiler's command line the options that opt or llc needs to fail alike."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field

from lldb_helpers.report.capture import ProcessCapture
from lldb_helpers.report.model import Report
from lldb_helpers.toolchain import response_files
from lldb_helpers.toolchain.command_line import IR_SUFFIXES, CompilerCommand
from lldb_helpers.toolchain.compilers import Tool, tool_by_name

_PLUGIN = re.compile(r"load|load-pass-plugin")
_READS_FILE = re.compile(r".*(profile.*file|-read-.*|-list|summary-file)|basic-block-sections")
_NOT_FILES = ("", "all", "labels", "none")  # values that -basic-block-sections takes as well
# These only watch the compile, write something, or number passes that a bundle doesn't run.
_IRRELEVANT = re.compile(
    r"[oSfx]|thinlto-bc|module-(summary|hash)|opt-bisect.*|stats.*|time-.*|debug(-only|-pass.*)?"
    r"|(filter-)?print.*|view-.*|exec-.*|pass-remarks.*|sil-.*|.*(output|export|write|dump).*"
    r"|.*-(file|path|dir|directory|prefix)"
)
# The patterns below are for a command whose words each start with a NUL.
# How a front end passes an option on to LLVM. rustc takes several in one word.
_FOR_LLVM = re.compile(
    r"\0(?:(?:-{1,2}mllvm|-Xllvm)[\0=](?:-Xclang\0)?|-{1,2}plugin-opt[\0=](?=-)"
    r"|-C\0?llvm-args=(?P<several>))(?P<value>[^\0]*)"
)
# A front end's own spellings of llc's options.
_TRANSLATED = {
    r"(?:-fpass-plugin|--load-pass-plugin|-Z\0?llvm-plugins)=([^\0]+)": r"-load-pass-plugin=\1",
    r"--?lto-newpm-passes[=\0]([^\0]+)": r"-passes=\1",
    r"-fglobal-isel": "-global-isel",
    r"(?:-mcmodel|-C\0?code-model)=(tiny|small|kernel|medium|large)": r"-code-model=\1",
    r"-mfloat-abi[=\0](soft|hard)": r"-float-abi=\1",
    r"-femulated-tls": "-emulated-tls",
    r"(?:-exception-model=|-f)(sjlj|wasm)(?:-exceptions)?": r"-exception-model=\1",
}
_LEVEL = re.compile(r"\0(?:--?O=?|--lto-O|-plugin-opt=O|-C\0?opt-level=)([0-3sz]?)(?=\0|$)")


@dataclass
class Options:
    """What a compiler's command line says, in the terms of opt and llc."""

    tool: Tool | None  # if that is what failed
    words: list[str] = field(default_factory=list)  # each a whole option: -name or -name=value
    pipeline: str | None = None  # opt's -passes
    level: str | None = None  # after -O
    input: str | None = None  # of opt or llc
    notes: list[str] = field(default_factory=list)

    @property
    def llc_level(self) -> str:
        """The level for llc, which has no -Os or -Oz."""
        return re.sub("[sz]", "2", self.level or "2")

    def has(self, name: str) -> bool:
        """Return whether `words` has the option with this name, given without its dashes."""
        return any(_name_and_value(word)[0] == name for word in self.words)


def read_options(report: Report, capture: ProcessCapture) -> Options:
    """Return the options of the report's command that bear on its failure."""
    options = Options(tool_by_name(report.executable))
    arguments = response_files.expand(report.command[1:], capture.folder or "")
    line = "\0".join(["", *arguments])
    if levels := _LEVEL.findall(line):
        options.level = levels[-1] or "2"  # a bare -O
    if not options.tool:
        arguments = _from_front_end(line)
    elif (position := _input_position(arguments, capture)) is not None:
        options.input = arguments.pop(position)
    for word in _joined(arguments):
        name, value = _name_and_value(word)
        if name in ("passes", "p"):
            options.pipeline = value
        elif _PLUGIN.fullmatch(name):
            _add_with_file(options, word, _loaded_plugin(value, capture))
        elif _READS_FILE.fullmatch(name) and value not in _NOT_FILES:
            _add_with_file(options, word, os.path.join(capture.folder or "", value))
        # The script is run to try it, so it gets no other path: it might write there.
        elif not (_LEVEL.match(f"\0{word}") or _IRRELEVANT.fullmatch(name) or "/" in value):
            options.words.append(word)
    return options


def options_of(compiler: CompilerCommand) -> Options:
    """Return the options that bear on a failure of a command's stage, as it runs in this folder."""
    command = [compiler.executable, *compiler.stage_arguments]
    report = Report(executable=compiler.tool or "", command=command)
    return read_options(report, ProcessCapture(files=compiler.plugins, folder=os.getcwd()))


def needs_note(path: str) -> str:
    """Return a bundle's note on a file that its script names."""
    return f"repro.sh needs {path}, which is not in the bundle"


def _name_and_value(word: str) -> tuple[str, str]:
    name, _, value = word.lstrip("-").partition("=")
    return name, value


def _joined(words: list[str]) -> list[str]:
    """Return the options as one word each: `-mcpu x` is `-mcpu=x`, and other bare words go."""
    options: list[str] = []
    for previous, word in zip(["", *words], words):
        if re.match("--?[A-Za-z]", word):
            options.append(word)
        elif word != "--" and re.fullmatch("--?[A-Za-z][^=]*", previous):
            options[-1] += f"={word}"
    return options


def _input_position(words: list[str], capture: ProcessCapture) -> int | None:
    """Return the index of the input of opt or llc: the module's name, or else a file of IR."""
    input_names = ["-"]
    if module_id := re.match(r"; ModuleID = '(.*)'", capture.module or ""):
        input_names.append(module_id[1])
    operands = [
        position
        for position, (previous, word) in enumerate(zip(["", *words], words))
        if previous != "-o" and (word == "-" or not word.startswith("-"))
    ]
    by_name = [position for position in operands if words[position] in input_names]
    by_suffix = [position for position in operands if words[position].endswith(IR_SUFFIXES)]
    return max(by_name or by_suffix, default=None)


def _from_front_end(line: str) -> list[str]:
    """Return the options that a front end passed on to LLVM, and those that llc has a match for."""
    words = []
    for match in _FOR_LLVM.finditer(line):
        if match["several"] is None:
            words.append(match["value"])
        else:
            words += match["value"].split()
    for pattern, spelling in _TRANSLATED.items():
        words += [match.expand(spelling) for match in re.finditer(rf"\0{pattern}(?=\0|$)", line)]
    return words


def _loaded_plugin(value: str, capture: ProcessCapture) -> str | None:
    """Return the path of a plugin, only if the process had loaded it: the script will run it."""
    target = os.path.realpath(os.path.join(capture.folder or "", value))
    names = {os.path.basename(value), os.path.basename(target)}
    for library in capture.files:
        if os.path.basename(library) in names:
            return os.path.join(capture.folder or "", library)  # lldb lists it as it was named
    return None


def _add_with_file(options: Options, word: str, path: str | None) -> None:
    """Add an option with `path` as its value if that file is there, and a note in any case."""
    if path and os.path.isabs(path) and os.path.isfile(path):
        name, _ = _name_and_value(word)
        options.words.append(f"-{name}={path}")
        options.notes.append(needs_note(path))
    else:
        options.notes.append(f"repro.sh lacks {word}, since that file was not found")

"""A bundle on disk. Every later release must open it: fields are only ever added."""

import contextlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Optional

from lldb_helpers.base.encoding import encode
from lldb_helpers.base.enums import OpenEnum
from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.files import write_error
from lldb_helpers.report.json_form import from_data, read_record, to_data
from lldb_helpers.report.model import Report
from lldb_helpers.toolchain.clang_languages import SOURCE_SUFFIXES, language_of, suffix_of
from lldb_helpers.toolchain.compilers import Tool

FORMAT = 1
MAX_FILE_BYTES = 64 << 20  # of one to copy, whose name may come from a core and be any file's
_RUN_SECONDS = 300.0  # for one run of a script that should end by itself
REPORT = "report.json"
MARKDOWN = "report.md"
SCRIPT = "repro.sh"
MODULE = "module.ll"
BITCODE = "module.bc"
AT_FAILURE = "at-failure.ll"
REDUCED = "reduced.ll"
SIL_AT_FAILURE = "at-failure.sil"
SWIFT_SOURCES = "swift-sources"  # a folder
SWIFT_REDUCED = "reduced"  # a folder, with a SCRIPT and SWIFT_SOURCES of its own
MLIR_MODULE = "module.mlir"
MLIR_AT_FAILURE = "at-failure.mlir"
MLIR_REDUCED = "reduced.mlir"
CLANG_SOURCES = "clang-sources"  # a folder
PREPROCESSED = "preprocessed"  # with one of SOURCE_SUFFIXES
_NAMES = (
    *(REPORT, MARKDOWN, SCRIPT, MODULE, BITCODE, AT_FAILURE, REDUCED),
    *(SIL_AT_FAILURE, SWIFT_SOURCES),
    *(MLIR_MODULE, MLIR_AT_FAILURE, MLIR_REDUCED),
    *(CLANG_SOURCES, *(PREPROCESSED + suffix for suffix in SOURCE_SUFFIXES)),
)


class Shows(OpenEnum):
    """What a bundle's script lets its reader see."""

    PASS = "pass"  # the guilty pass at work, on valid IR
    SYMPTOM = "symptom"  # only what becomes of IR that is already broken
    CHANGE = "change"  # the change that `bisect --test` rejects; the script succeeds


class Origin(OpenEnum):
    """Where a bundle's module came from."""

    MEMORY = "memory"  # the process, at the failure
    PASS_ENTRY = "pass-entry"  # a second run, on entry to the guilty pass
    INPUT = "input"  # the file that opt or llc was given


class SourceForm(OpenEnum):
    """What has been done to the source in a bundle of clang's front end."""

    PREPROCESSED = "preprocessed"
    INCLUDES_EXPANDED = "includes-expanded"  # its macros and comments are as they were
    FILES = "files"  # nothing: it is in CLANG_SOURCES, with its headers


@dataclass
class Manifest:
    """The `bundle` field of report.json."""

    format: int = FORMAT
    shows: Optional[Shows] = None
    origin: Optional[Origin] = None
    guilty_pass: Optional[str] = None
    module: Optional[str] = None  # the file that the script reads
    tool: Optional[Tool] = None
    program: Optional[str] = None
    arguments: list[str] = field(default_factory=list)
    llvm_release: Optional[int] = None
    seconds: Optional[float] = None  # that the script was given
    outcome: Optional[str] = None  # when it was tried
    notes: list[str] = field(default_factory=list)
    # The names in SWIFT_SOURCES, which take the place of a module.
    sources: list[str] = field(default_factory=list, metadata={"omit_if_empty": True})
    # MLIR's whole pipeline, of which the script may run one pass.
    pipeline: Optional[str] = field(default=None, metadata={"omit_if_empty": True})
    # For clang's front end, in place of a module: the file that the script compiles.
    source: Optional[str] = field(default=None, metadata={"omit_if_empty": True})
    source_form: Optional[SourceForm] = field(default=None, metadata={"omit_if_empty": True})
    # What `program` says of itself, with the vendor's revision or the commit.
    version: Optional[str] = field(default=None, metadata={"omit_if_empty": True})
    address_space_kb: Optional[int] = field(default=None, metadata={"omit_if_empty": True})

    @property
    def run_seconds(self) -> float:
        """How long one run of the script may take. A hang is one that outlasts this."""
        return self.seconds or _RUN_SECONDS

    @property
    def reduced_source(self) -> str:
        """The name of the file that takes a reduced `source`."""
        return "reduced" + suffix_of(language_of(self.source or "", self.arguments))

    @property
    def text_module(self) -> str:
        """The name of the file that has the module as text."""
        return MLIR_MODULE if self.module == MLIR_MODULE else MODULE


def bundle_data(report: Report, manifest: Optional[Manifest]) -> dict[str, Any]:
    """Return a report as JSON data, with the `bundle` field if there is a manifest."""
    data = to_data(report)
    if manifest:
        data["bundle"] = to_data(manifest)
    return data


def check_free(folder: str) -> None:
    """Refuse a folder that can't take a bundle, before the work that would be lost to it."""
    if not folder:
        raise HelperError("--bundle has an empty name; give a new folder")
    if taken := [name for name in _NAMES if os.path.lexists(os.path.join(folder, name))]:
        raise HelperError(f"{folder} already has a {taken[0]}; give --bundle a new folder")
    existing = _nearest_existing(Path(folder).absolute())
    if not existing.is_dir():
        raise HelperError(f"{existing} is not a folder; give --bundle a new one")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise HelperError(f"can't write in {existing}: permission denied; choose another folder")


def check_spares_bundle(json_path: Optional[str], folder: str) -> None:
    """Refuse a FILE of --json that would replace one of the files of the bundle in `folder`."""
    own_paths = [os.path.realpath(os.path.join(folder, name)) for name in _NAMES]
    if json_path and os.path.realpath(json_path) in own_paths:
        raise HelperError(f"{json_path} is one of the bundle's files; give --json another name")


def _nearest_existing(path: Path) -> Path:
    while not os.path.lexists(path):
        path = path.parent
    return path


def has_bundle(folder: str) -> bool:
    """Return whether a bundle has been written into `folder`, or is being written."""
    return os.path.isfile(os.path.join(folder, REPORT))


def write_files(folder: str, texts: dict[str, str]) -> None:
    """Write each text under its name: all of them or none, and none over a file that is there."""
    check_free(folder)
    os.makedirs(folder, exist_ok=True)
    with contextlib.ExitStack() as undo:
        # Among the launchers of a parallel build, the one that creates the report has the folder.
        for name in sorted(texts, key=lambda name: _NAMES.index(name.partition("/")[0])):
            path = os.path.join(folder, name)
            mode = 0o777 if name == SCRIPT else 0o666
            try:
                for parent in reversed(Path(path).parents):
                    if not parent.is_dir():
                        parent.mkdir()
                        undo.callback(parent.rmdir)
                descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
                undo.callback(os.unlink, path)
                with open(descriptor, "wb") as file:
                    file.write(encode(texts[name]))
            except OSError as error:
                raise write_error(path, error) from None
        undo.pop_all()


def read_bundle(folder: Path) -> tuple[Report, Manifest]:
    """Return the report and the manifest of a bundle that any release up to this one wrote."""
    remedy = "give a folder that --bundle wrote"
    try:
        data = json.loads((folder / REPORT).read_bytes())
        stored = data["bundle"]
        if stored["format"] > FORMAT:
            raise HelperError(f"{folder} is a bundle of a newer format; upgrade lldb-helpers")
        return from_data(data), _read_manifest(stored)
    except (FileNotFoundError, NotADirectoryError):
        raise HelperError(f"{folder} has no {REPORT}; {remedy}") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise HelperError(f"{folder / REPORT} is damaged, or not a bundle's; {remedy}") from None


def _read_manifest(stored: dict[str, Any]) -> Manifest:
    """Return the manifest in JSON data. Raise ValueError if it is damaged."""
    try:
        manifest = read_record(Manifest, stored, "bundle")
    except HelperError as error:
        raise ValueError(error) from None
    # A path could lead out of the bundle.
    sources = map(Path, [manifest.source or "", *manifest.sources])
    is_outside = any(source.is_absolute() or os.pardir in source.parts for source in sources)
    if is_outside or manifest.module not in (None, MODULE, BITCODE, MLIR_MODULE):
        raise ValueError(manifest)
    return manifest

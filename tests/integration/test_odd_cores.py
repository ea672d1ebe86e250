"""Cores with odd names, in apport's reports, in another order, or with damaged headers."""

import gzip
import json
import os
import shutil
import struct
import subprocess

import pytest
from support.cases import copy_case
from support.crashes import core_report, make_core
from support.specimens import apport_report
from support.tools import require, run_cli

from lldb_helpers.base.errors import HelperError
from lldb_helpers.corefile.elf.image import PT_NOTE, parse_elf, read_notes
from lldb_helpers.corefile.elf.notes import NT_FILE
from lldb_helpers.corefile.unpack import unpacked

LATIN_1 = os.fsdecode(b"l'\xe9t\xe9 `x`")


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    """A core of an opt and a library that are in a folder whose name isn't UTF-8, nor is opt's."""
    folder = tmp_path_factory.mktemp("odd") / LATIN_1
    folder.mkdir()
    program = shutil.copy(require("opt-19"), folder / LATIN_1)
    shutil.copy("/lib/x86_64-linux-gnu/libz.so.1", folder)
    arguments = copy_case("segv-loopsimplifycfg-19", folder)["command"][1:]
    return make_core([program, *arguments], folder, {"LD_LIBRARY_PATH": str(folder)})


def assert_explained(report):
    function = report["function"]
    assert (function["name"], function["confidence"]) == ("run_bytecode", "certain")
    assert "indirectbr" in function["ir"]
    assert report["warnings"] == []


def test_names_that_are_not_utf8(core, tmp_path):
    moved = shutil.copytree(core.parent, tmp_path / LATIN_1)
    _, report = core_report(moved / core.name, "--exe", moved / LATIN_1)
    assert_explained(report)
    assert report["executable"] == str(moved / LATIN_1)
    assert {row["module"] for row in report["backtrace"] if row["symbol"] == "optMain"} == {LATIN_1}


def files_note(data):
    """The offset of NT_FILE's contents, and the contents."""
    image = parse_elf(data)
    notes = read_notes(image.contents(image.first_of_kind(PT_NOTE), len(data)), image.words)
    contents = next(note.contents for note in notes if note.kind == NT_FILE)
    return data.index(contents), contents


def test_mappings_in_the_order_of_their_sizes(core, tmp_path):
    """As a kernel writes them with `kernel.core_sort_vma`."""
    data = bytearray(core.read_bytes())
    start, contents = files_note(bytes(data))
    (count,) = struct.unpack_from("<Q", contents)
    table = struct.iter_unpack("<3Q", contents[16 : 16 + 24 * count])
    files = zip(table, contents[16 + 24 * count :].split(b"\0"))
    files = sorted(files, key=lambda file: file[0][1] - file[0][0])
    reordered = b"".join(struct.pack("<3Q", *entry) for entry, _ in files)
    reordered += b"".join(path + b"\0" for _, path in files)
    data[start + 16 : start + 16 + len(reordered)] = reordered
    loads = sorted(parse_elf(bytes(data)).segments[1:], key=lambda load: load.file_size)
    data[120 : 120 + 56 * len(loads)] = b"".join(struct.pack("<2I6Q", *load) for load in loads)
    (tmp_path / "sorted").write_bytes(data)
    assert_explained(core_report(tmp_path / "sorted")[1])


def test_damaged_headers_are_named(core, tmp_path):
    whole = core.read_bytes()
    files, _ = files_note(whole)
    for offset, cause in [
        (files, "list of mapped files"),  # its count, for which lldb would allocate
        (files - 16, "a note runs past"),  # its size
        (64, "no thread"),  # the type of the notes' segment
    ]:
        (tmp_path / "core").write_bytes(whole[:offset] + b"\xff\xff\xff\x7f" + whole[offset + 4 :])
        done = run_cli("core", tmp_path / "core")
        assert (done.returncode, done.stdout) == (2, "")
        assert "is damaged" in done.stderr
        assert cause in done.stderr


@pytest.mark.parametrize("signal", [14, 40, 0x4000B])
def test_a_signal_that_lldb_would_wait_on(core, signal, tmp_path):
    data = bytearray(core.read_bytes())
    contents = data.index(b"IGISCORE") + 12  # after NT_SIGINFO's type and its padded owner
    struct.pack_into("<I", data, contents, signal)
    (tmp_path / "core").write_bytes(data)
    done = run_cli("core", tmp_path / "core")
    assert (done.returncode, done.stdout) == (2, "")
    assert f"is damaged: its signal is {signal}," in done.stderr


def test_triage_reads_an_apport_report(core, tmp_path):
    crashes = tmp_path / "crash"
    crashes.mkdir()
    (crashes / "_usr_bin_opt.0.crash").write_bytes(
        apport_report(gzip.compress(core.read_bytes(), 1))
    )
    (crashes / "_usr_bin_script.0.crash").write_bytes(b"ProblemType: Crash\nTraceback:\n x\n")
    done = run_cli("triage", "--json", tmp_path / "triage.json", crashes)
    assert "run_bytecode" in done.stdout
    (unreadable,) = json.loads((tmp_path / "triage.json").read_text())["unreadable"]
    assert "an apport report with no core" in unreadable["reason"]


def test_apport_reports_as_they_vary(core, tmp_path):
    def read(report):
        (tmp_path / "report").write_bytes(report)
        with unpacked(str(tmp_path / "report")) as plain, open(plain, "rb") as file:
            return file.read()

    whole = core.read_bytes()
    packed = gzip.compress(whole, 1)
    report = apport_report(packed)
    assert read(report) == whole
    assert read(b"\xef\xbb\xbfPackage: llvm\r\n" + report.replace(b"\n", b"\r\n")) == whole
    assert read(apport_report(packed, line_bytes=len(packed))) == whole
    assert read(apport_report(subprocess.check_output([require("zstd"), "-c", core]))) == whole
    left = read(report[: len(report) * 3 // 4])
    assert 0 < len(left) < len(whole)
    assert whole.startswith(left)
    with pytest.raises(HelperError, match="apport-unpack"):
        read(gzip.compress(report, 1))

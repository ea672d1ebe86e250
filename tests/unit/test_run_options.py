"""The quick start of `run` must agree with the rest of the package."""

import os
import subprocess
import sys

import pytest
from support.faults import c_program
from support.tools import environment

from lldb_helpers.base.errors import HelperError
from lldb_helpers.cli import run_options
from lldb_helpers.cli.parser import make_parser
from lldb_helpers.diagnosis.registry import SUBJECTS
from lldb_helpers.runner.live import sites
from lldb_helpers.runner.live.request import parse_size
from lldb_helpers.runner.live.sites import STOPS, CodeFile, Hook

VALUES = {"--timeout": "1.5", "--memory-limit": "2G"}
EVERY_OPTION = [
    *run_options.FLAGS,
    *(word for option in run_options.CONVERTERS for word in (option, VALUES.get(option, "a b"))),
]


@pytest.mark.parametrize("options", [[], EVERY_OPTION, ["--json", "a", "--json", "b"]])
def test_the_quick_reader_gives_what_argparse_does(options):
    words = [*options, "--", "cc", "--json", "--", ""]
    expected = vars(make_parser("run").parse_args(["run", *words]))
    del expected["main"]
    assert vars(run_options.parse_plain(words)) == expected


@pytest.mark.parametrize(
    "words", ["", "cc", "-h -- cc", "--json -- cc", "--timeout x -- cc", "--js a -- cc", "--debug"]
)
def test_the_rest_is_left_to_argparse(words):
    assert run_options.parse_plain(words.split()) is None


def test_sizes():
    sizes = [parse_size(text) for text in ("512M", "1.5g", "2GiB", "2GB", "2097152")]
    assert sizes == [512 << 20, 3 << 29, 2 << 30, 2 << 30, 2 << 20]
    for text in ("", "G", "512", "-1G", "nanG", "infM", "8 bytes"):
        with pytest.raises(HelperError, match="such as 512M"):
            parse_size(text)


def test_a_healthy_compile_imports_nothing_that_is_slow():
    command = [sys.executable, "-S", "-X", "importtime", "-c", "import lldb_helpers.__main__"]
    command += ["run", "--on-failure", "--report-dir", "reports", "--", "true"]
    done = subprocess.run(
        command, env=environment(), stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert (done.returncode, "lldb_helpers.runner.live.native" in imported) == (0, True)
    assert not imported & {"argparse", "typing", "re", "enum", "ctypes", "collections", "psutil"}


@pytest.mark.skipif(sys.platform != "linux", reason="the tracer is for Linux")
def test_the_tracer_imports_nothing_that_only_a_failure_needs():
    modules = "lldb_helpers.cli.run, lldb_helpers.runner.command, lldb_helpers.runner.live.traced"
    command = [sys.executable, "-S", "-c", f"import sys, {modules}; print(*sys.modules)"]
    imported = set(subprocess.check_output(command, env=environment(), text=True).split())
    assert not imported & {"argparse", "dataclasses", "json", "signal", "subprocess", "psutil"}


def test_the_tracer_stops_wherever_a_subject_asks():
    asked = {routine for subject in SUBJECTS for routine in subject.stops}
    assert asked
    assert asked <= {stop.routine for stop in STOPS}


@pytest.mark.skipif(sys.platform != "linux", reason="the tracer is for Linux")
def test_sites_of_the_c_library_whole_and_damaged(tmp_path):
    with open("/proc/self/maps") as maps:
        libc = next(line.split()[-1] for line in maps if "/libc.so" in line)
    listing = subprocess.check_output(["nm", "-D", libc], text=True).splitlines()
    [expected] = [int(line.split()[0], 16) for line in listing if " T ptrace@@" in line]
    [site] = [site for site in CodeFile(libc).sites if site.stop.role == Hook.PTRACE]
    assert site.offset == expected  # glibc's code is linked at its offset in the file

    with open(libc, "rb") as file:
        whole = file.read()
    true_sites = CodeFile(libc).sites
    for damaged in (b"", whole[:64], whole[: len(whole) // 2], whole[:-4096] + b"\xff" * 4096):
        (tmp_path / "damaged").write_bytes(damaged)
        assert set(CodeFile(os.fspath(tmp_path / "damaged")).sites) <= set(true_sites)


def test_a_rebuilt_file_is_searched_again(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(sites, "_WORTH_CACHING", 0)
    offsets = []
    for padding in ("", "void padding(void) {}"):
        library = c_program(tmp_path, f"{padding} void _dl_debug_state(void) {{}}", "-shared")
        listing = subprocess.check_output(["nm", library], text=True).splitlines()
        [expected] = [int(line.split()[0], 16) for line in listing if "_dl_debug_state" in line]
        for _ in ("searched", "cached"):
            assert [site.offset for site in CodeFile(str(library)).sites] == [expected]
        offsets.append(expected)
    assert offsets[0] != offsets[1]
    assert len(list(tmp_path.glob("lldb-helpers/symbols/*"))) == 1

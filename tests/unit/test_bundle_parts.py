"""What goes into repro.sh, and what counts as the same failure."""

import json
import subprocess
import sys

import pytest
from support.tools import ROOT, environment

from lldb_helpers.base.errors import HelperError
from lldb_helpers.bundle.folder import Origin, Shows, bundle_data, read_bundle
from lldb_helpers.report.capture import ProcessCapture
from lldb_helpers.report.model import Finding, Report
from lldb_helpers.toolchain.options import read_options
from lldb_helpers.toolchain.same_failure import fails_alike


@pytest.mark.parametrize(
    ("command", "words", "level"),
    [
        ("llc -mcpu z13 -global-isel in.ll -O0 -o out.s", "-mcpu=z13 -global-isel", "0"),
        ("opt -S -slp-threshold -9 in.bc -print-after-all -p sroa", "-slp-threshold=-9", None),
        ("opt in.ll -stats-file=x -exec-on-ir-change=x -odd=/a/b -load=/not/loaded.so", "", None),
        ("clang -Os -mllvm -a=1 -Xclang -mllvm -Xclang -b -c a.c", "-a=1 -b", "s"),
        ("ld.lld --lto-O3 -plugin-opt=-a -plugin-opt=jobs=1 --mllvm=-b", "-a -b", "3"),
        ("rustc -C opt-level=1 -Cllvm-args=-a -C code-model=large", "-a -code-model=large", "1"),
    ],
)
def test_options_that_bear_on_the_failure(command, words, level):
    report = Report(executable=command.split()[0], command=command.split())
    options = read_options(report, ProcessCapture())
    assert (options.words, options.level) == (words.split(), level)


def test_paths_are_taken_from_the_compilers_folder(tmp_path):
    (tmp_path / "flags").write_text("-sample-profile-file=a.prof in.ll")
    (tmp_path / "a.prof").touch()
    report = Report(executable="opt", command=["opt", "@flags"])
    options = read_options(report, ProcessCapture(folder=str(tmp_path)))
    assert options.words == [f"-sample-profile-file={tmp_path}/a.prof"]


def test_another_failure_is_not_a_reproduction():
    crash = Report(kind="segfault", signal="SIGSEGV", pass_name="gvn")
    dump = 'Stack dump:\n1.\tRunning pass "{}" on function "f"\n'
    assert fails_alike(crash, -11, dump.format("gvn<pre>"))
    assert not fails_alike(crash, -11, dump.format("gvn-sink"))
    assert not fails_alike(crash, -6, dump.format("gvn"))
    in_plugin = Report(kind="segfault", signal="SIGSEGV", pass_name="Mine", pass_class="Mine")
    for spelling in ("(anonymous namespace)::Mine", "{anonymous}::Mine<true>", "mine::Mine"):
        assert fails_alike(in_plugin, -11, dump.format(spelling))
    assert not fails_alike(in_plugin, -11, dump.format("Mine::Other"))
    broken = Report(kind="verifier", findings=[Finding("f", "Bad return!")])
    verdict = "{}\n  ret void\n i8LLVM ERROR: Broken module found, compilation aborted!\n"
    assert fails_alike(broken, -6, verdict.format("Bad return!"))
    assert not fails_alike(broken, -6, verdict.format("Bad call!"))


def test_a_crash_with_no_known_signal_reproduces_nothing():
    crash = Report(kind="signal", pass_name="gvn")
    assert not fails_alike(crash, 1, 'Stack dump:\n1.\tRunning pass "gvn" on function "f"\n')


def test_a_stored_manifest_is_written_back_as_it_was():
    folder = ROOT / "tests/stored_bundles/format-1"
    report, manifest = read_bundle(folder)
    assert isinstance(manifest.shows, Shows) and isinstance(manifest.origin, Origin)
    stored = json.loads((folder / "report.json").read_text())
    assert bundle_data(report, manifest)["bundle"] == stored["bundle"]


def test_a_manifest_may_hold_what_a_later_release_adds(tmp_path):
    later = {"format": 1, "origin": "cache", "tool": "mlir-opt", "new_field": 1}
    (tmp_path / "report.json").write_text(json.dumps({"bundle": later}))
    _, manifest = read_bundle(tmp_path)
    assert (manifest.origin, manifest.tool) == ("cache", "mlir-opt")


def test_making_a_bundle_loads_bisection_only_to_rerun():
    code = "import sys, lldb_helpers.bundle.make; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], env=environment(), text=True)
    assert "lldb_helpers.bundle.make" in loaded and "lldb_helpers.bisection" not in loaded


@pytest.mark.parametrize("damage", [{"arguments": 5}, {"program": ["opt"]}, {"seconds": "soon"}])
def test_a_manifest_with_a_wrong_type_is_refused(damage, tmp_path):
    (tmp_path / "report.json").write_text(json.dumps({"bundle": {"format": 1, **damage}}))
    with pytest.raises(HelperError, match="is damaged"):
        read_bundle(tmp_path)

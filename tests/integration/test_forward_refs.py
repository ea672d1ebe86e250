"""`md-forward-refs` and the report's forward references, on the real bitcode reader."""

import re
import subprocess

import pytest
from support import builds
from support.crashes import core_report, kernel_core, report_from, run_report
from support.old_llvm import old_opt
from support.session import Lldb
from support.specimens import thinlto_link
from support.tools import missing, require
from support.worklist_programs import KNOWN_BUGS, program

FAULT = {"DEMO_FAULT": "md-forward-ref"}
QUICK_CRASH = {"LLVM_DISABLE_SYMBOLIZATION": "1"}
MESSAGE = "Invalid function metadata: outgoing forward refs"
SCOPE = "scope of the debug location at line 2, column 53"


@pytest.fixture(scope="module")
def thinlto(tmp_path_factory):
    return thinlto_link(tmp_path_factory.mktemp("thinlto"))


def tool(name, major):
    return old_opt(major).with_name(name) if major < 14 else require(f"{name}-{major}")


def damaged_bitcode(major, folder, outcome=MESSAGE):
    """Bitcode with one bit flipped, in the IDs that follow a debug location's column."""
    text = (KNOWN_BUGS / "thinlto-a.ll").read_text().replace("ptr ", "i32* ")
    assemble = [tool("llvm-as", major), "-disable-verify", "-o", "-"]
    good, other = (
        subprocess.check_output(assemble, input=source.encode())
        for source in (text, text.replace("column: 53", "column: 52"))
    )
    start = max(at for at, (a, b) in enumerate(zip(good, other)) if a != b)
    path = folder / "damaged.bc"
    for bit in range(8 * start, 8 * start + 24):
        path.write_bytes((int.from_bytes(good, "little") ^ 1 << bit).to_bytes(len(good), "little"))
        read = subprocess.run(
            [tool("llvm-dis", major), path, "-o", "-"], capture_output=True, env=QUICK_CRASH
        )
        if outcome.encode() in read.stderr:
            yield path


def assert_names_the_reference(report, thinlto):
    (ref,) = report["forward_refs"]
    assert (ref["id"], ref["function"], ref["origin"]) == (8, "no_debug", SCOPE)
    assert ref["module"] == str(thinlto[2])
    assert (report["kind"], report["function"]["name"]) == ("fatal-error", "no_debug")
    assert report["message"].startswith(MESSAGE)


@pytest.mark.parametrize("engine", ["replay", pytest.param("none", marks=pytest.mark.extra)])
def test_run_stops_in_time(thinlto, tmp_path, engine):
    env, core = {**FAULT, "LLDB_HELPERS_ENGINE": engine}, tmp_path / "saved"
    done, report = run_report(thinlto, tmp_path, "--save-core", core, env=env)
    assert done.returncode == 134
    assert "LLVM ERROR: importFunctions failed" in done.stderr
    assert_names_the_reference(report, thinlto)
    assert_names_the_reference(core_report(core, env=env)[1], thinlto)


def test_the_watch_says_where_it_was_created(thinlto, tmp_path):
    with Lldb(env=FAULT) as lldb:
        lldb.ok("md-forward-refs --watch")
        assert "llvm-worker" in lldb.launch(*thinlto)
        lldb.ok("thread select 1")
        listed = lldb.ok("md-forward-refs")
        assert (
            f"1 unresolved metadata reference while reading @no_debug from {thinlto[2]}" in listed
        )
        assert re.search(rf"^8 +{SCOPE}$", listed, re.M)
        assert re.search(r"created in\n.*getMetadataFwdRefOrLoad \(MetadataLoader.cpp:\d+", listed)
        assert "BitcodeReader::parseFunctionBody (BitcodeReader.cpp:" in listed

        lldb.ok("crash-catch")
        assert "importFunctions failed" in lldb.resume()
        assert_names_the_reference(lldb.report(tmp_path), thinlto)
        assert "have been freed since" in lldb.ok("md-forward-refs")


def test_a_healthy_link_is_not_stopped(thinlto):
    with Lldb() as lldb:
        assert "there is no process" in lldb.type("md-forward-refs")
        lldb.ok("crash-catch")
        lldb.ok("md-forward-refs --watch")
        lldb.ok("breakpoint set -n parseFunctionBody")
        lldb.launch(*thinlto)
        assert "has no unresolved" in lldb.ok("md-forward-refs")
        lldb.ok("breakpoint delete --force " + re.findall(r"(\d+): name", lldb.ok("br list"))[0])
        assert "exited with status = 0" in lldb.resume()


def test_a_core_is_too_late(thinlto, tmp_path):
    core = kernel_core(thinlto, tmp_path, FAULT) or missing("this kernel leaves no core here")
    _, report = core_report(core)
    assert (report["forward_refs"], report["function"]) == ([], None)
    assert any("already freed" in warning for warning in report["warnings"])
    assert f"lldb-helpers run -- {thinlto[0]}" in report["next_steps"][0]
    with Lldb() as lldb:
        lldb.load_core(core, thinlto[0])
        assert re.match("error: .*already freed.*lldb-helpers run", lldb.type("md-forward-refs"))


@pytest.mark.parametrize("major", [14, 19, 22])
def test_stripped_releases_on_damaged_bitcode(major, tmp_path):
    path = next(damaged_bitcode(major, tmp_path))
    done, report = run_report([f"llvm-dis-{major}", path, "-o", "-"], tmp_path)
    assert (done.returncode, report["message"]) == (1, MESSAGE)
    (ref,) = report["forward_refs"]
    assert (ref["function"], ref["origin"], ref["module"]) == ("with_debug", SCOPE, str(path))


@pytest.mark.parametrize("major", [19, pytest.param(10, marks=pytest.mark.extra)])
def test_the_watch_needs_only_symbols(major, tmp_path):
    opt = builds.program("opt", "static") if major == 19 else old_opt(major)
    path = next(damaged_bitcode(major, tmp_path))
    with Lldb() as lldb:
        lldb.ok("md-forward-refs --watch")
        stop = lldb.launch(opt, "-disable-output", path)
    assert SCOPE in stop
    assert re.search(r"was created in\n(    .*\n)*    BitcodeReader::parseFunctionBody", stop)


def test_a_crash_on_a_reference_that_cannot_be_loaded(tmp_path):
    *_, data = (path.read_bytes() for path in damaged_bitcode(19, tmp_path, "PLEASE submit"))
    (tmp_path / "crashes.bc").write_bytes(data)
    report = report_from("core", ["llvm-dis-19", "crashes.bc"], tmp_path)
    assert (report["kind"], report["function"]["name"]) == ("segfault", "with_debug")
    assert [ref["origin"] for ref in report["forward_refs"]] == [
        SCOPE.replace("scope", "inlinedAt")
    ]


@pytest.mark.extra
def test_an_error_that_is_recovered_from_is_not_the_report(tmp_path):
    command = [program("tolerant-reader"), next(damaged_bitcode(19, tmp_path))]
    done, report = run_report(command, tmp_path)
    assert (done.returncode, report["kind"], report["forward_refs"]) == (0, "none", [])
    assert f"skipped: {MESSAGE}" in done.stderr
    _, report = run_report([*command, "something else"], tmp_path)
    assert (report["message"], report["forward_refs"]) == ("something else", [])

    command[1].write_bytes(command[1].read_bytes()[:200])
    with Lldb() as lldb:
        lldb.ok("crash-catch")
        assert "exited with status = 0" in lldb.launch(*command)

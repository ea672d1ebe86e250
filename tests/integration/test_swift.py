"""A real, stripped swift-frontend behind swiftc, and a program that it built."""

import re
import shutil
import subprocess

import pytest
from support.bisecting import suggested
from support.crashes import core_report, make_core, report_from, run_report
from support.next_lines import next_lines, paste
from support.session import Lldb
from support.swift import swift_frontend, swiftc
from support.tools import ROOT, environment, run_cli

pytestmark = pytest.mark.extra
INPUTS, BISECT_INPUTS = ROOT / "tests/swift_inputs", ROOT / "tests/bisect_inputs"


def verifying(name):
    return [swiftc(), "-Xfrontend", "-sil-verify-all", "-emit-sil", INPUTS / name, "-o", "out.sil"]


def stderr_of(command, folder):
    quiet = environment(LLVM_DISABLE_SYMBOLIZATION="1")
    script = ["sh", "-c", 'ulimit -c 0; exec "$@"', "-", *command]
    return subprocess.run(script, cwd=folder, env=quiet, capture_output=True, text=True).stderr


def as_swiftc_prints(name, printed):
    """The last definition of a function in the compiler's output."""
    *_, text = re.findall(
        rf"^sil [^\n]*@{re.escape(name)} : [^\n]*{{$.*?^}} // end sil function [^\n]*\n",
        printed,
        re.M | re.S,
    )
    return text


def marked_lines(text):
    return [line.lstrip("> ").partition("//")[0].strip() for line in re.findall(" *>>.*", text)]


@pytest.mark.parametrize(
    ("name", "function", "marked"),
    [
        ("wrong_return.sil", "$s4main5wrongSiyF", ["return %0 : $Builtin.Int64"]),
        ("consumed_twice.sil", "twice", ["destroy_value %0 : $Box"] * 2),
        ("uninitialized.sil", "uninitialized", ["%1 = load [take] %0 : $*String"]),
    ],
)
def test_the_sil_verifier_live_and_from_a_core(name, function, marked, tmp_path):
    unverified = [swiftc(), "-emit-silgen", "-Xfrontend", "-sil-verify-none", INPUTS / name]
    expected = as_swiftc_prints(function, subprocess.check_output(unverified, text=True))
    done, live = run_report(verifying(name), tmp_path)
    own_output, _, live_text = done.stderr.partition("SIL verifier failure in")
    assert re.search(rf"(^|: ){re.escape(live['message'])}$", own_output, re.M)
    after, dead = core_report(make_core(verifying(name), tmp_path))
    for report, text in (live, live_text), (dead, after.stdout):
        assert (report["kind"], report["message"]) == ("sil-verifier", live["message"])
        assert (report["signature"], report["warnings"]) == (live["signature"], [])
        record, [finding] = report["function"], report["findings"]
        assert (record["name"], record["confidence"]) == (function, "certain")
        assert (record["language"], record["ir"], record["ir_complete"]) == ("sil", expected, True)
        assert record["source"].startswith(f"{INPUTS / name}:")
        assert marked[0] in expected.split("\n")[finding["line"] - 1]
        assert marked_lines(text) == marked


@pytest.mark.parametrize("engine", ["replay", "emulator"])
def test_ir_dump_on_a_core(engine, tmp_path):
    """The first search is made here, with a cache of its own."""
    unverified = [swiftc(), "-emit-silgen", "-Xfrontend", "-sil-verify-none"]
    module = subprocess.check_output([*unverified, INPUTS / "consumed_twice.sil"], text=True)
    core = make_core(verifying("consumed_twice.sil"), tmp_path)
    variables = {"LLDB_HELPERS_ENGINE": engine, "XDG_CACHE_HOME": str(tmp_path / "cache")}
    with Lldb(cwd=tmp_path, env=variables) as lldb:
        lldb.load_core(core, swift_frontend())
        assert "Searching swift-frontend" in lldb.ok("ir-dump")
        current = lldb.ok("ir-dump")
        assert "Warning" not in current
        assert marked_lines(current) == ["destroy_value %0 : $Box"] * 2
        assert as_swiftc_prints("twice", module) in current.replace(">>", "")
        assert lldb.ok("ir-dump @twice") == current
        assert as_swiftc_prints("fine", module) in lldb.ok("ir-dump @fine")
        assert "the module has no function @absent" in lldb.type("ir-dump @absent")
        lldb.ok("ir-dump --module -o all.sil")
        for name in ("fine", "twice"):
            assert as_swiftc_prints(name, module) in (tmp_path / "all.sil").read_text()


def test_the_printer_to_stderr(tmp_path):
    """It serves a build that has no copy of the inline one, whose clue is taken away here."""
    expected = as_swiftc_prints(
        "uninitialized", stderr_of(verifying("uninitialized.sil"), tmp_path)
    )
    with Lldb(cwd=tmp_path, env={"XDG_CACHE_HOME": str(tmp_path / "cache")}) as lldb:
        lldb.load_core(make_core(verifying("uninitialized.sil"), tmp_path), swift_frontend())
        lldb.ok("script from lldb_helpers.subjects.swift import routines as r")
        lldb.ok("script r.PRINT_FUNCTION = r.PRINT_FUNCTION._replace(clue=None)")
        assert "for swift::SILFunction::dump" in lldb.ok("ir-dump -o out.sil")
    assert as_swiftc_prints("uninitialized", (tmp_path / "out.sil").read_text()) == expected


def test_ir_dump_in_a_live_process_on_a_terminal(tmp_path):
    """There the printer writes in colour."""
    frontend = [swift_frontend(), "-frontend", "-sil-verify-all", "-emit-sil"]
    frontend += [INPUTS / "wrong_return.sil", "-module-name", "main", "-parse-stdlib"]
    expected = as_swiftc_prints("$s4main5wrongSiyF", stderr_of(frontend, tmp_path))
    with Lldb(cwd=tmp_path) as lldb:
        lldb.ok("settings set target.env-vars TERM=xterm")
        lldb.launch(*frontend)
        assert marked_lines(lldb.ok("ir-dump")) == ["return %0 : $Builtin.Int64"]
        function = lldb.report(tmp_path)["function"]
        assert (function["ir"], function["demangled"]) == (expected, "main.wrong() -> Swift.Int")
        lldb.ok("script import lldb_helpers")
        script = "with lldb_helpers.inspect(lldb.frame) as it: print(it.function)"
        assert "None" in lldb.ok(f"script exec({script!r})")


@pytest.mark.parametrize("engine", ["replay", "emulator"])
def test_optimised_sil_and_a_pass_that_only_notices_the_damage(engine, tmp_path):
    """A function's effects are printed by the part of the compiler that is written in Swift."""
    command = [swiftc(), "-O", "-emit-sil", BISECT_INPUTS / "hidden_take.sil", "-o", "out.sil"]
    done, report = run_report(command, tmp_path, env={"LLDB_HELPERS_ENGINE": engine})
    assert report["function"]["ir"] == as_swiftc_prints("hidden", done.stderr)
    assert "\n[global: " in report["function"]["ir"]
    assert f'noticed by pass "{report["pass"]}"; an earlier pass' in done.stderr


def test_an_ownership_error_and_its_bundle(tmp_path):
    source = shutil.copy(INPUTS / "consumed_twice.sil", tmp_path / "it's twice.sil")
    command = [*verifying(source), "-module-name", "main"]
    done, report = run_report(command, tmp_path, "--bundle", "b")
    assert (report["kind"], report["function"]["name"]) == ("sil-verifier", "twice")
    assert f"Begin Error in Function: 'twice'\n{report['message']}\n" in done.stderr
    assert (tmp_path / "b/at-failure.sil").read_text() == report["function"]["ir"]
    assert (report["reproduces"], report["bundle"]["sources"]) == (True, [source.name])
    source.unlink()
    (tmp_path / "b").rename(tmp_path / "moved")
    assert report["message"] in stderr_of(["moved/repro.sh"], tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["moved", "run.json"]
    [step] = next_lines(run_cli("reduce", tmp_path / "moved").stdout)
    assert report["message"] in paste(step).stderr


def test_the_bundle_of_a_core_whose_source_has_changed_or_gone(tmp_path):
    source = shutil.copy(INPUTS / "uninitialized.sil", tmp_path / "input.sil")
    core = make_core(verifying(source), tmp_path)
    assert core_report(core, "--bundle", tmp_path / "same")[1]["reproduces"] is True
    shutil.copy(INPUTS / "wrong_return.sil", source)
    assert core_report(core, "--bundle", tmp_path / "changed")[1]["reproduces"] is False
    source.unlink()
    done, report = core_report(core, "--bundle", tmp_path / "gone")
    assert report["reproduces"] is False and f"its source {source} is gone" in done.stdout
    assert not (tmp_path / "gone/repro.sh").exists()


def test_a_failure_in_the_type_checker_of_a_job_with_lists_of_files(tmp_path):
    """The stack entries that show the lists are on the heap."""
    (tmp_path / "main.swift").write_text("let forbidden = one()\n")
    (tmp_path / "one.swift").write_text("func one() -> Int { 1 }\n")
    command = [swiftc(), "-c", "main.swift", "one.swift", "-driver-filelist-threshold=0"]
    command += ["-Xfrontend", "-debug-forbid-typecheck-prefix", "-Xfrontend", "forbidden"]
    done, report = run_report(command, tmp_path, "--bundle", "b")
    assert report["function"] is None
    assert f".\t{report['stack_entries'][-1]}\n" in done.stderr
    assert report["reproduces"] is True
    assert sorted(report["bundle"]["sources"]) == ["main.swift", "one.swift"]


def test_crash_in_a_sil_pass(tmp_path):
    command = [swiftc(), "-O", "-c", "-parse-as-library", BISECT_INPUTS / "sentinel.swift"]
    command += ["-Xfrontend", "-external-pass-pipeline-filename"]
    command += ["-Xfrontend", BISECT_INPUTS / "crashing_pipeline.yaml"]
    command += ["-Xllvm", "-bug-reducer-tester-target-func=sentinel"]
    command += ["-Xllvm", "-bug-reducer-tester-failure-kind=opt-crasher"]
    done, report = run_report(command, tmp_path)
    printed = stderr_of([*command, "-Xllvm", "-sil-print-on-error"], tmp_path)
    assert report["function"]["ir"] == as_swiftc_prints("caller", printed)
    assert report["kind"] != "sil-verifier"
    assert (report["pass"], report["function"]["name"]) == ("BugReducerTester", "caller")
    assert report["function"]["source"].endswith("sentinel.swift:3")
    (step,) = next_lines(done.stderr)
    assert report["next_steps"] == [step] and " && lldb-helpers bisect -- " in step
    answer = paste(step).stdout
    assert answer.startswith("BugReducerTester fails on @caller\n") and "\\x00" not in answer
    assert "Found the target!" in paste(suggested(answer)).stderr


def test_every_function_of_a_program_from_a_core(tmp_path):
    """Printing these binds symbols, through tables of a relocated program that the core lacks."""
    command = [swiftc(), "-O", "-emit-sil", INPUTS / "bad_reference.swift", "-o", "out.sil"]
    command += ["-Xfrontend", "-external-pass-pipeline-filename"]
    command += ["-Xfrontend", BISECT_INPUTS / "crashing_pipeline.yaml"]
    command += ["-Xllvm", "-bug-reducer-tester-target-func=fflush"]
    command += ["-Xllvm", "-bug-reducer-tester-failure-kind=opt-crasher"]
    printed = stderr_of([*command, "-Xllvm", "-sil-print-module-on-error"], tmp_path)
    with Lldb(cwd=tmp_path) as lldb:
        lldb.load_core(make_core(command, tmp_path), swift_frontend())
        assert "only part" not in lldb.ok("ir-dump --module -o all.sil")
    ours = (tmp_path / "all.sil").read_text()
    names = re.findall(r"^} // end sil function '(.*)'", printed, re.M)
    assert len(names) > 10
    for name in names:
        assert as_swiftc_prints(name, ours) == as_swiftc_prints(name, printed)


def compiling(name, *options):
    return [swiftc(), "-c", "-parse-as-library", INPUTS / name, "-o", "out.o", *options]


@pytest.mark.parametrize("source", ["live", "core"])
@pytest.mark.parametrize(
    ("name", "kind", "options", "demangled"),
    [
        ("unselectable.swift", "isel", ["-O", "-wmo", "-num-threads", "2"], "out.step("),
        ("variable_hint.swift", "assertion", [], "out.count("),
        ("misplaced_guard.swift", "verifier", [], "out.guardSlot("),
    ],
)
def test_llvms_half(source, name, kind, options, demangled, tmp_path):
    command = compiling(name, *options, "-module-name", "out")
    report = report_from(source, command, tmp_path)
    function = report["function"]
    assert (report["kind"], report["warnings"]) == (kind, [])
    assert (function["language"], function["confidence"]) == ("llvm-ir", "certain")
    assert function["demangled"].startswith(demangled)
    printing = "-print-before-all" if kind == "verifier" else "-print-isel-input"
    assert function["ir"] in stderr_of([*command, "-Xllvm", printing], tmp_path)


@pytest.fixture(scope="module")
def bad_reference(tmp_path_factory):
    built = tmp_path_factory.mktemp("swift") / "bad_reference"
    subprocess.run([swiftc(), "-O", INPUTS / "bad_reference.swift", "-o", built], check=True)
    return built


@pytest.mark.parametrize(
    ("source", "action", "pointer"),
    [
        ("live", "release", "dead0000"),
        ("core", "retain", "dead0000"),
        ("live", "retain", "4141414141414140"),  # the CPU reports no address for it
    ],
)
def test_bad_reference(source, action, pointer, bad_reference, tmp_path):
    command = [str(bad_reference), action, pointer]
    report = report_from(source, command, tmp_path)
    assert report["message"] == f"swift_{action} was given bad pointer 0x{pointer}"
    assert report["function"]["name"] == f"$s13bad_reference{len(action)}{action}yySuF"
    [step] = report["next_steps"]
    assert "swiftc" not in step  # without -g, nothing tells what it was built from


def test_release_of_an_overwritten_object(bad_reference, tmp_path):
    """The fault is in the runtime's unnamed functions, to which swift_release has jumped."""
    done, report = run_report([bad_reference, "release", "overwritten"], tmp_path)
    pointer = done.stdout.strip()
    assert report["message"].startswith(f"swift_release was given bad pointer 0x{pointer}, to an")
    function = report["function"]
    assert function["demangled"] == "bad_reference.release(Swift.UInt) -> ()"
    assert function["confidence"] == "certain"

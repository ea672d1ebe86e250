"""`reduce` on the bundles of a real swift-frontend's failures."""

import codecs
import json
import re
import shutil
import signal
import subprocess

import pytest
from support.crashes import run_report
from support.next_lines import next_lines, paste
from support.swift import swiftc
from support.tools import CLI, ROOT, environment, run_cli

from lldb_helpers.bundle.folder import read_bundle
from lldb_helpers.bundle.reduce.swift.judge import judge_for

pytestmark = pytest.mark.extra
BISECT_INPUTS = ROOT / "tests/bisect_inputs"
RESULT = "reduced/swift-sources"

# Without @twice, the verifier says the same of @decoy_twice.
SIL = """\
sil_stage raw
import Builtin
import Swift
class Box {}
struct Decoy { var a: Int }
sil @decoy_declared : $@convention(thin) () -> ()
sil [ossa] @decoy_fine : $@convention(thin) (@owned Box) -> () {
bb0(%0 : @owned $Box):
  destroy_value %0 : $Box
  %r = tuple ()
  return %r : $()
} // end sil function 'decoy_fine'

sil [ossa] @twice : $@convention(thin) (@owned Box) -> () {
bb0(%0 : @owned $Box):
  %f = function_ref @decoy_declared : $@convention(thin) () -> ()
  %unused = apply %f() : $@convention(thin) () -> ()
  destroy_value %0 : $Box
  destroy_value %0 : $Box
  %r = tuple ()
  return %r : $()
}

sil [ossa] @decoy_twice : $@convention(thin) (@owned Box) -> () {
bb0(%0 : @owned $Box):
  destroy_value %0 : $Box
  destroy_value %0 : $Box
  %r = tuple ()
  return %r : $()
}
"""
REDUCED_SIL = """\
class Box {}
sil [ossa] @twice : $@convention(thin) (@owned Box) -> () {
bb0(%0 : @owned $Box):
  destroy_value %0 : $Box
  destroy_value %0 : $Box
  %r = tuple ()
  return %r : $()
}
"""
SWIFT = {
    "main code.swift": '''\
// A decoy, with a brace: {
public struct Holder {
  public var decoyMember = "}"
  @inline(never) @_silgen_name("caller")
  public func caller() {
    let decoyText = """
      }
      """
    sentinel()
    if decoyText.isEmpty {
      decoyCalled()
    }
    else { decoyCalled(); decoyCalled() }
  }
  @inline(never)
  public func decoyMethod() -> Int {
    1
      + 2
  }
}
#if os(Linux)
public func decoyOnLinux() {}
#endif
''',
    "callee.swift": """\
@inline(never) public func decoyCalled() {}
@inline(never) @_silgen_name("sentinel") public func sentinel() { print(1) }
""",
    "unused.swift": "public enum DecoyKind { case one, two }\n",
}


def bundle_of(sources, options, folder):
    """The bundle of a compile, and the `Next:` line that came with it."""
    for name, text in sources.items():
        (folder / name).write_text(text)
    command = [swiftc(), "-module-name", "m", *(folder / name for name in sources), *options]
    done, report = run_report(command, folder, "--bundle", "it's a bug")
    assert report["reproduces"] is True
    return folder / "it's a bug", next_lines(done.stderr)[-1]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def pasted_from_markdown(bundle):
    markdown = (bundle / "report.md").read_text()
    command = re.search(r"## To reproduce\n\n```sh\n(.*)", markdown)[1]
    program = json.loads((bundle / "report.json").read_text())["bundle"]["program"]
    assert command.startswith(f"cd {RESULT} && swift-frontend ")
    command = command.replace("swift-frontend", program, 1)
    return paste(f'ulimit -c 0; cd "$BUNDLE" && {command}', {"BUNDLE": str(bundle)})


@pytest.fixture(scope="module")
def stored_sil_bundle(tmp_path_factory):
    options = ["-Xfrontend", "-sil-verify-all", "-emit-sil", "-o", "out.sil"]
    return bundle_of({"input.sil": SIL}, options, tmp_path_factory.mktemp("sil"))[0]


@pytest.fixture
def sil_bundle(stored_sil_bundle, tmp_path):
    return shutil.copytree(stored_sil_bundle, tmp_path / "bug")


@pytest.mark.parametrize("is_from_windows", [False, True])
def test_sil_keeps_the_function_that_was_blamed(sil_bundle, is_from_windows):
    if is_from_windows:
        for name in ("swift-sources/input.sil", "repro.sh", "report.md"):
            path = sil_bundle / name
            path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    script, sources = (sil_bundle / "repro.sh").read_bytes(), contents(sil_bundle / "swift-sources")
    done = run_cli("reduce", sil_bundle)
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    assert contents(sil_bundle / RESULT) == {"input.sil": REDUCED_SIL.encode()}
    assert done.stdout.startswith(
        f"{sil_bundle / RESULT}: 8 lines, {len(REDUCED_SIL)} bytes "
        f"(from 30 lines, {len(SIL)} bytes)\n  // input.sil\n  class Box {{}}\n"
    )
    assert next_lines(done.stdout) == [f"sh {sil_bundle}/reduced/repro.sh"]
    for ran in paste(next_lines(done.stdout)[0]), pasted_from_markdown(sil_bundle):
        assert "Begin Error in Function: 'twice'\nFound over consume?!" in ran.stderr
    assert f"```sil\n// input.sil\n{REDUCED_SIL}```" in (sil_bundle / "report.md").read_text()
    assert (sil_bundle / "repro.sh").read_bytes() == script
    assert contents(sil_bundle / "swift-sources") == sources


def test_the_same_complaint_of_another_function_is_another_failure(sil_bundle):
    judge = judge_for(*read_bundle(sil_bundle), sil_bundle)
    assert judge.accepts({"input.sil": REDUCED_SIL})
    assert not judge.accepts({"input.sil": REDUCED_SIL.replace("@twice", "@other")})
    assert not judge.accepts({"input.sil": REDUCED_SIL.replace("class Box {}", "")})


def test_a_pass_that_crashes_on_several_files_of_swift(tmp_path):
    options = ["-O", "-wmo", "-c", "-parse-as-library"]
    options += ["-Xfrontend", "-external-pass-pipeline-filename"]
    options += ["-Xfrontend", BISECT_INPUTS / "crashing_pipeline.yaml"]
    options += ["-Xllvm", "-bug-reducer-tester-target-func=sentinel"]
    options += ["-Xllvm", "-bug-reducer-tester-failure-kind=opt-crasher"]
    bundle, step = bundle_of(SWIFT, options, tmp_path)
    done = paste(step)
    assert done.returncode == 0, done.stderr
    reduced = contents(bundle / RESULT)
    assert reduced.keys() == SWIFT.keys() and reduced["unused.swift"] == b""
    assert b"decoy" not in b"".join(reduced.values()).lower()
    assert "\n  // empty: unused.swift\n" in done.stdout
    stderr = paste(next_lines(done.stdout)[0]).stderr
    assert '"BugReducerTester" on SILFunction "@caller"' in stderr


@pytest.mark.parametrize("colour", ["-no-color-diagnostics", "-color-diagnostics"])
def test_a_crash_of_the_type_checker_gets_no_error_before_it(tmp_path, colour):
    source = """\
func needed() -> Int { 1 }
func first() {
  let decoyValue = 2
  let value = needed()
  let forbidden = [value, 0].count
}
func decoy() {
  let forbidden = 3
}
"""
    options = ["-c", "-Xfrontend", "-debug-forbid-typecheck-prefix", "-Xfrontend", "forbidden"]
    bundle, step = bundle_of({"main.swift": source}, [*options, "-Xfrontend", colour], tmp_path)
    done = paste(step)
    assert done.returncode == 0, done.stderr
    reduced = (bundle / RESULT / "main.swift").read_text()
    assert "func first" in reduced and "func needed" in reduced and "decoy" not in reduced
    assert "forbidden typecheck occurred" in paste(next_lines(done.stdout)[0]).stderr
    # With this error it crashes alike, and by default the crash hides the error.
    judge = judge_for(*read_bundle(bundle), bundle)
    assert not judge.accepts({"main.swift": source.replace("= 2", "= undeclared")})


def test_the_bundle_of_a_bisection(tmp_path):
    decoy = "sil @decoy : $() -> () {\nbb0:\n  %0 = tuple ()\n  return %0 : $()\n}\n"
    (tmp_path / "input.sil").write_text((BISECT_INPUTS / "hidden_take.sil").read_text() + decoy)
    command = [swiftc(), "-O", "-emit-sil", "input.sil", "-o", "out.sil"]
    found = run_cli("bisect", "--bundle", "bug", "--", *command, cwd=tmp_path)
    done = paste(next_lines(found.stdout)[-1])
    assert done.returncode == 0, done.stderr
    reduced = (tmp_path / "bug" / RESULT / "input.sil").read_text()
    assert "address_to_pointer" in reduced and "decoy" not in reduced
    assert "memory lifetime failure in @hidden" in paste(next_lines(done.stdout)[0]).stderr


def test_an_interrupt_keeps_the_smallest_so_far_and_the_next_run_goes_on(sil_bundle):
    script = sil_bundle / "repro.sh"
    whole_script = script.read_text()
    # The trial after the first that fails without @decoy_twice presses Ctrl-C.
    script.write_text(
        whole_script.replace("\nwork=", '\n[ -e "$GAINED" ] && kill -INT $PPID\nwork=')
        + """status=$?
[ $status -gt 128 ] && grep -q @twice input.sil && ! grep -q decoy_twice input.sil && : > "$GAINED"
exit $status
"""
    )
    stopped = subprocess.run(
        [*CLI, "reduce", sil_bundle],
        env=environment(GAINED=str(sil_bundle.parent / "gained")),
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        timeout=180,
    )
    assert stopped.returncode == 128 + signal.SIGINT, stopped.stderr
    so_far = (sil_bundle / RESULT / "input.sil").read_text()
    assert "decoy_twice" not in so_far and "decoy_fine" in so_far
    assert f"{sil_bundle / RESULT} is the smallest so far: {len(so_far)} bytes" in stopped.stderr
    assert so_far.strip() in (sil_bundle / "report.md").read_text()

    script.write_text(whole_script)
    done = paste(next_lines(stopped.stderr)[0])
    assert "going on from reduced/" in done.stderr
    assert contents(sil_bundle / RESULT) == {
        "input.sil": REDUCED_SIL.encode(),
        "input.1.sil": so_far.encode(),
    }
    markdown = (sil_bundle / "report.md").read_text()
    assert markdown.count("<details>") == 1 and REDUCED_SIL in markdown


def refusal(bundle):
    done = run_cli("reduce", bundle)
    assert done.returncode != 0 and len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


def test_sources_that_are_gone_or_fail_otherwise(sil_bundle):
    source = sil_bundle / "swift-sources/input.sil"
    source.write_text("not SIL\n")
    assert "does not reproduce the failure" in refusal(sil_bundle)
    source.unlink()
    assert f"{source} is missing" in refusal(sil_bundle)
    report = sil_bundle / "report.json"
    report.write_text(report.read_text().replace('"input.sil"', '"../report.md"'))
    assert "is damaged" in refusal(sil_bundle)
    assert not (sil_bundle / "reduced").exists()


def test_the_result_is_not_written_through_a_link(sil_bundle):
    (sil_bundle / "reduced").symlink_to(".")
    assert "is a link or a file" in refusal(sil_bundle)
    assert contents(sil_bundle / "swift-sources") == {"input.sil": SIL.encode()}

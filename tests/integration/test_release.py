"""The product as users get it: installed elsewhere, and under other debuggers."""

import json
import os
import select
import subprocess
import sys
from pathlib import Path

import pytest
from support.blaming import blame
from support.builds import compiler, program
from support.busy import started
from support.cases import KNOWN_BUGS, copy_case, unnumbered
from support.crashes import core_report, make_core, run_report
from support.faults import c_program, faulty_opt
from support.session import Lldb, lldb_path
from support.specimens import SPECIMENS
from support.tools import ROOT, environment, require, run_cli

from lldb_helpers.base.cache import cache_folder

pytestmark = pytest.mark.extra
CASE = "verifier-slp-pipeline-22"


@pytest.fixture(scope="module")
def crash(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crash")
    case = copy_case(CASE, folder)
    return case, make_core(case["command"], folder)


def assert_explained(report, core):
    assert unnumbered(report["function"]["ir"]) == unnumbered(
        core.with_name("crash-ir.txt").read_text()
    )


def wheel(folder):
    build = [sys.executable, "-m", "build", "--outdir", folder / "dist", ROOT]  # by way of an sdist
    subprocess.run(build, check=True, capture_output=True)
    return next((folder / "dist").glob("*.whl"))


@pytest.mark.parametrize("source", [wheel, lambda _: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"])
def test_installed_copy_explains_a_core(source, crash, tmp_path):
    _, core = crash
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "-q", source(tmp_path)], check=True)
    env = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache")}  # so that it builds the helper
    explain = [venv / "bin/lldb-helpers", "core", "--json", "report.json", core]
    subprocess.run(explain, cwd=tmp_path, env=env, check=True, capture_output=True)
    assert_explained(json.loads((tmp_path / "report.json").read_text()), core)

    [package] = venv.glob("lib/*/site-packages/lldb_helpers")
    assert (package / "py.typed").exists()
    with Lldb(cwd=tmp_path, imports=False) as lldb:
        lldb.ok(f"command script import {package}")
        lldb.load_core(core, require("opt-22"))
        assert "@settle (certain" in lldb.ok("verifier-culprit")


def test_cli_on_python_39(crash, tmp_path):
    case, core = crash
    cli = [require(cache_folder() / "python-3.9/bin/python"), "-m", "lldb_helpers"]
    for arguments, status in [
        (["core", "--bundle", tmp_path / "bundle", core], 0),
        (["run", "--on-failure", "--", *case["command"]], 134),
        (["triage", core], 0),
        (["bisect", "--", *case["command"]], 0),
        (["blame", "--", *case["command"]], 0),
        (["reduce", tmp_path / "bundle"], 0),
    ]:
        done = subprocess.run(
            [*cli, *arguments], cwd=core.parent, env=environment(), capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        assert "settle" in done.stdout + done.stderr


# lldb 16 is Debian 11's, which embeds Python 3.9.
@pytest.fixture(params=[16, 18, 21, 22])
def other_lldb(request):
    return require(cache_folder() / f"lldb-{request.param}/bin/lldb")


@pytest.fixture(
    scope="module",
    params=["machine-code", "lto", "sil", "mlir-segfault", "clang-sema", "aarch64-qemu"],
)
def specimen(request, tmp_path_factory):
    return SPECIMENS[request.param](tmp_path_factory.mktemp("specimen"))


def test_cli_with_another_lldb(other_lldb, crash, tmp_path):
    case, core = crash
    assert_explained(core_report(core, "--lldb", other_lldb)[1], core)
    copy_case(CASE, tmp_path)
    for engine in ("replay", "expr"):
        env = {"LLDB": other_lldb, "LLDB_HELPERS_ENGINE": engine}
        assert_explained(run_report(case["command"], tmp_path, env=env)[1], core)


def test_verifier_story_with_another_lldb(other_lldb):
    with Lldb(debugger=other_lldb) as lldb:
        lldb.ok("verifier-culprit")
        assert "in @set_ddrb (certain" in lldb.launch(program("avr-frontend", "debug"))
        assert lldb.ok("ir-dump &RI").strip() == "ret void"
        assert "ret in @set_ddrb" in lldb.ok("frame variable RI")
        assert "in @set_portb (certain" in lldb.resume()
        assert "6 broken functions" in lldb.ok("verifier-culprit")


def test_dag_and_worklist_stories_with_another_lldb(other_lldb):
    with Lldb(debugger=other_lldb, cwd=KNOWN_BUGS, env={"DEMO_FAULT": "rauw"}) as lldb:
        lldb.ok("crash-catch")
        lldb.launch(compiler("llc", ours=True), "dag-rauw.ll", "-o", "/dev/null")
        assert "DELETED_NODE" in lldb.ok("sdnode")
        assert "sdiv" in lldb.ok("dag-dump")
        lldb.ok("process kill")
        lldb.launch(compiler("opt-dangling-sroa"), "-passes=sroa", "-S", "sroa-crash.ll")
        assert any(state in lldb.ok("dead-insts").lower() for state in ("dangling", "unlinked"))


def test_every_subjects_core_with_another_lldb(other_lldb, specimen):
    _, report = core_report(specimen.core, *specimen.options)
    _, other = core_report(specimen.core, *specimen.options, "--lldb", other_lldb)
    assert other["function"]["name"] == specimen.function
    for field in ("kind", "pass", "function", "findings", "location", "signature"):
        assert other[field] == report[field]


def test_stepping_with_another_lldb(other_lldb):
    with Lldb(debugger=other_lldb) as lldb:
        lldb.ok("pass-break sroa @g")
        command = [require("opt-19"), "-passes=sroa", KNOWN_BUGS / "sroa-silent.ll"]
        assert "sroa is about to run on @g" in lldb.launch(*command, "-disable-output")
        lldb.ok("ir-watch %live")
        assert "sroa erased it\n  %live = load" in lldb.resume()
        assert "-  ret i32 %live" in lldb.ok("ir-diff")


def test_blame_with_another_lldb(other_lldb):
    answer = blame(faulty_opt("break-dominance"), "--lldb", other_lldb)["culprit"]
    assert (answer["symbol"], answer["confidence"]) == ("BreakDominancePass::run", "certain")


def test_a_prompt_at_the_failure_with_another_lldb(other_lldb, crash):
    case, core = crash
    for arguments in (["core", "--debug", core], ["run", "--debug", "--", *case["command"]]):
        env, typed = {"LLDB": other_lldb}, "ir-dump @settle -o dumped.ll\n"
        run_cli(*arguments, cwd=core.parent, env=env, input=typed)
        dumped = core.with_name("dumped.ll")
        assert_explained({"function": {"ir": dumped.read_text()}}, core)
        dumped.unlink()


@pytest.mark.parametrize(("earlier", "status"), [(8, 0), (40, 2)])
def test_a_minidump_that_lldb_22_saves_at_a_breakpoint(earlier, status, tmp_path):
    """It has the number of the breakpoint's site where a signal would be."""
    program = c_program(tmp_path, "int main(void) {" + 'asm("nop");' * 50 + "}")
    steps = ["b main", "run"]
    steps += [f"breakpoint set -a `$pc + {offset}`" for offset in range(earlier + 1, 0, -1)]
    steps += ["continue", "process save-core --plugin-name=minidump --style full dump"]
    lldb = [require(cache_folder() / "lldb-22/bin/lldb"), "-x", "-b", program]
    options = [word for step in steps for word in ("-o", step)]
    subprocess.run([*lldb, *options], cwd=tmp_path, check=True, capture_output=True)
    done = run_cli("core", tmp_path / "dump")
    assert done.returncode == status
    assert "the breakpoint at which" in done.stderr if status else "No failure" in done.stdout


def test_a_hang_with_another_lldb(other_lldb, tmp_path):
    case = copy_case("hang-instcombine-freeze-22", tmp_path)
    with started(case["command"], tmp_path, after_cpu_seconds=0.5) as process:
        done = run_cli("attach", "--json", "-", "--lldb", other_lldb, process.pid)
    report = json.loads(done.stdout)
    assert (report["pass"], report["function"]["name"]) == (case["pass"], case["function"])


class Editor:
    """The client's side of the Debug Adapter Protocol."""

    def __init__(self, adapter):
        self.adapter, self.sequence, self.messages = adapter, 0, []

    def send(self, command, **arguments):
        self.sequence += 1
        request = {"seq": self.sequence, "type": "request", "command": command}
        body = json.dumps({**request, "arguments": arguments}).encode()
        self.adapter.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        return self.sequence

    def wait(self, wanted):
        while not (found := next(filter(wanted, self.messages), None)):
            assert select.select([self.adapter.stdout], [], [], 120)[0], self.messages
            size, body = int(self.adapter.stdout.readline().split()[1]), b""
            self.adapter.stdout.readline()
            while len(body) < size:
                body += self.adapter.stdout.read(size - len(body))
            self.messages.append(json.loads(body))
        return found

    def ask(self, command, **arguments):
        sent = self.send(command, **arguments)
        return self.wait(lambda message: message.get("request_seq") == sent)


@pytest.mark.parametrize("request_name", ["launch", "attach"])
@pytest.mark.parametrize("release", ["usual", 22])
def test_lldb_dap(release, request_name, crash):
    case, core = crash
    lldb = lldb_path() if release == "usual" else cache_folder() / f"lldb-{release}/bin/lldb"
    path = require(Path(lldb).resolve().with_name("lldb-dap"))
    start = {"program": require(case["command"][0]), "cwd": str(core.parent)}
    start["initCommands"] = [f"command script import {ROOT / 'lldb_helpers'}", "crash-catch"]
    start.update(
        {"args": case["command"][1:]} if request_name == "launch" else {"coreFile": str(core)}
    )
    with subprocess.Popen(
        [path], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as adapter:
        try:
            editor = Editor(adapter)
            editor.ask("initialize", adapterID="lldb-dap")
            editor.send(request_name, **start)
            editor.wait(lambda message: message.get("event") == "initialized")
            editor.ask("configurationDone")
            editor.wait(lambda message: message.get("event") == "stopped")
            answer = editor.ask("evaluate", expression="`crash-explain", context="repl")
            assert "IR verifier failure in @settle (certain" in answer["body"]["result"]
            assert "\x1b" not in answer["body"]["result"]
            if request_name == "launch":  # the stop itself prints the report in the console
                editor.wait(
                    lambda m: m.get("event") == "output" and "@settle" in m["body"]["output"]
                )
            editor.send("disconnect", terminateDebuggee=True)
            adapter.wait(30)
        finally:
            adapter.kill()

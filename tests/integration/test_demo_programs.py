"""The programs that the other tests debug fail as advertised, and only then."""

import importlib
import re
import resource
import subprocess
import sys
from signal import SIGABRT, SIGFPE, SIGILL, SIGSEGV

import pytest
from support.builds import FLAVOURS, VICTIM, VICTIM_C, compiler, faulty_passes, program
from support.cases import KNOWN_BUGS
from support.tools import ROOT, environment, require


def run(*command, cwd=None, **variables):
    return subprocess.run(
        command,
        cwd=cwd,
        env=environment(LLVM_DISABLE_SYMBOLIZATION="1", **variables),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
        capture_output=True,
        errors="replace",
        timeout=60,
    )


def output(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def ours(name):
    return compiler(name, ours=True)


@pytest.mark.parametrize("flavour", [*FLAVOURS, "optimized"])
def test_avr_frontend_breaks_six_functions(flavour):
    result = run(program("avr-frontend", flavour))
    assert result.returncode == -SIGABRT
    assert result.stderr.count("Function return type does not match") == 6
    assert "Broken module found" in result.stderr


@pytest.mark.parametrize("flavour", FLAVOURS)
@pytest.mark.parametrize(
    ("name", "signal", "message"),
    [
        ("bad-cast", SIGABRT, "argument of incompatible type"),
        ("unreachable", SIGABRT, "no cost for this operator"),
        ("fatal-handler", SIGABRT, "internal compiler error: this target has no xor"),
        ("machine-pass", SIGSEGV, "Tally Machine Instructions"),
    ],
)
def test_program_fails_on_the_victim(name, signal, message, flavour):
    result = run(program(name, flavour), VICTIM)
    assert result.returncode == -signal
    assert message in result.stderr
    assert re.search("on function .@?victim", result.stderr)


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_sentinel_list_traps(flavour):
    assert run(program("sentinel-list", flavour)).returncode == -SIGILL


@pytest.fixture(params=["plugin", "debug", "static", "stripped"])
def faulty_opt(request):
    if request.param == "plugin":
        return [require("opt-19"), f"-load-pass-plugin={faulty_passes()}"]
    return [ours("opt") if request.param == "debug" else program("opt", request.param)]


def test_faulty_passes_fail_on_the_victim_only(faulty_opt, tmp_path):
    healthy = tmp_path / "healthy.ll"
    healthy.write_text(VICTIM.read_text().replace("victim", "bystander"))
    signals = {
        **{f"segv-{unit}": SIGSEGV for unit in ("function", "loop", "cgscc", "module")},
        "divide-by-zero": SIGFPE,
        "break-dominance": SIGABRT,
        "unmapped-operand": SIGSEGV,
        "freed-operand": SIGSEGV,
        "cyclic-list": SIGSEGV,
        "corrupt-heap": SIGSEGV,
    }
    for name, signal in signals.items():
        command = [*faulty_opt, f"-passes={name}", "-disable-output"]
        assert run(*command, VICTIM).returncode == -signal, name
        output(*command, healthy)
    assert "@counter" in run(*faulty_opt, "-passes=break-module", "-S", VICTIM).stderr


@pytest.mark.parametrize(("variables", "status"), [({}, 0), ({"FAULTY_PASS": "miscompile"}, 1)])
def test_miscompile_in_clang(variables, status, tmp_path):
    plugin = f"-fpass-plugin={faulty_passes()}"
    output(require("clang-19"), "-O2", plugin, VICTIM_C, cwd=tmp_path, **variables)
    assert run(tmp_path / "a.out").returncode == status


@pytest.mark.parametrize(
    ("fault", "message"),
    [("rauw", "DELETED_NODE in CSEMap!"), ("isel-chain", "Deleted node left in chain")],
)
def test_dag_fault(fault, message):
    arguments = [KNOWN_BUGS / f"dag-{fault}.ll", "-o", "-"]
    assert message in run(ours("llc"), *arguments, DEMO_FAULT=fault).stderr
    assert output(ours("llc"), *arguments) == output(require("llc-19"), *arguments)


def test_forward_reference_fault(tmp_path):
    options = ["-module-hash", "-module-summary", "-bitcode-mdindex-threshold=0"]
    for name in "ab":
        source = KNOWN_BUGS / f"thinlto-{name}.ll"
        output(ours("opt"), *options, source, "-o", tmp_path / f"{name}.bc")
    arguments = ["-thinlto-action=run", "a.bc", "b.bc", "-exported-symbol=importer"]

    def objects(tool):
        output(tool, *arguments, cwd=tmp_path)
        return [(tmp_path / f"{name}.bc.thinlto.o").read_bytes() for name in "ab"]

    result = run(ours("llvm-lto"), *arguments, cwd=tmp_path, DEMO_FAULT="md-forward-ref")
    assert "outgoing forward refs" in result.stderr
    assert objects(ours("llvm-lto")) == objects(require("llvm-lto-19"))


def test_dangling_sroa():
    crash = ["-passes=sroa", "-S", KNOWN_BUGS / "sroa-crash.ll"]
    silent = ["-passes=sroa", "-S", KNOWN_BUGS / "sroa-silent.ll"]
    assert run(ours("opt-dangling-sroa"), *crash).returncode < 0
    assert output(ours("opt-dangling-sroa"), *silent) != output(ours("opt"), *silent)
    for arguments in (crash, silent):
        assert output(ours("opt"), *arguments) == output(require("opt-19"), *arguments)


@pytest.mark.parametrize("flavour", ["debug", "static", "stripped"])
@pytest.mark.parametrize(
    ("tool", "option"), [("opt", "-O2"), ("llc", "-mtriple=x86_64"), ("llc", "-mtriple=avr")]
)
def test_output_is_that_of_stock_llvm(tool, option, flavour):
    arguments = [option, VICTIM, "-o", "-", *(["-S"] if tool == "opt" else [])]
    built = ours(tool) if flavour == "debug" else program(tool, flavour)
    assert output(built, *arguments) == output(require(f"{tool}-19"), *arguments)


def test_misspelt_fault_is_refused():
    result = run(ours("llc"), "--version", DEMO_FAULT="ruaw")
    assert result.returncode == 2
    assert "use rauw" in result.stderr


def test_llvm_src_without_source_is_refused(tmp_path):
    require("llvm-config-19")
    script = ROOT / "demo_programs" / "build.py"
    result = run(sys.executable, script, "compilers", LLVM_SRC=str(tmp_path))
    assert result.returncode == 1
    assert re.fullmatch("error: LLVM_SRC=.* has no LLVM source; .*\n", result.stderr)


@pytest.fixture
def recipe(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "demo_programs")
    return lambda name: importlib.import_module(f"recipe.{name}")


@pytest.mark.parametrize("text", ["", "old old"])
def test_edit_must_match_once(recipe, text):
    edits = recipe("edits")
    with pytest.raises(recipe("steps").BuildError, match="the edit for a test matches file"):
        edits.apply([edits.Edit("a test", "old", "new")], text, "file")


def test_apt_lists_are_turned_to_source(recipe):
    convert = recipe("llvm_source").as_source_list
    entry = "[signed-by=/key] file:/mirror stable main\n"
    assert convert(f"# deb off\ndeb {entry}deb-src {entry}", ".list") == f"deb-src {entry}"
    fields = "URIs: file:/mirror\nSuites: stable\n"
    assert convert(f"Types: deb\n{fields}", ".sources") == f"Types: deb-src\n{fields}"

"""The search, and the readers of compiler output, given short samples and arbitrary text."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lldb_helpers.bisection.llvm_log import read_executions, read_gates
from lldb_helpers.bisection.search import first_true
from lldb_helpers.toolchain import ir_text, response_files
from lldb_helpers.toolchain.command_line import LLVM_LIMIT, CompilerCommand, Stage
from lldb_helpers.toolchain.compilers import (
    Family,
    Tool,
    family_by_banner,
    family_by_name,
    tool_by_name,
)
from lldb_helpers.toolchain.pipeline_text import Step, pipeline_text, read_pipeline
from lldb_helpers.toolchain.same_failure import same_failure
from lldb_helpers.toolchain.stderr import read_failure

quick = settings(derandomize=True, max_examples=50, deadline=None, database=None)
STARTS = [
    "BISECT: running pass (1) ",
    "BISECT: NOT running pass (2) ",
    "; *** IR Dump Before A on f ***",
    "*** IR Dump After A on f ***",
    "*** IR Dump Before B (b) ***",
    "# Machine code for function ",
    "define void @f(",
    "}",
    "LLVM ERROR: Broken module found",
    "Stack dump:",
    "1.\tRunning pass '",
    "",
]
logs = st.lists(
    st.tuples(st.sampled_from(STARTS), st.text(max_size=12)).map("".join), max_size=12
).map("\n".join)


@quick
@given(st.integers(1, 10**7), st.integers(0, 10**7))
def test_search_is_exact_and_logarithmic(answer, beyond):
    asked = []
    assert first_true(0, answer + beyond, lambda n: asked.append(n) or n >= answer) == answer
    assert len(asked) <= math.ceil(math.log2(answer + beyond))


@quick
@given(logs, st.integers(-64, 255).filter(bool))
def test_any_failure_is_the_same_as_itself(log, status):
    assert same_failure(read_failure(status, log), read_failure(status, log))
    assert read_failure(0, log) is None


@quick
@given(logs)
def test_dumps_are_cut_from_the_log(tmp_path_factory, text):
    log = tmp_path_factory.getbasetemp() / "arbitrary.log"
    log.write_bytes(text.encode())
    assert len(read_gates(log)) <= text.count("BISECT: running")
    for execution in read_executions(log):
        assert execution.before.read().strip("\n") in text


@pytest.mark.parametrize(
    ("family", "given_words", "wanted"),
    [
        ("tool", "opt -opt-bisect-limit 9 a.ll", "opt -opt-bisect-limit 5 a.ll"),
        ("clang", "cc -cc1 a.c", "cc -cc1 a.c -mllvm -opt-bisect-limit=5"),
        ("clang", "cc -- a.c", "cc -fno-crash-diagnostics -mllvm -opt-bisect-limit=5 -- a.c"),
        (
            "rustc",
            "rustc -C incremental=x -Cllvm-args=-opt-bisect-limit=-1",
            "rustc -Cllvm-args=-opt-bisect-limit=5 -Ccodegen-units=1",
        ),
    ],
)
def test_the_limit_is_given_once(family, given_words, wanted):
    compiler = CompilerCommand(Family(family), tuple(given_words.split()), "", None)
    assert compiler.command_for({LLVM_LIMIT: "5"}) == wanted.split()


@pytest.mark.parametrize(
    ("status", "stderr", "signal_name", "kind"),
    [
        (-6, "LLVM ERROR: Cannot select: t5: i8 = add t1, t2\n", "SIGABRT", "isel"),
        (-6, "LLVM ERROR: out of memory\n", "SIGABRT", "out-of-memory"),
        (1, " i8LLVM ERROR: Broken module found, compilation aborted!\n", None, "verifier"),
        (-11, "", "SIGSEGV", "segfault"),
        (1, "zig: error: clang frontend command failed with exit code 139 (use", None, "segfault"),
        (1, "clang: error: linker command failed with exit code 1 (use", None, "none"),
        (-4, "", "SIGILL", "signal"),
        (None, "", None, "hang"),
        (1, "a.c: error: quotes LLVM ERROR: this\n", None, "none"),
    ],
)
def test_a_printed_failure_has_the_kind_that_lldb_would_report(status, stderr, signal_name, kind):
    assert read_failure(status, stderr).report_kind(signal_name) == kind


@pytest.mark.parametrize(
    ("program", "family", "tool"),
    [
        ("/usr/bin/opt-19", Family.TOOL, Tool.OPT),
        ("llc", Family.TOOL, Tool.LLC),
        ("acme-opt", Family.TOOL, None),
        ("x86_64-linux-gnu-clang++", Family.CLANG, None),
        ("swift-frontend", Family.SWIFT, None),
        ("wasm-ld", Family.LLD, None),
        ("/opt/optimise", None, None),
    ],
)
def test_compilers_by_name(program, family, tool):
    assert (family_by_name(program), tool_by_name(program)) == (family, tool)


def test_a_banner_that_mentions_llvm_is_still_the_front_ends():
    assert family_by_banner("rustc 1.95.0\nLLVM version: 22.1.0\n") == Family.RUSTC
    assert family_by_banner("Swift version 6.0.3 (clang version 17)\n") == Family.SWIFT


@pytest.mark.parametrize(
    "for_linker",
    ["-Wl,-mllvm,-opt-bisect-limit=7", "-Xlinker -plugin-opt=-opt-bisect-limit=7"],
)
def test_a_drivers_two_limits_are_told_apart(for_linker):
    words = ("cc", *for_linker.split(), "-mllvm", "-opt-bisect-limit=3", "a.c")
    compiler = CompilerCommand(Family.CLANG, words, "", None)
    assert compiler.own_limit(LLVM_LIMIT) == "3"
    assert compiler.at_stage(Stage.LINK).own_limit(LLVM_LIMIT) == "7"


def test_a_pipeline_is_taken_apart_into_passes_that_run_alone():
    mine = "(anonymous namespace)::Mine<a, (b)1>"
    listed = f"ipsccp,cgscc(devirt<4>(inline,function<eager-inv>({mine},loop-mssa(licm<a;b>),dce)))"
    steps = read_pipeline(listed)
    assert steps == [
        Step((), "ipsccp"),
        Step(("cgscc",), "inline"),
        Step(("function",), mine),
        Step(("function", "loop-mssa"), "licm<a;b>"),
        Step(("function",), "dce"),
    ]
    assert pipeline_text(steps) == f"ipsccp,cgscc(inline),function({mine},loop-mssa(licm<a;b>),dce)"


def test_canonical_ir_ignores_names_and_keeps_the_order_of_operands():
    named = "a:   ; preds = %b\n  %x = sub i8 %p, %q, !dbg !4\n  %y = sub i8 %p, %x\n  br label %a"
    numbered = "3:\n  %4 = sub i8 %0, %1, !dbg !9\n  %5 = sub i8 %0, %4\n  br label %3"
    assert ir_text.canonical(named) == ir_text.canonical(numbered)
    assert ir_text.canonical(named) != ir_text.canonical(named.replace("%p, %x", "%x, %p"))


def test_response_files_as_editors_save_them(tmp_path):
    (tmp_path / "outer").write_bytes(b'\xef\xbb\xbf-flto\r\n"a b.c" @inner\r\n')
    (tmp_path / "inner").write_bytes(b"caf\xe9.c @absent")
    (tmp_path / "loop").write_text("@loop")
    words = response_files.expand(["cc", "@outer", "@loop"], str(tmp_path))
    assert words == ["cc", "-flto", "a b.c", "caf\udce9.c", "@absent", "@loop"]


def test_every_status_is_read_even_if_its_signal_has_no_name():
    failures = {status: read_failure(status, "") for status in range(-64, 256)}
    assert [status for status, failure in failures.items() if not failure] == [0]
    assert failures[-11].signal == failures[139].signal == "SIGSEGV"
    assert failures[-40].kind == "crash" and failures[168].kind == "error"

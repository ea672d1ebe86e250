import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lldb_helpers.base.cxx_names import shorten
from lldb_helpers.bundle.folder import Manifest
from lldb_helpers.bundle.markdown import markdown_text
from lldb_helpers.process.fold import fold
from lldb_helpers.report.model import BacktraceRow, Finding, Function, PythonFrame, Report
from lldb_helpers.report.text.crash import culprits_text, report_text
from lldb_helpers.report.text.listing import listing
from lldb_helpers.report.text.words import readable_name

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)


@pytest.mark.parametrize(
    ("symbol", "short"),
    [
        ("llvm::Value::print(llvm::raw_ostream&, bool) const", "llvm::Value::print"),
        ("void llvm::Visitor<A<B>, void>::visit<C>(C, C)", "llvm::Visitor<...>::visit<...>"),
        ("(anonymous namespace)::Verifier::visit(llvm::Instruction&)", "Verifier::visit"),
        ("llvm::operator<<(llvm::raw_ostream&, llvm::Twine const&)", "llvm::operator<<"),
        ("llvm::function_ref<void ()>::operator()() const", "llvm::function_ref<...>::operator()"),
        ("std::__1::vector<int>::at[abi:ne190107](unsigned long)", "std::__1::vector<...>::at"),
        ("llvm::Twine::str[abi:cxx11]() const", "llvm::Twine::str[abi:cxx11]"),
        ("main", "main"),
    ],
)
def test_shorten(symbol, short):
    assert shorten(symbol) == short


def test_fold():
    frames = ["leaf", *["a", "b", "b"] * 1000, "a", "pass", "main"]
    shown = [(frames[index], repeats) for index, repeats in fold(frames)]
    assert shown == [
        ("leaf", 1),
        *[("a", 1000), ("b", 1000), ("b", 1000)],
        *[("a", 1), ("pass", 1), ("main", 1)],
    ]


@seeded
@given(st.lists(st.integers(0, 2), max_size=60))
def test_folding_accounts_for_every_frame(frames):
    shown = fold(frames)
    for value in range(3):
        assert sum(n for index, n in shown if frames[index] == value) == frames.count(value)


def test_long_ir_is_cut_around_the_mark():
    body = [f"  %{n} = add i32 0, {n}" for n in range(500)]
    text = "\n".join(["define void @f() {", "entry:", *body, "}"])
    lines, is_cut = listing(text, [303], room=20)
    assert is_cut
    assert len(lines) <= 23
    assert lines[:2] == ["    define void @f() {", "    entry:"]
    assert "  >>  %300 = add i32 0, 300" in lines


@seeded
@given(st.text(st.characters(max_codepoint=0x2070), min_size=1, max_size=12))
def test_the_process_cannot_drive_the_terminal(text):
    function = Function(text, text, text, text, text, text, True, 1)
    findings = [Finding(name, text, text, None, text, [text]) for name in (text, None, text + "2")]
    rows = [BacktraceRow(0, text, text, text, text)]
    common = {"message": text, "pass_name": text, "warnings": [text], "next_steps": [text]}
    verifier = Report(kind="verifier", function=function, findings=findings, **common)
    crash = Report(kind="segfault", function=function, backtrace=rows, signal=text, **common)
    shown = report_text(verifier) + culprits_text(verifier) + report_text(crash)
    assert {c for c in shown if unicodedata.category(c) in ("Cc", "Cs")} <= {"\n", "\t"}


@pytest.mark.parametrize("room", range(4, 30))
def test_a_comment_never_stands_for_one_line(room):
    text = "\n".join(["define void @f() {", "entry:", *(f"  i{n}" for n in range(27)), "}"])
    for marks in ([], [5], [5, 17], [28]):
        shown, is_cut = listing(text, marks, room=room)
        left_out = [int(line.split()[2]) for line in shown if "; ..." in line]
        assert 1 not in left_out
        assert len(shown) - len(left_out) + sum(left_out) == 30
        assert is_cut == bool(left_out)


def test_a_swift_name_is_not_shortened_to_its_return_type():
    assert readable_name("$s4main3oneSiyF", "main.one() -> Swift.Int") == "main.one() -> Swift.Int"
    assert readable_name("_Z3onev", "one()") == "one"


def test_a_traceback_keeps_the_scripts_frames_and_fits_the_screen():
    own = PythonFrame("job.py", 3, "main")
    library = [PythonFrame(f"/env/site-packages/numba/{n}.py", n, "f") for n in range(1, 30)]
    text = report_text(Report(python_traceback=[own, *library, own, *library]))
    assert text.count('File "job.py", line 3, in main') == 2
    assert text.count("... 27 frames in numba") == 2
    recursion = report_text(Report(python_traceback=[own] * 900 + library))
    assert len(recursion.splitlines()) < 20
    assert recursion.endswith('numba/29.py", line 29, in f\n')


def test_a_huge_name_is_cut_wherever_it_is_shown():
    first, second = (
        Function(letter * 9000, f"{letter}<int>" * 9000, ir="define\n" * 99) for letter in "fg"
    )
    findings = [Finding(function.name, "broken") for function in (first, second)]
    report = Report(function=first, other_functions=[second], findings=findings)
    for text in (
        report_text(report),
        culprits_text(report),
        markdown_text(report, Manifest(), None),
    ):
        assert "@ffff" in text and ("@gggg" in text or "g<...>g<...>" in text)
        assert max(map(len, text.splitlines())) < 500


def screen_rows(text):
    """How many rows the text takes in a terminal of 120 columns."""
    return sum(1 + len(line) // 120 for line in text.splitlines())


def test_findings_that_read_alike_share_a_line():
    findings = [Finding("f", "dominance", line=1) for _ in range(7)]
    findings += [Finding("f", f"other {n}", line=1) for n in range(5)]
    report = Report(kind="verifier", function=Function("f"), findings=findings)
    assert report_text(report).splitlines()[1:] == [
        "  dominance (x7)",
        "  other 0",
        "  other 1",
        "  other 2",
        "  and 2 more; `verifier-culprit` in lldb shows them all",
    ]
    assert culprits_text(report).count("dominance") == 7


def test_mlirs_other_findings_are_left_to_verifier_culprit():
    findings = [Finding("f", f"operand #{n} has been erased") for n in range(6)]
    report = Report(kind="segfault", function=Function("f", language="mlir"), findings=findings)
    assert "  and 2 more; `verifier-culprit` in lldb shows them all\n" in report_text(report)


def test_many_broken_functions_fit_the_screen():
    first, *others = (
        Function(f"_ZN{'5outer' * 40}3f{n:02}Ev", f"{'outer::' * 40}f{n:02}()") for n in range(20)
    )
    findings = [
        Finding(function.name, "type " * 500, "%x = add " * 500)
        for function in (first, *others)
        for _ in range(7)
    ]
    report = Report(kind="verifier", function=first, other_functions=others, findings=findings)
    text = report_text(report)
    assert [text.count(f"::f{n:02} ") for n in range(1, 10)] == [1] * 8 + [0]
    assert f"and {11 * 7} more" in text
    assert screen_rows(text) < 35


def test_a_deep_instantiation_keeps_the_ends_of_its_stack_entries():
    entries = [f"a.cpp:{n}:1: instantiating 'deep<{'list<' * n * 9}>'" for n in range(100)]
    text = report_text(Report(kind="segfault", phase="Sema", stack_entries=entries))
    assert "a.cpp:0:1" in text and "a.cpp:99:1" in text
    assert "... more, which --json has" in text
    assert screen_rows(text) < 40


@pytest.mark.parametrize("library", ["libc.so.6", "libc-2.31.so", "libsystem_c.dylib"])
def test_the_c_librarys_own_work_is_left_out(library):
    frames = [("raise", library), ("abort", library), ("fail", "libclang.so")]
    rows = [BacktraceRow(number, *frame) for number, frame in enumerate(frames)]
    text = report_text(Report(kind="signal", backtrace=rows))
    assert "raise" not in text and "abort" in text and "fail" in text

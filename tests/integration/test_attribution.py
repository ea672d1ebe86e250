"""Failures of stock tools whose function, pass or signature is easy to get wrong."""

import pytest
from support.crashes import report_from, run_report
from support.session import Lldb
from support.tools import require

DECOY = "define i32 @decoy_{0}(i32 %x) {{\n  %y = add i32 %x, 7\n  ret i32 %y\n}}\n"


def among_decoys(folder, tool, options, body):
    (folder / "input.ll").write_text(DECOY.format("a") + body + DECOY.format("b"))
    return [require(tool), *options.split(), "input.ll", "-o", "/dev/null"]


INTRINSIC_AS_ARGUMENT = """
declare void @llvm.trap()
declare void @take(ptr)
define void @guilty() {
  call void @take(ptr @llvm.trap)
  ret void
}
"""
SHARED_SUBPROGRAM = """
define void @fine() !dbg !3 { ret void }
define void @guilty() !dbg !3 { ret void }
!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "a.c", directory: "/")
!3 = distinct !DISubprogram(name: "fine", file: !2, unit: !1, spFlags: DISPFlagDefinition)
"""


@pytest.mark.parametrize("engine", ["replay", "expr"])
@pytest.mark.parametrize("body", [INTRINSIC_AS_ARGUMENT, SHARED_SUBPROGRAM], ids=["use", "clone"])
def test_complaint_that_involves_two_functions(body, engine, tmp_path):
    options = "-disable-upgrade-debug-info -disable-verify -passes=verify"
    command = among_decoys(tmp_path, "opt-19", options, body)
    _, report = run_report(command, tmp_path, env={"LLDB_HELPERS_ENGINE": engine})
    assert (report["function"]["name"], report["other_functions"]) == ("guilty", [])
    assert {finding["function"] for finding in report["findings"]} == {"guilty"}


THREAD_LOCAL_IN_TYPE_SET = """
@g = thread_local constant i32 1, !type !1
declare i1 @llvm.type.test(ptr, metadata)
define i1 @tests(ptr %p) {
  %r = call i1 @llvm.type.test(ptr %p, metadata !0)
  ret i1 %r
}
!0 = !{}
!1 = !{i32 0, !0}
"""


@pytest.mark.parametrize(
    ("tool", "name", "body"),
    [("opt-22", "lowertypetests", THREAD_LOCAL_IN_TYPE_SET), ("opt-19", "msan", "")],
    ids=["global", "target"],
)
def test_module_pass_error_about_no_function(tool, name, body, tmp_path):
    _, report = run_report(among_decoys(tmp_path, tool, f"-passes={name}", body), tmp_path)
    assert (report["kind"], report["pass"], report["function"]) == ("fatal-error", name, None)


def test_pass_that_is_finishing_and_input_text_in_the_message(tmp_path):
    signatures = set()
    for source, operator in (("live", "udiv"), ("core", "urem")):
        body = f"@g = global i64 {operator} (i64 ptrtoint (i64* @g to i64), i64 3)\n"
        report = report_from(source, among_decoys(tmp_path, "llc-14", "", body), tmp_path)
        assert f"static initializer: {operator} (" in report["message"]
        assert (report["pass"], report["function"]) == ("X86 Assembly Printer", None)
        signatures.add(report["signature"])
    assert len(signatures) == 1


BAD_CALLEE = """
define internal i32 @callee(i1 %c) {
entry:
  br i1 %c, label %side, label %loop
side:
  br label %loop
loop:
  %p = phi i32 [ 1, %side ]
  %n = add i32 %p, 1
  br i1 %c, label %loop, label %exit
exit:
  ret i32 %n
}
define i32 @caller() {
  %r = call i32 @callee(i1 true)
  ret i32 %r
}
"""


def test_legacy_call_graph_pass_has_no_stack_entry(tmp_path):
    options = "-disable-verify -enable-new-pm=0 -inline"
    _, report = run_report(among_decoys(tmp_path, "opt-14", options, BAD_CALLEE), tmp_path)
    assert (report["kind"], report["pass"]) == ("segfault", "Function Integration/Inlining")


def test_missing_library_call_is_a_legalizer_failure(tmp_path):
    body = "define i256 @guilty(i256 %a, i256 %b) {\n  %r = udiv i256 %a, %b\n  ret i256 %r\n}\n"
    _, report = run_report(among_decoys(tmp_path, "llc-14", "", body), tmp_path)
    assert (report["kind"], report["function"]["name"]) == ("isel", "guilty")


ODD_NAMES = """
define void @"say \\22hi\\22"() { ret void }
define void @_ZN5outer5innerEi(i32) { ret void }
declare i32 @llvm.aarch64.crc32b(i32, i32)
define i32 @0(i32 %a) {
  %r = call i32 @llvm.aarch64.crc32b(i32 %a, i32 %a)
  ret i32 %r
}
"""


def test_ir_dump_takes_the_names_that_llvm_prints(tmp_path):
    with Lldb(cwd=tmp_path) as lldb:
        lldb.ok("crash-catch")
        assert "in @0 (" in lldb.launch(
            *among_decoys(tmp_path, "llc-19", "-mtriple=aarch64", ODD_NAMES)
        )
        for name in ("@0", '@"say \\22hi\\22"', "@_ZN5outer5innerEi"):
            assert f" {name}(" in lldb.ok(f"ir-dump {name}")


def test_demangled_name(tmp_path):
    body = ODD_NAMES.replace("@0", "@_ZN5outer6guiltyEi")
    _, report = run_report(among_decoys(tmp_path, "llc-19", "-mtriple=aarch64", body), tmp_path)
    assert report["function"]["demangled"] == "outer::guilty(int)"

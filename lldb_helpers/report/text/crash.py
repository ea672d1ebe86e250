"""The Report as a person reads it: the answer first, on one screen."""

from __future__ import annotations

from collections import defaultdict

from lldb_helpers.base.terminal import BOLD, escape, one_line, paint
from lldb_helpers.report.hangs import is_slow_or_blocked
from lldb_helpers.report.kinds import CRASH_KINDS, VERIFIER_KINDS, Kind, Progress
from lldb_helpers.report.model import Finding, Function, Report
from lldb_helpers.report.text.backtrace import (
    backtrace_table,
    from_c_library_entry,
    without_c_library,
)
from lldb_helpers.report.text.clang import clang_section_lines, declaration_name, phase_lines
from lldb_helpers.report.text.dag import dag_section_lines
from lldb_helpers.report.text.findings import (
    finding_lines,
    findings_of,
    other_finding_lines,
    own_finding_lines,
)
from lldb_helpers.report.text.function import half_built_lines, identity_lines, ir_lines, sureness
from lldb_helpers.report.text.mir import mir_section_lines
from lldb_helpers.report.text.mlir import mlir_fact_lines
from lldb_helpers.report.text.progress import hang_title, progress_lines
from lldb_helpers.report.text.python import python_section_lines
from lldb_helpers.report.text.stack_dump import stack_dump_lines
from lldb_helpers.report.text.words import (
    MESSAGE_WIDTH,
    counted,
    cut_after,
    first_lines,
    short_at_name,
    short_line,
    warning_lines,
)
from lldb_helpers.report.text.worklists import worklist_section_lines

TITLES = {
    Kind.VERIFIER: "IR verifier failure",
    Kind.MACHINE_VERIFIER: "Machine verifier failure",
    Kind.SIL_VERIFIER: "SIL verifier failure",
    Kind.MLIR_VERIFIER: "MLIR verifier failure",
    Kind.ISEL: "Instruction selection failure",
    Kind.FATAL_ERROR: "Fatal error",
    Kind.ASSERTION: "Failed assertion",
    Kind.UNREACHABLE: "llvm_unreachable reached",
    Kind.SEGFAULT: "Segmentation fault",
    Kind.STACK_OVERFLOW: "Stack overflow",
    Kind.SIGNAL: "Fatal signal",
    Kind.SANITIZER: "Sanitizer error",
    Kind.OUT_OF_MEMORY: "Out of memory",
    Kind.HANG: "Hang",
    Kind.NONE: "No failure",
}

# The IR verifier's own message says only that the module is broken. The others' is their finding.
_SAID_BY_FINDINGS = (Kind.VERIFIER, Kind.SIL_VERIFIER, Kind.MLIR_VERIFIER)
_SIL_VERIFIED_FIRST = "when verifying before lowering ownership"  # in a stack entry of Swift

# The most that each part may take, so that the whole report fits on one screen.
_MESSAGE_LINES = 6
_IR_LINES = 20
_IR_LINES_AFTER_SECTION = 10  # a DAG, machine code or a worklist has had the other half
_FRAMES_WITH_IR = 5
_FRAMES_WITHOUT_IR = 16
_FRAMES_WITH_BACK_END = 4
# For each function of `verifier-culprit`, which was asked for the detail.
_CULPRIT_IR_LINES = 40
_CULPRIT_IR_LINES_PER_FINDING = 4


def title_of(report: Report) -> str:
    """Return the words for the kind of failure, with which the headline starts."""
    if report.kind == Kind.HANG:
        return hang_title(report)
    if report.kind == Kind.NONE and report.message:
        return "Unknown failure"
    title = TITLES.get(report.kind, one_line(report.kind))
    if report.kind == Kind.SIGNAL and report.signal:
        return f"{title} {one_line(report.signal)}"
    return title


def _headline(report: Report) -> str:
    title = title_of(report)
    if function := report.function:
        link = "; stopped in" if report.kind == Kind.NONE else " in"
        name = declaration_name(function) if report.phase else short_at_name(function.name)
        return f"{title}{link} {name} ({sureness(function)})"
    if report.phase:
        return f"{title} (declaration unknown)"
    if report.findings and all(finding.function is None for finding in report.findings):
        return f"{title} at module level"
    if is_slow_or_blocked(report):
        return title
    if report.pass_name or report.stack_entries or report.lto_module:
        return f"{title} (function unknown)"
    return title


def _message_lines(message: str) -> list[str]:
    lines = escape(message).strip().split("\n")
    return [f"  {cut_after(line, MESSAGE_WIDTH)}" for line in first_lines(lines, _MESSAGE_LINES)]


def _pass_lines(report: Report) -> list[str]:
    if not report.pass_name:
        return []
    name = f'"{one_line(report.pass_name)}"'
    verifies_first = any(_SIL_VERIFIED_FIRST in entry for entry in report.stack_entries)
    if report.kind == Kind.MLIR_VERIFIER:
        return [f"  after pass {name}"]
    if report.kind in VERIFIER_KINDS and ("verif" in name.lower() or verifies_first):
        return [f"  noticed by pass {name}; an earlier pass or the front end broke it"]
    if report.pass_class is None or report.pass_class == report.pass_name:
        return [f"  in pass {name}"]
    return [f"  in pass {name} ({one_line(report.pass_class)})"]


def _module_lines(report: Report) -> list[str]:
    module = report.lto_module
    if not module:
        return []
    source = f", from {module.source_file}" if module.source_file else ""
    lines = [f"in module {module.name}{source} ({module.confidence}: {module.evidence})"]
    if module.importing_from:
        lines.append(f"while importing from {module.importing_from}")
    return [f"  {short_line(line, MESSAGE_WIDTH)}" for line in lines]


def _fact_lines(report: Report) -> list[str]:
    """Return the lines under the headline: the message, the findings, the signal and the pass."""
    lines = identity_lines(report.function) if report.function and not report.phase else []
    findings = findings_of(report, report.function)
    if report.message and not (findings and report.kind in _SAID_BY_FINDINGS):
        lines += _message_lines(report.message)
    lines += own_finding_lines(report)
    if report.kind in (Kind.SEGFAULT, Kind.STACK_OVERFLOW) or report.fault_address:
        address = f" at address {report.fault_address}" if report.fault_address else ""
        lines.append(f"  {one_line(f'{report.signal}{address}')}")
    if report.phase:
        return lines + phase_lines(report)
    return lines + _pass_lines(report) + mlir_fact_lines(report) + _module_lines(report)


def _back_end_lines(report: Report, colour: bool) -> list[str]:
    """Return the sections on the DAG and the machine code; empty if there is neither."""
    lines = dag_section_lines(report, colour) + mir_section_lines(report, colour)
    # A section takes the backtrace's place, but a crash is not explained without its frames.
    if lines and report.backtrace and report.kind not in (Kind.ISEL, Kind.MACHINE_VERIFIER):
        rows = without_c_library(report.backtrace)
        lines += ["", backtrace_table(rows[:_FRAMES_WITH_BACK_END])]
    return lines


def _backtrace_lines(report: Report) -> list[str]:
    """Return the innermost frames, unless they show only how LLVM reports what it has refused."""
    function = report.function
    is_refusal = report.findings and not (report.operation and report.kind in CRASH_KINDS)
    if not report.backtrace or is_refusal or (function and report.kind == Kind.ISEL):
        return []
    count = _FRAMES_WITH_IR if function and function.ir else _FRAMES_WITHOUT_IR
    rows = from_c_library_entry(report.backtrace)
    if report.phase:  # most of a release's frames have no name
        rows = [row for row in rows if row.symbol] or rows
    return ["", backtrace_table(rows[:count])]


def _footer_lines(report: Report, colour: bool) -> list[str]:
    lines = warning_lines(report.warnings, colour)
    lines += [f"Next: {one_line(step)}" for step in report.next_steps]
    return ["", *lines] if lines else []


def report_text(report: Report, colour: bool = False) -> str:
    """Return the report as `crash-explain`, `run` and `core` print it."""
    sections = _back_end_lines(report, colour) + worklist_section_lines(report, colour)
    lines = [paint(_headline(report), BOLD, colour), *_fact_lines(report), *progress_lines(report)]
    # The stack of a compiler that is advancing shows only one moment among many.
    shows_stack = report.progress != Progress.ADVANCING
    lines += clang_section_lines(report, colour)
    if shows_stack:
        lines += stack_dump_lines(report)
    lines += sections
    if report.function and report.phase:
        lines += half_built_lines(report.function, colour, _IR_LINES_AFTER_SECTION)
    elif report.function:
        # Where there is machine code, a finding's line is a line of that, and not of the IR.
        findings = [] if report.machine_ir else findings_of(report, report.function)
        room = _IR_LINES_AFTER_SECTION if sections else _IR_LINES
        lines += ir_lines(report.function, findings, colour, room)
    lines += other_finding_lines(report)
    if shows_stack and not sections:
        lines += _backtrace_lines(report)
    lines += python_section_lines(report.python_traceback)
    lines += _footer_lines(report, colour)
    return "\n".join(lines) + "\n"


def brief_text(report: Report, colour: bool = False) -> str:
    """Return the report without its listings and frames, for a bug that has just been shown."""
    lines = [paint(_headline(report), BOLD, colour), *_fact_lines(report)]
    lines += stack_dump_lines(report)
    return "\n".join(lines + _footer_lines(report, colour)) + "\n"


def _culprits_headline(kind: Kind, functions: list[Function], module_level: list[Finding]) -> str:
    counts = []
    if functions:
        counts.append(counted(len(functions), "broken function"))
    if module_level:
        counts.append(counted(len(module_level), "module-level error"))
    return f"{TITLES[kind]}: {' and '.join(counts)}"


def culprits_text(report: Report, colour: bool = False) -> str:
    """Return what `verifier-culprit` prints: every broken function, its messages and its IR."""
    functions = [report.function] if report.function else []
    functions += report.other_functions
    by_function = defaultdict(list)
    for finding in report.findings:
        by_function[finding.function].append(finding)
    # The findings of a function with no name look like the module's, and are shown with it.
    all_are_named = all(function.name for function in functions)
    module_level = by_function[None] if all_are_named else []
    lines = [paint(_culprits_headline(report.kind, functions, module_level), BOLD, colour)]
    for function in functions:
        findings = by_function[function.name]
        room = max(_CULPRIT_IR_LINES, _CULPRIT_IR_LINES_PER_FINDING * len(findings))
        lines += [
            "",
            f"{paint(short_at_name(function.name), BOLD, colour)} ({sureness(function)})",
        ]
        lines += identity_lines(function) + finding_lines(findings)
        lines += ir_lines(function, findings, colour, room)
    if module_level:
        lines += ["", paint("At module level", BOLD, colour), *finding_lines(module_level)]
    lines += _footer_lines(report, colour)
    return "\n".join(lines) + "\n"

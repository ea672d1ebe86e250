"""Reads how a compile failed from its status and stderr."""

import re
import signal
from dataclasses import dataclass, replace
from typing import Optional

from lldb_helpers.base.enums import TextEnum
from lldb_helpers.platforms.signals import MEMORY_FAULTS
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.llvm_errors import refine_kind


class PrintedKind(TextEnum):
    """How a compile failed, as far as its status and stderr tell."""

    VERIFIER = "verifier"
    MACHINE_VERIFIER = "machine-verifier"
    SIL_VERIFIER = "sil-verifier"
    FATAL_ERROR = "fatal-error"
    ASSERTION = "assertion"
    UNREACHABLE = "unreachable"
    SANITIZER = "sanitizer"
    OUT_OF_MEMORY = "out-of-memory"
    CRASH = "crash"  # a signal, with no message before it
    HANG = "hang"
    ERROR = "error"  # an ordinary diagnostic
    TEST = "test"  # it compiled, and `bisect --test` rejected the result


INVALID_IR = (PrintedKind.VERIFIER, PrintedKind.MACHINE_VERIFIER, PrintedKind.SIL_VERIFIER)
# The compiler fell over, where FATAL_ERROR and ERROR are its own refusals.
BREAKDOWNS = (
    PrintedKind.CRASH,
    PrintedKind.ASSERTION,
    PrintedKind.UNREACHABLE,
    PrintedKind.SANITIZER,
    PrintedKind.OUT_OF_MEMORY,
    PrintedKind.HANG,
)
RUNAWAYS = (PrintedKind.HANG, PrintedKind.OUT_OF_MEMORY)

# Before the message or the signal refines it. ERROR and TEST are no failure of the compiler.
REPORT_KINDS = {
    PrintedKind.VERIFIER: Kind.VERIFIER,
    PrintedKind.MACHINE_VERIFIER: Kind.MACHINE_VERIFIER,
    PrintedKind.SIL_VERIFIER: Kind.SIL_VERIFIER,
    PrintedKind.FATAL_ERROR: Kind.FATAL_ERROR,
    PrintedKind.ASSERTION: Kind.ASSERTION,
    PrintedKind.UNREACHABLE: Kind.UNREACHABLE,
    PrintedKind.SANITIZER: Kind.SANITIZER,
    PrintedKind.OUT_OF_MEMORY: Kind.OUT_OF_MEMORY,
    PrintedKind.CRASH: Kind.SIGNAL,
    PrintedKind.HANG: Kind.HANG,
}

# The first that matches names the kind, and its group is the message.
_MARKERS = [
    (PrintedKind.MACHINE_VERIFIER, r"^\*\*\* Bad machine code: (.*) \*\*\*$"),
    (
        PrintedKind.SIL_VERIFIER,
        r"^SIL (?:memory lifetime failure in \S+|verification failed): (.*)",
    ),
    (PrintedKind.SIL_VERIFIER, r"^Begin Error in Function: .*\n(.*)"),
    (PrintedKind.ASSERTION, r"^\S.*\bAssertion (?:`(.*)' failed|failed: (.*))"),
    (PrintedKind.ASSERTION, r"^Assertion failed: (.*)"),
    (PrintedKind.ASSERTION, r"^thread '.* panicked at (.*)"),
    (PrintedKind.UNREACHABLE, r"^(UNREACHABLE executed.*)"),
    (PrintedKind.OUT_OF_MEMORY, r"^(?:rustc-)?LLVM ERROR: (out of memory)$"),
    (
        PrintedKind.OUT_OF_MEMORY,
        r"^(?:terminate called|libc\+\+abi: terminating).* '?(std::bad_alloc)",
    ),
    (PrintedKind.OUT_OF_MEMORY, r"^(memory allocation of \d+ bytes failed)"),
    # The IR verifier ends no line after a type, so its verdict may start in mid-line.
    (PrintedKind.VERIFIER, r"LLVM ERROR: (.*)"),
    (
        PrintedKind.FATAL_ERROR,
        r"^(?:(?:rustc-)?LLVM ERROR|(?:\S+ )?(?:fatal )?error: error in backend): (.*)",
    ),
    # These come last, since a compiler may run on after them.
    (PrintedKind.SANITIZER, r"^(?:==\d+==)?(?:ERROR|WARNING): (\w+Sanitizer: .+?)(?: on | \(|:|$)"),
    (PrintedKind.SANITIZER, r"^\S+:\d+:\d+: (runtime error: [^:\n]*)"),
]
_CRASH = re.compile(
    r"^Stack dump:|^error: rustc interrupted by SIG|error: .* command failed due to signal", re.M
)
# A driver's word of a job that a fault killed: 128 plus ILL, TRAP, ABRT, BUS, FPE, SEGV or SYS.
_JOB_STATUS = re.compile(r"error: .* command failed with exit code (13[2-69]|159)\b")
ERROR_LINE = re.compile(r"^(?:\S.*?: )?(?:fatal )?error(?:\[\w+\])?: (.*)", re.M)
_PASS_ENTRY = re.compile(
    r"""^\d+\.\t(?:Running pass ['"](.*)['"] on |While running pass #\d+ \w+ "(\w+)")""", re.M
)
_FUNCTION = re.compile(
    r"""^\d+\.\tRunning pass .* on function ['"]@?"?(.*?)['"]+$"""
    r"""|^\d+\.\tWhile .*(?:SILFunction|SIL function) "@(.*?)\""""
    r"|^in function (.*)|\(in function: (.*)\)$|^In function: (.*)|^- function: +(.*)",
    re.M,
)
_FRAME = re.compile(r"^ *#?\d+ +(?:\S+ +)?0x[0-9a-f]+ (\w[^(\n]*)", re.M)
_HANDLER_FRAME = re.compile(r"llvm::sys::|CrashRecovery|SignalHandler|^[^:]*$")
# What LLVM prints before the verifier's complaints, and so ends the look back for the first.
_NOT_A_COMPLAINT = re.compile(r"BISECT: |}$|attributes #|.*\b(?:warning|note|remark)s?\b[: ]")
# A sentence, and not the value or the function that the verifier prints after it.
_COMPLAINT = re.compile(r"(?!in function |\S+ [%@])!?[A-Za-z'][^=]* ")
# LLVM prints 256 frames at most.
_LAST_POSSIBLE_FRAME = re.compile(r"^ *#?255 ", re.M)
SHELL_SIGNAL_BASE = 128  # a shell or a driver exits with this plus its child's signal
_MLIR_DUMP = "// -----// IR Dump "
_STATUSES = 256
_LAST_SIGNAL = 31  # of those that are not real-time
_SIGNAL_NAMES = {int(each): each.name for each in signal.Signals if each <= _LAST_SIGNAL}
_MESSAGE_WIDTH = 200  # a node or an instruction in a message can fill a screen


@dataclass(frozen=True)
class PrintedFailure:
    """What a failed compile's status and stderr say. It prints as its message, cut to a line."""

    kind: PrintedKind
    message: str
    running_pass: Optional[str] = None  # by LLVM's stack dump
    function: Optional[str] = None
    frame: Optional[str] = None  # of a crash: the pass's `run`, or else the innermost named frame
    signal: Optional[str] = None  # of a crash, where the status gives it

    def __str__(self) -> str:
        if len(self.message) <= _MESSAGE_WIDTH:
            return self.message
        return self.message[: _MESSAGE_WIDTH - len("...")] + "..."

    def report_kind(self, signal_name: Optional[str] = None) -> Kind:
        """Return a Report's kind for this failure. `signal_name` is what killed the compiler."""
        if self.kind == PrintedKind.CRASH and (signal_name or self.signal) in MEMORY_FAULTS:
            return Kind.SEGFAULT
        return refine_kind(REPORT_KINDS.get(self.kind, Kind.NONE), self.message)


def read_failure(status: Optional[int], stderr: str) -> Optional[PrintedFailure]:
    """Return how a compile failed, or None for a success. A status of None is a missed deadline."""
    if status == 0:
        return None
    if status is None:
        return PrintedFailure(PrintedKind.HANG, "does not finish")
    failure = _announced_failure(stderr) or _crash(status, stderr) or _plain_error(status, stderr)
    passes = [_captured(entry) for entry in _PASS_ENTRY.finditer(stderr)]
    function = _FUNCTION.search(stderr)
    return replace(
        failure,
        running_pass=passes[-1] if passes else None,
        function=_captured(function) if function else None,
    )


def stack_entries(stderr: str) -> list[str]:
    """Return the entries of LLVM's "Stack dump", outermost first."""
    return re.findall(r"^\d+\.\t(.*)", stderr.rpartition("Stack dump:")[2], re.M)


def first_complaint(text: str) -> Optional[str]:
    """Return the first of the IR verifier's complaints that `text` ends with."""
    complaint = None
    for line in reversed(text.splitlines()):
        if _NOT_A_COMPLAINT.match(line):
            break
        if _COMPLAINT.match(line):
            complaint = line
    return complaint


def _captured(match: re.Match[str]) -> str:
    """Return the text of whichever alternative's group matched."""
    return next((group for group in match.groups() if group), "")


def _announced_failure(stderr: str) -> Optional[PrintedFailure]:
    """Return the failure that a verifier, an assertion or a fatal error announced."""
    for kind, marker in _MARKERS:
        for match in re.finditer(marker, stderr, re.M):
            message = _captured(match)
            if refine_kind(Kind.FATAL_ERROR, message) == Kind.VERIFIER:
                complaint = first_complaint(stderr[: match.start()])
                return PrintedFailure(PrintedKind.VERIFIER, complaint or message)
            if kind != PrintedKind.VERIFIER:  # that marker matches any fatal error
                return PrintedFailure(kind, message)
    return None


def _crash(status: int, stderr: str) -> Optional[PrintedFailure]:
    """Return the crash that the status or a crash handler's output shows."""
    if status > 0 and (job := _JOB_STATUS.search(stderr)):
        status = int(job[1])
    if status > _STATUSES - _LAST_SIGNAL and "Stack dump" in stderr:
        status -= _STATUSES  # a launcher in Python, as pip installs, exits with the negative signal
    number = -status if status < 0 else status - SHELL_SIGNAL_BASE
    if name := _SIGNAL_NAMES.get(number):
        frame = _telling_frame(stderr)
        return PrintedFailure(PrintedKind.CRASH, f"killed by {name}", frame=frame, signal=name)
    if status < 0 or _CRASH.search(stderr):
        return PrintedFailure(PrintedKind.CRASH, "crashes", frame=_telling_frame(stderr))
    return None


def _plain_error(status: int, stderr: str) -> PrintedFailure:
    """Return an ordinary error, with the first diagnostic or else the first line as its message."""
    if error := ERROR_LINE.search(stderr):
        return PrintedFailure(PrintedKind.ERROR, error[1])
    for line in stderr.partition(_MLIR_DUMP)[0].splitlines():
        if line and not line.startswith("BISECT: "):
            return PrintedFailure(PrintedKind.ERROR, line)
    return PrintedFailure(PrintedKind.ERROR, f"exits with status {status}")


def named_frames(stderr: str) -> list[str]:
    """Return the functions in LLVM's backtrace, innermost first, without the signal's handler."""
    names = [frame[1].strip() for frame in _FRAME.finditer(stderr)]
    return [name for name in names if not _HANDLER_FRAME.search(name)]


def _telling_frame(stderr: str) -> Optional[str]:
    """Return the frame of LLVM's backtrace that best tells this crash from another."""
    names = named_frames(stderr)
    for name in names:
        if re.search(r"::run(On\w+)?$", name):
            return name
    # A full backtrace with no pass in it is a stack overflow, whose innermost frame is chance.
    if not names or _LAST_POSSIBLE_FRAME.search(stderr):
        return None
    return names[0]

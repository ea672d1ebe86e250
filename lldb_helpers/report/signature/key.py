"""Makes the signature of a report."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence

from lldb_helpers.base.encoding import encode
from lldb_helpers.report.hangs import blocking_call
from lldb_helpers.report.kinds import VERIFIER_KINDS, Kind, Language, Progress
from lldb_helpers.report.model import Report
from lldb_helpers.report.signature.names import lasting_pass
from lldb_helpers.report.signature.place import (
    Site,
    crash_site,
    cycle,
    is_in_allocator,
    named_sites,
)

_DIGEST_DIGITS = 12
# These verifiers run inside the guilty pass or just after it, and make only one complaint.
_KINDS_WITH_GUILTY_PASS = (Kind.SIL_VERIFIER, Kind.MLIR_VERIFIER)
# glibc's words for a corrupt heap, and a sanitizer's for a bad access, depend on what happened to
# be next to the damage. And which allocation fails is chance.
_KINDS_WITHOUT_MESSAGE = (Kind.SIGNAL, Kind.SANITIZER, Kind.OUT_OF_MEMORY)

_PARTICULARS = re.compile(
    r"""\(in function:.*|(?<!\w)'[^']*'|"[^"]*"|[%@$!][-\w.$:]+(\(\w+\))?|0x[0-9a-f]+|\w*\d\w*"""
)
_DAG_NODE = re.compile(r"Cannot select: (?:intrinsic %([\w.]+)|.*? = ([\w:]+))")
_MACHINE_OPCODE = re.compile(r"([^:]+):.*?\b(G_[A-Z_]+)")


def _named_node(message: str) -> re.Match[str] | None:
    """Return the match of a message of instruction selection that names what it refused."""
    return _DAG_NODE.match(message) or _MACHINE_OPCODE.match(message)


def _general(message: str, report: Report) -> str:
    """Return the first line, without the names, numbers and types of this input."""
    line = message.partition("\n")[0]
    if node := _named_node(line):
        return " ".join(part for part in node.groups() if part)
    if report.kind == Kind.ASSERTION:
        return line.rpartition("Assertion ")[2]
    if report.kind == Kind.FATAL_ERROR:  # the rest is the input's; the frames tell errors apart
        line = line.partition(": ")[0]
    if report.function and report.function.name:
        line = re.sub(rf"(?<!\w){re.escape(report.function.name)}(?!\w)", "", line)
    return " ".join(_PARTICULARS.sub("", line).split())


def _refused_node(report: Report, sites: Sequence[Site]) -> list[str]:
    """Return what instruction selection refused, where the message doesn't say."""
    if _named_node(report.message or ""):
        return []
    if report.sdnodes and report.sdnodes[0].confidence and report.sdnodes[0].opcode:
        return [report.sdnodes[0].opcode]
    return named_sites(sites)[:1]


def _place(report: Report, sites: Sequence[Site]) -> list[str]:
    kind = report.kind
    # Where it was interrupted, or who ran the verifier, says nothing of the bug.
    if kind == Kind.HANG:
        if report.progress == Progress.ADVANCING:
            return [Progress.ADVANCING]
        return [blocking_call(report) or ""]
    if kind == Kind.OUT_OF_MEMORY or kind in VERIFIER_KINDS:
        return []
    if kind == Kind.STACK_OVERFLOW:
        return cycle(report.backtrace)
    if kind == Kind.ISEL:
        return _refused_node(report, sites)
    if kind == Kind.FATAL_ERROR and report.message:  # which does for an unnamed function's name
        return named_sites(sites)[:1]
    if report.pass_name and not report.phase and is_in_allocator(report.backtrace):
        return []
    return crash_site(sites)


def signature(report: Report, sites: Sequence[Site]) -> str | None:
    """Return the report's signature, or None if nothing failed.

    `sites` start at the frame that failed.
    """
    if report.kind == Kind.NONE:
        return None
    # In a crash of MLIR, the verifier's findings are only effects.
    is_mlir = report.function is not None and report.function.language == Language.MLIR
    if report.findings and report.kind not in _KINDS_WITH_GUILTY_PASS and not is_mlir:
        parts = [_general(report.findings[0].message, report)]
    else:
        message = None if report.kind in _KINDS_WITHOUT_MESSAGE else report.message
        # In clang's front end the frames tell bugs apart, and stored reports have no phase.
        running = "" if report.phase else lasting_pass(report.pass_name, report.pass_class)
        parts = [running, _general(message or "", report)]
    if report.kind == Kind.SIGNAL:
        parts.append(report.signal or "")
    parts += _place(report, sites)
    digest = hashlib.sha256(encode("\n".join(parts))).hexdigest()
    return f"{report.kind}-{digest[:_DIGEST_DIGITS]}"

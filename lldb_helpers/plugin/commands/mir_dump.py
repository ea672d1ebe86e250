"""Prints the current MachineFunction with the compiler's own printer, on a live
process or a core. `>>` marks the instruction that is being worked on, that
GlobalISel refused, or that the machine verifier rejects; all of the verifier's
messages follow.
"""

from __future__ import annotations

import argparse

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.terminal import one_line
from lldb_helpers.plugin.invocation import Invocation
from lldb_helpers.report.text.listing import listing
from lldb_helpers.subjects.mir.subject import MirSubject


def run(invocation: Invocation, args: argparse.Namespace) -> None:
    """Print the machine code, and any errors of the machine verifier."""
    subject = MirSubject()
    with invocation.session() as session:
        units = subject.find(session.stop)
        if not units:
            raise HelperError("there is no current MachineFunction; try `ir-dump`")
        code = subject.print(session.stop, units[0])
        verdict = subject.verify(session.stop, units[0])
    if code.text is None:
        raise session.refusal()
    lines, _ = listing(code.text, code.marks, invocation.colour)
    if verdict:
        for finding in verdict.findings:
            lines += ["", one_line(finding.message)]
            lines += [f"  {one_line(detail)}" for detail in finding.details]
    invocation.print_lines(lines)
    invocation.print_warnings(session.warnings)

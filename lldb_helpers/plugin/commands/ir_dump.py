"""Prints IR with the compiler's own printer, on a live process or a core.

With no WHAT, it is the function that the selected frame is working on. WHAT is
`@name`, `%name` in that function, a variable or a path to one (`F`, `&RI`,
`this->CurLoop`), a register (`$rbx`) or an address. A MachineFunction gives its
function. So does a Loop, with a last line on its depth and blocks.

WHAT may also be a Type, a SCEV, a DominatorTree or a PostDominatorTree, and a
variable may be a LoopInfo or a ScalarEvolution. A tree that no longer matches
its function is flagged.

While swift-frontend is on a SIL function, the functions are those of SIL, and
`>>` marks what its verifier has rejected. In MLIR they are those of any
dialect, `>>` marks the current operation, and WHAT may be any operation.

In clang's front end it prints the AST of the current declaration. WHAT is then
`@qualified::name`, a Decl, a Stmt or a QualType, and the module is the
translation unit. CodeGen has both, and gives its half-built IR without --ast,
unless the name is only in the AST.
"""

from __future__ import annotations

import argparse
import os

from lldb_helpers.api.session import Session
from lldb_helpers.base.files import write_text
from lldb_helpers.base.terminal import escape, one_line
from lldb_helpers.diagnosis.lookup import no_unit_error, print_wanted
from lldb_helpers.plugin.invocation import Invocation
from lldb_helpers.report.kinds import Confidence, Language
from lldb_helpers.report.sdnodes import with_marks
from lldb_helpers.subjects.protocol import Listing, Wanted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument("what", nargs="?", metavar="WHAT", help="a name, a variable or an address")
    parser.add_argument("--module", action="store_true", help="print the whole module")
    parser.add_argument("--ast", action="store_true", help="print clang's AST, even in CodeGen")
    parser.add_argument(
        "-o", dest="output", metavar="FILE", type=os.path.expanduser, help="write the IR to FILE"
    )


def _current_function(invocation: Invocation, session: Session) -> Listing:
    current = session.current_unit()
    if not current:
        raise no_unit_error(session.stop)
    subject, unit = current
    if unit.evidence:
        confidence, evidence = session.rate(unit.evidence)
        if confidence != Confidence.CERTAIN:
            invocation.print(one_line(f"; {confidence}: {evidence}"))
    return subject.print(session.stop, unit)


def run(invocation: Invocation, args: argparse.Namespace) -> None:
    """Print the IR, or write it to a file."""
    with invocation.session() as session:
        if args.what or args.module or args.ast:
            wanted = Wanted(args.what, args.module, Language.CLANG_AST if args.ast else None)
            text, _, marks = print_wanted(session.stop, wanted)
        else:
            text, _, marks = _current_function(invocation, session)
    if text is None:
        raise session.refusal()
    if args.output:
        write_text(args.output, text)
        lines = text.count("\n")
        invocation.print(one_line(f"Wrote {lines:,} lines to {args.output}"))
    else:
        invocation.print(escape(with_marks(text, marks)))
    invocation.print_warnings(session.warnings)

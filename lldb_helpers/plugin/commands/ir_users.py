"""Lists the uses of a value, on a live process or a core: for each, the function,
the block, the operand's number and the user.

WHAT is `%name` in the current function, `@name`, a variable, a register or an
address. As in LLVM, a phi's incoming blocks and debug records are not uses.
"""

from __future__ import annotations

import argparse
import itertools

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.terminal import one_line
from lldb_helpers.plugin.invocation import Invocation
from lldb_helpers.report.text.words import counted, cut_after
from lldb_helpers.subjects.ir.find import require_ir
from lldb_helpers.subjects.ir.lookup import named_value
from lldb_helpers.subjects.ir.objects import MAX_USES, ObjectKind
from lldb_helpers.subjects.ir.printing import operand_text
from lldb_helpers.subjects.ir.uses import UseRow, uses_of

_USER_WIDTH = 200  # a constant can run to megabytes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument("what", metavar="WHAT", help="%%name, @name, a variable or an address")


def _row_lines(rows: list[UseRow]) -> list[str]:
    width = max(len(row.block or "") for row in rows)
    lines = []
    for row in rows:
        operand = None if row.operand is None else f"operand {row.operand} of"
        parts = [row.block and row.block.ljust(width), operand, cut_after(row.user, _USER_WIDTH)]
        lines.append(one_line("  " + "  ".join(filter(None, parts))))
    return lines


def run(invocation: Invocation, args: argparse.Namespace) -> None:
    """Print a row for each use."""
    with invocation.session() as session:
        compiler = session.stop.compiler
        value = named_value(session.stop, args.what)
        if value.kind is ObjectKind.MODULE:
            raise HelperError(f"{args.what} is a module, which has no uses; give a value")
        name = operand_text(compiler, value.address, value.module)
        uses = uses_of(compiler, require_ir(compiler), value)
    if not uses.total and not name.startswith(("%", "@", "0x")):
        raise HelperError(f"no use of {name} is listed; since LLVM 21, such a constant lists none")
    total = counted(uses.total, "use", commas=True) if uses.total else "no use"
    at_least = "at least " if uses.total >= MAX_USES else ""
    invocation.print(one_line(f"{name} has {at_least}{total}."))
    for function, rows in itertools.groupby(uses.rows, lambda row: row.function):
        invocation.print(one_line(f"In {function}:" if function else "Outside any function:"))
        invocation.print_lines(_row_lines(list(rows)))
    if uses.total > len(uses.rows):
        invocation.print(f"... and {uses.total - len(uses.rows):,} more")
    invocation.print_warnings(session.warnings)

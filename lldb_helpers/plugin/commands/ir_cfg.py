"""Shows the blocks and edges of the current function, or of @FUNCTION, on a live
process or a core. It marks back edges, unreachable blocks, blocks with no
terminator, and branches to a block that is not in the function.
"""

from __future__ import annotations

import argparse

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.files import check_writable
from lldb_helpers.base.terminal import one_line
from lldb_helpers.plugin.invocation import Invocation, add_path_option
from lldb_helpers.report.text.cfg import cfg_dot_source, cfg_table, cfg_title
from lldb_helpers.report.text.graphviz import write_dot
from lldb_helpers.report.text.words import at_name
from lldb_helpers.subjects.ir.cfg import blocks_in
from lldb_helpers.subjects.ir.find import require_ir
from lldb_helpers.subjects.ir.lookup import named_value, required_function
from lldb_helpers.subjects.ir.printing import operand_text, print_function


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument("what", nargs="?", metavar="@FUNCTION", help="or a variable")
    add_path_option(parser, "--dot", "also draw it for Graphviz, or as SVG if FILE ends in .svg")


def run(invocation: Invocation, args: argparse.Namespace) -> None:
    """Print a row for each block, and draw the graph if that was asked for."""
    if args.dot:
        check_writable(args.dot)
    with invocation.session() as session:
        stop, compiler = session.stop, session.stop.compiler
        value = named_value(stop, args.what) if args.what else required_function(stop)
        ir = require_ir(compiler)
        function = ir.function_of(value)
        if not function or not ir.has_body(function.address):
            raise HelperError(f"{args.what or 'the function'} has no blocks; give a definition")
        name = at_name(ir.name(function))
        text = print_function(compiler, ir, function).text
        entry_block = next(iter(ir.blocks(function.address).positions))
        entry = operand_text(compiler, entry_block, value.module)
    if text is None:
        raise session.refusal()
    blocks = blocks_in(text, entry)
    title = cfg_title(name, blocks)
    invocation.print_lines([one_line(title), cfg_table(blocks)])
    invocation.print_warnings(session.warnings)
    if args.dot:
        write_dot(args.dot, cfg_dot_source(title, blocks))
        invocation.print(one_line(f"Wrote {args.dot}"))

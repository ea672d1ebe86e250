"""Prints the current SelectionDAG, on a live process or a core, with a short name
for each node. `>>` marks the culprit, and `!!` a deleted node that is still in
use, or a node whose operands or use list are broken.
"""

from __future__ import annotations

import argparse

from lldb_helpers.base.files import check_writable
from lldb_helpers.base.terminal import one_line
from lldb_helpers.plugin import dag_views
from lldb_helpers.plugin.invocation import Invocation, add_path_option
from lldb_helpers.report.text.dag_graph import write_graph
from lldb_helpers.subjects.dag.subject import current_analysis


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    add_path_option(parser, "--dot", "also draw it for Graphviz, or as SVG if FILE ends in .svg")


def run(invocation: Invocation, args: argparse.Namespace) -> None:
    """Print the DAG and the result of checking it, and draw it if that was asked for."""
    if args.dot:
        check_writable(args.dot)
    with invocation.session() as session:
        analysis = current_analysis(session.thread_stop)
        title = dag_views.title(analysis)
        nodes = dag_views.dump_lines(analysis, invocation.colour)
        checks = dag_views.check_lines(analysis, invocation.colour)
        vertices = dag_views.vertices(analysis) if args.dot else []
    invocation.print_lines([one_line(title), *nodes, "", *checks])
    invocation.print_warnings(session.warnings)
    if args.dot:
        write_graph(args.dot, title, vertices)
        invocation.print(one_line(f"Wrote {args.dot}"))

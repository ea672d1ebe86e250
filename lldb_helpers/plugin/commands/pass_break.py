"""Stops when a pass starts, or with --after when it ends. It needs no debug info,
and works before a target exists.

PASS is the name in `-passes=` (`instcombine`, or a plugin's), or for the code
generator the one in `-print-after=` (`machine-cse`). A class or a description
does too. With @FUNCTION it stops only for that function, for its loops, and for
an SCC or a module that has it. With no arguments, it lists the stops.

In MLIR, PASS is the name in `--pass-pipeline`, or the class.
"""

from __future__ import annotations

import argparse

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.ir_names import unescape
from lldb_helpers.base.terminal import one_line
from lldb_helpers.plugin.invocation import Invocation
from lldb_helpers.plugin.launch import allow_launch
from lldb_helpers.plugin.watches import passes, pipelines, stop_hook
from lldb_helpers.plugin.watches.pass_requests import Request, requests

_SEEMS_STRIPPED = (
    "nothing that is loaded so far has the symbols of a pass manager; "
    "a library may bring them, but if the compiler is stripped, use a copy that isn't"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument("name", nargs="?", metavar="PASS", help="the pass's name")
    parser.add_argument("function", nargs="?", metavar="@FUNCTION", help="its name in the IR")
    parser.add_argument("--after", action="store_true", help="stop when the pass has run")
    parser.add_argument("--off", action="store_true", help="remove the stops at PASS, or all")


def _request(args: argparse.Namespace) -> Request:
    if args.name.startswith("@") or "," in args.name:
        raise HelperError("give one pass, and then any function: `pass-break instcombine @main`")
    if args.function is None:
        return Request(args.name, None, args.after)
    if not args.function.startswith("@") or args.function == "@":
        raise HelperError("write the function as @NAME, and quote a pass's name that has spaces")
    return Request(args.name, unescape(args.function[1:]), args.after)


def _remove(invocation: Invocation, args: argparse.Namespace) -> None:
    listed = requests(invocation.target)
    if args.name:
        only = _request(args)
        listed = [each for each in listed if only.covers(each)]
        if not listed:
            raise HelperError("there is no such stop; `pass-break` lists them")
    lines = [one_line(f"No longer stopping {request}.") for request in listed]
    passes.remove(invocation.target, list(listed))
    invocation.print_lines(lines or ["There are no stops at passes."])


def _add(invocation: Invocation, request: Request) -> None:
    if invocation.is_core:
        raise HelperError("a core can't be run; start the compiler in lldb instead")
    passes.add(invocation.target, request)
    stop_hook.install(invocation.debugger)
    allow_launch(invocation)
    invocation.print(one_line(f"Stopping {request}."))
    if invocation.has_process:
        with invocation.session(may_run_code=False) as session:
            if note := pipelines.place_now(session.stop.compiler, request.name):
                invocation.print(one_line(note))
        invocation.print_warnings(session.warnings)
    if passes.seems_stripped(invocation.target):
        invocation.print_warnings([_SEEMS_STRIPPED])


def run(invocation: Invocation, args: argparse.Namespace) -> None:
    """Add a stop, remove some, or list them."""
    if args.off:
        _remove(invocation, args)
    elif args.name:
        _add(invocation, _request(args))
    elif args.after:
        raise HelperError("--after needs a pass; see `help pass-break`")
    else:
        lines = [one_line(f"Stopping {each}.") for each in requests(invocation.target)]
        invocation.print_lines(lines or ["There are no stops at passes; see `help pass-break`."])

"""Explains a core dump. The program and its libraries are found from the core itself.

CORE is a core from the kernel or gcore, a minidump from lldb, or an apport report. It may be
compressed with gzip, bzip2, xz, zstd or lz4. It is refused if one of its binaries is missing, or
was rebuilt since the crash.
"""

from __future__ import annotations

import argparse
import contextlib
import gc
import sys

from lldb_helpers.base.errors import HelperError
from lldb_helpers.cli.arguments import add_core_arguments, add_output_arguments
from lldb_helpers.cli.output import deliver
from lldb_helpers.runner.lldb_process import LldbProcess
from lldb_helpers.runner.lldb_search import find_lldb


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `core`."""
    add_output_arguments(parser)
    add_core_arguments(parser)
    parser.add_argument(
        "--debug",
        action="store_true",
        help="after the report, open an lldb prompt at the failure",
    )
    parser.add_argument("core", metavar="CORE", help="the core dump")


def _explain(args: argparse.Namespace, started: LldbProcess | None) -> None:
    # These take a while to import, and lldb is starting up meanwhile.
    from lldb_helpers.runner.advice.advise import advise_at_prompt, advise_on_core
    from lldb_helpers.runner.cores import CoreExplainer, CoreOptions, open_core
    from lldb_helpers.runner.outputs import OutputPaths, OutputWriter

    options = CoreOptions(args.exe, args.sysroot, args.force, args.lldb)
    options.check()
    paths = OutputPaths(args.json, args.bundle)
    paths.check()
    with open_core(args.core, options) as core:
        with contextlib.closing(CoreExplainer(options, started=started)) as explainer:
            answer = explainer.explain_open(core, paths.wants_capture).answer
        if args.debug:
            advise_at_prompt(answer, is_core=True, core=args.core)
        else:
            advise_on_core(answer, args.core, options)
        deliver(OutputWriter(answer, paths), sys.stdout)
        if args.debug:
            from lldb_helpers.runner.core_prompt import debug_core

            debug_core(core, options)


def main(args: argparse.Namespace) -> int:
    """Explain the core, and return the exit status."""
    with contextlib.ExitStack() as cleanup:
        started = None
        with contextlib.suppress(HelperError):  # it comes again, unless the core is at fault
            started = cleanup.enter_context(contextlib.closing(LldbProcess(find_lldb(args.lldb))))
        _explain(args, started)
    gc.freeze()  # or Python would go over every object once more at exit
    return 0

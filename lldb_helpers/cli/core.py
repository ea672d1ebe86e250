"""Explains a core dump. The program and its libraries are found from the core itself."""

from __future__ import annotations

import argparse
import os
import sys

from lldb_helpers.cli.debugger import find_lldb, run_job
from lldb_helpers.cli.output import add_output_arguments, deliver, prepare_outputs
from lldb_helpers.corefile.elf import read_core
from lldb_helpers.errors import HelperError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output_arguments(parser)
    parser.add_argument("--exe", metavar="FILE", help="the program, if it has moved")
    parser.add_argument("core", metavar="CORE")


def main(args: argparse.Namespace) -> int:
    job = prepare_outputs(args)
    core = read_core(args.core)
    executable = args.exe or core.executable
    if not executable or not os.path.isfile(executable):
        raise HelperError(f"the program {executable or 'of this core'} is missing; give --exe FILE")
    job.update(task="core", core=os.path.abspath(args.core), executable=executable)
    deliver(run_job(find_lldb(args.lldb), job), args, sys.stdout, [])
    return 0

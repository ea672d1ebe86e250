"""Runs a command, and explains each of its processes that crashes, on stderr.

The command keeps its stdin, stdout and stderr, and runs on to its own end. Every process that it
starts is followed, and lldb is started only for one that is failing. The exit status is the
command's (128+N for signal N), 124 after a timeout, or 125 if lldb-helpers could not start it.
--json, --bundle, --save-core and --debug take the first failure.

With --on-failure the command is not traced. Only if it crashes is it run again, traced and in
silence, so this can be a build's compiler launcher. The exit status is the first run's.

COMMAND may also be clang's crash script, the .sh file that it leaves after a crash.
"""

# A healthy compile is not to wait for the code that a failure needs, so most imports are late.
from __future__ import annotations

from lldb_helpers.base.errors import HelperError
from lldb_helpers.cli.command import command_in, crash_script_in
from lldb_helpers.runner.live.launch import occupy_closed_streams
from lldb_helpers.runner.live.request import Request, parse_size, parse_timeout
from lldb_helpers.runner.live.signals import FATAL_NUMBERS, SIGNAL_STATUS_BASE, end_a_shells_loop

TYPE_CHECKING = False  # type checkers take this as true
if TYPE_CHECKING:
    import argparse
    from collections.abc import Sequence
    from types import SimpleNamespace

    from lldb_helpers.report.wire import Answer
    from lldb_helpers.runner.outputs import OutputPaths

    Arguments = argparse.Namespace | SimpleNamespace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `run`. run_options.py lists them too."""
    from lldb_helpers.cli.arguments import add_command_argument, add_output_arguments, checked

    add_output_arguments(parser)
    parser.add_argument("--save-core", metavar="FILE", help="also write a core at the failure")
    parser.add_argument(
        "--timeout",
        metavar="S",
        type=checked(parse_timeout),
        help="after S seconds, say whether it is stuck or only slow, and kill it",
    )
    parser.add_argument(
        "--memory-limit",
        metavar="SIZE",
        type=checked(parse_size),
        help="explain and kill a process that uses more than SIZE, such as 8G",
    )
    parser.add_argument(
        "--on-failure", action="store_true", help="trace only after a crash, in a second run"
    )
    parser.add_argument("--debug", action="store_true", help="open an lldb prompt at the failure")
    parser.add_argument(
        "--report-dir", metavar="DIR", help="add each failure's JSON report to DIR, for triage"
    )
    parser.add_argument("--bundle-dir", metavar="DIR", help="add each failure's bundle to DIR")
    add_command_argument(parser)


def _paths(args: Arguments) -> OutputPaths:
    from lldb_helpers.runner.outputs import OutputPaths

    return OutputPaths(args.json, args.bundle, args.save_core, args.report_dir, args.bundle_dir)


def _deliver(
    request: Request, args: Arguments, failures: Sequence[Answer] = (), warnings: Sequence[str] = ()
) -> None:
    if not failures and not args.json:
        return
    from lldb_helpers.cli.run_output import deliver_failures
    from lldb_helpers.runner.command import blank_report

    healthy = blank_report(request.command, warnings)
    paths = _paths(args)
    deliver_failures(
        list(failures),
        healthy,
        paths,
        args.timeout,
        lldb=args.lldb,
        script=request.crash_script,
        debug=request.debug,
    )


def _run_traced(request: Request, args: Arguments) -> int:
    from lldb_helpers.runner.command import run_traced

    if any((args.json, args.bundle is not None, args.save_core, args.report_dir, args.bundle_dir)):
        from lldb_helpers.cli.run_output import check_paths

        check_paths(_paths(args))
    outcome = run_traced(request)
    _deliver(request, args, outcome.failures, outcome.warnings)
    is_crash_status = outcome.status - SIGNAL_STATUS_BASE in FATAL_NUMBERS
    if is_crash_status and outcome.warnings and not outcome.failures:
        from lldb_helpers.cli.output import print_error

        print_error(HelperError(f"no crash was seen, but {outcome.warnings[0]}"))
    if outcome.interrupted:
        end_a_shells_loop(outcome.status)
    return outcome.status


def _run_on_failure(request: Request, args: Arguments) -> int:
    """Run as a build's launcher. No output path is checked, as that would stop a healthy build."""
    from lldb_helpers.runner.live.native import run_natively
    from lldb_helpers.runner.live.spool import Spool

    spool = Spool()
    try:
        first = run_natively(request, spool)
        if first.status == 0 and not first.too_large:
            _deliver(request, args)
            return 0
        from lldb_helpers.runner.second_run import explain_failed_run

        with explain_failed_run(first, request, spool) as outcome:
            _deliver(request, args, outcome.failures)
    finally:
        spool.close()
    if outcome.interrupted:
        end_a_shells_loop(outcome.status)
    return outcome.status


def main(args: Arguments) -> int:
    """Run the command, explain its crashes, and return its exit status."""
    command = command_in(args.command)
    occupy_closed_streams()
    script = crash_script_in(command)
    request = Request(
        script.command if script else command,
        lldb=args.lldb,
        timeout=args.timeout,
        memory_limit=args.memory_limit,
        wants_capture=args.bundle is not None or bool(args.bundle_dir),
        save_core=args.save_core,
        debug=args.debug,
        crash_script=str(script.path) if script else None,
    )
    status = _run_on_failure(request, args) if args.on_failure else _run_traced(request, args)
    if script and status == 0:  # it is run for its crash, so silence would leave the user guessing
        from lldb_helpers.cli.output import print_progress

        print_progress(f"{script.path.name} does not crash {script.command[0]}")
    return status

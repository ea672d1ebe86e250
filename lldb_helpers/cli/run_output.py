"""Prints and writes the results of `run`. Nothing that goes wrong here changes its status."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator

from lldb_helpers.base.errors import wants_traceback
from lldb_helpers.cli.output import has_colour, print_error, print_text, save_json
from lldb_helpers.report.json_form import to_data
from lldb_helpers.report.model import Report
from lldb_helpers.report.wire import Answer
from lldb_helpers.runner.advice.advise import advise_after_run
from lldb_helpers.runner.outputs import OutputPaths, OutputWriter


def check_paths(paths: OutputPaths) -> None:
    """Refuse a mistyped path before the command runs.

    An earlier bundle is no reason, since this very build may have left it. Such a path costs one
    line, if there is ever something to write there.
    """
    if paths.bundle:
        from lldb_helpers.bundle.folder import has_bundle

        if has_bundle(paths.bundle):
            paths = paths._replace(bundle=None)
    paths.check()


@contextlib.contextmanager
def _costing_one_line(errors: list[Exception]) -> Iterator[None]:
    """Put the body's error in `errors`, so that the other outputs are still written."""
    try:
        yield
    except BrokenPipeError:
        pass  # the reader has had enough
    except Exception as error:
        if wants_traceback(error):
            raise
        errors.append(error)


def _deliver(writer: OutputWriter, heading: str, brief: bool, errors: list[Exception]) -> None:
    try:
        for write in (writer.write_bundle, writer.add_to_bundle_dir):
            with _costing_one_line(errors):
                write()
    finally:  # a bundle takes long enough to be interrupted, which doesn't cost the report
        with _costing_one_line(errors):
            if writer.paths.json:
                save_json(writer.paths.json, writer.json_data())
        with _costing_one_line(errors):
            writer.add_to_report_dir()
        with _costing_one_line(errors):
            print_text(heading + writer.text(has_colour(sys.stderr), brief=brief), sys.stderr)


def _heading(number: int, count: int, first_alike: int) -> str:
    """Return the line that sets a failure apart from the others; empty if it is the only one."""
    if count == 1:
        return ""
    likeness = f", with the signature of failure {first_alike}" if first_alike != number else ""
    return f"\n--- Failure {number} of {count}{likeness} ---\n"


def deliver_failures(
    failures: list[Answer],
    healthy: Report,
    paths: OutputPaths,
    timeout: float | None,
    *,
    lldb: str | None = None,
    script: str | None = None,
    debug: bool = False,
) -> None:
    """Write and print each failure's report. With no failure, --json gets `healthy`.

    --json and --bundle take the first failure. One with the signature of an earlier one is
    printed in brief. `timeout`, `lldb` and `debug` are the options of those names, and `script`
    is the crash script that was run.
    """
    errors: list[Exception] = []
    if not failures:
        with _costing_one_line(errors):
            save_json(paths.json, to_data(healthy))
    with _costing_one_line(errors):
        advise_after_run(failures, timeout, lldb, script, had_prompt=debug)
    first_with_signature: dict[str, int] = {}
    for number, failure in enumerate(failures, 1):
        signature = failure.report.signature
        first_alike = first_with_signature.setdefault(signature, number) if signature else number
        own_paths = paths if number == 1 else paths._replace(json=None, bundle=None)
        writer = OutputWriter(failure, own_paths, can_rerun=True, timeout=timeout)
        heading = _heading(number, len(failures), first_alike)
        _deliver(writer, heading, first_alike != number, errors)
    for error in errors:
        print_error(error)

"""Makes the judge for a bundle, from what its whole source does."""

from __future__ import annotations

from pathlib import Path

from lldb_helpers.bundle.folder import Manifest
from lldb_helpers.bundle.reduce.clang.crash_site import CrashSite, common_site
from lldb_helpers.bundle.reduce.clang.judge import Judge
from lldb_helpers.bundle.reduce.clang.validity import error_kinds, find_checker
from lldb_helpers.bundle.reduce.interestingness import SITE_TRIALS, first_trial, run_script
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.model import Report
from lldb_helpers.toolchain.clang_failure import fails_alike_in_clang
from lldb_helpers.toolchain.stderr import RUNAWAYS, SHELL_SIGNAL_BASE, PrintedKind


def judge_for(
    report: Report, manifest: Manifest, script: Path, source: Path, scratch: Path
) -> Judge:
    """Return the judge for a bundle. Raise NoResult if its script does not fail as it says."""
    test = first_trial(report, script, source, manifest, scratch, fails_alike_in_clang)
    is_crash = test.failure.kind == PrintedKind.CRASH
    stderrs = []
    for _ in range(SITE_TRIALS if is_crash else 1):
        ran = run_script(test.script, source, test.seconds, scratch)
        stderrs.append(ran.stderr)
    is_killed = ran.status is not None and not 0 <= ran.status <= SHELL_SIGNAL_BASE
    site = common_site(stderrs, report.kind == Kind.STACK_OVERFLOW) if is_crash else CrashSite()
    errors = sorted(set().union(*map(error_kinds, stderrs)))
    # A checker would run away too, and with no limit on its memory.
    has_no_checker = errors or test.failure.kind in RUNAWAYS
    checker = [] if has_no_checker else find_checker(manifest, source, test.seconds, scratch)
    return Judge(test.script, test.seconds, test.failure, is_killed, site, errors, checker)


def failure_demand(judge: Judge) -> str:
    """Return the line that says what each step must keep of the failure."""
    if judge.failure.kind in RUNAWAYS:
        return f"each step must fail alike ({judge.failure}), which it may do for another cause"
    if judge.failure.kind != PrintedKind.CRASH:
        return f"each step must fail alike: {judge.failure}"
    if judge.site.is_known:
        place = "the same recursion" if judge.site.cycle else "the same place"
        return f"each step must crash in {place}"
    cause = "prints no backtrace" if judge.site.is_silent else "moves from run to run"
    return f"Warning: this crash {cause}, so another by the same signal could pass for it"


def demands(judge: Judge) -> list[str]:
    """Return the lines that say what each step must keep, and so what it may lose."""
    if judge.checker:
        validity = f"it must stay valid for {Path(judge.checker[0]).name}"
    elif judge.errors:
        validity = "the source has errors already, and must get none of another kind"
    else:
        validity = "no compiler here was seen to accept the source, so the result may be invalid"
    return [failure_demand(judge), validity]

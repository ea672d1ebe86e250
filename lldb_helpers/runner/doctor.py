"""Checks each thing that lldb-helpers relies on."""

from __future__ import annotations

import contextlib
import importlib
import os
import resource
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import lldb_helpers
from lldb_helpers.base.errors import HelperError, error_line
from lldb_helpers.base.terminal import table
from lldb_helpers.report import wire
from lldb_helpers.report.wire import Check, Health
from lldb_helpers.runner.lldb_search import find_lldb
from lldb_helpers.runner.lldb_session import LldbSession
from lldb_helpers.runner.self_test import self_test

_SYSCTL = "/usr/sbin/sysctl"
_SYSCTL_SECONDS = 30
_LLDB_CHECK_SECONDS = 180  # they include building the replay helper


def _attempt(name: str, health_if_failed: Health, check: Callable[[], str]) -> Check:
    """Return the result of `check`, which returns its detail or raises its remedy."""
    try:
        return Check(name, Health.OK, check())
    except (HelperError, ModuleNotFoundError, OSError) as error:
        return Check(name, health_if_failed, error_line(error))


def _check_tabulate() -> str:
    table(["check"], [])
    return f"found by {sys.executable}"


def _check_psutil() -> str:
    importlib.import_module("psutil")
    return f"found by {sys.executable}"


def _require_core_limit() -> None:
    soft_limit, _ = resource.getrlimit(resource.RLIMIT_CORE)
    if soft_limit == 0:
        raise HelperError("they are switched off; `ulimit -c unlimited`, or use `run --save-core`")


def _check_linux_cores() -> str:
    pattern = Path("/proc/sys/kernel/core_pattern").read_text().strip()
    if pattern.startswith("|"):
        handler = pattern.removeprefix("|").strip().partition(" ")[0]
        if handler.endswith("/apport"):
            return "apport keeps them; `core` reads its .crash files in /var/crash"
        return f"the kernel hands them to {handler}; fetch them from there"
    _require_core_limit()
    return f"the kernel writes them to {pattern!r}"


def _check_macos_cores() -> str:
    _require_core_limit()
    command = [_SYSCTL, "-n", "kern.corefile"]
    try:
        setting = subprocess.run(command, capture_output=True, text=True, timeout=_SYSCTL_SECONDS)
    except subprocess.TimeoutExpired:
        raise HelperError("sysctl did not say where they go; use `run --save-core`") from None
    pattern = setting.stdout.strip()
    folder = os.path.dirname(pattern) or os.curdir
    if not os.access(folder, os.W_OK):
        raise HelperError(f"you may not write to {folder}; allow that, or use `run --save-core`")
    return f"the kernel writes them to {pattern!r}, if the program is signed with get-task-allow"


def _check_kernel_cores() -> str:
    return _check_macos_cores() if sys.platform == "darwin" else _check_linux_cores()


def _check_graphviz() -> str:
    path = shutil.which("dot")
    if not path:
        raise HelperError("`dot` was not found; install Graphviz to have DAGs drawn as SVG")
    return path


def _checks_with_lldb(lldb: str) -> list[Check]:
    with contextlib.closing(LldbSession(lldb, wire.DoctorJob())) as session:
        result = session.wait_for_result(_LLDB_CHECK_SECONDS)
    assert isinstance(result, wire.Checked)
    return [Check("lldb", Health.OK, f"{lldb}: {result.lldb_version}"), *result.checks]


def run_checks(requested_lldb: str | None) -> list[Check]:
    """Return the result of every check, in the order to show them."""
    package = Path(lldb_helpers.__file__).parent
    about = f"{lldb_helpers.__version__}; in lldb: command script import {package}"
    ours = [
        Check("lldb-helpers", Health.OK, about),
        _attempt("tabulate", Health.BROKEN, _check_tabulate),
        _attempt("psutil", Health.LIMITED, _check_psutil),
    ]
    machines = [
        _attempt("kernel cores", Health.LIMITED, _check_kernel_cores),
        _attempt("Graphviz", Health.LIMITED, _check_graphviz),
    ]
    try:
        lldb = find_lldb(requested_lldb)
        lldbs = _checks_with_lldb(lldb)
    except HelperError as error:
        return [*ours, Check("lldb", Health.BROKEN, str(error)), *machines]
    tested = self_test(lldb)
    return [*ours, *lldbs, tested.live_runs, *machines, *tested.explanations]

"""Crashes real programs, for their cores and their reports."""

import json
import resource
import subprocess
from pathlib import Path

from support.session import lldb_path
from support.tools import environment, run_cli


def _allow_cores():
    _, most = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (most, most))


def kernel_core(command, folder, env=None):
    """None if the failure leaves no core, or if this machine's kernel puts it somewhere else."""
    subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=environment(LLVM_DISABLE_SYMBOLIZATION="1", **env or {}),
        preexec_fn=_allow_cores,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=120,
    )
    return next((p for p in sorted(Path(folder).glob("core*")) if p.stat().st_size), None)


def run_report(command, folder, *options, env=None):
    """The finished `lldb-helpers run`, and its JSON report."""
    lldb_path()
    path = Path(folder, "run.json")
    done = run_cli("run", "--json", path, *options, "--", *command, cwd=folder, env=env)
    assert done.returncode != 125, done.stderr
    return done, json.loads(path.read_text())


def make_core(command, folder, env=None):
    """The kernel's core or, failing that, one that lldb's side of `run` saves."""
    core = kernel_core(command, folder, env)
    if core is None:
        core = Path(folder, "core.saved")
        run_report(command, folder, "--save-core", core, env=env)
    return core


def core_report(core, *options, env=None):
    """The finished `lldb-helpers core`, and its JSON report."""
    lldb_path()
    path = Path(f"{core}.json")
    done = run_cli("core", "--json", path, *options, core, env=env)
    assert done.returncode == 0, done.stderr
    return done, json.loads(path.read_text())


def report_from(source, command, folder, env=None):
    """The JSON report, for a test that is parametrised over "live" and "core"."""
    if source == "live":
        return run_report(command, folder, env=env)[1]
    return core_report(make_core(command, folder, env), env=env)[1]

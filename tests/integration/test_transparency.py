"""A command behaves under `run` as it does alone. Each expected result is that of a run alone."""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pexpect
import pytest
from support.cases import copy_case
from support.crashes import run_report
from support.faults import c_program
from support.leftovers import (
    assert_interrupt_is_clean,
    lldb_is_running,
    marked_processes,
    wait_until,
)
from support.session import lldb_path
from support.tools import CLI, ROOT, environment, require

MODES = pytest.mark.parametrize("mode", [[], ["--on-failure"]], ids=["traced", "on-failure"])


@pytest.fixture(autouse=True)
def _needs_lldb():
    lldb_path()


def wrapper(mode):
    return [str(ROOT / "bin/lldb-helpers"), "run", *mode, "--"]


def alone_and_wrapped(script, mode, folder):
    """What a bash script gives with `$RUN` as nothing, and as the wrapper."""
    results = []
    for prefix in ("", shlex.join(wrapper(mode))):
        done = subprocess.run(
            ["bash", "-c", script.replace("$RUN", prefix)],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
        )
        results.append((done.returncode, done.stdout))
    return results


@MODES
@pytest.mark.parametrize(
    "script",
    [
        "$RUN sh -c 'yes >&2' 2>&1 | head -1; echo ${PIPESTATUS[0]}",
        "$RUN sh -c '(sleep 0.5; echo late >&2; echo alive) &' 2>&1 | cat",
        "$RUN sh -c 'for n in 0 1 2; do test -e /proc/$$/fd/$n || echo $n >&3; done' 3>&1 <&- >&- 2>&-",  # noqa: E501
        "$RUN sh -c 'echo lost >&2' 2>/dev/full",
        "trap '' PIPE; $RUN grep ^SigIgn /proc/self/status",
        "trap '' INT HUP; $RUN grep ^Sig[IB] /proc/self/status",
        "env a-b.c=1 python=mine PYTHONHOME=/no $RUN env | grep -v '^_=\\|^SHLVL=' | sort",
        'ulimit -n 2000; for n in {3..1100}; do eval "exec $n</dev/null"; done; $RUN echo many',
        # A daemon loads a library after the tracer has gone.
        "$RUN sh -c 'python3 -c \"import time; time.sleep(1); import ssl; print(1)\" & sleep 0.3'",
    ],
    ids=[
        "reader ends",
        "late child",
        "closed",
        "full",
        "SIGPIPE",
        "ignored",
        "env",
        "fds",
        "daemon",
    ],
)
def test_as_without_us(script, mode, tmp_path):
    alone, wrapped = alone_and_wrapped(script, mode, tmp_path)
    assert wrapped == alone


@MODES
def test_a_crash_keeps_its_status_with_no_stream_to_tell_of_it(mode, tmp_path):
    script = "ulimit -c 0; $RUN sh -c 'kill -SEGV $$' <&- >&- 2>&-; echo $?"
    assert alone_and_wrapped(script, mode, tmp_path) == [(0, b"139\n")] * 2


@pytest.mark.parametrize(
    "parent",
    ["bash -c 'set -m; CRASH; echo $?'", "script -qec 'exec CRASH' /dev/null; echo $?"],
    ids=["job control", "script"],
)
def test_a_parent_does_not_see_its_child_stopped(parent, tmp_path):
    require("script")
    crash = c_program(tmp_path, "int *nothing; int main(void) { return *nothing; }")
    script = "ulimit -c 0; $RUN " + parent.replace("CRASH", str(crash))
    assert alone_and_wrapped(script, [], tmp_path) == [(0, b"139\n")] * 2


def test_a_slow_parent_still_hears_of_the_crash(tmp_path):
    """Like script(1), it waits for its child only if the SIGCHLD says that it has ended."""
    source = """
        #include <poll.h>
        #include <signal.h>
        #include <sys/signalfd.h>
        #include <time.h>
        #include <unistd.h>
        int *nothing;
        int main(void) {
          sigset_t set;
          sigemptyset(&set);
          sigaddset(&set, SIGCHLD);
          sigprocmask(SIG_BLOCK, &set, 0);
          struct pollfd signals = {signalfd(-1, &set, 0), POLLIN, 0};
          if (!fork()) return *nothing;
          struct signalfd_siginfo info;
          while (poll(&signals, 1, 30000) > 0) {
            for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 20;) {}
            if (read(signals.fd, &info, sizeof info) > 0 && info.ssi_status == SIGSEGV) return 0;
          }
          return 1;
        }
    """
    script = f"ulimit -c 0; $RUN {c_program(tmp_path, source)}; echo $?"
    assert alone_and_wrapped(script, [], tmp_path) == [(0, b"0\n")] * 2


def test_a_process_that_closes_its_memory_to_us(tmp_path):
    drop = f"{require('setpriv')} --bounding-set -sys_ptrace --inh-caps -sys_ptrace"
    daemon = (
        "import ctypes, os, time; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); import ssl; "
        "os.fork() and os._exit(0); time.sleep(1); import lzma; print(1)"
    )
    script = f"{drop if os.geteuid() == 0 else ''} $RUN {sys.executable} -c '{daemon}'"
    assert alone_and_wrapped(script, [], tmp_path) == [(0, b"1\n")] * 2


def test_a_daemon_whose_main_thread_has_ended(tmp_path):
    source = """
        #include <pthread.h>
        #include <unistd.h>
        void *work(void *it) { sleep(1); return write(1, "alive", 5) ? it : 0; }
        int main(void) {
          pthread_t thread;
          if (fork())
            return usleep(300000);
          pthread_create(&thread, 0, work, 0);
          pthread_exit(0);
        }
    """
    script = f"$RUN {c_program(tmp_path, source, '-pthread')}"
    assert alone_and_wrapped(script, [], tmp_path) == [(0, b"alive")] * 2


def test_run_inside_run(tmp_path):
    case = copy_case("gisel-x86-jumptable-exit-22", tmp_path)
    done, outer = run_report([*CLI, "run", "--", *case["command"]], tmp_path)
    assert (done.returncode, done.stderr.count(f"in @{case['function']} (certain")) == (1, 1)
    assert "was not watched" in outer["warnings"][0]


def test_a_debugger_inside_run(tmp_path):
    gdb = [require("gdb"), "-nx", "-batch", "-ex", "run", "--args", "sh", "-c", "exit 5"]
    done, report = run_report(gdb, tmp_path)
    assert ("exited with code 05" in done.stdout, report["kind"]) == (True, "none")


@pytest.mark.parametrize("leaks", [False, True])
def test_leak_sanitizer_can_still_check(leaks, tmp_path):
    source = (
        "#include <stdlib.h>\nvoid *volatile p;\n"
        f"int main(void) {{ for (int n = 0; n < {9 * leaks}; n++) p = malloc(7); }}"
    )
    done, _ = run_report([c_program(tmp_path, source, "-fsanitize=address")], tmp_path)
    assert (done.returncode != 0, "detected memory leaks" in done.stderr) == (leaks, leaks)


def started(mode, script, folder):
    """The wrapper, in a process group of its own as a shell's job is, once the script is ready."""
    process = subprocess.Popen(
        [*CLI, "run", *mode, "--", "sh", "-c", script],
        cwd=folder,
        env=environment(TMPDIR=str(folder)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        preexec_fn=os.setpgrp,
        text=True,
    )
    assert process.stdout.readline() == "ready\n"
    return process


@MODES
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_to_us_is_the_commands_to_handle(number, mode, tmp_path):
    script = f"trap 'echo caught; exit 9' {number:d}; echo ready; while :; do sleep 0.05; done"
    with started(mode, script, tmp_path) as process:
        process.send_signal(number)
        assert (process.stdout.read(), process.wait(60)) == ("caught\n", 9)


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


@MODES
def test_ctrl_z_stops_the_compiler_and_fg_resumes_it(mode, tmp_path):
    hang = copy_case("hang-instcombine-freeze-22", tmp_path)["command"]
    with started(mode, f"echo ready; {shlex.join(hang)}; :", tmp_path) as process:
        try:
            wait_until(lambda: "opt-22" in marked_processes(str(tmp_path)).values())
            [opt] = [pid for pid, name in marked_processes(str(tmp_path)).items() if "opt" in name]
            os.killpg(process.pid, signal.SIGTSTP)
            wait_until(lambda: state(process.pid) == "T" and state(opt) in "tT")
            time.sleep(0.3)
            assert state(opt) in "tT"
            os.killpg(process.pid, signal.SIGCONT)
            wait_until(lambda: state(opt) == "R")
            os.killpg(process.pid, signal.SIGTERM)
            assert process.wait(60) == 143
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("number", "wait_for"),
    [(signal.SIGKILL, "opt-22"), (signal.SIGKILL, "lldb-server"), (signal.SIGQUIT, "lldb-server")],
)
def test_killing_the_wrapper_leaves_nothing(number, wait_for, tmp_path):
    hang = copy_case("hang-instcombine-freeze-22", tmp_path / "case")["command"]
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    timeout = "0.5" if wait_for == "lldb-server" else "60"
    options = ["--timeout", timeout, "--save-core", "saved"]
    script = f"ulimit -c 0; cd ../case; echo ready; exec {shlex.join(hang)}"
    with started(options, script, scratch) as process:
        wait_until(lambda: wait_for in " ".join(marked_processes(str(scratch)).values()))
        process.send_signal(number)
        process.wait(60)
    wait_until(lambda: not marked_processes(str(scratch)))
    assert os.listdir(scratch) == []


def test_ctrl_c_with_several_crashes_waiting_for_lldb(tmp_path):
    crash = "sh -c 'kill -ABRT $$' &"
    script = f"ulimit -c 0; trap 'wait; exit 130' INT; {crash} {crash} {crash} wait"
    assert_interrupt_is_clean(["run", "--", "sh", "-c", script], tmp_path, lldb_is_running)


@pytest.fixture
def shell(tmp_path):
    """An interactive bash on a terminal."""
    variables = environment(PS1="PROMPT ", TERM="dumb", HISTFILE=os.devnull)
    options = {"cwd": tmp_path, "env": variables, "encoding": "utf-8", "timeout": 60}
    with pexpect.spawn("bash", ["--norc", "--noprofile"], **options) as bash:
        bash.expect_exact("PROMPT ")
        yield bash


@MODES
def test_ctrl_c_ends_a_scripts_loop(mode, shell, tmp_path):
    step = shlex.join([*wrapper(mode), "sh", "-c", "echo started; exec sleep 60"])
    (tmp_path / "loop").write_text(f"for n in 1 2; do {step}; echo next; done")
    shell.sendline("bash loop")
    shell.expect_exact("started")
    shell.sendintr()
    assert shell.expect_exact(["PROMPT ", "next"]) == 0


def test_ctrl_c_and_ctrl_z_at_the_debug_prompt(shell, tmp_path):
    (tmp_path / "build").write_text("ulimit -c 0; sh -c 'kill -ABRT $$'; echo went on after $?")
    shell.sendline(shlex.join([*wrapper(["--debug"]), "sh", "build"]))
    shell.expect_exact("Fatal signal SIGABRT")
    shell.sendline("script 6 * 7000")
    shell.expect_exact("42000")
    shell.sendintr()
    shell.sendcontrol("z")
    shell.expect_exact("PROMPT ")
    shell.sendline("fg")
    shell.sendline("script 7 * 7000")
    shell.expect_exact("49000")
    shell.sendline("quit")
    if shell.expect_exact(["[Y/n]", "went on after 134"]) == 0:
        shell.sendline("y")
        shell.expect_exact("went on after 134")

"""The lldb that we start: it stays off the network, ends with us, and its death has a cause."""

import contextlib
import gzip
import os
import resource
import select
import signal
import socket
import subprocess

import pytest
from support.crashes import make_core
from support.leftovers import marked_processes, wait_until
from support.session import lldb_path
from support.tools import CLI, environment, require, run_cli

from lldb_helpers.base.cache import cache_folder
from lldb_helpers.corefile.formats import read_core


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    """A compressed core of a small program that has a build id and no debug info."""
    lldb_path()
    folder = tmp_path_factory.mktemp("small")
    source = b"int main(void) { return *(volatile int *)48; }"
    build = [require("gcc"), "-xc", "-", "-Wl,--build-id", "-o", folder / "program"]
    subprocess.run(build, input=source, check=True)
    packed = gzip.compress(make_core([folder / "program"], folder).read_bytes())
    (folder / "packed").write_bytes(packed)
    return folder / "packed"


@pytest.fixture
def debuginfod(tmp_path):
    """A server that never answers, and the environment that names it."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield (
            server,
            {
                "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}",
                "DEBUGINFOD_CACHE_PATH": str(tmp_path / "debuginfod"),
                "no_proxy": "127.0.0.1",
            },
        )


@contextlib.contextmanager
def waiting_for_debuginfod(core, debuginfod, scratch, **options):
    """Yields `core`'s process once its lldb is in a call that will not end."""
    server, variables = debuginfod
    server.settimeout(120)
    scratch.mkdir()
    env = environment(TMPDIR=str(scratch), LLDB_HELPERS_DEBUGINFOD="1", **variables)
    with subprocess.Popen([*CLI, "core", core], env=env, stderr=-1, text=True, **options) as cli:
        try:
            with server.accept()[0] as request:
                assert request.recv(100).startswith(b"GET /buildid/")
                yield cli
        finally:
            cli.kill()


def test_a_server_from_an_init_file_is_not_asked(core, tmp_path):
    """Debian's lldb 22 has such a line in /etc/lldb/lldbinit."""
    setting = "plugin.symbol-locator.debuginfod.server-urls"
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        (tmp_path / ".lldbinit").write_text(f"settings set {setting} {url}\n")
        cache = {"XDG_CACHE_HOME": str(cache_folder().parent), "DEBUGINFOD_TIMEOUT": "1"}
        env = {"HOME": str(tmp_path), **cache}
        done = run_cli("core", "--debug", core, env=env, input=f"settings show {setting}\n")
        assert f"{setting} (array of strings)" in done.stdout
        assert not select.select([server], [], [], 0)[0]


def test_debuginfod_is_not_asked_unless_the_user_says(core, debuginfod):
    server, variables = debuginfod
    done = run_cli("core", "--debug", core, env={**variables, "DEBUGINFOD_TIMEOUT": "1"})
    assert "Segmentation fault" in done.stdout
    server.setblocking(False)
    with pytest.raises(BlockingIOError):
        server.accept()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGQUIT])
def test_nothing_stays_when_we_are_killed(number, core, debuginfod, tmp_path):
    def as_a_job():
        os.setsid()
        signal.signal(signal.SIGQUIT, signal.SIG_DFL)

    scratch = tmp_path / "scratch"
    with waiting_for_debuginfod(core, debuginfod, scratch, preexec_fn=as_a_job) as cli:
        assert len(os.listdir(scratch)) == 2  # the unpacked core's folder, and lldb's
        os.killpg(cli.pid, number)
        wait_until(lambda: not marked_processes(str(scratch)))
        assert os.listdir(scratch) == []


@pytest.mark.parametrize(
    ("number", "cause"),
    [(signal.SIGKILL, "was killed"), (signal.SIGSEGV, "packed, which may be damaged")],
)
def test_the_death_of_lldb_has_its_cause(number, cause, core, debuginfod, tmp_path):
    def allow_cores():
        resource.setrlimit(resource.RLIMIT_CORE, [resource.getrlimit(resource.RLIMIT_CORE)[1]] * 2)

    scratch = tmp_path / "scratch"
    options = {"cwd": tmp_path, "preexec_fn": allow_cores}
    with waiting_for_debuginfod(core, debuginfod, scratch, **options) as cli:
        names = marked_processes(str(scratch / "lldb-helpers-"))
        (lldb,) = names
        # LLVM's handler takes the first SIGSEGV, and counts on the fault to come again.
        while cli.poll() is None:
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.kill(lldb, number)
                cli.wait(1)
        assert cli.returncode == 2
        assert cause in cli.stderr.read()
    assert not list(tmp_path.glob("core*"))  # lldb's own could have replaced the user's


def test_a_limit_on_memory_is_named(core):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (200_000 << 10, 200_000 << 10))

    done = run_cli("core", core, preexec_fn=limit)
    assert done.returncode == 2
    assert "out of memory under `ulimit -v 200000`" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_partial_core_stays(number, tmp_path):
    source = b"""char heap[200 << 20];
        int main(void) { __builtin_memset(heap, 1, sizeof heap); return *(volatile int *)48; }"""
    subprocess.run([require("gcc"), "-xc", "-", "-o", tmp_path / "p"], input=source, check=True)
    scratch, saved = tmp_path / "scratch", tmp_path / "saved"
    scratch.mkdir()
    saved.mkdir()
    command = ["sh", "-c", 'ulimit -c 0; exec "$@"', "sh", *CLI, "run", "--save-core"]
    command += [saved / "core", "--", tmp_path / "p"]
    with subprocess.Popen(command, env=environment(TMPDIR=str(scratch))) as cli:
        wait_until(lambda: os.listdir(saved))
        cli.send_signal(number)
    wait_until(lambda: not marked_processes(str(scratch)))
    assert os.listdir(scratch) == []
    if os.listdir(saved):  # on a busy machine, the signal can come too late
        assert os.listdir(saved) == ["core"]
        assert not read_core(str(saved / "core")).is_truncated

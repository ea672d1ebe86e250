"""Replayed code that misbehaves achieves nothing, and the next call still works."""

import ast
import os
import re
import signal
import struct
import subprocess
from pathlib import Path

import psutil
import pytest
from macos_rig.build import compile_for_macos
from support import macho
from support.aarch64 import aarch64_core, cross_compiled
from support.faults import c_program
from support.session import Lldb
from support.tools import without_unicorn

from lldb_helpers.base.integers import PAGE, pack_words
from lldb_helpers.corefile.macho.image import open_slices

MISCHIEF = """
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
int counter = 41, own_file;

long count(void) { return ++counter; }
long create_file(void) { return open("created", O_CREAT | O_WRONLY, 0600) >= 0; }
long remove_file(void) { return unlink("kept") == 0; }
long write_file(void) { return write(own_file, "x", 1) == 1; }
long has_forked(long pid) {
  if (pid == 0) _exit(open("forked", O_CREAT | O_WRONLY, 0600) < 0);
  return pid > 0;
}
long start_process(void) { return has_forked(fork()); }
long create_file_directly(void) {
  return syscall(SYS_openat, AT_FDCWD, "created", O_CREAT | O_WRONLY, 0600) >= 0;
}
long start_process_directly(void) { return has_forked(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)); }
long start_program(void) { return execl("/bin/true", "true", (char *)0) != -1; }
long open_socket(void) { return socket(AF_UNIX, SOCK_STREAM, 0) >= 0; }
long take_lock(void) { return pthread_mutex_lock(&held); }
long leave(void) { _exit(0); }
long spin(void) { for (;;) count(); }
long recurse(void) { return counter ? recurse() + 1 : 0; }
long hoard(void) { for (;;) *(char *)malloc(1 << 28) = 1; }
long wild(void) { return *(volatile long *)0xbad000; }
long stop_timer(void) {
  struct itimerval never = {{0, 0}, {0, 0}};
  setitimer(ITIMER_REAL, &never, 0);
  return spin();
}

void *idle(void *unused) { pause(); return unused; }
int main(void) {
#ifdef UNCONFINED
  UNCONFINED();
  wait(0);
  return 0;
#endif
  pthread_t thread;
  pthread_create(&thread, 0, idle, 0);
  own_file = open("kept", O_CREAT | O_WRONLY, 0600);
  pthread_mutex_lock(&held);
  __builtin_trap();
}
"""
OPEN_ENGINE = (
    "script from lldb_helpers.process.snapshot import Snapshot; "
    "from lldb_helpers.engines.choice import open_engine; "
    "s = Snapshot(lldb.process); engine = open_engine(s, s.stack(lldb.thread))"
)


@pytest.fixture(
    scope="module",
    params=["replay", "emulator", pytest.param("emulator-aarch64", marks=pytest.mark.extra)],
)
def stopped(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("confined")
    engine, _, processor = request.param.partition("-")
    with Lldb(cwd=folder, env={"LLDB_HELPERS_ENGINE": engine}) as lldb:
        if processor:
            program = cross_compiled(folder, "program", MISCHIEF, "-static")
            core = aarch64_core([program], folder)
            lldb.ok(f"target create --arch aarch64-unknown-linux --core {core} {program}")
        else:
            lldb.launch(c_program(folder, MISCHIEF, "-pthread"))
        lldb.ok(OPEN_ENGINE)
        assert engine_name(lldb) == engine
        yield lldb, folder


def engine_name(lldb):
    return ast.literal_eval(lldb.ok("script engine.name").strip())


def call(lldb, name, seconds=0.5):
    line = f"script r = engine.call(s.symbols.address({name!r}), "
    line += f"seconds={seconds} / engine.slowdown); "
    line += "(r.value, None if r.returned else r.problem)"
    return ast.literal_eval(lldb.ok(line).strip())


def attempt(lldb, folder, name):
    """Return what the call gives, having checked that it left no file and no process."""
    assert call(lldb, "count")[1] is None
    helper = psutil.Process(int(lldb.ok("script engine._helper.pid")))
    assert folder.samefile(f"/proc/{lldb.child.pid}/cwd")  # which the helper has inherited
    files = sorted(folder.iterdir())
    result = call(lldb, name)
    # Nothing reaps a child, so one that has ended would be listed too.
    assert (helper.children(), sorted(folder.iterdir())) == ([], files)
    assert int(lldb.ok("script engine._helper.pid")) == helper.pid
    return result


FILE_LEFT_BY = {
    "create_file": "created",
    "create_file_directly": "created",
    "start_process": "forked",
    "start_process_directly": "forked",
}


@pytest.mark.extra
@pytest.mark.parametrize("name", FILE_LEFT_BY)
def test_the_same_code_leaves_a_file_when_it_is_not_confined(name, tmp_path):
    program = c_program(tmp_path, MISCHIEF, "-pthread", f"-DUNCONFINED={name}")
    subprocess.run([program], cwd=tmp_path, check=True)
    assert (tmp_path / FILE_LEFT_BY[name]).exists()


@pytest.mark.parametrize(
    "name", [*FILE_LEFT_BY, "remove_file", "write_file", "start_program", "open_socket"]
)
def test_system_calls_are_refused(name, stopped):
    lldb, folder = stopped
    assert attempt(lldb, folder, name) == (0, None)
    assert (folder / "kept").read_bytes() == b""


MACOS_MISCHIEF = """
enum { SYS_fork = 2, SYS_open = 5, CREATE_FOR_WRITING = 0x201 };
int open(const char *path, int flags, ...), fork(void);
long system_call(const char *path, long flags, long mode, long number);
#ifdef __aarch64__
__asm__(".p2align 2\\n_system_call: mov x16, x3\\nsvc 0x80\\nret");
#else
__asm__("_system_call: lea 0x2000000(%rcx), %eax\\nsyscall\\nret");
#endif

int counter;
long count(void) { return ++counter; }
long create_file(void) { return open("created", CREATE_FOR_WRITING, 0600) >= 0; }
long start_process(void) { return fork() >= 0; }
long create_file_directly(void) {
  return system_call("created", CREATE_FOR_WRITING, 0600, SYS_open) >= 0;
}
long start_process_directly(void) { return system_call(0, 0, 0, SYS_fork) >= 0; }
int main(void) { return 0; }
"""
STACK = 0x1_6000_0000


def core_at_start(program):
    """The core of a macOS program that has yet to call any of its imports."""
    (file,) = open_slices(str(program))
    memory = {STACK: (macho.READ_WRITE, bytes(PAGE))}
    for segment in file.segments[1:-1]:  # between __PAGEZERO and __LINKEDIT
        contents = file.read(segment.offset, segment.file_size).ljust(segment.size, b"\0")
        memory[segment.address] = (segment.access, contents)
    pc = file.sections[0].address
    thread = macho.arm64_thread(sp=STACK, fp=0, pc=pc)
    if file.cpu_type == macho.X86_64:
        registers = pack_words(*[0] * 7, STACK, *[0] * 8, pc, *[0] * 4)
        thread = macho.command(4, struct.pack("<II", 4, len(registers) // 4) + registers)
    return macho.core(memory, thread, cpu=file.cpu_type), file.base


@pytest.fixture(scope="module", params=["arm64", "x86_64"])
def stopped_on_macos(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("confined")
    source, program, core = folder / "program.c", folder / "program", folder / "core"
    source.write_text(MACOS_MISCHIEF)
    linking = "-Wl,-no_fixup_chains,-undefined,dynamic_lookup"
    compile_for_macos(request.param, program, source, linking)
    contents, address = core_at_start(program)
    core.write_bytes(contents)
    with Lldb(cwd=folder) as lldb:
        lldb.ok(f"target create --core {core} {program}")
        lldb.ok(
            "script from lldb_helpers.process.binaries import place_binaries; "
            f"place_binaries(lldb.target, {{{address}: {str(program)!r}}})"
        )
        lldb.ok(OPEN_ENGINE.replace("lldb.process", f"lldb.process, {str(core)!r}"))
        assert engine_name(lldb) == "emulator"
        yield lldb, folder


@pytest.mark.extra
@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("create_file", "it needs macOS's open, for which the emulator has no stand-in"),
        ("start_process", "it needs macOS's fork, for which the emulator has no stand-in"),
        ("create_file_directly", None),
        ("start_process_directly", None),
    ],
)
def test_macos_code_is_refused_too(name, problem, stopped_on_macos):
    assert attempt(*stopped_on_macos, name) == (0, problem)


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("take_lock", "waited for a lock"),
        ("leave", "aborted or exited"),
        ("spin", "didn't finish"),
        ("recurse", "recursed without end"),
        ("hoard", "memory limit"),
        ("wild", "bad address 0xbad000"),
        ("stop_timer", "ignored its timer"),
    ],
)
def test_runaway_calls_are_ended(name, problem, stopped):
    lldb, _ = stopped
    if name == "stop_timer" and engine_name(lldb) == "emulator":
        problem = "didn't finish"  # its timer is out of the guest's reach
    assert problem in call(lldb, name, seconds=30 if name == "recurse" else 0.5)[1]
    assert call(lldb, "count")[1] is None
    assert (
        lldb.ok("script s.memory.word_or_zero(s.symbols.address('counter')) % 2**32").strip()
        == "41"
    )


def test_the_kernel_agrees_that_it_is_confined(stopped):
    lldb, _ = stopped
    call(lldb, "count")
    pid = int(lldb.ok("script engine._helper.pid"))
    if engine_name(lldb) == "replay":
        status = Path(f"/proc/{pid}/status").read_text()
        assert "Seccomp:\t2" in status
        assert "NoNewPrivs:\t1" in status
    else:
        limits = Path(f"/proc/{pid}/limits").read_text()
        for limit in ("file size", "core file size", "open files", "processes"):
            assert re.search(f"Max {limit} +0 +0 ", limits)
        assert "unicorn" not in Path(f"/proc/{lldb.child.pid}/maps").read_text()


def test_the_helpers_death_costs_one_call(stopped):
    lldb, _ = stopped
    call(lldb, "count")
    lldb.ok("script engine.write(s.symbols.address('counter'), bytes([99]))")
    os.kill(int(lldb.ok("script engine._helper.pid")), signal.SIGKILL)
    assert "wrecked" in call(lldb, "count")[1]
    assert call(lldb, "count") == (100, None)


def opened_without_c_compiler(folder, **env):
    program = c_program(folder, MISCHIEF, "-pthread")
    opened = OPEN_ENGINE + "; engine.name, engine.notice"
    with Lldb(cwd=folder, env={"CC": "/bin/false", "XDG_CACHE_HOME": str(folder), **env}) as lldb:
        lldb.launch(program)
        return ast.literal_eval(lldb.ok(opened).strip())


def test_with_no_c_compiler_the_emulator_serves(tmp_path):
    assert opened_without_c_compiler(tmp_path) == ("emulator", None)


def test_the_helper_starts_from_a_cache_with_a_relative_path(tmp_path):
    with Lldb(cwd=tmp_path, env={"XDG_CACHE_HOME": "cache"}) as lldb:
        lldb.launch(c_program(tmp_path, STRING_ROUTINE))
        lldb.ok(OPEN_ENGINE)
        assert engine_name(lldb) == "replay"


def test_with_no_unicorn_either_it_falls_back_and_says_how_to_get_both(tmp_path):
    name, notice = opened_without_c_compiler(tmp_path, **without_unicorn(tmp_path))
    assert name == "expr"
    assert "didn't compile" in notice
    assert "[emulate]" in notice


STRING_ROUTINE = """
#include <string.h>
size_t (*volatile picked)(const char *) = strlen;
long length(void) { return picked("seven.."); }
int main(void) { __builtin_trap(); }
"""


def test_replay_replaces_a_routine_that_this_cpu_cannot_run(tmp_path):
    with Lldb(cwd=tmp_path) as lldb:
        lldb.launch(c_program(tmp_path, STRING_ROUTINE))
        lldb.ok(OPEN_ENGINE)
        if "avx2" not in Path("/proc/cpuinfo").read_text():
            pytest.skip("glibc has picked its portable strlen already")
        # To this CPU, another's instruction is as `ud2` is.
        picked = "s.memory.word_or_zero(s.symbols.address('picked'))"
        lldb.ok(f"script engine.write({picked}, bytes.fromhex('0f0b'))")
        assert (engine_name(lldb), call(lldb, "length")) == ("replay", (7, None))

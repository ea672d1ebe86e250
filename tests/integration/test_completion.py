"""Tab completion in a real bash and a real zsh, with pip's shtab and with Debian's."""

import contextlib
import os
import subprocess
import sys

import pytest
from support.shells import Shell
from support.tools import ROOT, environment, missing

pytestmark = pytest.mark.extra

SCRIPTS = {"bash": "bash-completion/completions/lldb-helpers", "zsh": "zsh/_lldb-helpers"}


@pytest.fixture(scope="module", params=[sys.executable, "/usr/bin/python3"], ids=["pip", "system"])
def python(request):
    if subprocess.run([request.param, "-c", "import shtab"], capture_output=True).returncode:
        missing(f"{request.param} lacks shtab")
    return request.param


@pytest.fixture(scope="module", params=list(SCRIPTS))
def shell(request, python, tmp_path_factory):
    data, folder = tmp_path_factory.mktemp("data"), tmp_path_factory.mktemp("work")
    script = data / SCRIPTS[request.param]
    script.parent.mkdir(parents=True)
    command = [python, "-m", "lldb_helpers", "completion", request.param]
    script.write_bytes(subprocess.check_output(command, env=environment()))
    for name in ("core.1234", "input.ll", "my report.json", "bug.txt"):
        (folder / name).touch()
    (folder / "bugs").mkdir()
    (data / "opt-of-ours").touch(0o755)
    env = environment(XDG_DATA_HOME=str(data), PATH=f"{data}{os.pathsep}{os.environ['PATH']}")
    with contextlib.closing(Shell(request.param, folder, env, f"fpath+=({data}/zsh)")) as started:
        yield started


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("bis", "bisect"),
        ("--vers", "--version"),
        ("--lldb lldb-19 tri", "--lldb lldb-19 triage"),
        ("completion z", "completion zsh"),
        ("run --on-f", "run --on-failure"),
        ("run --debug --timeout 5 --mem", "run --debug --timeout 5 --memory-limit"),
        ("core --thor", "core --thor"),
        ("core cor", "core core.1234"),
        ("core core.1234 --for", "core core.1234 --force"),
        ("core --json my", r"core --json my\ report.json"),
        ("core --bundle bu", "core --bundle bugs/"),
        ("reduce bugs", "reduce bugs/"),
        ("triage core.1234 bugs my", r"triage core.1234 bugs my\ report.json"),
        ("run -- opt-of-o", "run -- opt-of-ours"),
        ("blame --debug -- opt-of-ours -O2 inp", "blame --debug -- opt-of-ours -O2 input.ll"),
    ],
)
def test_tab(shell, typed, expected):
    assert shell.completed(f"lldb-helpers {typed}") == f"lldb-helpers {expected}"


def test_the_users_variables_are_left_alone(shell):
    shell.child.sendline("prefix=/opt/llvm")
    shell.completed("lldb-helpers ru")
    shell.child.sendline("echo $prefix/bin")
    assert shell.child.expect([r"/opt/llvm/bin", r"_shtab\w*/bin"]) == 0


def test_without_shtab_one_line_gives_the_remedy():
    start = "import sys; sys.modules['shtab'] = None; import lldb_helpers.__main__"
    command = [sys.executable, "-c", start, "completion", "bash"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == (
        "lldb-helpers: this Python lacks shtab; run install.sh, or install python3-shtab\n"
    )

"""install.sh, in a home folder of its own."""

import contextlib
import json
import os
import re
import subprocess
import sys

import pytest
from support.cases import copy_case, unnumbered
from support.crashes import make_core
from support.session import Lldb, lldb_path
from support.shells import Shell
from support.tools import ROOT, require


@pytest.fixture
def home(tmp_path):
    lldb_path()
    folder = tmp_path / "Zoë's home"
    folder.mkdir()
    return folder


def variables(home):
    return {"HOME": str(home), "XDG_DATA_HOME": "", "XDG_CACHE_HOME": str(home.parent / "cache")}


def install(home, *options, **more_variables):
    env = {**os.environ, **variables(home), **more_variables}
    return subprocess.run([ROOT / "install.sh", *options], env=env, capture_output=True, text=True)


def test_install_twice_then_uninstall(home):
    own = b"# caf\xe9\r\ncommand alias hello version"  # not UTF-8, and no final newline
    dotfile = home / "dotfiles"
    dotfile.write_bytes(own)
    dotfile.chmod(0o600)
    (home / ".lldbinit").symlink_to(dotfile)

    assert install(home).returncode == 0
    once = dotfile.read_bytes()
    assert install(home).returncode == 0
    assert dotfile.read_bytes() == once
    assert own in once
    assert once.count(b"command script import") == 1

    with Lldb(cwd=home, env=variables(home), imports=False, init_file=True) as lldb:
        assert "usage: crash-explain" in lldb.ok("help crash-explain")
        assert "lldb version" in lldb.ok("hello")
        assert str(home) in lldb.ok("script import tabulate; print(lldb_helpers.__file__)")
    assert (home / ".local/share/lldb-helpers/lldb_helpers/py.typed").exists()
    program = home / ".local/bin/lldb-helpers"
    assert subprocess.check_output([program, "--version"], cwd=home).startswith(b"lldb-helpers ")

    assert install(home, "--uninstall").returncode == 0
    assert dotfile.read_bytes() == own
    assert dotfile.stat().st_mode & 0o777 == 0o600
    assert (home / ".lldbinit").is_symlink()
    assert not program.exists()
    assert not (home / ".local/share/lldb-helpers").exists()


def test_uninstall_removes_an_init_file_that_it_made(home):
    assert install(home).returncode == 0
    assert install(home, "--uninstall").returncode == 0
    assert not (home / ".lldbinit").exists()


def test_an_init_file_that_lldb_reads_in_place_of_the_usual_one(home):
    own = "command alias hello version\n"
    for name in (".lldbinit-lldb", ".lldbinit-lldb.bak"):
        (home / name).write_text(own)
    assert install(home).returncode == 0
    with Lldb(cwd=home, env=variables(home), imports=False, init_file=True) as lldb:
        assert "usage: crash-explain" in lldb.ok("help crash-explain")
        assert "lldb version" in lldb.ok("hello")
    assert (home / ".lldbinit-lldb.bak").read_text() == own
    assert install(home, "--uninstall").returncode == 0
    assert (home / ".lldbinit-lldb").read_text() == own


def test_half_a_block_is_left_alone(home):
    text = "# >>> lldb_helpers >>>\nsettings set target.max-children-count 9\n"
    (home / ".lldbinit").write_text(text)
    done = install(home)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert (home / ".lldbinit").read_text() == text


@pytest.mark.extra
def test_completion_is_set_up_and_removed(home):
    home = home.rename(home.with_name("Zoë's"))  # bash-completion 2.11 splits $HOME at spaces
    [zsh_line] = re.findall(r"^ +(fpath.*)", install(home).stdout, re.M)
    env = {**os.environ, **variables(home), "BASH_COMPLETION_USER_DIR": ""}
    for name in ("bash", "zsh"):
        with contextlib.closing(Shell(name, home, env, zsh_line)) as shell:
            assert shell.completed("lldb-helpers run --on-f") == "lldb-helpers run --on-failure"
    assert install(home, "--uninstall").returncode == 0
    assert [path for path in home.glob(".local/**/*") if not path.is_dir()] == []


@pytest.mark.extra
def test_the_users_own_completion_is_left_alone(home):
    own = home / ".local/share/bash-completion/completions/lldb-helpers"
    own.parent.mkdir(parents=True)
    own.write_text("complete -f lldb-helpers\n")
    assert f"{own} isn't ours" in install(home).stdout
    assert install(home, "--uninstall").returncode == 0
    assert own.read_text() == "complete -f lldb-helpers\n"


@pytest.mark.extra
def test_with_no_c_compiler_a_plain_lldb_has_the_emulator(home, tmp_path):
    done = install(home, CC="false")
    assert done.returncode == 0
    assert "Unicorn is under the GPL" in done.stdout
    case = copy_case("segv-loopsimplifycfg-19", tmp_path)
    core = make_core(case["command"], tmp_path)
    env = {**variables(home), "CC": "false", "PATH": "/usr/bin:/bin"}
    with Lldb(cwd=home, env=env, imports=False, init_file=True) as lldb:
        lldb.load_core(core, require(case["command"][0]))
        printed = lldb.report(tmp_path)["function"]["ir"]
    assert unnumbered(printed) == unnumbered((tmp_path / "crash-ir.txt").read_text())

    unicorn = home / ".local/share/lldb-helpers/unicorn"
    for options, is_there in [([], True), (["--no-emulate"], False), ([], False)]:
        assert install(home, *options).returncode == 0
        assert unicorn.exists() == is_there


@pytest.mark.extra
def test_the_libraries_are_fetched_for_a_python_that_lacks_them(home, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "bare"], check=True)
    lldb = tmp_path / "lldb"
    info = json.dumps({"executable": str(tmp_path / "bare/bin/python")})
    asked_for_its_python = f"case $1 in --print-script*) echo '{info}'; exit;; esac"
    lldb.write_text(f'#!/bin/sh\n{asked_for_its_python}\nexec {lldb_path()} "$@"\n')
    lldb.chmod(0o755)
    assert install(home, "--lldb", lldb).returncode == 0
    doctor = [home / ".local/bin/lldb-helpers", "doctor"]
    checks = subprocess.check_output(doctor, env={**os.environ, **variables(home)}, text=True)
    for library in ("psutil", "tabulate"):
        assert re.search(rf"^ok +{library} +found by .*/bare/", checks, re.M)
    assert (home / ".local/share/bash-completion/completions/lldb-helpers").exists()


@pytest.mark.extra
def test_pystack_is_added_on_request_and_kept(home):
    library = home / ".local/share/lldb-helpers"
    for options, is_there in [([], False), (["--pystack"], True), ([], True)]:
        assert install(home, *options).returncode == 0
        assert (library / "pystack").exists() == is_there
    script = "import ctypes; ctypes.string_at(8)"
    command = [home / ".local/bin/lldb-helpers", "run", "--", "/usr/bin/python3", "-c", script]
    env = {**variables(home), "PATH": "/usr/bin:/bin"}
    done = subprocess.run(command, cwd=home, env=env, capture_output=True, text=True)
    assert 'File "<string>", line 1, in <module>' in done.stderr
    assert install(home, "--no-pystack").returncode == 0
    assert not (library / "pystack").exists()

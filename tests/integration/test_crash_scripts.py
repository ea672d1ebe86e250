"""`run`, `bisect` and `reduce` on the scripts that real clangs leave after a crash."""

import codecs
import json
import os
import shutil
import subprocess

import pytest
from support.crashes import run_report
from support.next_lines import next_lines, paste, paste_at_terminal
from support.tools import ROOT, environment, require, run_cli

import lldb_helpers

CRASH = "int before(void) { return 1; }\n#pragma clang __debug crash\n"
ASM_GOTO = (ROOT / "tests/tracer_inputs/asm-goto.c").read_text()
BACK_END_FLAGS = ["--target=riscv64-linux-gnu", "-O1"]
ELSEWHERE = "/home/reporter/build/bin/clang"


def crash_script(folder, compiler, sources, *flags):
    """Crash clang, delete the build, and return the script where a reader has downloaded it."""
    build, written = folder / "build", folder / "written"
    written.mkdir()
    for name, text in sources.items():
        (build / name).parent.mkdir(exist_ok=True)
        (build / name).write_text(text)
    inputs = [name for name in sources if name.endswith(".c")]
    subprocess.run(
        [require(compiler), "-c", *flags, *inputs],
        cwd=build,
        env=environment(TMPDIR=str(written), LLVM_DISABLE_SYMBOLIZATION="1"),
        capture_output=True,
    )
    shutil.rmtree(build)
    [script] = written.rename(folder / "my downloads").glob("*.sh")
    return script


def with_compiler(script, program):
    original = script.read_text().splitlines()[-1].split()[0]
    script.write_text(script.read_text().replace(original, f'"{program}"'))


def assert_crashed_on_the_pragma(report):
    assert report["signal"] in ("SIGILL", "SIGTRAP")
    assert "HandlePragma" in json.dumps(report["backtrace"])


def one_error(done):
    [line] = done.stderr.splitlines()
    assert line.startswith("lldb-helpers: ")
    return line


def test_run_takes_a_moved_script_from_another_folder(tmp_path):
    script = crash_script(tmp_path, "clang-19", {"a.c": CRASH})
    before = sorted(script.parent.iterdir())
    done, report = run_report([script.relative_to(tmp_path)], tmp_path)
    assert_crashed_on_the_pragma(report)
    assert "Note:" not in done.stderr
    assert all(line.endswith(f"-- '{script}'") for line in next_lines(done.stderr))
    assert sorted(script.parent.iterdir()) == before


@pytest.mark.extra
@pytest.mark.parametrize("compiler", ["clang-14", "clang-19", "clang-22"])
def test_odd_names_and_arguments_reach_clang_as_they_were(tmp_path, compiler):
    macros = ['A="b $c `d` \\\\"', "LINES=1\n2"]
    name = os.fsdecode(b"it's \"$caf\xe9.c")
    script = crash_script(tmp_path, compiler, {name: CRASH}, *(f"-D{each}" for each in macros))
    _, report = run_report([script], tmp_path)
    assert_crashed_on_the_pragma(report)
    assert set(macros) <= set(report["command"])


@pytest.mark.extra
def test_files_that_came_through_windows_and_github(tmp_path):
    script = crash_script(tmp_path, "clang-19", {"a.c": CRASH})
    for path in list(script.parent.iterdir()):
        saved = codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n")
        path.rename(f"{path}.txt").write_bytes(saved)
    done = run_cli("run", "--json", tmp_path / "r.json", f"{script.name}.txt", cwd=script.parent)
    assert f"its source is taken to be {script.stem}.c.txt" in done.stderr
    assert_crashed_on_the_pragma(json.loads((tmp_path / "r.json").read_text()))


@pytest.mark.extra
@pytest.mark.parametrize("compiler", ["clang-14", "clang-19", "clang-22"])
def test_modules_are_read_from_the_cache_folder(tmp_path, compiler):
    sources = {
        "a.c": f'#include "m.h"\nint f(void) {{ return from_module; }}\n{CRASH}',
        "m/m.h": "enum { from_module };\n",
        "m/module.modulemap": 'module M { header "m.h" }\n',
    }
    script = crash_script(tmp_path, compiler, sources, "-fmodules", "-fmodules-cache-path=c", "-Im")
    done, report = run_report([script], tmp_path)
    assert_crashed_on_the_pragma(report)
    assert "error:" not in done.stderr
    shutil.rmtree(script.with_suffix(".cache"))
    assert "put the .cache folder" in one_error(run_cli("run", script))


@pytest.mark.extra
@pytest.mark.parametrize("failing", ["second.c", "sub/first.c"])
def test_of_several_inputs_the_one_that_crashed_is_compiled(tmp_path, failing):
    script = crash_script(tmp_path, "clang-19", {"first.c": "int healthy;\n", failing: CRASH})
    assert subprocess.run(["sh", script], cwd=script.parent).returncode == 0  # clang's own mistake
    _, report = run_report([script], tmp_path)
    assert_crashed_on_the_pragma(report)
    [source] = [path for path in script.parent.glob("*.c") if CRASH in path.read_text()]
    source.unlink()
    assert f"clang crashed on {failing}" in one_error(run_cli("run", script))


@pytest.mark.extra
def test_a_compiler_that_is_not_here(tmp_path):
    script = crash_script(tmp_path, "clang-19", {"a.c": CRASH})
    with_compiler(script, ELSEWHERE)
    done, report = run_report([script], tmp_path)
    assert f"Note: {ELSEWHERE} is not here, so {require('clang-19')} is used" in done.stderr
    assert_crashed_on_the_pragma(report)

    script.write_text(script.read_text().replace("clang version 19.", "clang version 5."))
    done = run_cli("run", script)
    assert done.returncode == 125
    assert "install clang version 5." in one_error(done) and "LLVM_CLANG" in done.stderr

    done, _ = run_report([script], tmp_path, env={"LLVM_CLANG": "clang-19"})
    [bundle] = [line for line in next_lines(done.stderr) if " --bundle " in line]
    assert "fails as the original did" in paste(bundle).stderr


@pytest.mark.extra
def test_a_prompt_at_the_crash(tmp_path):
    script = crash_script(tmp_path, "clang-19", {"a.c": CRASH})
    paste_at_terminal(
        f"lldb-helpers run --debug '{script}'", "stop reason|Next", "bt", "HandlePragma"
    )


@pytest.mark.extra
def test_a_script_that_no_longer_crashes_says_so_and_writes_no_file(tmp_path):
    flags = ["--coverage", "-fstack-usage", "-fsave-optimization-record", "-ftime-trace"]
    script = crash_script(tmp_path, "clang-19", {"a.c": CRASH}, "-g", "-gsplit-dwarf", *flags)
    script.with_suffix(".c").write_text("int mended(void) { return 1; }\n")
    (tmp_path / "build").mkdir()
    before = sorted(tmp_path.rglob("*"))
    done = run_cli("run", script, cwd=tmp_path)
    assert done.returncode == 0 and "does not crash" in done.stderr
    done = run_cli("reduce", script, cwd=tmp_path)
    assert done.returncode == 1 and "does not crash" in one_error(done)
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.extra
def test_a_back_end_crash_is_bisected_and_reduced(tmp_path):
    source = f"int decoy(int x) {{ return x + 1; }}\n{ASM_GOTO}"
    script = crash_script(tmp_path, "clang-22", {"a.c": source}, *BACK_END_FLAGS)
    done, report = run_report([script], tmp_path)
    assert report["function"]["name"] == "slide"
    [bisect] = [line for line in next_lines(done.stderr) if " bisect " in line]
    answer = paste(bisect).stdout
    assert "CodeGen Prepare fails on @slide" in answer
    assert next_lines(answer) == [bisect.replace(" bisect ", " bisect --bundle bug ")]
    assert lldb_helpers.explain_command([script.name], cwd=script.parent).function.name == "slide"

    require("llvm-reduce-22")
    earlier = script.with_name(f"{script.stem}-bundle")
    earlier.mkdir()
    done = run_cli("reduce", script, timeout=600)
    assert done.returncode == 0, done.stderr
    assert not list(earlier.iterdir())
    assert "@decoy" not in (script.parent / f"{earlier.name}-2/reduced.ll").read_text()
    assert "CodeGen Prepare" in paste(*next_lines(done.stdout)).stderr


@pytest.mark.extra
def test_the_hint_of_bisect_names_the_script(tmp_path):
    script = crash_script(tmp_path, "clang-19", {"a.c": CRASH})
    hint = run_cli("bisect", script, cwd=tmp_path).stderr.splitlines()[-1]
    assert hint.endswith(f" lldb-helpers run -- '{script}'") and "-cc1" not in hint


@pytest.mark.extra
def test_bad_input_gets_one_line(tmp_path):
    script = crash_script(tmp_path, "clang-19", {"a.c": CRASH})
    assert "put options before" in one_error(run_cli("run", script, "--bundle", "bug"))
    script.with_suffix(".c").unlink()
    for subcommand, status in ("run", 125), ("bisect", 2), ("blame", 2), ("reduce", 2):
        done = run_cli(subcommand, script)
        assert done.returncode == status and f"{script.stem}.c, which is missing" in one_error(done)
    script.write_text(script.read_text()[:-5])
    assert "is not one plain `clang -cc1` command" in one_error(run_cli("run", script))


@pytest.mark.extra
def test_other_scripts_are_left_to_the_shell(tmp_path):
    script = tmp_path / "mine.sh"
    for start in ("#!/bin/sh", "", "# Crash reproducer for clang version 19.1.7"):
        script.write_text(f'{start}\necho "$1"\nexit 3\n')
        script.chmod(0o755)
        done = run_cli("run", "--", script, "argument")
        assert (done.returncode, done.stdout, done.stderr) == (3, "argument\n", "")
    script.write_text("exit 3\n")
    script.chmod(0o644)
    assert "is not executable" in one_error(run_cli("run", "--", script))

"""Installs lldb_helpers for the current user, with no need for root.

The package goes in ~/.local/share/lldb-helpers, beside those of its libraries that lldb's Python
lacks. Where the native engine can't run, as on macOS, so does Unicorn, which the emulator needs.
The CLI goes in ~/.local/bin, and one marked block in ~/.lldbinit loads the plugin. lldb reads
~/.lldbinit-lldb in place of that file, so where there is one, it gets the block too. Tab completion
is set up for bash, and is one line away for zsh.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(CHECKOUT))

from lldb_helpers.base.errors import FAILED_STATUS, HelperError, error_line  # noqa: E402
from lldb_helpers.base.files import replacing  # noqa: E402
from lldb_helpers.engines.native.engine import check_helper  # noqa: E402
from lldb_helpers.runner.lldb_search import find_lldb  # noqa: E402

# These releases run on every Python that we do, whichever of them fetches them.
LIBRARIES = {"tabulate": "tabulate==0.9.0", "psutil": "psutil==7.2.2"}
SHTAB = "shtab==1.13.0"
UNICORN = "unicorn==2.1.4"
PYSTACK = "pystack==1.7.2"

HOME = Path.home()
DATA = Path(os.environ.get("XDG_DATA_HOME") or HOME / ".local/share").absolute()
LIBRARY = DATA / "lldb-helpers"
COMPLETIONS = LIBRARY / "completions"
COMPLETION_SCRIPTS = {"bash": COMPLETIONS / "lldb-helpers", "zsh": COMPLETIONS / "_lldb-helpers"}
BASH_COMPLETION_LINK = DATA / "bash-completion/completions/lldb-helpers"
PROGRAM = HOME / ".local/bin/lldb-helpers"
INIT_FILE = HOME / ".lldbinit"
PROGRAM_INIT_FILE = re.compile(r"\.lldbinit-lldb(-dap|-vscode)?(-[\d.]+)?")
BEGIN, END = b"# >>> lldb_helpers >>>", b"# <<< lldb_helpers <<<"
BLOCK = re.compile(rb"(?ms)^%b.*?^%b[^\n]*\n?" % (BEGIN, END))
OUR_PROGRAM = "# Written by lldb_helpers' install.sh."
# Python forgets whether SIGPIPE was ignored, which `run` must pass on.
NOTE_SIGPIPE = "read -r LLDB_HELPERS_STAT 2>/dev/null </proc/$$/stat && export LLDB_HELPERS_STAT"
COMMAND_SECONDS = 600  # ample for a download on a slow line


def output_of(*command: str | Path, cwd: str | None = None) -> bytes | None:
    """Return what a command prints, or None if it is missing, fails or never ends."""
    try:
        return subprocess.run(
            command, cwd=cwd, capture_output=True, check=True, timeout=COMMAND_SECONDS
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None


def succeeds(*command: str | Path, cwd: str | None = None) -> bool:
    """Run a command in silence, and return whether it worked."""
    return output_of(*command, cwd=cwd) is not None


def python_of(lldb: str) -> str:
    """Return the Python that lldb embeds, or ours if lldb doesn't say."""
    info = output_of(lldb, "--print-script-interpreter-info") or b""
    try:
        return shutil.which(json.loads(info)["executable"]) or sys.executable
    except (ValueError, KeyError):
        return sys.executable


def pip_install(python: str, requirement: str, folder: Path) -> bool:
    """Put a library in `folder`, with the pip of `python` or ours. Return whether that worked."""
    options = ("--no-deps", "--only-binary", ":all:", "--target", str(folder))
    pythons = dict.fromkeys([python, sys.executable])
    return any(succeeds(each, "-m", "pip", "install", *options, requirement) for each in pythons)


def add_library(python: str, requirement: str, folder: Path) -> bool:
    """Put a library in `folder` unless `python` has it, and return whether it can be imported."""
    name = requirement.partition("==")[0]
    if succeeds(python, "-I", "-c", f"import {name}"):
        return True
    print(f"Fetching {name}, which lldb's Python lacks.")
    if pip_install(python, requirement, folder):
        return True
    with tempfile.TemporaryDirectory() as scratch:
        if succeeds("apt-get", "download", f"python3-{name}", cwd=scratch):
            succeeds("dpkg", "-x", next(Path(scratch).glob("*.deb")), scratch)
        for found in Path(scratch).glob(f"usr/lib/python3/dist-packages/{name}*"):
            shutil.move(found, folder)
    return any(folder.glob(f"{name}*"))


def add_libraries(python: str, folder: Path) -> None:
    """Put in `folder` those of our libraries that `python` lacks."""
    for name, requirement in LIBRARIES.items():
        if not add_library(python, requirement, folder):
            raise HelperError(f"{name} could not be fetched; install it for {python} and try again")
    add_library(python, SHTAB, folder)  # only completion needs it, and says so if it is missing


def why_emulate(requested: bool | None) -> str | None:
    """Return the reason to add the `emulate` extra, if there is one."""
    if requested is not None:
        return "you asked for it" if requested else None
    if (LIBRARY / "unicorn").exists():
        return "the last installation had it"
    try:
        check_helper()
    except HelperError as error:
        return f"the native engine can't run here ({error})"
    return None


def add_emulator(python: str, folder: Path, requested: bool | None) -> None:
    """Put Unicorn beside the package, where the emulator looks first, whichever Python it is in."""
    reason = why_emulate(requested)
    if not reason:
        return
    print(f"Fetching Unicorn for the emulator, as {reason}.")
    print(
        "Unicorn is under the GPL, version 2. It is no part of lldb_helpers: pip installs it, and\n"
        "it runs in a process of its own. To do without it, install again with --no-emulate."
    )
    if pip_install(python, UNICORN, folder):
        return
    problem = f"pip could not fetch Unicorn; install pip for {python}, or check the network"
    if requested:
        raise HelperError(problem)
    print(f"Until the next install.sh, a core gives no IR text: {problem}.")


def add_pystack(python: str, folder: Path, requested: bool | None) -> None:
    """Put pystack beside the package, if it is asked for or the last installation had it."""
    is_wanted = (LIBRARY / "pystack").exists() if requested is None else requested
    if not is_wanted:
        return
    print("Fetching pystack, for the traceback of a Python script that calls LLVM.")
    if not pip_install(python, PYSTACK, folder):
        raise HelperError(
            f"pip could not fetch pystack, which is only for Linux; install pip for {python}, "
            "check the network, or use --no-pystack"
        )


def read_init_file(path: Path) -> bytes:
    """Return an init file's text, which is empty if there is no such file."""
    text = path.read_bytes() if path.exists() else b""
    blocks = BLOCK.findall(text)
    if not text.count(BEGIN) == text.count(END) == len(blocks):
        raise HelperError(f"{path} has half of our block; remove its marker line and try again")
    return text


def read_init_files() -> dict[Path, bytes]:
    """Return the text of ~/.lldbinit, and of each file that some lldb reads in its place."""
    others = [path for path in HOME.glob(".lldbinit-*") if PROGRAM_INIT_FILE.fullmatch(path.name)]
    paths = [INIT_FILE, *sorted(filter(Path.is_file, others))]
    return {path: read_init_file(path) for path in paths}


def write_file(path: Path, text: bytes, new_mode: int) -> None:
    """Replace a file whole. It keeps its mode, or gets `new_mode` if it is new."""
    mode = path.stat().st_mode & 0o777 if path.exists() else new_mode
    with replacing(str(path), mode) as file:
        file.write(text)


def program_is_ours() -> bool:
    """Return whether PROGRAM is there, and is the script that we wrote."""
    return PROGRAM.is_file() and OUR_PROGRAM.encode() in PROGRAM.read_bytes()


def install_package(python: str, emulate: bool | None, pystack: bool | None) -> None:
    """Replace LIBRARY with the package and its libraries, once they are all there."""
    LIBRARY.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=LIBRARY.parent) as scratch:
        staged = Path(scratch, "new")
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(CHECKOUT / "lldb_helpers", staged / "lldb_helpers", ignore=ignored)
        add_libraries(python, staged)
        add_emulator(python, staged, emulate)
        add_pystack(python, staged, pystack)
        if LIBRARY.exists():
            LIBRARY.rename(Path(scratch, "old"))
        staged.rename(LIBRARY)


def install_program(python: str) -> None:
    """Write the script that starts the CLI."""
    # `run` must pass on a build's environment, and not be led by it. bin/lldb-helpers says how.
    start = "import sys; _, sys.path[0], *sys.argv = sys.argv; import lldb_helpers.__main__"
    command = shlex.join([python, "-E", "-c", start, str(LIBRARY)])
    shell = "/bin/bash -p" if os.path.exists("/bin/bash") else "/bin/sh"
    PROGRAM.parent.mkdir(parents=True, exist_ok=True)
    script = f'#!{shell}\n{OUR_PROGRAM}\n{NOTE_SIGPIPE}\nexec {command} "$0" "$@"\n'
    write_file(PROGRAM, os.fsencode(script), 0o777)


def add_block(init_files: dict[Path, bytes]) -> None:
    """Have each of these init files load the plugin."""
    # By name, since lldb's `command script import PATH` can't take every path.
    lines = f"script import sys; sys.path.insert(1, {str(LIBRARY)!a})\n"
    block = b"%b\n%bcommand script import lldb_helpers\n%b\n" % (BEGIN, lines.encode(), END)
    for path, settings in init_files.items():
        updated, found = BLOCK.subn(lambda _: block, settings)
        write_file(path, updated if found else block + settings, 0o666)


def bash_link_is_ours() -> bool:
    """Return whether bash-completion's file for the CLI is our link."""
    link = BASH_COMPLETION_LINK
    return link.is_symlink() and link.readlink() == COMPLETION_SCRIPTS["bash"]


def install_completion() -> None:
    """Write the scripts for Tab completion, and say what each shell still needs."""
    COMPLETIONS.mkdir()
    for shell, path in COMPLETION_SCRIPTS.items():
        script = output_of(PROGRAM, "completion", shell)
        if script is None:
            print(f"There is no Tab completion; `lldb-helpers completion {shell}` says why.")
            return
        path.write_bytes(script)
    if not os.path.lexists(BASH_COMPLETION_LINK):
        BASH_COMPLETION_LINK.parent.mkdir(parents=True, exist_ok=True)
        BASH_COMPLETION_LINK.symlink_to(COMPLETION_SCRIPTS["bash"])
    if bash_link_is_ours():
        print("Tab completion works in each new bash that has bash-completion.")
    else:
        print(f"{BASH_COMPLETION_LINK} isn't ours, so bash goes on completing with that.")
    print("For Tab completion in zsh, put this line in ~/.zshrc, before compinit:")
    print(f"  fpath+=({shlex.quote(str(COMPLETIONS))})")


def install(lldb: str, emulate: bool | None, pystack: bool | None) -> None:
    """Install for `lldb`. An extra that is None is left to `why_emulate` or `add_pystack`."""
    python, init_files = python_of(lldb), read_init_files()
    if os.path.lexists(PROGRAM) and not program_is_ours():
        raise HelperError(f"{PROGRAM} exists and isn't ours; remove it and try again")
    install_package(python, emulate, pystack)
    install_program(python)
    add_block(init_files)
    install_completion()
    loaders = " and ".join(map(str, init_files))
    print(f"Installed in {LIBRARY}, and loaded by {loaders}. Try `lldb-helpers doctor`.")
    if str(PROGRAM.parent) not in os.get_exec_path():
        print(f"Add {PROGRAM.parent} to PATH first.")


def uninstall() -> None:
    """Remove all that `install` has added."""
    init_files = read_init_files()
    for path, settings in init_files.items():
        rest, found = BLOCK.subn(b"", settings)
        if found and (rest or path.is_symlink() or path != INIT_FILE):
            write_file(path, rest, 0o666)
        elif found:  # we made it
            path.unlink()
    if program_is_ours():
        PROGRAM.unlink()
    if bash_link_is_ours():
        BASH_COMPLETION_LINK.unlink()
    shutil.rmtree(LIBRARY, ignore_errors=True)
    print("Uninstalled.")


def main() -> int:
    """Do what the command line asks, and return the exit status."""
    parser = argparse.ArgumentParser(prog="install.sh", description=__doc__)
    parser.add_argument("--uninstall", action="store_true", help="undo it all")
    parser.add_argument("--lldb", metavar="FILE", help="the debugger to install for")
    parser.add_argument(
        "--emulate",
        action=argparse.BooleanOptionalAction,
        help="add Unicorn, as for cores of another processor or system, or leave it out",
    )
    parser.add_argument(
        "--pystack",
        action=argparse.BooleanOptionalAction,
        help="add pystack, for the traceback of a Python script that calls LLVM, or leave it out",
    )
    args = parser.parse_args()
    try:
        if args.uninstall:
            uninstall()
        else:
            install(find_lldb(args.lldb), args.emulate, args.pystack)
    except (HelperError, OSError) as error:
        print(f"install.sh: {error_line(error)}", file=sys.stderr)
        return FAILED_STATUS
    return 0


if __name__ == "__main__":
    sys.exit(main())

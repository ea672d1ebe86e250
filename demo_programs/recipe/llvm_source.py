"""Finds LLVM's source: in LLVM_SRC, or else in Debian's source package."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tarfile
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from recipe.steps import CACHE, BuildError, locked, say

PACKAGE = "llvm-toolchain-19"
REMEDY = "set LLVM_SRC to a checkout of llvm-project"


def find(version: str, folders: Collection[str]) -> Path:
    """The llvm/ folder of that release, with at least these of its folders."""
    if os.environ.get("LLVM_SRC"):
        return _checked(Path(os.environ["LLVM_SRC"]), version)
    home = CACHE / f"llvm-{version}"
    with locked(home):
        source = home / "llvm"
        if not all((source / folder).is_dir() for folder in folders):
            _unpack(_download(home / "apt", version), folders, source)
    return source


def _checked(given: Path, version: str) -> Path:
    source = given / "llvm" if (given / "llvm" / "lib").is_dir() else given
    if not (source / "lib" / "IR" / "Verifier.cpp").is_file():
        raise BuildError(f"LLVM_SRC={given} has no LLVM source; unset it, or {REMEDY}")
    declaration = source.resolve().parent / "cmake" / "Modules" / "LLVMVersion.cmake"
    if declaration.is_file():
        found = ".".join(re.findall(r"set\(LLVM_VERSION_\w+ (\d+)\)", declaration.read_text()))
        if found != version:
            raise BuildError(
                f"LLVM_SRC is LLVM {found} and the installed libraries are {version};"
                f" unset it, or check out llvmorg-{version}"
            )
    return source


def as_source_list(text: str, suffix: str) -> str:
    """An apt list, in one-line (.list) or deb822 (.sources) form, turned to source packages."""
    if suffix == ".sources":
        return re.sub(r"(?im)^Types:.*$", "Types: deb-src", text)
    return "".join(f"deb-src{rest}\n" for rest in re.findall(r"(?m)^[ \t]*deb([ \t].*)$", text))


def _machine_lists() -> list[Path]:
    query = ["apt-config", "shell", "A", "Dir::Etc::sourcelist/f", "B", "Dir::Etc::sourceparts/d"]
    main, parts = re.findall(r"='(.*)'", subprocess.check_output(query, text=True))
    paths = [Path(main), *sorted(Path(parts).glob("*"))]
    lists = [path for path in paths if path.suffix in (".list", ".sources") and path.is_file()]
    # Leave unrelated repositories alone, when apt knows where the package is from.
    origins = subprocess.run(["apt-cache", "madison", "llvm-19"], capture_output=True, text=True)
    mirrors = re.findall(r"\S+:/\S+", origins.stdout)
    return [path for path in lists if any(url in path.read_text() for url in mirrors)] or lists


def _download(home: Path, version: str) -> Path:
    """apt runs on lists and state of our own: it needs no root, and the machine's stay the same."""
    tarball = home / f"{PACKAGE}_{version}.orig.tar.xz"
    if (home / "complete").exists() and tarball.exists():
        return tarball
    if not shutil.which("apt-get"):
        raise BuildError(f"there is no apt-get to fetch LLVM's source; {REMEDY} {version}")
    say(f"Downloading the source package {PACKAGE} (about 160 MB)")
    shutil.rmtree(home / "sources", ignore_errors=True)
    for folder in ("sources", "lists/partial", "cache"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    for index, path in enumerate(_machine_lists()):
        text = as_source_list(path.read_text(), path.suffix)
        (home / "sources" / f"{index}{path.suffix}").write_text(text)
    apt = [
        "apt-get",
        f"-oDir::Etc::sourcelist={os.devnull}",
        f"-oDir::Etc::sourceparts={home / 'sources'}",
        f"-oDir::State::lists={home / 'lists'}",
        f"-oDir::Cache={home / 'cache'}",
        f"-c{home / 'no-hooks.conf'}",
    ]
    # The machine's update hooks would act on the machine's own apt state.
    hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
    (home / "no-hooks.conf").write_text("".join(f"#clear APT::Update::{h};\n" for h in hooks))
    with (home / "log").open("w") as log:
        # A repository without source packages fails the update, and does no harm.
        subprocess.call([*apt, "update"], stdout=log, stderr=log)
        fetch = [*apt, "source", "--download-only", "--only-source", PACKAGE]
        status = subprocess.call(fetch, cwd=home, stdout=log, stderr=log)
    if status or not tarball.exists():
        raise BuildError(f"apt could not fetch {tarball.name} (see {log.name}); {REMEDY} {version}")
    (home / "complete").touch()
    return tarball


def _unpack(tarball: Path, folders: Collection[str], source: Path) -> None:
    say(f"Unpacking {tarball.name}")
    partial = source.with_name("partial")
    wanted = {f"llvm/{folder}": partial / folder for folder in folders}
    try:
        with tarfile.open(tarball) as archive:
            for member in archive:
                path = PurePosixPath(member.name.partition("/")[2])
                folder = wanted.get(str(path.parent))
                content = archive.extractfile(member) if folder and member.isfile() else None
                if folder and content:
                    folder.mkdir(parents=True, exist_ok=True)
                    (folder / path.name).write_bytes(content.read())
    except (tarfile.TarError, EOFError) as error:
        raise BuildError(f"{tarball} is damaged ({error}); delete it and run again") from error
    shutil.rmtree(source, ignore_errors=True)
    partial.rename(source)

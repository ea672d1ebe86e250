"""Command lines that fail in the demo passes, and small C programs made on the spot."""

import re
import subprocess

from support.builds import VICTIM, compiler, faulty_passes, program
from support.tools import require


def faulty_opt(passes, build=19, source=VICTIM):
    """`build` is a release of Debian's opt, or the flavour of one that has the passes linked in."""
    if isinstance(build, int):
        opt = [require(f"opt-{build}"), f"-load-pass-plugin={faulty_passes(build)}"]
    else:
        opt = [compiler("opt", ours=True) if build == "debug" else program("opt", build)]
    return [*opt, f"-passes={passes}", "-disable-output", source]


def function_as_llvm_prints_it(name, source=VICTIM):
    text = subprocess.check_output([require("opt-19"), "-S", source], text=True)
    return re.search(rf"^define [^\n]*@{name}\(.*?^}}\n", text, re.M | re.S)[0]


def c_program(folder, source, *flags, name="program"):
    path = folder / name
    command = [require("gcc"), "-Wall", "-Wextra", "-Werror", "-x", "c", "-", "-o", path, *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return path

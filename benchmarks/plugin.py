"""What the plugin costs while nothing is wrong."""

from __future__ import annotations

import re
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.cores import case_core, large_module
from benchmarks.measure import IMPORT, Row, compare, lldb


def _import_seconds() -> float:
    """Timed inside lldb, once its Python has started: that start is the same for any plugin."""
    timer = ("script import time; start = time.time()", "script print('took', time.time() - start)")
    output = subprocess.check_output(lldb(timer[0], IMPORT, timer[1]), text=True)
    return float(re.findall(r"^took (.*)", output, re.MULTILINE)[0])


def rows(folder: Path) -> Iterator[Row]:
    compile_it = ("target create opt-19", f"run -O2 -disable-output {large_module(folder, 1)}")
    plain, caught = compare(lldb(*compile_it), lldb(IMPORT, "crash-catch", *compile_it))
    yield Row("healthy compile under crash-catch", caught.seconds, plain.seconds, 1.1)

    [bare] = compare(lldb("bt", core=case_core("verifier-debuginfo-icp-19", folder)))
    seconds = statistics.median(_import_seconds() for _ in range(7))
    yield Row("command script import / bare core load", seconds, bare.seconds, 0.05)

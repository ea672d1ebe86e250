"""`dag-dump` on the core of a 10,000-node DAG, against a bare load of that core.

Run `python3 benchmarks/dag.py`. It needs llc-19, and exits 1 if the ratio is 3 or more.
"""

from __future__ import annotations

import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LIMIT, NODES, ROUNDS = 3.0, 10_000, 5


def big_function() -> str:
    """Loads, constants and arithmetic. Selection starts at the end, and fails at once."""
    lines = ["define i32 @big(ptr %p, i32 %v0) {"]
    steps = NODES // 6
    for n in range(steps):
        lines += [
            f"  %p{n} = getelementptr i32, ptr %p, i64 {n + 1}",
            f"  %l{n} = load i32, ptr %p{n}",
            f"  %m{n} = mul i32 %v{n}, %l{n}",
            f"  %v{n + 1} = xor i32 %m{n}, {1001 + 2 * n}",
        ]
    lines += [f"  %r = call i32 @llvm.aarch64.crc32b(i32 %v{steps}, i32 %v0)", "  ret i32 %r", "}"]
    return "\n".join([*lines, "declare i32 @llvm.aarch64.crc32b(i32, i32)\n"])


def timed(command: list[str]) -> tuple[tuple[float, float], str]:
    """Seconds elapsed and of CPU, the replay helper's included, and the output."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    elapsed, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return (elapsed, cpu), output


def main() -> int:
    sys.path.insert(0, str(ROOT))
    from lldb_helpers.cli.debugger import find_lldb

    llc = shutil.which("llc-19") or sys.exit("llc-19 is not installed; run `make setup`")
    with tempfile.TemporaryDirectory() as folder:
        source, core = Path(folder, "big.ll"), f"{folder}/core"
        source.write_text(big_function())
        crash = [llc, "-mtriple=aarch64-linux-gnu", str(source), "-o", "/dev/null"]
        save = [str(ROOT / "bin" / "lldb-helpers"), "run", "--save-core", core, "--"]
        subprocess.run([*save, *crash], capture_output=True)
        load = [find_lldb(None), "-x", "-b", llc, "-c", core]
        dump = ["-o", f"command script import {ROOT / 'lldb_helpers'}", "-o", "dag-dump"]
        rounds = [(timed([*load, "-o", "bt"]), timed([*load, *dump])) for _ in range(ROUNDS)]
    output = rounds[-1][1][1]
    nodes = len(re.findall(r"^ +(?:>> +)?t\d+: \w", output, re.M))
    if nodes < NODES or "Checked:" not in output:
        sys.exit(f"dag-dump printed {nodes} nodes, and ended:\n{output[-500:]}")
    ratios = []
    for index, clock in enumerate(("elapsed", "CPU")):
        bare, ours = (statistics.median(pair[side][0][index] for pair in rounds) for side in (0, 1))
        ratios.append(ours / bare)
        print(
            f"dag-dump, {nodes:,} nodes, {clock}: {ours:.2f} s / {bare:.2f} s = {ours / bare:.2f}"
        )
    return int(min(ratios) >= LIMIT)


if __name__ == "__main__":
    sys.exit(main())

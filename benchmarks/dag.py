"""`dag-dump` on the core of a 10,000-node DAG, against a bare load of that core."""

from __future__ import annotations

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import IMPORT, Row, compare, lldb, saved_core

NODES = 10_000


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


def rows(folder: Path) -> Iterator[Row]:
    source = folder / "big.ll"
    source.write_text(big_function())
    crash = ["llc-19", "-mtriple=aarch64-linux-gnu", source, "-o", "/dev/null"]
    core = saved_core(crash, folder / "core")
    dump = lldb(IMPORT, "dag-dump", core=core)
    output = subprocess.check_output(dump, text=True)
    nodes = len(re.findall(r"^ +(?:>> +)?t\d+: \w", output, re.M))
    if nodes < NODES or "Checked:" not in output:
        sys.exit(f"dag-dump printed {nodes} nodes, and ended:\n{output[-500:]}")
    bare, ours = compare(lldb("bt", core=core), dump)
    yield Row(f"dag-dump, {nodes:,} nodes", ours.seconds, bare.seconds, 3)

"""`triage -j 2` of 100 cores, against `core` on each in turn."""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.cores import case_core
from benchmarks.measure import CLI, Row, run

COPIES = 25
CASES = (
    "segv-loopsimplifycfg-19",
    "verifier-slp-pipeline-22",
    "isel-x86-split-result-19",
    "segv-statepoints-22",
)


def rows(folder: Path) -> Iterator[Row]:
    originals = [case_core(name, folder) for name in CASES]
    cores = [shutil.copy(core, f"{core}.{n}") for n in range(COPIES) for core in originals]
    in_turn = sum(run([CLI, "core", core]).seconds for core in cores)
    result = folder / "result.json"
    together = run([CLI, "triage", "-j", "2", "--json", result, *cores]).seconds
    counts = [group["count"] for group in json.loads(result.read_text())["groups"]]
    if counts != [COPIES] * len(CASES):
        sys.exit(f"triage made groups of {counts} from {len(CASES)} bugs")
    yield Row(f"triage -j 2, {len(cores)} cores", together, in_turn, 0.6)

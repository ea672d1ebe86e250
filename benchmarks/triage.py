"""`triage -j 2` of 100 cores, against `core` on each in turn.

Run `python3 benchmarks/triage.py [--cores N]` on an idle machine. It exits 1 above 0.6.
"""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLI = str(ROOT / "bin" / "lldb-helpers")
LIMIT = 0.6
CASES = (
    "segv-loopsimplifycfg-19",
    "verifier-slp-pipeline-22",
    "isel-x86-split-result-19",
    "segv-statepoints-22",
)


def make_cores(folder: Path, count: int) -> list[Path]:
    """Each bug crashes once, and its core is copied."""
    cores = [folder / f"core.{index:04}" for index in range(count)]
    for name, core in zip(CASES, cores):
        case = ROOT / "tests" / "cases" / name
        command = json.loads((case / "case.json").read_text())["command"]
        run = [CLI, "run", "--save-core", str(core), "--", *command]
        done = subprocess.run(run, cwd=case, capture_output=True, text=True)
        if not core.exists():
            sys.exit(f"{name} left no core: {done.stderr}")
    for earlier, core in zip(cores, cores[len(CASES) :]):
        shutil.copy(earlier, core)
    return cores


def seconds(*commands: list[str]) -> float:
    start = time.perf_counter()
    for command in commands:
        subprocess.run([CLI, *command], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", metavar="N", type=int, default=100)
    count = max(len(CASES), parser.parse_args(arguments or []).cores)
    with tempfile.TemporaryDirectory() as folder:
        cores, result = list(map(str, make_cores(Path(folder), count))), Path(folder, "result.json")
        seconds(["core", cores[0]])  # warms the caches
        in_turn = seconds(*(["core", core] for core in cores))
        together = seconds(["triage", "-j", "2", "--json", str(result), *cores])
        counts = [group["count"] for group in json.loads(result.read_text())["groups"]]
    if (len(counts), sum(counts)) != (len(CASES), count):
        sys.exit(f"triage made groups of {counts} from {count} cores of {len(CASES)} bugs")
    ratio = together / in_turn
    print(
        f"triage -j 2 of {count} cores: {together:.1f} s; core on each: {in_turn:.1f} s; "
        f"ratio {ratio:.2f} (at most {LIMIT})"
    )
    return int(ratio > LIMIT)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

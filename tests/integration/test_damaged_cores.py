"""Seeded damage to cores of every subject and format. `make damage` runs over a thousand."""

import ast
import json
import os
import random
import re
import subprocess
from typing import NamedTuple

import pytest
from support import core_damage
from support.cases import copy_case
from support.session import Lldb
from support.specimens import ISEL, SEGFAULT, SPECIMENS, VERIFIER, Specimen
from support.tools import require, run_cli

from lldb_helpers.corefile.formats import read_core

SEEDS = range(int(os.environ.get("DAMAGE_SEEDS", "1")))
FIRST_TIER = "ir-segfault"
HANG_SECONDS = 150
# The thread's own, and that of the frame that failed, which may be under a handler's stack.
STACK_POINTERS = "script print('stack', [lldb.thread.frames[0].sp, lldb.frame.sp])\n"
SAVE_CORE = (
    "script from lldb_helpers.process import save_core, snapshot; "
    "save_core.save_core(snapshot.Snapshot(lldb.process), lldb.thread, 'saved', None)"
)


class Whole(NamedTuple):
    """A core before any damage."""

    name: str
    specimen: Specimen
    report: dict
    memory: core_damage.Memory


def examine(name, specimen):
    path = specimen.core.with_name(f"{specimen.core.name}.{os.getpid()}.json")
    options = ["--debug", "--json", path, *specimen.options]
    done = run_cli("core", *options, specimen.core, input=STACK_POINTERS)
    report = json.loads(path.read_text())
    path.unlink()
    assert report["function"]["name"] == specimen.function
    pointers = ast.literal_eval(re.search(r"^stack (\[.*\])$", done.stdout, re.M)[1])
    named = [report["function"], *report["other_functions"], module_of(report)]
    names = [each["name"] for each in named if each]
    return Whole(
        name, specimen, report, core_damage.Memory(read_core(str(specimen.core)), pointers, names)
    )


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(name, marks=[] if name == FIRST_TIER else [pytest.mark.extra])
        for name in SPECIMENS
    ],
)
def whole(request, tmp_path_factory):
    return examine(request.param, SPECIMENS[request.param](tmp_path_factory.mktemp("whole")))


def damaged_copy(whole, place, rng, path):
    subprocess.run(["cp", "--sparse=always", whole.specimen.core, path], check=True)
    memory = whole.memory
    if place in ("headers", "notes"):
        changes = core_damage.in_file(memory.core.data, place, rng)
    else:
        changes = [(memory.offset(at), new) for at, new in memory.changes(place, rng)]
    with open(path, "r+b") as file:
        for offset, new in changes:
            file.seek(offset)
            file.write(new)
    if whole.specimen.pack:
        packed = bytearray(whole.specimen.pack(path.read_bytes()))
        if place == "headers" and rng.random() < 0.5:
            packed[rng.randrange(64)] ^= 1 << rng.randrange(8)
        path.write_bytes(packed)
    if place == "headers" and rng.random() < 0.2:
        os.truncate(path, rng.randrange(path.stat().st_size))
    return path


def module_of(report):
    return report["lto_module"] or {}


def is_certain(record):
    return bool(record) and record.get("confidence") == "certain"


def complaints(report):
    return {(finding["function"], finding["message"]) for finding in report["findings"]}


def assert_nothing_wrong_is_certain(report, whole, place):
    guilty = [each["name"] for each in (whole.report["function"], *whole.report["other_functions"])]
    # Damage to the heap can break a decoy in earnest, and then the verifier is right to say so.
    newly_broken = {function for function, _ in complaints(report) - complaints(whole.report)}
    for function in filter(is_certain, [report["function"], *report["other_functions"]]):
        is_broken_by_us = place == "heap" and function["name"] in newly_broken
        is_excused = is_broken_by_us and "verifier" in function["evidence"]
        assert function["name"] in guilty or is_excused
    for node in filter(is_certain, report["sdnodes"]):
        assert node["address"] == whole.report["sdnodes"][0]["address"]
    if is_certain(module_of(report)):
        assert module_of(report)["name"] == module_of(whole.report)["name"]


def outcome(report, whole):
    """What the damage did to the answer, for the table that `make damage` ends with."""
    function = report["function"]
    if not function or not function["name"]:
        return "no function"
    which = "right" if function["name"] == whole.specimen.function else "another"
    return f"{which} function, {function['confidence']}"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("place", core_damage.PLACES)
def test_damage_never_misleads(whole, place, seed, tmp_path, record_property):
    rng = random.Random(f"{whole.name} {place} {seed}")
    core = damaged_copy(whole, place, rng, tmp_path / "damaged")
    engines = whole.specimen.engines
    env = {"LLDB_HELPERS_ENGINE": engines[(seed + core_damage.PLACES.index(place)) % len(engines)]}
    arguments = ["core", "--json", "-", *whole.specimen.options, core]

    done = run_cli(*arguments, env=env, timeout=HANG_SECONDS)
    assert "Traceback" not in done.stderr
    if done.returncode:
        assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
        assert "; " in done.stderr  # the remedy
        record_property("damage", (place, "refused"))
    else:
        report = json.loads(done.stdout)
        assert_nothing_wrong_is_certain(report, whole, place)
        record_property("damage", (place, outcome(report, whole)))
    core.unlink()


@pytest.mark.extra
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("place", ["stack", "heap"])
@pytest.mark.parametrize("name", [SEGFAULT, VERIFIER, ISEL])
def test_a_damaged_process_under_expr(name, place, seed, tmp_path, record_property):
    """That engine serves no core, so the damage is done to the stopped process."""
    case = copy_case(name, tmp_path)
    with Lldb(cwd=tmp_path, env={"LLDB_HELPERS_ENGINE": "expr"}) as lldb:
        lldb.ok("crash-catch")
        lldb.launch(require(case["command"][0]), *case["command"][1:])
        lldb.ok(SAVE_CORE)
        whole = examine(name, Specimen(tmp_path / "saved", case["function"]))
        changes = whole.memory.changes(place, random.Random(f"{name} {place} {seed}"))
        writes = [f"memory write -s 8 {at:#x} {new[::-1].hex()}\n" for at, new in changes]
        (tmp_path / "writes").write_text("".join(writes))
        lldb.type("command source -s true -e false writes")
        report = lldb.report(tmp_path)
    assert_nothing_wrong_is_certain(report, whole, place)
    record_property("damage", (place, outcome(report, whole)))

"""Seeded damage to the IR in real cores. `make damage` runs more seeds."""

import ast
import json
import os
import random
import re
import shutil

import pytest
from support.cases import copy_case
from support.crashes import make_core
from support.session import Lldb
from support.tools import require, run_cli

from lldb_helpers.corefile.formats import read_core

# Each of these has found a bug. What a seed hits depends on the heap, and so on the run.
PROVEN_SEEDS = (25, 39, 93)
SEEDS = sorted({*range(int(os.environ.get("DAMAGE_SEEDS", "1"))), *PROVEN_SEEDS})
# Ways to leave a Function without a name: the offset of a word in llvm::Value, and bits to clear.
NAMELESS = {
    "HasName": (0, 1 << 60),
    "SubclassID and flags": (0, (1 << 64) - 1),
    "type": (8, (1 << 64) - 1),  # a name is looked up in the type's LLVMContext
}
CASES = ["segv-loopsimplifycfg-19", "verifier-slp-pipeline-22", "isel-x86-split-result-19"]
OBJECTS_BY_FUNCTION = (
    "script from lldb_helpers.process.snapshot import Snapshot; "
    "from lldb_helpers.llvm.compiler import Compiler; "
    "from lldb_helpers.subjects.ir.current_function import modules; "
    "from lldb_helpers.subjects.ir.find import find_ir; "
    "s = Snapshot(lldb.process); c = Compiler(s, s.stack(lldb.thread)); ir = find_ir(c); "
    "m = next(modules(c, ir)); "
    "print({ir.name(ir.function_at(m, f)): [f, *ir.blocks(f).positions, *ir.body(f)] "
    "for f in ir.functions(m).positions})"
)


@pytest.fixture(scope="module", params=CASES)
def crash(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("damage")
    case = copy_case(request.param, folder)
    core = make_core(case["command"], folder)
    with Lldb() as lldb:
        lldb.load_core(core, require(case["command"][0]))
        return case, core, ast.literal_eval(lldb.ok(OBJECTS_BY_FUNCTION).strip())


def overwrite(path, address, word):
    memory = read_core(str(path)).range_at(address)
    with open(path, "r+b") as file:
        file.seek(memory.offset + address - memory.address)
        file.write(word.to_bytes(8, "little"))


def damage(path, targets, everything, rng):
    """Overwrites a few words in and just before objects: links, types, parents and operands."""
    for _ in range(rng.choice([1, 2, 4, 12])):
        address = rng.choice(targets) + 8 * rng.randrange(-8, 12)
        if any(abs(address - other) < 96 for other in set(everything) - set(targets)):
            continue  # on the heap, a decoy's instruction may be the next thing along
        wrong_object = rng.choice(everything) + rng.choice([0, 24, 56])
        word = rng.choice([0, 0xDEAD0000, rng.getrandbits(64), address, wrong_object])
        overwrite(path, address, word)


def explain(damaged):
    """Return the text and the JSON report of a damaged core, which is then deleted."""
    path = damaged.with_name("report.json")
    done = run_cli("core", "--json", path, damaged, timeout=150)
    assert (done.returncode, done.stderr) == (0, "")
    damaged.unlink()
    return done.stdout, json.loads(path.read_text())


def llvm_names_the_function(report, case):
    """Return whether LLVM's own "Stack dump" says that a pass was on the guilty function."""
    naming = re.compile(rf"on function .@?{case['function']}.$")
    return any(naming.search(entry) for entry in report["stack_entries"])


def warns(report, pattern):
    return any(re.search(pattern, warning) for warning in report["warnings"])


def assert_not_misleading(text, report, case):
    assert (report["kind"], report["pass"]) == (case["kind"], case["pass"])
    for function in filter(None, [report["function"], *report["other_functions"]]):
        if function["confidence"] == "certain":
            assert function["name"] == case["function"]
        assert function["ir_complete"] or warns(report, "^corrupt IR: |^no IR for |^only part of ")
    if llvm_names_the_function(report, case):
        assert report["function"]["name"] == case["function"]
    elif report["function"] is None:
        assert text.partition("\n")[0].endswith(("(function unknown)", "at module level"))
        if case["kind"] == "verifier":
            assert warns(report, "^the verifier (could not get through|accepts the module now)")


@pytest.mark.parametrize("seed", SEEDS)
def test_damage_never_misleads(crash, seed, tmp_path):
    case, core, objects = crash
    everything = [address for addresses in objects.values() for address in addresses]
    # Damage would make a decoy truly broken, so only a crash's culprit is safe from it.
    spares_decoys = case["kind"] == "verifier" or seed % 2
    targets = objects[case["function"]] if spares_decoys else everything
    damaged = shutil.copy(core, tmp_path / "damaged")
    damage(damaged, targets, everything, random.Random(seed))

    text, report = explain(damaged)
    assert_not_misleading(text, report, case)
    assert report["function"] or report["warnings"]


@pytest.mark.parametrize("lost", NAMELESS)
def test_a_function_that_llvm_cannot_name(crash, lost, tmp_path):
    case, core, objects = crash
    offset, bits = NAMELESS[lost]
    address = objects[case["function"]][0] + offset
    (word,) = read_core(str(core)).read_words(address, 1)
    assert word & bits
    damaged = shutil.copy(core, tmp_path / "damaged")
    overwrite(damaged, address, word & ~bits)

    text, report = explain(damaged)
    assert report["stack_entries"]
    assert not llvm_names_the_function(report, case)
    assert_not_misleading(text, report, case)
    blamed = [report["function"], *report["other_functions"]]
    assert {function["name"] for function in blamed if function} <= {case["function"], None}


def test_the_whole_core_needs_no_excuse(crash, tmp_path):
    """So what the other tests find missing is missing because of their damage."""
    case, core, _ = crash
    _, report = explain(shutil.copy(core, tmp_path / "whole"))
    assert (report["function"]["name"], report["warnings"]) == (case["function"], [])
    # The verifier is a module pass, whose entry names no function.
    assert llvm_names_the_function(report, case) == (case["kind"] != "verifier")

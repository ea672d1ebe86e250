"""The stepping commands, typed at a real prompt."""

import html
import re
import subprocess

import pytest
from support.blaming import guilty_place, mistaken_opt
from support.builds import VICTIM, VICTIM_C, compiler
from support.crashes import make_core
from support.old_llvm import old_opt
from support.session import Lldb
from support.tools import ROOT, require
from support.worklist_programs import PLUGIN_INPUTS, plain_plugin

GUIDE = (ROOT / "docs" / "guides" / "stepping.md").read_text()
KNOWN_BUGS = ROOT / "tests" / "known_bugs"
PLUGIN = PLUGIN_INPUTS / "stepping-plugin.cpp"
SUM = PLUGIN_INPUTS / "sum.ll"
SHAPES = PLUGIN_INPUTS / "shapes.ll"


def without_offsets(text):
    return re.sub(r"\+0x\w+", "", re.sub(r" +$", "", text, flags=re.M))


@pytest.mark.parametrize("build", ["release", "debug"])
def test_the_story_of_the_guide(build, tmp_path):
    story = re.search(r"^\$ lldb .*?\n(.*?)```", GUIDE, re.M | re.S)[1]
    opt = require("opt-19")
    if build == "debug":
        opt = compiler("opt")
        story = re.sub(r"by a function with no symbol.*", re.search("`(by .*?)`", GUIDE)[1], story)
    command = [opt, "-passes=sroa", "-S", KNOWN_BUGS / "sroa-silent.ll"]
    with Lldb("--", *command, "-o", tmp_path / "stepped.ll") as lldb:
        for step in story.split("(lldb) ")[1:]:
            line, _, shown = step.partition("\n")
            output = lldb.resume(line) if line in ("run", "continue") else lldb.ok(line)
            assert without_offsets(shown) in without_offsets(output)
        result = subprocess.check_output(command, text=True)
        assert lldb.ok("ir-dump").strip() in result
        assert "exited with status = 0" in lldb.resume()
    assert (tmp_path / "stepped.ll").read_text() == result


@pytest.mark.extra
@pytest.mark.parametrize("major", [10, 11, 19])
def test_the_erase_in_the_silent_sroa_bug(major):
    """The load is erased while DeadInsts lists it."""
    if major == 19:
        command = [compiler("opt-dangling-sroa"), "-passes=sroa", KNOWN_BUGS / "sroa-silent.ll"]
    else:
        command = [old_opt(major), "-sroa", KNOWN_BUGS / "sroa-silent-llvm10.ll"]
    with Lldb() as lldb:
        lldb.ok("pass-break sroa")
        lldb.launch(*command, "-disable-output")
        lldb.ok("ir-watch %dead")
        said = lldb.resume()
        if major == 10:  # it gives the load an alignment first
            assert "changed its flags" in said
            said = lldb.resume()
        assert re.search(r"(?i)sroa erased it\n  %dead = load i32", said)
        assert "llvm::Instruction::eraseFromParent" in lldb.ok("bt 4")
        if major == 19:
            assert "speculatePHINodeLoads" in lldb.ok("frame info")
            assert "1 flagged" in lldb.ok("dead-insts")
        assert "No watchpoints" in lldb.ok("watchpoint list")
        assert "exited with status = 0" in lldb.resume()


def with_plugin(name):
    plugin = f"-load-pass-plugin={plain_plugin(PLUGIN)}"
    return [require("opt-19"), plugin, f"-passes={name}", "-disable-output", SUM]


def changes_seen(name, watch):
    """Each change, with the line of the plugin that is said to have made it."""
    source = PLUGIN.read_text().splitlines()
    seen = []
    with Lldb() as lldb:
        lldb.ok(f"pass-break {name} @sum")
        lldb.ok(f"pass-break {name} @sum --after")
        lldb.launch(*with_plugin(name))
        lldb.ok(f"ir-watch {watch}")
        while "has run on" not in (said := lldb.resume()):
            change, line = re.search(
                r"^Apply (.*)\n(?:  .*\n)*  by .*:(\d+)\)", said, re.M
            ).groups()
            seen.append((change, re.search(r"->(\w+)", source[int(line) - 1])[1]))
            assert "corrupt" not in lldb.ok("ir-diff")
    return seen


@pytest.mark.extra
def test_each_change_in_the_life_of_an_instruction():
    assert changes_seen("rework", "mul i32 %v") == [
        ("changed its operand 1 from 2 to %n", "setOperand"),
        ("moved it within its block", "moveBefore"),
        ("moved it from %loop to %exit", "moveBefore"),
        ("removed it from %exit", "removeFromParent"),
        ("inserted it in %loop", "insertAfter"),
        ("removed it from %loop", "removeFromParent"),
        ("erased it", "deleteValue"),
    ]
    assert ("changed its flags", "setHasNoSignedWrap") in changes_seen("rework", "%d --first flags")


@pytest.mark.extra
def test_a_phi_is_followed_into_its_new_array():
    assert changes_seen("grow-phi", "%acc --first 'incoming block 1'") == [
        ("changed its number of operands from 2 to 3", "addIncoming"),
        ("changed its operand 0 from 0 to %n", "setIncomingValue"),
        ("changed its incoming block 1 from %loop to %entry", "setIncomingBlock"),
        ("changed its number of operands from 3 to 2", "removeIncomingValue"),
        ("changed its incoming block 1 from %entry to %loop", "setIncomingBlock"),
    ]


@pytest.mark.extra
@pytest.mark.parametrize("major", [14, 16, 19, 22])
def test_an_instruction_through_a_release_pipeline(major):
    with Lldb() as lldb:
        lldb.ok("pass-break globalopt @victim")
        lldb.launch(require(f"opt-{major}"), "-O2", "-disable-output", VICTIM)
        lldb.ok("pass-break --off")
        lldb.ok("ir-watch %sum")
        said = lldb.resume()
        assert "changed its operand 0 from %start to %square.i" in said
        assert "by llvm::InlineFunction" in said
        assert "+  %square.i = mul i32 %seed, %seed" in lldb.ok("ir-diff")
        assert lldb.ok("ir-watch --off") == "No longer watching.\n"
        assert "exited with status = 0" in lldb.resume()


@pytest.mark.extra
def test_a_diff_of_unnamed_values_leaves_out_the_renumbering():
    clang = [require("clang-19"), "-O1", "-g", "-c", VICTIM_C, "-o", "/dev/null"]
    with Lldb() as lldb:
        lldb.ok("pass-break simplifycfg @victim")
        lldb.ok("pass-break simplifycfg @victim --after")
        lldb.launch(*clang)
        before = lldb.ok("ir-dump").splitlines()
        lldb.resume()
        after = lldb.ok("ir-dump").splitlines()
        heading, *lines = lldb.ok("ir-diff").splitlines()
        assert lldb.ok("ir-diff") == "No change to @victim since the last `ir-diff`.\n"
    removed, added = ([line[1:] for line in lines if line[:1] == sign] for sign in "-+")
    assert "only renumbered" in heading
    assert set(removed) <= set(before)
    assert set(added) <= set(after)
    assert len(removed) - len(added) == len(before) - len(after)
    assert len(added) < len(set(after) - set(before)) / 2


@pytest.mark.extra
def test_a_stale_dominator_tree_is_flagged_by_variable_and_by_address():
    with Lldb() as lldb:
        lldb.ok("breakpoint set -n inspect")
        lldb.launch(*with_plugin("outdate-trees"))
        lldb.ok("up")
        assert "Warning" not in lldb.ok("ir-dump DT") + lldb.ok("ir-dump PDT")
        lldb.resume()
        lldb.ok("up")
        assert lldb.ok("ir-dump DT").splitlines()[-1] in GUIDE.splitlines()
        assert "no longer matches @sum: it lacks %tail" in lldb.ok("ir-dump PDT")
        for tree in ("DT", "PDT"):
            address = re.search(r"0x\w+", lldb.ok(f"frame variable &{tree}"))[0]
            assert lldb.ok(f"ir-dump {address}") == lldb.ok(f"ir-dump {tree}")
        lldb.resume()
        assert re.search(r"%tail +0 +no terminator", lldb.ok("ir-cfg"))
        lldb.resume()
        lldb.ok("up")
        assert re.search("this tree (no longer matches|may have a block)", lldb.type("ir-dump DT"))


def as_opt_prints(opt, analysis):
    command = [opt, f"-passes=print<{analysis}>", "-disable-output", VICTIM]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr


@pytest.mark.extra
@pytest.mark.parametrize("major", [14, 16, 19, 22])
def test_analyses_by_register_with_no_debug_info(major):
    opt = require(f"opt-{major}")
    with Lldb() as lldb:
        lldb.ok("pass-break indvars @victim")
        said = lldb.launch(opt, "-passes=indvars", "-disable-output", VICTIM)
        loop = lldb.ok(f"ir-dump {re.search(r'%loop [(](0x[0-9a-f]+)', said)[1]}")
        assert loop.startswith("define i32 @victim")
        assert loop.splitlines()[-1].removeprefix("; ") in as_opt_prints(opt, "loops")

        def argument_of(function, register):
            number = re.match(r"Breakpoint (\d+)", lldb.ok(f"breakpoint set -n {function}"))[1]
            lldb.resume()
            lldb.ok(f"breakpoint delete {number}")
            return lldb.ok(f"ir-dump ${register}").strip()

        tree = argument_of("llvm::simplifyUsersOfIV", "arg3")
        assert re.findall(r"\[(\d)\] (%\w+)", tree) == [
            ("1", "%entry"),
            ("2", "%loop"),
            ("3", "%exit"),
        ]
        assert "Warning" not in tree
        assert argument_of("llvm::ScalarEvolution::isSCEVable", "arg2") in ("i32", "i1", "void")
        scev = argument_of("llvm::ScalarEvolution::getSCEVAtScope", "arg2")
        assert re.sub("<n[su]w>", "", scev) in re.sub(
            "<n[su]w>", "", as_opt_prints(opt, "scalar-evolution")
        )
        assert "error: " in lldb.type("ir-dump $sp")


@pytest.mark.extra
@pytest.mark.parametrize("major", [14, 22])
def test_the_cfg_has_the_edges_of_opts_own_picture(major, tmp_path):
    require("dot")
    opt = [require(f"opt-{major}"), "-disable-output", SHAPES]
    subprocess.run([*opt, "-passes=dot-cfg-only"], cwd=tmp_path, check=True, capture_output=True)
    theirs = set(re.findall(r"(Node\w+)\S* -> (Node\w+)", (tmp_path / ".shapes.dot").read_text()))
    with Lldb(cwd=tmp_path) as lldb:
        lldb.ok("pass-break instnamer")
        lldb.launch(*opt, "-passes=instnamer")
        rows = [re.split("  +", row) for row in lldb.ok("ir-cfg --dot cfg.svg").splitlines()]
        assert rows[0] == [f"@shapes: 6 blocks, {len(theirs)} edges"]
        assert rows[3:-1] == [
            ["%1", "3", "switch", '%done (default), %3 (1, -2), %"a \\22b\\22 <c>" (7)'],
            ["%3", "4", "br", "%3 (true; back edge), %done (false)"],
            ['%"a \\22b\\22 <c>"', "2", "invoke", "%done, %pad (unwind)"],
            ["%pad", "2", "resume"],
            ["%orphan", "1", "br", "%done", "unreachable"],
            ["%done", "2", "ret"],
        ]
        picture = html.unescape((tmp_path / "cfg.svg").read_text())
        assert picture.count('class="edge"') == len(theirs)
        assert '"a \\22b\\22 <c>":' in picture

        assert lldb.ok("ir-dump %5").strip() == "%5 = mul i32 %4, %4"
        assert lldb.ok('ir-dump %"odd name"').strip() == 'i32 %"odd name"'
        users = re.findall(r"^  (\S+) +operand (\d) of  (\S+)", lldb.ok("ir-users @counter"), re.M)
        assert users == [("%1", "1", "store"), ("%done", "0", "%8")]
        assert "@shapes" in lldb.ok("ir-users @personality")
        assert lldb.ok("ir-watch switch").startswith("Watching switch ")
        refusals = {
            "ir-dump %9": "has no %9",
            "ir-watch %0": "not an instruction",
            "ir-watch label %done": "5 instructions of @shapes have that text",
            "ir-watch sdiv": "no instruction of @shapes has `sdiv`",
            "ir-watch Inst": "no variable Inst",
            "ir-watch %5 --first 'operand 2'": "it has block, operand 0",
            "ir-cfg @may_throw": "has no blocks",
            "ir-cfg --dot absent/cfg.dot": "its folder does not exist",
        }
        for line, cause in refusals.items():
            assert re.fullmatch(f"error: .*{cause}.*\n", lldb.type(line))


@pytest.mark.extra
def test_on_a_core(tmp_path):
    opt = compiler("opt", ours=True)
    core = make_core([opt, "-passes=segv-function", "-disable-output", VICTIM], tmp_path)
    with Lldb() as lldb:
        lldb.load_core(core, opt)
        assert "%loop (true; back edge), %exit (false)" in lldb.ok("ir-cfg")
        assert "%result = sub i32 %total, %n" in lldb.ok("ir-users %total")
        for number in (99, 10**20):
            assert f"has no %{number}; `ir-dump` shows" in lldb.type(f"ir-dump %{number}")
        for line in ("ir-watch %total", "ir-diff", "pass-break sroa"):
            assert lldb.type(line).startswith("error: a core ")


@pytest.mark.extra
def test_the_line_of_a_write_whose_plumbing_is_inlined():
    with Lldb() as lldb:
        lldb.ok("pass-break wrong-type @tally")
        lldb.launch(*mistaken_opt("wrong-type", options=["-O2"]))
        lldb.ok("ir-watch %item --first type")
        assert f"({guilty_place('wrong-type')})" in lldb.resume()

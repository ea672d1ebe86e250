"""What is said of damaged IR, and of a verifier that runs out of time, over bytes."""

from types import SimpleNamespace

from support.memory import LLVM_19, Module, Process

from lldb_helpers.engines.protocol import Ending, Result
from lldb_helpers.subjects.ir.repair import wild_operands
from lldb_helpers.subjects.ir.text import TERMINATOR
from lldb_helpers.subjects.ir.verifier import verify_module


def compiler_of(ir, results=()):
    """A compiler whose calls give `results`, and then find that the command's time is up."""
    results, warnings = iter(results), []
    too_late = Result(Ending.NO_TIME_LEFT, problem="the command used up its 120 s")
    return SimpleNamespace(
        memory=ir.memory,
        snapshot=SimpleNamespace(core_file=None, integrity=SimpleNamespace(in_doubt=False)),
        engine=SimpleNamespace(can_call=True, works_on_copy=True, write=lambda *_: None),
        first_found=lambda *routines: routines[0],
        call=lambda *_, **__: next(results, too_late),
        warnings=warnings,
        warn=warnings.append,
    )


def test_a_phis_wild_operand_is_found_and_its_spare_room_is_not():
    process = Process()
    module = Module(process, [[2]])
    other, phi = module.instructions[0]
    uses = process.allocate(3 * 40)
    for number, value in enumerate([other, 0xBAD0, 0xF4EE]):
        process.put(uses + 32 * number, value, 0, 0, phi)
    process.put(phi - 8, uses)
    process.put(phi + LLVM_19.header, 2 << 32)
    ir = module.ir()
    compiler = compiler_of(ir)
    assert wild_operands(compiler, ir, ir.identify(module.functions[0])) == [uses + 32]
    [warning] = compiler.warnings
    assert warning.endswith("has bad address 0xbad0")


def test_running_out_of_time_is_told_once_and_blames_no_function():
    module = Module(Process(), [[1]] * 20)
    ir = module.ir()
    whole, with_no_function = Result(Ending.RETURNED, "It is broken!\n"), Result(Ending.RETURNED)
    compiler = compiler_of(ir, [whole, with_no_function])
    verdict = verify_module(compiler, ir, module.address)
    assert (verdict.by_function, verdict.finished) == ({}, False)
    assert compiler.warnings == [
        "the verifier could not get through the rest of the module: the command used up its 120 s"
    ]


def test_a_terminators_result_may_have_any_name():
    assert TERMINATOR.match('%"a b" = invoke i32 @f()')[1] == "invoke"
    assert not TERMINATOR.match("%ret = add i32 %br, 1")

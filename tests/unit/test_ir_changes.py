"""An instruction's words, and what a write to each means, over bytes."""

import pytest
from support.memory import LLVM_14, LLVM_19, Module, Process

from lldb_helpers.subjects.ir.changes import Role, describe, read_write, words_of


class Phi:
    """The middle one of three instructions: a phi with two entries, and room for three."""

    def __init__(self, layout):
        self.process = Process()
        self.module = Module(self.process, [[3, 1]], layout)
        self.first, self.address, self.last, self.other = self.module.instructions[0]
        self.blocks = self.module.blocks[0]
        self.uses = self.process.allocate(3 * 40)
        for number, value in enumerate([self.first, self.other, 0]):
            self.process.put(self.uses + 32 * number, value, 0, 0, self.address)
        self.process.put(self.uses + 3 * 32, *self.blocks)
        self.process.put(self.address - 8, self.uses)
        self.process.put(self.address + layout.header, 2 << 32)
        self.words = {word.label: word for word in words_of(self.module.ir(), self.address)}
        values = [self.first, self.other, *self.blocks]
        self.names = dict(zip(values, ["%first", "%other", "%entry", "%exit"]))

    def write(self, label, new, callers=()):
        word = self.words[label]
        old = self.process.memory().word_or_zero(word.address)
        self.process.put(word.address, new)
        change = read_write(self.module.ir(), self.address, word, old, callers)
        return change and describe(change, self.names.get)


@pytest.fixture(params=[LLVM_14, LLVM_19])
def phi(request):
    return Phi(request.param)


def test_a_phis_words_are_those_of_the_entries_in_use(phi):
    numbered = {
        label: word.address - phi.uses for label, word in phi.words.items() if label[-1] < "9"
    }
    assert numbered == {
        "operand 0": 0,
        "operand 1": 32,
        "incoming block 0": 96,
        "incoming block 1": 104,
    }
    assert [word.role for word in phi.words.values()][:2] == [Role.PARENT, Role.HEADER]


def test_the_parent_tells_the_life_of_an_instruction(phi):
    entry, exit = phi.blocks
    assert phi.write("block", exit) == "moved it from %entry to %exit"
    assert phi.write("block", 0) == "removed it from %exit"
    assert phi.write("block", entry) == "inserted it in %entry"
    assert phi.write("block", entry) is None
    assert phi.write("block", 0, ["llvm::Instruction::eraseFromParent()"]) == "erased it"
    assert phi.write("block", 0, ["llvm::Instruction::Instruction(llvm::Type*)"]) == "created it"


def test_operands_are_named_before_and_after(phi):
    assert phi.write("operand 0", phi.other) == "changed its operand 0 from %first to %other"
    assert phi.write("operand 1", 0) == "dropped its operand 1, %other"
    assert phi.write("flags", 3 << 32) == "changed its number of operands from 2 to 3"


def test_a_value_handle_or_a_name_is_no_change_of_flags(phi):
    assert phi.write("flags", 2 << 32 | 1 << 8 | 1 << 60) is None
    assert phi.write("flags", 2 << 32 | 1 << 9) == "changed its flags"


def test_a_write_to_an_outgrown_array_is_no_change(phi):
    phi.process.put(phi.address - 8, phi.process.allocate(200))
    assert phi.write("operand 0", 0xF4EE) is None


def test_a_new_neighbour_is_no_move(phi):
    node = phi.module.layout.instruction.node
    assert phi.write("place in its block", phi.other + node) is None
    phi.process.put(phi.last + node, phi.first + node)  # as a splice of the phi starts
    assert phi.write("place in its block", phi.last + node) == "moved it within its block"

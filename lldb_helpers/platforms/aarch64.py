"""AArch64, with the calling convention that Linux and macOS share."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence

from lldb_helpers.base.finding import positions_of
from lldb_helpers.base.integers import ADDRESS_SPACE, PAGE, low_half, pack_words, unsigned
from lldb_helpers.platforms.aarch64_instructions import FP, INSTRUCTION_BYTES, SP, Instruction
from lldb_helpers.platforms.protocol import Arch, Branch, CpuInstruction, Reader, RegisterValue

_JUMP_TO_NEXT_WORD = bytes.fromhex("50000058 00021fd6")  # ldr x16, .+8; br x16
_TAG_SHIFT = 56  # the CPU ignores the byte from here up, and MTE and HWASan keep a tag in it
_ADDRESS_BITS = 48  # of a user's address; a signature takes the bits above

_CALLEE_SAVED = range(19, 29)
_KNOWN_IN_EVERY_FRAME = {**{number: f"x{number}" for number in _CALLEE_SAVED}, FP: "fp", SP: "sp"}
_ARGUMENT_REGISTERS = 8
_STUB_INSTRUCTIONS = 3  # enough for `bti`, `adrp`, and the load or the `add`
_LINKERS_REGISTERS = (16, 17)  # a stub may overwrite these

_B, _BL = 0x1400_0000, 0x9400_0000  # each has its offset, in instructions, in the low 26 bits
_BRANCH_OFFSETS = 1 << 26
_ADD = 0x9100_0000  # of a 12-bit immediate, which starts at bit 10
_ADR_REACH = 1 << 20
_ADR_TOP_BYTES = (b"\x10", b"\x30", b"\x50", b"\x70")  # by the low two bits of its offset
_ADRP_BYTES_BEFORE_ADD = 256  # a scheduler may put much between them


def _decode(code: bytes, start: int) -> list[Instruction]:
    """Return the whole instructions in `code`, which lies at `start`."""
    first = -start % INSTRUCTION_BYTES
    count = max(0, len(code) - first) // INSTRUCTION_BYTES
    words = struct.unpack(f"<{count}I", code[first : first + count * INSTRUCTION_BYTES])
    return [Instruction(start + first + at * INSTRUCTION_BYTES, w) for at, w in enumerate(words)]


def _ending_in(code: bytes, start: int, ending: bytes) -> Iterator[Instruction]:
    """Yield the instructions that have those bytes last, which hold their highest bits."""
    before = INSTRUCTION_BYTES - len(ending)
    for at in positions_of(code, ending, before):
        first = at - before
        if (start + first) % INSTRUCTION_BYTES == 0:
            yield Instruction(start + first, unsigned(code[first : first + INSTRUCTION_BYTES]))


def _upper_half(word: int) -> bytes:
    return (word >> 16).to_bytes(2, "little")


def _follows_adrp(code: bytes, start: int, add: Instruction, page: int) -> bool:
    """Return whether an `adrp` shortly before the `add` puts `page` in its source register."""
    end = add.address - start
    first = max(0, end - _ADRP_BYTES_BEFORE_ADD)
    before = _decode(code[first:end], start + first)
    return any(each.rd == add.rn and each.constant == page for each in before)


def _read(memory: Reader, address: int, count: int) -> list[Instruction]:
    return _decode(memory.read_some(address, count * INSTRUCTION_BYTES), address)


def _decoded(instructions: Sequence[CpuInstruction]) -> list[Instruction]:
    return [Instruction(each.address, unsigned(each.code)) for each in instructions]


def _stub(memory: Reader, address: int) -> tuple[int, Instruction] | None:
    """Return the page that a linker's stub loads with `adrp`, and the instruction that uses it."""
    code = [each for each in _read(memory, address, _STUB_INSTRUCTIONS) if not each.is_hint]
    if len(code) < 2 or code[0].constant is None:
        return None
    is_linkers = code[0].rd in _LINKERS_REGISTERS and code[1].rn == code[0].rd
    return (code[0].constant, code[1]) if is_linkers else None


def _value_before(
    run: list[Instruction], index: int, number: int, register: RegisterValue
) -> int | None:
    """Return what a register held before `run[index]`. `register` gives its value after the run."""
    is_kept = not any(number in later.written for later in run[index:])
    if is_kept and number in _KNOWN_IN_EVERY_FRAME:
        return register(_KNOWN_IN_EVERY_FRAME[number])
    for at in reversed(range(index)):
        if number in run[at].written:
            return _result(run, at, register)
    return None


def _result(run: list[Instruction], index: int, register: RegisterValue) -> int | None:
    """Return what `run[index]` computed, if it is simple and what it read can be told."""
    instruction = run[index]
    if instruction.constant is not None:
        return instruction.constant % ADDRESS_SPACE
    if instruction.copied_register is not None:
        source, addend = instruction.copied_register, 0
    elif instruction.addend is not None:
        source, addend = instruction.rn, instruction.addend
    else:
        return None
    value = _value_before(run, index, source, register)
    if value is None:
        return None
    return (value + addend) % ADDRESS_SPACE if instruction.is_64_bit else low_half(value + addend)


class AArch64(Arch):
    """The processor. An object is returned through x8, which is no argument's register."""

    name = "aarch64"
    callee_saved = tuple(f"x{number}" for number in _CALLEE_SAVED)
    scratch = tuple(f"x{number}" for number in range(16))
    argument_registers = tuple(f"x{number}" for number in range(_ARGUMENT_REGISTERS))
    result_register = "x0"
    address_mask = (1 << _TAG_SHIFT) - 1
    address_bits = _ADDRESS_BITS
    models_differ = True  # in the size of SVE's vectors, and of the block that DC ZVA clears

    def absolute_jump(self, target: int) -> bytes:
        """Return a jump by way of x16."""
        return _JUMP_TO_NEXT_WORD + pack_words(target)

    def direct_branches(self, code: bytes, start: int) -> list[Branch]:
        """Return each `b` and `bl`."""
        return [
            Branch(instruction.address, instruction.branch_target or 0, instruction.is_direct_call)
            for instruction in _decode(code, start)
            if instruction.is_direct_branch
        ]

    def _branch_targets(self, code: bytes, start: int) -> list[int]:
        return list(filter(None, (each.branch_target for each in _decode(code, start))))

    def branches_into(self, code: bytes, start: int, function: range) -> list[int]:
        """Return each `bl` to its start, and each `b` to any part of it."""
        lowest = (function.start - start - len(code)) // INSTRUCTION_BYTES
        highest = (function.stop - start) // INSTRUCTION_BYTES
        found = []
        for upper in range(lowest >> 16, (highest >> 16) + 1):
            offset = (upper << 16) % _BRANCH_OFFSETS
            calls = _ending_in(code, start, _upper_half(_BL | offset))
            found += [call.address for call in calls if call.branch_target == function.start]
            jumps = _ending_in(code, start, _upper_half(_B | offset))
            found += [jump.address for jump in jumps if (jump.branch_target or 0) in function]
        return found

    def uses_of_address(self, code: bytes, start: int, address: int, is_fixed: bool) -> list[int]:
        """Return each `add` that completes an `adrp`, and each `adr` that a linker made of one."""
        low = address % PAGE
        found = [
            add.address
            for add in _ending_in(code, start, _upper_half(_ADD | low << 10))
            if add.addend == low and _follows_adrp(code, start, add, address - low)
        ]
        if abs(address - start) < _ADR_REACH + len(code):
            near = _ending_in(code, start, _ADR_TOP_BYTES[address % INSTRUCTION_BYTES])
            found += [adr.address for adr in near if adr.constant == address]
        return found

    def direct_callee(self, memory: Reader, return_address: int) -> int | None:
        """Return the target of `bl`, past the veneer by which a linker extends its reach."""
        call = _read(memory, return_address - INSTRUCTION_BYTES, 1)
        target = call[0].branch_target if call and call[0].is_direct_call else None
        veneer = _stub(memory, target) if target else None
        if veneer and veneer[1].addend is not None:
            return veneer[0] + veneer[1].addend
        return target

    def imported_callee(self, memory: Reader, return_address: int) -> int | None:
        """Return what is in the slot that the call's stub goes through."""
        target = self.direct_callee(memory, return_address)
        stub = _stub(memory, target) if target else None
        if not stub or stub[1].word_offset is None:
            return None
        return self.without_signature(memory.word_or_zero(stub[0] + stub[1].word_offset)) or None

    def is_indirect_branch(self, instruction: CpuInstruction) -> bool:
        """Return whether it is `br` or `blr`, with or without a check of the signature."""
        return instruction.mnemonic.startswith(("br", "blr")) and instruction.mnemonic != "brk"

    def follows_system_call(self, memory: Reader, pc: int) -> bool:
        """Return whether `svc` ends at `pc`."""
        return any(each.is_system_call for each in _read(memory, pc - INSTRUCTION_BYTES, 1))

    def instructions_before(
        self, memory: Reader, start: int, pc: int, count: int
    ) -> list[CpuInstruction]:
        """Return those that must have run, since no branch of the function leads in among them."""
        joins = self.joins_before(memory, start, pc)
        first = max(start, pc - count * INSTRUCTION_BYTES, *joins)
        return [
            CpuInstruction(
                each.address,
                INSTRUCTION_BYTES,
                is_branch=each.is_direct_branch or each.is_register_branch,
                code=each.word.to_bytes(INSTRUCTION_BYTES, "little"),
            )
            for each in _read(memory, first, (pc - first) // INSTRUCTION_BYTES)
        ]

    def argument_of_call(
        self, before: Sequence[CpuInstruction], position: int, register: RegisterValue
    ) -> int | None:
        """Redo the instructions that made the argument, if what they read is still there."""
        if position >= _ARGUMENT_REGISTERS:
            return None
        branches = [index for index, instruction in enumerate(before) if instruction.is_branch]
        run = _decoded(before[max(branches, default=-1) + 1 :])
        return _value_before(run, len(run), position, register)

    def stack_slots_named(
        self, instructions: Sequence[CpuInstruction], register: RegisterValue
    ) -> list[int]:
        """Return the address of each word that is loaded or stored at an offset from sp or fp."""
        return [
            (register(_KNOWN_IN_EVERY_FRAME[each.rn]) or 0) + each.word_offset
            for each in _decoded(instructions)
            if each.word_offset is not None and each.rn in (SP, FP)
        ]

    def without_signature(self, pointer: int) -> int:
        """Return the bits that an address has."""
        return pointer & ((1 << _ADDRESS_BITS) - 1)

    def is_outside_address_space(self, pointer: int) -> bool:
        """Return whether it has more bits than a user's address, its tag aside."""
        return (pointer & self.address_mask) >> _ADDRESS_BITS != 0

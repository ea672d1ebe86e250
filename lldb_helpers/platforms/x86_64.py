"""x86-64, with the System V calling convention that Linux and macOS share."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from lldb_helpers.base.finding import positions_of
from lldb_helpers.base.integers import pack_words, signed
from lldb_helpers.platforms.protocol import (
    Arch,
    Branch,
    CpuInstruction,
    Reader,
    RegisterValue,
    UnwindRegisters,
)

# Each of these opcodes is followed by an offset from the end of the instruction.
_CALL = b"\xe8"
_JUMP = b"\xe9"
_CALL_THROUGH_SLOT = b"\xff\x15"
_JUMP_THROUGH_SLOT = b"\xff\x25"
_OFFSET_BYTES = 4
_HALF_BYTES = 2
_HALF_RANGE = 1 << 16

_TWO_BYTE_OPCODE = b"\x0f"
_CONDITIONAL_JUMPS = bytes(range(0x80, 0x90))  # after that byte
_LEAS = (b"\x48\x8d", b"\x4c\x8d")
_FROM_RIP = bytes(range(0x05, 0x40, 8))  # after one of those, for each register
# `jmp` with an offset of either size, and `jcc` with a long one. Too much looks like a short `jcc`.
_ANY_JUMP = re.compile(rb"(?=\xeb(?P<short>.)|(?:\xe9|\x0f[\x80-\x8f])(?P<long>.{4}))", re.DOTALL)

_SYSCALL = b"\x0f\x05"
_LOAD_RAX = b"\x48\xb8"
_JUMP_TO_RAX = b"\xff\xe0"
_ADDRESS_BITS = 47  # of a user's address, with four levels of page tables

_ARGUMENT_REGISTERS = ("rdi", "rsi", "rdx", "rcx", "r8", "r9")
_IMMEDIATE = re.compile(r"\$(0x[0-9a-f]+|\d+)")
_REGISTER_OPERAND = re.compile(r"%(?P<base>\w+)")
_MEMORY_OPERAND = re.compile(r"(?P<offset>-?\w*)\(%(?P<base>\w+)\)")
_STACK_OPERAND = re.compile(r"(-?0x[0-9a-f]+)\(%(r[bs]p)\)")


def _operand_before(memory: Reader, end: int, opcode: bytes) -> int | None:
    """Return the address that the instruction which ends at `end` names, if it has `opcode`."""
    size = len(opcode) + _OFFSET_BYTES
    code = memory.read_some(end - size, size)
    if len(code) < size or not code.startswith(opcode):
        return None
    return end + signed(code[len(opcode) :])


def _offsets_to(
    code: bytes, start: int, targets: range, preceding: bytes
) -> Iterator[tuple[int, int]]:
    """Yield each index at which four bytes lead to one of `targets` as an offset, with that target.

    They must follow one of the `preceding` bytes. The upper half of such an offset stays the same
    over 64 KiB of code, and `find` is quick to look for that.
    """
    lowest, highest = targets.start - (start + len(code)), targets.stop - start
    for upper_half in range(lowest // _HALF_RANGE, highest // _HALF_RANGE + 1):
        least = upper_half * _HALF_RANGE
        first = max(_HALF_BYTES + 1, targets.start - start - least - _HALF_RANGE - 1)
        end = max(0, targets.stop - start - least)
        wanted = (upper_half % _HALF_RANGE).to_bytes(_HALF_BYTES, "little")
        for at in positions_of(code, wanted, first, end):
            offset = at - _HALF_BYTES
            if code[offset - 1] in preceding:
                following = offset + _OFFSET_BYTES
                target = start + following + signed(code[offset:following])
                if target in targets:
                    yield offset, target


def _whole_register(name: str) -> str:
    """Return `rdi` for `edi`, and `r8` for `r8d`: writing the one clears the rest of the other."""
    if name.startswith("e"):
        return "r" + name[1:]
    return name.removesuffix("d")


class X86_64(Arch):
    """The processor. Instructions are in AT&T syntax, with the destination last."""

    name = "x86_64"
    callee_saved = ("rbx", "rbp", "r12", "r13", "r14", "r15")
    scratch = ("rdi", "rsi", "rdx", "rcx", "rax", "r8", "r9")
    argument_registers = _ARGUMENT_REGISTERS
    result_register = "rax"
    result_is_first_argument = True
    disassembly_flavor = "att"
    unwind_registers = UnwindRegisters(
        (
            *("rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp"),
            *("r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rip"),
        ),
        pc="rip",
        sp="rsp",
        fp="rbp",
    )

    def absolute_jump(self, target: int) -> bytes:
        """Return a jump by way of rax."""
        return _LOAD_RAX + pack_words(target) + _JUMP_TO_RAX

    def direct_branches(self, code: bytes, start: int) -> list[Branch]:
        """Return a branch for each byte that could be the opcode of one."""
        branches = []
        size = len(_CALL) + _OFFSET_BYTES
        for at in range(len(code) - size + 1):
            if code.startswith((_CALL, _JUMP), at):
                target = start + at + size + signed(code[at + 1 : at + size])
                branches.append(Branch(start + at, target, code.startswith(_CALL, at)))
        return branches

    def _branch_targets(self, code: bytes, start: int) -> list[int]:
        targets = []
        for jump in _ANY_JUMP.finditer(code):
            offset = "short" if jump["short"] else "long"
            targets.append(start + jump.end(offset) + signed(jump[offset]))
        return targets

    def branches_into(self, code: bytes, start: int, function: range) -> list[int]:
        """Return those with a 32-bit offset. A conditional one may lead to a cold part."""
        found = []
        for at, target in _offsets_to(code, start, function, _CALL + _JUMP + _CONDITIONAL_JUMPS):
            opcode = code[at - 1 : at]
            if opcode == _CALL:
                is_branch = target == function.start
            else:
                is_branch = opcode == _JUMP or code.endswith(_TWO_BYTE_OPCODE, 0, at - 1)
            if is_branch:
                found.append(start + at - 1)
        return found

    def uses_of_address(self, code: bytes, start: int, address: int, is_fixed: bool) -> list[int]:
        """Return each `lea` from rip and, in fixed code, each immediate that is the address."""
        offsets = _offsets_to(code, start, range(address, address + 1), _FROM_RIP)
        uses = [at for at, _ in offsets if code.endswith(_LEAS, 0, at - 1)]
        if is_fixed and address.bit_length() <= 8 * _OFFSET_BYTES:
            uses += positions_of(code, address.to_bytes(_OFFSET_BYTES, "little"))
        return [start + at for at in uses]

    def direct_callee(self, memory: Reader, return_address: int) -> int | None:
        """Return the target of `call rel32`."""
        return _operand_before(memory, return_address, _CALL)

    def imported_callee(self, memory: Reader, return_address: int) -> int | None:
        """Return what is in the slot that the call's PLT stub, or the call itself, goes through."""
        stub = self.direct_callee(memory, return_address)
        if stub is None:
            slot = _operand_before(memory, return_address, _CALL_THROUGH_SLOT)
        else:
            end_of_jump = stub + len(_JUMP_THROUGH_SLOT) + _OFFSET_BYTES
            slot = _operand_before(memory, end_of_jump, _JUMP_THROUGH_SLOT)
        if slot is None:
            return None
        return memory.word_or_zero(slot) or None

    def is_indirect_branch(self, instruction: CpuInstruction) -> bool:
        """Return whether its operand has the star that AT&T syntax gives such a branch."""
        return instruction.operands.startswith("*")

    def follows_system_call(self, memory: Reader, pc: int) -> bool:
        """Return whether `syscall` ends at `pc`."""
        return memory.read_some(pc - len(_SYSCALL), len(_SYSCALL)) == _SYSCALL

    def argument_of_call(
        self, before: Sequence[CpuInstruction], position: int, register: RegisterValue
    ) -> int | None:
        """Redo the instruction that loaded the argument, if what it read is still there."""
        if position >= len(_ARGUMENT_REGISTERS):
            return None
        overwritten: set[str] = set()
        for instruction in reversed(before):
            if instruction.is_branch:
                return None
            destination = _whole_register(instruction.operands.rpartition(", %")[2])
            if destination == _ARGUMENT_REGISTERS[position]:
                return self._loaded_value(instruction, overwritten, register)
            overwritten.add(destination)
        return None

    def _loaded_value(
        self, instruction: CpuInstruction, overwritten: set[str], register: RegisterValue
    ) -> int | None:
        mnemonic = instruction.mnemonic
        source, _, destination = instruction.operands.rpartition(", ")
        if mnemonic.startswith("mov") and _IMMEDIATE.fullmatch(source):
            return int(source[1:], 0)
        if mnemonic.startswith("xor") and source == destination:
            return 0
        if mnemonic == "movq" and (operand := _REGISTER_OPERAND.fullmatch(source)):
            offset = 0
        elif mnemonic == "leaq" and (operand := _MEMORY_OPERAND.fullmatch(source)):
            offset = int(operand["offset"] or "0", 0)
        else:
            return None
        base = operand["base"]
        if base == "rip":
            return instruction.address + instruction.size + offset
        if base in overwritten or base not in ("rsp", *self.callee_saved):
            return None
        value = register(base)
        return None if value is None else value + offset

    def stack_slots_named(
        self, instructions: Sequence[CpuInstruction], register: RegisterValue
    ) -> list[int]:
        """Return the address of each operand that is an offset from rsp or rbp."""
        return [
            (register(base) or 0) + int(offset, 0)
            for instruction in instructions
            for offset, base in _STACK_OPERAND.findall(instruction.operands)
        ]

    def is_outside_address_space(self, pointer: int) -> bool:
        """Return whether it is the kernel's, or not canonical."""
        return pointer >> _ADDRESS_BITS != 0

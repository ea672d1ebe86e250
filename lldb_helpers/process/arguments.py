"""Recovers a call's arguments without debug info."""

from __future__ import annotations

import re

import lldb

from lldb_helpers.process.snapshot import Snapshot
from lldb_helpers.process.stack import CALLEE_SAVED, Frame

_X86_ARGUMENTS = (("rdi", "edi"), ("rsi", "esi"), ("rdx", "edx"))
_MAX_FUNCTION_BYTES = 256 << 10
_SET_UP_INSTRUCTIONS = 13  # with the call


def argument(snapshot: Snapshot, frame: Frame, position: int) -> int | None:
    """An integer or pointer argument of the call that made `frame`, where that can be told."""
    if frame.index == 0 and frame.pc == frame.location.start:
        return frame.register(f"arg{position + 1}")
    caller = frame.caller
    if caller and snapshot.triple.startswith("x86_64") and position < len(_X86_ARGUMENTS):
        return _from_call_site(snapshot, caller, _X86_ARGUMENTS[position])
    return None


def instructions_before(snapshot: Snapshot, frame: Frame, count: int) -> list[lldb.SBInstruction]:
    """The last few x86-64 instructions before the frame's `pc`, last first."""
    start, target = frame.location.start, snapshot.target
    if start is None or not 0 < frame.pc - start <= _MAX_FUNCTION_BYTES:
        return []
    code = snapshot.memory.read_some(start, frame.pc - start)
    listed = target.GetInstructionsWithFlavor(target.ResolveLoadAddress(start), "att", code)
    return [listed.GetInstructionAtIndex(n) for n in range(listed.GetSize())[::-1][:count]]


def _from_call_site(snapshot: Snapshot, caller: Frame, names: tuple[str, str]) -> int | None:
    """Redoes the instruction that loaded the register, if what it read is still there."""
    target = snapshot.target
    overwritten = set()
    for instruction in instructions_before(snapshot, caller, _SET_UP_INSTRUCTIONS)[1:]:
        if instruction.DoesBranch():
            break
        source, _, destination = (instruction.GetOperands(target) or "").rpartition(", %")
        if destination not in names:
            overwritten.add(re.sub(r"^e|(?<=\d)d$", lambda m: "r" * (m[0] == "e"), destination))
            continue
        mnemonic = instruction.GetMnemonic(target)
        if mnemonic.startswith("mov") and re.fullmatch(r"\$(0x[0-9a-f]+|\d+)", source):
            return int(source[1:], 0)
        if mnemonic.startswith("xor") and source == f"%{destination}":
            return 0
        is_address = mnemonic == "leaq"
        shape = r"(-?\w*)\(%(\w+)\)" if is_address else r"()%(\w+)"
        parts = re.fullmatch(shape, source) if mnemonic in ("leaq", "movq") else None
        if not parts or parts[2] in overwritten:
            return None
        if parts[2] == "rip":
            base = instruction.GetAddress().GetLoadAddress(target) + instruction.GetByteSize()
        else:
            base = caller.register(parts[2]) if parts[2] in ("rsp", *CALLEE_SAVED) else None
        return None if base is None else int(base + int(parts[1] or "0", 0))
    return None

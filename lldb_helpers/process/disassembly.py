"""What a frame's own code tells of it, without debug info."""

from __future__ import annotations

from lldb_helpers.platforms.protocol import CpuInstruction
from lldb_helpers.process.lldb_module import lldb
from lldb_helpers.process.snapshot import Snapshot
from lldb_helpers.process.stack import Frame

_MAX_FUNCTION_BYTES = 256 << 10  # it is disassembled from its start, which takes time
_SET_UP_INSTRUCTIONS = 12  # a call's arguments are loaded this shortly before it
_RECENT_INSTRUCTIONS = 20  # about one statement of unoptimised code


def cpu_instruction(target: lldb.SBTarget, listed: lldb.SBInstruction) -> CpuInstruction:
    """Return one of lldb's instructions as plain data, for a platform to read."""
    return CpuInstruction(
        listed.GetAddress().GetLoadAddress(target),
        listed.GetByteSize(),
        listed.GetMnemonic(target) or "",
        listed.GetOperands(target) or "",
        bool(listed.DoesBranch()),
    )


def _instructions_before(snapshot: Snapshot, frame: Frame, count: int) -> list[CpuInstruction]:
    """Return the last `count` instructions before the frame's `pc`, in their order."""
    start, target = frame.location.start, snapshot.target
    arch = snapshot.platform.arch
    if start is None or not 0 < frame.pc - start <= _MAX_FUNCTION_BYTES:
        return []
    flavor = arch.disassembly_flavor
    if not flavor:
        return arch.instructions_before(snapshot.memory, start, frame.pc, count)
    code = snapshot.memory.read_some(start, frame.pc - start)
    listed = target.GetInstructionsWithFlavor(target.ResolveLoadAddress(start), flavor, code)
    indexes = range(listed.GetSize())[-count:]
    return [cpu_instruction(target, listed.GetInstructionAtIndex(index)) for index in indexes]


def argument(snapshot: Snapshot, frame: Frame, position: int) -> int | None:
    """Return an integer or pointer argument of the call that made `frame`, if that can be told."""
    if frame.index == 0 and frame.is_at_entry:
        return frame.argument_register(position)
    caller = frame.caller
    if not caller:
        return None
    before_the_call = _instructions_before(snapshot, caller, _SET_UP_INSTRUCTIONS + 1)[:-1]
    return snapshot.platform.arch.argument_of_call(before_the_call, position, caller.register)


def has_own_call(snapshot: Snapshot, frame: Frame) -> bool:
    """Return whether no jump leads into the call that made `frame`, as when several share one."""
    caller = frame.caller
    if not caller or caller.location.start is None:
        return False
    set_up = _instructions_before(snapshot, caller, _SET_UP_INSTRUCTIONS + 1)
    if not set_up:
        return False
    joins = snapshot.platform.arch.joins_before(snapshot.memory, caller.location.start, caller.pc)
    after_branches = (each.address + each.size for each in set_up[:-1] if each.is_branch)
    first = max(after_branches, default=set_up[0].address)
    return not any(each.address in joins for each in set_up if each.address > first)


def slots_just_used(snapshot: Snapshot, frame: Frame) -> list[int]:
    """Return the values in the stack slots that the last few instructions before `pc` name."""
    recent = _instructions_before(snapshot, frame, _RECENT_INSTRUCTIONS)
    slots = snapshot.platform.arch.stack_slots_named(recent, frame.register)
    return [snapshot.memory.word_or_zero(slot) for slot in slots]

"""The breakpoint behind `md-forward-refs --watch`."""

from __future__ import annotations

import os
import re

import lldb

from lldb_helpers.base.cxx_names import shorten
from lldb_helpers.platforms.detect import platform_of
from lldb_helpers.plugin.watches import breakpoints, failures, stop_hook
from lldb_helpers.process.disassembly import cpu_instruction
from lldb_helpers.process.hit import Hit
from lldb_helpers.process.symbols import source_of
from lldb_helpers.process.watch_state import state_of
from lldb_helpers.subjects.bitcode.forward_refs import ReaderHistory
from lldb_helpers.subjects.bitcode.routines import GET_FORWARD_REF, GET_FORWARD_REF_COLD

_CREATION = f"{breakpoints.OURS}_watch_metadata"
_MAKES_PLACEHOLDER = re.compile(r"(MDTuple|MDNode)::(getTemporary|getImpl)\b")
_CALLERS = 5  # enough to reach the function that parses the record


class Creation(breakpoints.Resolver):
    """the creation of a metadata forward reference"""

    def addresses(self, module: lldb.SBModule) -> list[lldb.SBAddress]:
        """Return the places just after a placeholder is made. The start is hit for each operand."""
        target = self._breakpoint.GetTarget()
        arch = platform_of(module.GetTriple() or "").arch
        addresses = []
        for start in breakpoints.entry_points(module, [GET_FORWARD_REF, GET_FORWARD_REF_COLD]):
            code = list(start.GetSymbol().GetInstructions(target))
            after_named, after_indirect = [], []
            for instruction, following in zip(code, code[1:]):
                if _MAKES_PLACEHOLDER.search(instruction.GetComment(target) or ""):
                    after_named.append(following.GetAddress())
                if arch.is_indirect_branch(cpu_instruction(target, instruction)):
                    after_indirect.append(following.GetAddress())
            # With -fno-plt no callee has a name, but the usual path makes no call at all.
            addresses += after_named or after_indirect
        return addresses


def _describe(frame: lldb.SBFrame) -> str:
    name = shorten(frame.GetFunctionName() or "?")
    source = source_of(frame.GetLineEntry())
    return f"{name} ({os.path.basename(source)})" if source else name


@stop_hook.stopping_at_errors
def on_creation(frame: lldb.SBFrame, _location: object, _dict: object) -> bool:
    """Record the callers, by the reference's ID or else by its node, and never stop."""
    hit = Hit(frame)
    number = frame.FindVariable("Idx")
    has_number = number.IsValid() and not frame.GetFunction().GetIsOptimized()
    key = number.GetValueAsUnsigned(0) if has_number else hit.call_result()
    callers = map(frame.GetThread().GetFrameAtIndex, range(1, 1 + _CALLERS))
    creations = state_of(hit.process, ReaderHistory).creations.setdefault(hit.thread_id, {})
    creations[key] = [_describe(caller) for caller in callers if caller.IsValid()]
    return False


def watch_references(target: lldb.SBTarget) -> bool:
    """Start the watch, and return whether any module that is loaded so far has its function."""
    creation = breakpoints.arm(target, _CREATION, Creation, on_creation)
    failures.arm_subject_stops(target)
    return bool(creation.GetNumLocations())

"""Runs the SIL verifier again, since it keeps nothing of what it has printed."""

from __future__ import annotations

import re

from lldb_helpers.engines.protocol import QUICK_SECONDS, Ending, Engine, Result
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.pretty_stack import Entry
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.llvm.twine import render_twine
from lldb_helpers.process.disassembly import argument
from lldb_helpers.subjects.swift.verifier_output import (
    Complaint,
    has_reached_listing,
    parse_complaint,
)

_REPORTS_COMPLAINT = re.compile(r"_require|verificationFailure")
# SILVerifier::_require has `this` and the condition before its Twine; verificationFailure, nothing.
_COMPLAINT_POSITIONS = (2, 0)
_VERIFY_SECONDS = 30.0  # by the clock in any engine: on damaged SIL it may never end
_VERIFY = "swift::SILFunction::verify("
# From the frame that has the stack entry, how far out SILFunction::verify is; the usual one first.
_DISTANCES = (1, 0, 2)
# Its arguments after `this`: no CalleeCache, and then SingleFunction, isCompleteOSSA and
# checkLinearLifetime. A caller may have turned those off, and so got past an earlier complaint.
_ARGUMENTS = ((0, True, True, True), (0, False, False, False))


def complaint_in_frames(stop: Stop) -> str | None:
    """Return the message of a failed `require`, whose Twine is still in its caller's frame."""
    if not stop.frames:
        return None
    compiler, frame = stop.compiler, stop.frames[0]
    if frame.symbol and not _REPORTS_COMPLAINT.search(frame.symbol):
        return None
    for position in _COMPLAINT_POSITIONS:
        twine = argument(compiler.snapshot, frame, position)
        text = render_twine(compiler, twine) if twine and compiler.stack.holds(twine) else None
        if text and text.isprintable() and " " in text:
            return text
    return None


def _running_verifiers(compiler: Compiler, entry: Entry) -> list[int]:
    """Return the functions on the stack that may be the SILFunction::verify which made `entry`."""
    frames = [frame for frame in compiler.stack.frames_without_recursion() if not frame.is_inlined]
    outwards = [frame for frame in frames if frame.caller and frame.caller.sp > entry.address]
    nearby = [outwards[distance] for distance in _DISTANCES if distance < len(outwards)]
    possible = [frame for frame in nearby if not frame.symbol or frame.symbol.startswith(_VERIFY)]
    return [frame.location.start for frame in possible if frame.location.start]


def _verify(engine: Engine, verify: int, *arguments: int) -> Result:
    """Call the verifier. After its complaint it prints the function, which isn't waited for."""
    for seconds in (QUICK_SECONDS, _VERIFY_SECONDS / engine.slowdown):
        result = engine.call(verify, *arguments, seconds=seconds)
        engine.close()  # an abandoned call leaves its marks on the SIL, so start a new copy
        if result.ending is not Ending.DEADLINE or has_reached_listing(result.text):
            break
    return result


def rerun_verifier(stop: Stop, entry: Entry, function: int) -> Complaint | None:
    """Return the complaint that ended the compile, by making the failed call again in the copy.

    `entry` is the verifier's stack entry. A complaint that the frames contradict doesn't count.
    """
    compiler, engine = stop.compiler, stop.compiler.engine
    if not engine.works_on_copy:
        return None
    known = stop.once(complaint_in_frames)
    for verify in _running_verifiers(compiler, entry):
        for arguments in _ARGUMENTS:
            result = _verify(engine, verify, function, *arguments)
            complaint = parse_complaint(result.text)
            if complaint and known in (None, complaint.message):
                return complaint
            if not complaint and not result.returned:
                break
    return None

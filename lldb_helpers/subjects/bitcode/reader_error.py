"""Recognises the bitcode reader's error about metadata that was referred to and never defined."""

from __future__ import annotations

import re

from lldb_helpers.base.integers import low_half
from lldb_helpers.llvm.twine import read_twine
from lldb_helpers.process.hit import Hit
from lldb_helpers.process.stack import Stack
from lldb_helpers.subjects.bitcode.routines import CORRUPTED_BITCODE

ABOUT_REFERENCES = re.compile(r"Invalid (function )?metadata: .*\b(forward|fwd) refs")
# The fatal errors in which a reader's error ends. ThinLTO's doesn't repeat the reader's words.
FOLLOW_ON_ERRORS = re.compile(
    rf"{ABOUT_REFERENCES.pattern}|^importFunctions failed|^Can't load module, abort"
)
_READER_METHOD = re.compile(r"BitcodeReaderBase::error\(")
_ERROR_CONSTRUCTOR = re.compile(r"llvm::StringError::StringError\(")


def reader_message(hit: Hit) -> str | None:
    """Return the message about references, if `hit` is the start of one of the error functions."""
    if not hit.is_at_entry:
        return None
    if _READER_METHOD.search(hit.symbol):
        twine = hit.argument(1, returns_object=True)
    elif _ERROR_CONSTRUCTOR.match(hit.symbol) and low_half(hit.argument(2)) == CORRUPTED_BITCODE:
        twine = hit.argument(1)
    else:
        return None
    message = read_twine(hit.memory(), hit.cxx, twine) or ""
    return message.partition(" (Producer: ")[0] if ABOUT_REFERENCES.match(message) else None


def thread_at_error(stacks: list[Stack]) -> tuple[Stack, str] | None:
    """Return the first stack that is at the reader's error, and the message. LTO has several."""
    for stack in stacks:
        if message := reader_message(Hit(stack.lldb_frame(0))):
            return stack, message
    return None

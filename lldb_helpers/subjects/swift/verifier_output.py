"""Reads what the SIL verifier prints. It has a form of its own for each of three kinds of check."""

from __future__ import annotations

import re
from typing import NamedTuple

from lldb_helpers.base.terminal import without_colour

# The first group of each is the complaint, and the second all up to the function's listing.
_REQUIREMENT = re.compile(
    r"^SIL verification failed: (.*)\n((?s:.*?))(?:^In function:$|\Z)", re.MULTILINE
)
_MEMORY_LIFETIME = re.compile(
    r"^SIL memory lifetime failure in @\S+: (.*)\n((?s:.*?))(?:^in function:$|\Z)", re.MULTILINE
)
_OWNERSHIP = re.compile(
    r"^(?:Error#: \d+\. )?Begin Error in Function: .*\n(?:Function: .*\n)?(.*)\n"
    r"((?s:.*?))(?:^(?:Error#: \d+\. )?End Error in Function: |\Z)",
    re.MULTILINE,
)
_LISTING_HEADING = re.compile(r"^[Ii]n function:$", re.MULTILINE)
# The printer puts a comment on a line of its own in front of such an instruction.
_CALLEE_COMMENT = re.compile(r"// \w*function_ref .*\n")
_IN_CONTEXT = re.compile(r"^Verifying (?:instruction|argument):\n", re.MULTILINE)
_POINTED_AT = re.compile(r"^-> +(.*)", re.MULTILINE)
# An instruction or an argument, after its label if it has one.
_LABELLED = re.compile(
    r"^(?:([A-Za-z -]+):)? *(\(?%\d+[^\n=]* = .*|.* // id: %\d+.*)$", re.MULTILINE
)
_LABELS_OF_CULPRIT = ("at instruction", "Non Consuming User", "User")  # the most telling first
_LABELS_OF_VALUE = ("Value", "memory location")


class Complaint(NamedTuple):
    """The verifier's first complaint, after which it aborts."""

    message: str
    details: list[str]
    instructions: list[str]  # or arguments, with the rejected one first


def _lines(text: str) -> list[str]:
    """Return the lines that aren't blank, without the padding in front of their comments."""
    return [re.sub(r" +// ", " // ", line) for line in text.split("\n") if line.strip()]


def _of_requirement(message: str, rest: str) -> Complaint:
    """Return a complaint whose instruction is printed between its operands and its users."""
    details, *in_context = _IN_CONTEXT.split(rest, maxsplit=1)
    return Complaint(message, _lines(details), _POINTED_AT.findall("".join(in_context)))


def _with_labels(message: str, rest: str) -> Complaint:
    """Return a complaint that says what part each of its instructions plays."""
    labelled = _LABELLED.findall(rest)
    first = [text for wanted in _LABELS_OF_CULPRIT for label, text in labelled if label == wanted]
    users = [text for label, text in labelled if label not in _LABELS_OF_VALUE]
    # A value that is leaked has no user to blame.
    instructions = dict.fromkeys([*first, *users] or [text for _, text in labelled])
    return Complaint(message, _lines(rest), list(instructions))


def has_reached_listing(printed: str) -> bool:
    """Return whether the verifier has said all, and gone on to print the function."""
    return _LISTING_HEADING.search(printed) is not None


def parse_complaint(printed: str) -> Complaint | None:
    """Return the complaint in what the verifier printed, if there is one."""
    text = _CALLEE_COMMENT.sub("", without_colour(printed))
    if parts := _MEMORY_LIFETIME.search(text) or _OWNERSHIP.search(text):
        return _with_labels(*parts.groups())
    if parts := _REQUIREMENT.search(text):
        return _of_requirement(*parts.groups())
    return None

"""Drops whole declarations from a source, before the reducer gets it.

C-Vise takes hours over the standard headers. But a declaration comes before its uses, so one sweep
from the end of the file frees each just before it is tried, and can drop long runs at once.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from lldb_helpers.bundle.reduce.clang.outline import Piece, Span, conditionals_in, pieces_in

_LINE_MARKER = re.compile(r'^#(?:line)? \d+ ".*\n', re.M)
_BLANK_LINE = re.compile(r"^[ \t]*\n", re.M)
_SYSTEM_HEADER = '# 1 "source" 3\n'  # in which clang forgives some errors
_REST_OF_LINE = r"(?:\\\n|.)*"
_EMPTY_CONDITIONAL = re.compile(
    rf"^[ \t]*#[ \t]*if{_REST_OF_LINE}(?:\n\s*#[ \t]*el{_REST_OF_LINE})*\n\s*#[ \t]*endif.*", re.M
)
_MAX_DEPTH = 20  # of braces; the reducer sees to what is deeper


class Sweep:
    """One sweep. `accepts` judges a text, and is where the caller learns of each gain.

    `outline` splits a span into pieces, for a language that is not of the C family.
    """

    def __init__(
        self,
        text: str,
        accepts: Callable[[str], bool],
        outline: Callable[[str, Span], list[Piece]] = pieces_in,
    ) -> None:
        self.text = text
        self._accepts = accepts
        self._outline = outline

    def run(self) -> None:
        """Make `text` as small as dropping its pieces can."""
        bare = _BLANK_LINE.sub("", _LINE_MARKER.sub("", self.text))
        if bare != self.text and not self._adopt(bare):
            self._adopt(_SYSTEM_HEADER + bare)
        self._sweep(Span(0, len(self.text)), 0)
        self._adopt(_without_empty_conditionals(self.text))

    def _adopt(self, text: str) -> bool:
        if text != self.text and not self._accepts(text):
            return False
        self.text = text
        return True

    def _sweep(self, span: Span, depth: int) -> None:
        """Drop what can go of a span. The text before it doesn't move."""
        pieces = self._outline(self.text, span)
        count = len(pieces)
        was_dropped = False
        while pieces:
            count = min(count, len(pieces))
            if self._drop(Span(pieces[-count].span.start, pieces[-1].span.end)):
                del pieces[-count:]
                count = 2 * count if was_dropped else count
                was_dropped = True
                continue
            was_dropped = False
            if count > 1:
                count //= 2
                continue
            needed = pieces.pop()
            if depth < _MAX_DEPTH:
                for body in reversed(needed.bodies):
                    self._sweep(body, depth + 1)

    def _drop(self, span: Span) -> bool:
        """Try without a span, except for its #if and the like, whose partners may be elsewhere."""
        kept = "".join(f"\n{line}\n" for line in conditionals_in(self.text, span))
        return self._adopt(self.text[: span.start] + kept + self.text[span.end :])


def _without_empty_conditionals(text: str) -> str:
    count = 1
    while count:
        text, count = _EMPTY_CONDITIONAL.subn("", text)
    return _BLANK_LINE.sub("", text)

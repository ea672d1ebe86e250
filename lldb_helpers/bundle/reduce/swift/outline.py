"""Splits Swift or SIL into declarations or statements, by its brackets and line ends alone.

A wrong split only costs a step that the judge refuses.
"""

from __future__ import annotations

import re

from lldb_helpers.bundle.reduce.clang.outline import Piece, Span

_TOKEN = re.compile(
    r"""
      //[^\n]* | /\*.*?\*/
    | (?P<hashes>\#+)(?P<quotes>"{3}|") .*? (?P=quotes)(?P=hashes)  # a raw string
    | "{3}(?:\\.|[^\\])*?"{3} | "(?:\\.|[^"\\\n])*"
    | (?P<punctuator> [][(){};\n] )
    """,
    re.VERBOSE | re.DOTALL,
)
_COMMENT = re.compile(r"//.*")
_ATTRIBUTES = re.compile(r"@[\w.]+(\([^()]*\))?")
_UNFINISHED = (",", "=", "->", "&&", "||", " +", " -", " *", " ??")
# The start of a line that belongs to the one before. An infix operator has a space after it.
_GOES_ON = re.compile(r"\s*([.{]|(else|catch|where|throws)\b|(?!//|/\*)[-+*/&|?:=<>]+ )")


def pieces_in(text: str, span: Span) -> list[Piece]:
    """Return the pieces that a file, or the inside of a pair of braces, is made of."""
    pieces = []
    start = opened = span.start
    bodies: list[Span] = []
    brackets: list[str] = []  # that are open
    for token in _TOKEN.finditer(text, *span):
        punctuator = token["punctuator"]
        if punctuator in ("(", "[", "{"):
            if "{" not in brackets:
                opened = token.end()
            brackets.append(punctuator)
        elif punctuator in (")", "]", "}") and brackets:
            if brackets.pop() == "{" and "{" not in brackets:
                bodies.append(Span(opened, token.start()))
        elif punctuator in (";", "\n") and not brackets:
            end = token.end() if punctuator == ";" else token.start()
            if _is_whole(text[start:end]) and not _GOES_ON.match(text, end, span.end):
                pieces.append(Piece(Span(start, end), bodies))
                start, bodies = end, []
    if text[start : span.end].strip():
        pieces.append(Piece(Span(start, span.end), bodies))
    return pieces


def _is_whole(piece: str) -> bool:
    """Return whether a piece may end here. Attributes go with the declaration that follows."""
    code = _COMMENT.sub("", piece).strip()
    if not code:
        return bool(piece.strip())
    return bool(_ATTRIBUTES.sub("", code).strip()) and not code.endswith(_UNFINISHED)

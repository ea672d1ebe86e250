"""How Swift and SIL are split for `reduce`."""

import pytest

from lldb_helpers.bundle.reduce.clang.outline import Span
from lldb_helpers.bundle.reduce.swift.outline import pieces_in


@pytest.mark.parametrize(
    "pieces",
    [
        ["let a = 1;", " let b = 2", "\n\n// {", "\n/* ( */", "\nf(a,\n  b)"],
        ["@available(*, deprecated)\n@inline(never) // why\nfunc f()\n{\n}", "\nvar a: Int?"],
        ["if a {\n}\nelse {\n}", "\ndo {}\ncatch {}", "\nlet b = c\n  .d()\n  + e", "\n-f"],
        ['let a = """\n  }\n  """', '\nlet b = #"\\"{"#', '\nlet c = "\\"{"', "\nlet d =\n  1"],
        ["sil @f : $() -> ()", "\nsil @g : $() -> () {\nbb0:\n} // end", "\nsil_vtable C {}"],
        ["let a = 1", "\n} func cutShort() { (\n"],
    ],
)
def test_pieces(pieces):
    text = "".join(pieces)
    assert [text[slice(*piece.span)] for piece in pieces_in(text, Span(0, len(text)))] == pieces


def test_a_closure_among_arguments_is_a_body():
    text = "f(a, { g({ 1 }) }) { 2 }"
    [piece] = pieces_in(text, Span(0, len(text)))
    assert [text[slice(*body)] for body in piece.bodies] == [" g({ 1 }) ", " 2 "]

"""Text from the process stays text in a graph that Graphviz draws."""

import html
import re

from support.tools import require

from lldb_helpers.report.text.dag_graph import Edge, Vertex, write_graph


def test_labels_come_out_of_graphviz_as_they_went_in(tmp_path):
    require("dot")
    labels = ['a"];x[label="b', "back\\N\\", "&lt;b&gt;", "<b>{a|b}</b>"]
    vertices = [Vertex(n, [label], None, [Edge(0, "0", "ch")]) for n, label in enumerate(labels)]
    write_graph(str(tmp_path / "dag.svg"), "\x1b[2J\udcff", vertices)
    drawn = re.findall(r"<text[^>]*>(.*?)</text>", (tmp_path / "dag.svg").read_text())
    assert set(map(html.unescape, drawn)) == {*labels, "0", "\\x1b[2J\\udcff"}

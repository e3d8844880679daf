"""The text, the JSON, the page, the widget and the repro say the same of a finding."""

import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest

import inspector
from inspector.cli import main
from inspector.reports import html
from tests.support.models import TO_BOOL, case, model
from tests.support.widgets import settled

HOSTILE = '</pre><script>alert(1)</script><b a="{{ 7 * 7 }}">&amp;\x07'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.code, self.cells, self.inside = set(), "", [], [], set()
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.inside.add(tag)
        if tag == "tr":
            self.cells.append([])
        if tag == "td":
            self.cells[-1].append("")

    def handle_endtag(self, tag):
        self.inside.discard(tag)

    def handle_data(self, data):
        self.text += data
        if "code" in self.inside:
            self.code.append(data)
        if "td" in self.inside:
            self.cells[-1][-1] += data

    @property
    def rows(self):
        return list(filter(None, self.cells))


def of_a_step(folder):
    onnx.save(model(TO_BOOL), path := folder / "m.onnx")
    return ["check", str(path), "--passes", "cast@1.25"], lambda: inspector.show(path, passes="cast@1.25")


def of_a_node(folder):
    overflow = case("kernel-fp16-layernorm-overflow")
    command = ["compare", str(overflow.model), "--inputs", str(overflow.folder / "inputs.npz"), "--no-ort"]
    return command, lambda: inspector.show(inspector.compare(overflow.model, overflow.inputs))


@pytest.mark.parametrize(
    ("subject", "kind", "nodes"), [(of_a_step, "rewrite", ["narrow", "test"]), (of_a_node, "precision", ["square"])]
)
def test_every_rendering_has_the_sentence_and_the_next_step(gpu, tmp_path, capsys, subject, kind, nodes):
    command, show = subject(tmp_path)
    assert main([*command, "--json", "--html", str(tmp_path / "page.html"), "--repro", str(tmp_path / "repro")]) == 1
    (finding,) = json.loads(capsys.readouterr().out)["finding_details"]
    assert (finding["kind"], sorted(finding["nodes"])) == (kind, nodes)
    assert main(command) == 1
    widget = show()
    settled(widget)
    (shown,) = widget._sweep["findings"]
    widget.close()
    for text in (capsys.readouterr().out, f"{shown['text']} {shown['next_step']}"):
        assert finding["why"] in text and finding["next_step"] in text
    page = Page(tmp_path / "page.html")
    assert finding["why"].replace("`", "") in page.text and finding["next_step"].replace("`", "") in page.text
    assert finding["why"] in (tmp_path / "repro/report.md").read_text("utf-8")


@pytest.mark.parametrize("size", [4, 100])
def test_names_stay_text_in_the_page(tmp_path, size):
    proto = model(TO_BOOL.replace("[4]", f"[{size}]"))
    proto.graph.node[0].name = proto.graph.node[1].output[0] = proto.graph.output[0].name = HOSTILE
    onnx.save(proto, path := tmp_path / "m.onnx")
    np.savez(tmp_path / "x.npz", x=np.linspace(0.5, 3.5, size))
    command = ["check", str(path), "--inputs", str(tmp_path / "x.npz"), "--passes", "cast@1.25"]
    assert main([*command, "--html", str(tmp_path / "page.html")]) == 1
    page = Page(tmp_path / "page.html")
    assert {"script", "b"} & page.tags == set() and {"svg", "table"} <= page.tags
    assert HOSTILE.replace("\x07", "\ufffd") in page.text and "\x07" not in page.text
    assert ("1 value differs in its bits" if size == 4 else "17 values differ in their bits") in page.text


def diff_page(folder, negations, last="Abs"):
    """Of a tool that drops each Identity between the negations, and may change the last node."""
    pairs = range(negations)
    before = " ".join(f"[copy{i}] c{i} = Identity(t{i}) [flip{i}] t{i + 1} = Neg(c{i})" for i in pairs)
    after = " ".join(f"[flip{i}] t{i + 1} = Neg(t{i})" for i in pairs)
    paths = [folder / name for name in ("before.onnx", "after.onnx", "page.html")]
    for path, nodes, op in zip(paths, (before, after), ("Abs", last)):
        onnx.save(model(f"(float[4] t0) => (float[4] y) {{ {nodes} [last] y = {op}(t{negations}) }}"), path)
    return main(["diff", str(paths[0]), str(paths[1]), "--html", str(paths[2])]), Page(paths[2])


def test_a_page_without_a_finding_lists_the_steps_with_their_verdicts(tmp_path):
    status, page = diff_page(tmp_path, 2)
    assert status == 0 and "No finding." in page.text and "left out" not in page.text
    assert [(row[0], row[3].partition(",")[0]) for row in page.rows] == [("1", "same"), ("2", "same")]
    assert {"copy0", "copy1"} <= set(page.code) and "`" not in page.text


def test_a_long_list_of_steps_keeps_the_findings_and_counts_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(html, "_MOST_STEPS", 3)
    status, page = diff_page(tmp_path, 6, last="Relu")
    steps = [(row[0], row[3].partition(",")[0]) for row in page.rows if len(row) == 6]
    assert (status, steps) == (1, [("1", "same"), ("2", "same"), ("7", "changed")])
    assert "4 more steps are left out: 4 same." in page.text


def test_a_name_is_code_in_the_page_and_plain_in_a_picture_even_with_a_backtick_in_it(tmp_path):
    proto = model(TO_BOOL)
    proto.graph.node[0].name = "nar`row"
    onnx.save(proto, path := tmp_path / "m.onnx")
    assert main(["check", str(path), "--passes", "cast@1.25", "--html", str(tmp_path / "page.html")]) == 1
    assert set(Page(tmp_path / "page.html").code) == {"narˋrow", "x", "y"}
    picture = ElementTree.fromstring(inspector.trace(proto, "cast@1.25")[0]._repr_svg_())
    assert "Removed narˋrow: all its readers" in next(picture.itertext())

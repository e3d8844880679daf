"""The text, the JSON, the page, the widget and the repro say the same of a finding."""

import json
from html.parser import HTMLParser

import numpy as np
import onnx
import pytest

import inspector
from inspector.cli import main
from tests.support.models import TO_BOOL, case, model
from tests.support.widgets import settled

HOSTILE = '</pre><script>alert(1)</script><b a="{{ 7 * 7 }}">&amp;\x07'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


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
    for text in (capsys.readouterr().out, Page(tmp_path / "page.html").text, f"{shown['text']} {shown['next_step']}"):
        assert finding["why"] in text and finding["next_step"] in text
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
    assert f"{1 if size == 4 else 17} differ in their bits" in page.text

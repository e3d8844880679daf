"""Spells a graph the way the recordings of ONNX Runtime's sessions do, so that the two can be compared."""

import csv
import re

import onnx

from tests.support.models import DATA

RECORDED = DATA / "onnxruntime"


def table(name):
    with (RECORDED / name).open() as file:
        return list(csv.DictReader(file))


def code_of(type_name):
    return onnx.TensorProto.DataType.Value(type_name.upper())


def spelt(graph):
    """The nodes in a fixed order, as in `y=Cast<float>(+a)`."""
    return " ".join(sorted(_spelt_node(node) for node in graph.node if node.op_type != "Constant"))


def in_fixed_order(recording):
    def branch(match):
        return "{" + "|".join(sorted(match[1].split())) + "}"

    nodes = re.sub(r"\{(.*?)\}", branch, re.split(" => | RUN ERROR", recording)[0])
    return " ".join(sorted(nodes.split())).replace("|", " ")


def _spelt_node(node):
    attributes = {attribute.name: attribute for attribute in node.attribute}
    target = ""
    if node.op_type == "Cast":
        code = attributes["to"].i
        target = f"<{code if code == onnx.TensorProto.STRING else onnx.TensorProto.DataType.Name(code).lower()}>"
    branches = "".join(f"{{{spelt(each.g)}}}" for _, each in sorted(attributes.items()) if each.HasField("g"))
    text = f"{','.join(node.output)}={node.op_type}{target}({','.join(node.input)}){branches}"
    return re.sub(r"Inserted(PrecisionFree)?Cast_", "+", text)

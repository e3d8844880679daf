"""Models of one node."""

import numpy as np
from onnx import helper

from inspector.graph.types import ElementType


def one_node(op, inputs, outputs=1, opset=21, domain="", **attributes):
    """The model and its inputs. An input of `None` is omitted."""
    feeds = {f"x{i}": np.asarray(value) for i, value in enumerate(inputs) if value is not None}
    names = [f"x{i}" if value is not None else "" for i, value in enumerate(inputs)]
    node = helper.make_node(op, names, [f"y{i}" for i in range(outputs)], "n", domain=domain, **attributes)
    declared = [helper.make_tensor_value_info(n, ElementType.of(v.dtype), v.shape) for n, v in feeds.items()]
    graph = helper.make_graph([node], "g", declared, [helper.make_empty_tensor_value_info(n) for n in node.output])
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=11), feeds

"""Generated models of any size. As in piper, half of the nodes are duplicates."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

FLOATS = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [4])


def layered(size, named=True):
    """Blocks of ten nodes, in scopes two deep."""
    nodes, value = [], "x"
    for block in range(size // 10):
        scope = f"/stage.{block // 80}/block.{block % 80}/" if named else f"b{block}_"
        one, two, three, four, a, b, c, d, e, result = (f"{scope}t{i}" for i in range(10))
        halves = numpy_helper.from_array(np.float32(0.5 + block % 50 / 1000))
        calls = [("Constant", [], name, {"value": halves}) for name in (one, two, three, four)]
        calls += [("Mul", [value, one], a, {}), ("Mul", [value, two], b, {}), ("Add", [a, b], c, {})]
        calls += [("Sub", [c, three], d, {}), ("Add", [d, four], e, {}), ("Tanh", [e], result, {})]
        for i, (op, inputs, output, attributes) in enumerate(calls):
            nodes.append(helper.make_node(op, inputs, [output], f"{scope}{op}_{i}" if named else None, **attributes))
        value = result
    graph = helper.make_graph(
        nodes, "layered", [helper.make_value_info("x", FLOATS)], [helper.make_value_info(value, FLOATS)]
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def saved_beside(other, size):
    onnx.save(layered(size), path := other.with_name(f"layered{size}.onnx"))
    return path

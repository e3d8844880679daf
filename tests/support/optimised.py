"""Models as the installed ONNX Runtime's optimisers write them."""

import onnx
from onnx import numpy_helper

from tests.support import ort


def with_weights(proto, **weights):
    proto.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in weights.items())
    return proto


def optimised(proto, folder, level="ORT_ENABLE_ALL"):
    ort.session(proto, folder / "optimised.onnx", level)
    return onnx.load(folder / "optimised.onnx")


def operators_in(proto):
    return {(node.domain, node.op_type) for node in proto.graph.node}


def every_tensor_on_ort(proto, inputs):
    exposed = onnx.ModelProto.FromString(proto.SerializeToString())
    made = {name for node in proto.graph.node for name in node.output if name}
    inner = sorted(made - {output.name for output in proto.graph.output})
    exposed.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, inner))
    return exposed, ort.run(exposed, inputs)

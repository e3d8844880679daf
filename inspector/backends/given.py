"""A model as its owner hands it to a runtime, with every flaw that writing it anew would mend."""

import onnx

from inspector.backends.runtime import ModelFile
from inspector.graph.core import Graph
from inspector.graph.sources import is_binary_file
from inspector.graph.writing import external_tensors, inlined, serialised, to_proto


def as_given(graph: Graph, is_as_read: bool, is_read_now: bool) -> ModelFile:
    """A file that was read earlier may have changed since, so it is used only if its weights need that."""
    path, proto = graph.model.path, graph.model.proto
    if not is_as_read:
        return serialised(to_proto(graph))
    if path and (is_read_now or any(external_tensors(proto))) and is_binary_file(path):
        return path
    return serialised(with_weights_inside(proto, graph))


def with_weights_inside(proto: onnx.ModelProto, graph: Graph) -> onnx.ModelProto:
    """A copy. Its external data lies where the graph's does."""
    (model := onnx.ModelProto()).CopyFrom(proto)
    for stored in external_tensors(model):
        stored.CopyFrom(inlined(graph, stored))
    return model

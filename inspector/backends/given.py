"""A model as its owner hands it to a runtime, with every flaw that writing it anew would mend."""

import copy

import onnx

from inspector.backends.runtime import ModelFile
from inspector.graph.core import Graph
from inspector.graph.sources import is_binary_file
from inspector.graph.writing import external_tensors, read_data_into, serialised, to_proto


def as_given(graph: Graph, is_as_read: bool, is_read_now: bool) -> ModelFile:
    """A file that was read earlier may have changed since, so it is used only if its weights need that."""
    files, proto = graph.model.files, graph.model.proto
    if not is_as_read:
        return serialised(to_proto(graph))
    if files and (is_read_now or any(external_tensors(proto))):
        files.must_be_unchanged()
        if is_binary_file(files.path):
            return files.path
    return serialised(as_read(graph))


def as_read(graph: Graph) -> onnx.ModelProto:
    """A self-contained copy of the proto that it came from."""
    return read_data_into(copy.deepcopy(graph.model.proto), graph)

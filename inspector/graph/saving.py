"""Writes a graph to disk, whole or not at all."""

from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import onnx

from inspector.errors import InspectorError
from inspector.files import replacing
from inspector.graph.core import Graph
from inspector.graph.external import Bytes, pieces
from inspector.graph.formats import in_format
from inspector.graph.tensors import Tensor
from inspector.graph.writing import external_tensors, is_foreign, to_proto_with_references

_PAGE = 4096  # runtimes map external data, which needs aligned offsets


def save(graph: Graph, path: Path, overwrite: bool) -> None:
    """In the format that the suffix names. Tensors that were external go to `<path>.data`."""
    proto = to_proto_with_references(graph)
    external = list(external_tensors(proto))
    foreign = {name for name, weight in graph.initializers.items() if is_foreign(graph, weight.tensor)}
    taken_in = [tensor for tensor in proto.graph.initializer if tensor.name in foreign]
    data_path = path.with_name(f"{path.name}.data")
    sources = _source_files(graph)
    for target in [path, data_path] if external or taken_in else [path]:
        if target.resolve() in sources:
            raise InspectorError(f"{target} is a file that this graph was read from. Save under another name.")
        if target.exists() and not overwrite:
            raise InspectorError(f"{target} exists. Save under another name, or pass overwrite=True.")
    with replacing(path) as model_file, ExitStack() as stack:
        if external or taken_in:
            data_file = stack.enter_context(replacing(data_path))
            for tensor in external:
                move_data(tensor, Tensor(tensor, graph.model.files).extent, data_file, data_path.name)
            for tensor in taken_in:
                move_data(tensor, tensor.raw_data, data_file, data_path.name)
                tensor.ClearField("raw_data")
                tensor.data_location = onnx.TensorProto.EXTERNAL
        model_file.write(in_format(proto, path))
        model_file.flush()  # a full disk shows here, before the data is put in its place


def move_data(tensor: onnx.TensorProto, data: Bytes, file: BinaryIO, location: str) -> int:
    """Appends the data, and points the tensor to it. Gives its offset."""
    file.write(bytes(-file.tell() % _PAGE))
    offset = file.tell()
    tensor.ClearField("external_data")
    for key, value in {"location": location, "offset": offset, "length": len(data)}.items():
        tensor.external_data.add(key=key, value=str(value))
    file.writelines(pieces(data))
    return offset


def _source_files(graph: Graph) -> set[Path]:
    own = [(graph.model.path, stored) for stored in external_tensors(graph.model.proto)]
    tensors = (weight.tensor for weight in graph.initializers.values() if is_foreign(graph, weight.tensor))
    files = {graph.model.path}
    for path, stored in [
        *own,
        *((each.files.path, stored) for each in tensors if each.files for stored in external_tensors(each.proto)),
    ]:
        locations = (entry.value for entry in stored.external_data if entry.key == "location")
        files.update([path, *(path.parent / location for location in locations)] if path else [])
    return {file.resolve() for file in files if file}

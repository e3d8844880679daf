"""Hands one model to many sessions. Its large weights are written to a file once, and each session maps them."""

import shutil
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import onnx

from inspector.backends.observing import with_keys_as_names
from inspector.backends.runtime import ModelFile
from inspector.graph.core import Graph, Patch
from inspector.graph.nodes import MAIN
from inspector.graph.saving import move_data
from inspector.graph.tensors import Tensor
from inspector.graph.writing import external_tensors, inlined, serialised, to_proto_with_references

_LEAST_ELEMENTS = 1 << 14  # the runtime reads smaller ones as it infers shapes
_WEIGHTS = "weights.bin"


class Shelf:
    """Its files go when it does. Only the model that was put last is there."""

    def __init__(self, names_nodes: bool = True) -> None:
        """With `names_nodes`, each goes by its key, so that a session can speak of it."""
        self._names_nodes = names_nodes
        self._folder = Path(tempfile.mkdtemp(prefix="inspector-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._references: dict[Tensor, Tensor] = {}
        self._by_offset: dict[str, Tensor] = {}
        self._latest: tuple[Graph, tuple[str, ...], ModelFile] | None = None

    def put(self, graph: Graph, exposed: Sequence[str] = ()) -> ModelFile:
        """`exposed` are tensors of the main graph, to be further outputs."""
        if self._latest is None or self._latest[:2] != (graph, tuple(exposed)):
            self._latest = None
            self._latest = graph, tuple(exposed), self._written(graph, exposed)
        return self._latest[2]

    def _written(self, graph: Graph, exposed: Sequence[str]) -> ModelFile:
        large = [each for each in graph.initializers.values() if each.scope == MAIN and _is_large(each.tensor)]
        slim = graph.patched(Patch(initializers={w.name: replace(w, tensor=self._stored(w.tensor)) for w in large}))
        model = to_proto_with_references(slim)
        if self._names_nodes:
            with_keys_as_names(model, slim)
        for stored in external_tensors(model):
            if self.weight_of(stored) is None:
                stored.CopyFrom(inlined(graph, stored))
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in exposed if name not in graph.outputs)
        if not large:
            return serialised(model)
        (path := self._folder / "model.onnx").write_bytes(serialised(model))
        return path

    def weight_of(self, stored: onnx.TensorProto) -> Tensor | None:
        """What a reference stands for, also in a model that a session has saved."""
        entries = {entry.key: entry.value for entry in stored.external_data}
        is_ours = entries.get("location") == f"{self._folder.name}-{_WEIGHTS}"
        return self._by_offset.get(entries.get("offset", "0")) if is_ours else None

    def _stored(self, weight: Tensor) -> Tensor:
        if weight not in self._references:
            assert isinstance(weight.proto, onnx.TensorProto)
            data = weight.extent if weight.is_external else weight.proto.raw_data
            reference = onnx.TensorProto(data_type=weight.element, dims=weight.shape)
            reference.data_location = onnx.TensorProto.EXTERNAL
            with (self._folder / f"{self._folder.name}-{_WEIGHTS}").open("ab") as file:
                self._by_offset[str(move_data(reference, data, file, Path(file.name).name))] = weight
            self._references[weight] = Tensor(reference)
        return self._references[weight]


def _is_large(weight: Tensor) -> bool:
    is_raw = isinstance(weight.proto, onnx.TensorProto) and (weight.is_external or weight.proto.HasField("raw_data"))
    return is_raw and weight.size >= _LEAST_ELEMENTS

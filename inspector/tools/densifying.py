"""onnx-ir knows no sparse tensors. It gets them dense, and those that it leaves alone are made sparse again."""

from collections.abc import Iterator

import onnx
from onnx import helper, numpy_helper

from inspector.graph.tensors import Tensor

Holder = onnx.GraphProto | onnx.FunctionProto
Originals = dict[str, list[onnx.SparseTensorProto]]  # by the name of the value, which subgraphs may share


def densify(model: onnx.ModelProto) -> Originals:
    originals: Originals = {}

    def dense(name: str, sparse: onnx.SparseTensorProto) -> onnx.TensorProto:
        originals.setdefault(name, []).append(onnx.SparseTensorProto.FromString(sparse.SerializeToString()))
        return numpy_helper.from_array(Tensor(sparse).array, sparse.values.name)

    for holder in _holders(model.graph, *model.functions):
        if isinstance(holder, onnx.GraphProto):
            holder.initializer.extend([dense(each.values.name, each) for each in holder.sparse_initializer])
            holder.ClearField("sparse_initializer")
        for name, value in _constants(holder):
            if value.HasField("sparse_tensor"):
                value.CopyFrom(helper.make_attribute("value", dense(name, value.sparse_tensor)))
    return originals


def restore_sparse(model: onnx.ModelProto, originals: Originals) -> None:
    def original(name: str, dense: onnx.TensorProto) -> onnx.SparseTensorProto | None:
        return next((each for each in originals.get(name, ()) if Tensor(each) == Tensor(dense)), None)

    for holder in _holders(model.graph, *model.functions) if originals else ():
        if isinstance(holder, onnx.GraphProto):
            for index, weight in reversed(list(enumerate(holder.initializer))):
                if sparse := original(weight.name, weight):
                    holder.sparse_initializer.insert(0, sparse)
                    del holder.initializer[index]
        for name, value in _constants(holder):
            if value.HasField("t") and (sparse := original(name, value.t)):
                value.CopyFrom(helper.make_attribute("sparse_value", sparse))


def _holders(*roots: Holder) -> Iterator[Holder]:
    for root in roots:
        yield root
        for attribute in (attribute for node in root.node for attribute in node.attribute):
            yield from _holders(*([attribute.g] if attribute.HasField("g") else attribute.graphs))


def _constants(holder: Holder) -> Iterator[tuple[str, onnx.AttributeProto]]:
    nodes = (node for node in holder.node if node.op_type == "Constant" and node.output)
    return ((node.output[0], attribute) for node in nodes for attribute in node.attribute)

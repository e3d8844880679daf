"""What the rules for the shapes of ONNX Runtime's operators are made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import onnx
from onnx import helper

from inspector.graph.flaws import schema_at
from inspector.graph.types import FLOAT, ElementType, TensorType

Dim = int | str | None
Dims = tuple[Dim, ...]

# Each standard operator that a rule borrows from has floats for inputs there, and takes its axes as an attribute.
_BORROWED_OPSET = 13


@dataclass(frozen=True)
class Known:
    """A node before it runs."""

    attrs: Mapping[str, Any]  # with the defaults of its schema
    names: Sequence[str]
    types: Sequence[TensorType]

    def has(self, slot: int) -> bool:
        return slot < len(self.names) and bool(self.names[slot])

    def element(self, slot: int) -> ElementType | None:
        return self.types[slot].element if self.has(slot) else None

    def shape(self, slot: int) -> Dims:
        """A rule that needs a rank which is unknown ends here."""
        if not self.has(slot) or (shape := self.types[slot].shape) is None:
            raise LookupError(slot)
        return shape

    def dims(self, slot: int, rank: int) -> Dims:
        """Of an input that can have only this rank."""
        shape = self.types[slot].shape if self.has(slot) else None
        return shape if shape is not None and len(shape) == rank else (None,) * rank


ShapeRule = Callable[[Known], Sequence[Dims | None]]  # by the slot of the output; it may stop early
ElementRule = Callable[[Known], Mapping[int, ElementType | None]]


def by_onnx(op: str, shapes: Sequence[Dims], attrs: Mapping[str, Any] | None = None) -> Dims:
    """The shape of a standard operator's first result. Attributes that it does not have are passed over."""
    schema = schema_at("", op, _BORROWED_OPSET)
    assert schema is not None
    declared = schema.attributes
    types = {str(slot): helper.make_tensor_type_proto(FLOAT, shape) for slot, shape in enumerate(shapes)}
    node = helper.make_node(op, list(types), ["y"], **{k: v for k, v in (attrs or {}).items() if k in declared})
    shape = TensorType.from_proto(onnx.shape_inference.infer_node_outputs(schema, node, types)["y"]).shape
    if shape is None:
        raise LookupError(op)
    return shape


def times(a: Dim, b: Dim) -> Dim:
    return a * b if isinstance(a, int) and isinstance(b, int) else None


def plus(a: Dim, b: Dim) -> Dim:
    return a + b if isinstance(a, int) and isinstance(b, int) else None


def divided(a: Dim, b: int) -> Dim:
    return a // b if isinstance(a, int) and a % b == 0 else None


def channels_first(shape: Dims) -> Dims:
    return (shape[0], shape[-1], *shape[1:-1])


def channels_last(shape: Dims) -> Dims:
    return (shape[0], *shape[2:], shape[1])

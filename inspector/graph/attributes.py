"""Node attributes as plain Python values."""

import struct
from collections.abc import Hashable
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto

from inspector.graph.external import ModelFiles
from inspector.graph.tensors import Tensor
from inspector.graph.types import ElementType

_TYPE_ATTRIBUTES = frozenset({"to", "dtype", "output_dtype", "precision"})


def decode(proto: AttributeProto, files: ModelFiles | None = None) -> Any:
    """Any attribute but a graph."""
    match proto.type:
        case AttributeProto.INT:
            return ElementType(proto.i) if proto.name in _TYPE_ATTRIBUTES else proto.i
        case AttributeProto.FLOAT:
            return proto.f
        case AttributeProto.STRING:
            return _text(proto.s)
        case AttributeProto.TENSOR:
            return Tensor(proto.t, files)
        case AttributeProto.SPARSE_TENSOR:
            return Tensor(proto.sparse_tensor, files)
        case AttributeProto.INTS:
            return tuple(proto.ints)
        case AttributeProto.FLOATS:
            return tuple(proto.floats)
        case AttributeProto.STRINGS:
            return tuple(map(_text, proto.strings))
        case AttributeProto.TENSORS:
            return tuple(Tensor(tensor, files) for tensor in proto.tensors)
        case _:
            return proto.SerializeToString(deterministic=True)  # opaque, but comparable


def normalised(name: str, value: Any) -> Any:
    """What a rule has written, as `decode` would give it."""
    if isinstance(value, np.ndarray):
        return Tensor.of(value)
    if name in _TYPE_ATTRIBUTES and not isinstance(value, ElementType):
        return ElementType.named(value) if isinstance(value, str) else ElementType(value)
    return tuple(value) if isinstance(value, list) else value


def encode(name: str, value: Any) -> AttributeProto:
    return onnx.helper.make_attribute(name, value.proto if isinstance(value, Tensor) else value)


def by_bits(value: Any) -> Hashable:
    """A key under which 0.0 differs from -0.0, and a NaN equals itself."""
    if isinstance(value, float):
        return struct.pack("d", value)
    return tuple(map(by_bits, value)) if isinstance(value, tuple) else value


def _text(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")

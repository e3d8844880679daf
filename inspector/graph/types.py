"""Element types and tensor types."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray

from inspector.errors import InspectorError, choices

Array = NDArray[Any]
Shape = tuple[int, ...]

_NAMES = {code: name.lower() for name, code in onnx.TensorProto.DataType.items()}
_SPELLINGS = {name: code for code, name in _NAMES.items() if code} | {"float32": 1, "float64": 11}


class ElementType(int):
    """An ONNX element type. It is its `TensorProto` code, and prints as its name."""

    @staticmethod
    def named(name: str) -> "ElementType":
        if name.lower() not in _SPELLINGS:
            raise InspectorError(f"Unknown element type {name!r}. {choices(name, _SPELLINGS)}")
        return ElementType(_SPELLINGS[name.lower()])

    @staticmethod
    def of(dtype: DTypeLike) -> "ElementType":
        return _element_of(np.dtype(dtype))

    @property
    def dtype(self) -> np.dtype[Any]:
        return onnx.helper.tensor_dtype_to_np_dtype(self)

    @property
    def bits(self) -> int:
        """Meaningful for the types in `NUMERIC`."""
        return 1 if self == BOOL else 8 * self.dtype.itemsize

    @property
    def is_floating(self) -> bool:
        return self == DOUBLE or "float" in str(self)

    def __repr__(self) -> str:
        return _NAMES.get(self, f"type {int(self)}")

    __str__ = __repr__


@cache
def _element_of(dtype: np.dtype[Any]) -> ElementType:
    return ElementType(onnx.helper.np_dtype_to_tensor_dtype(dtype))


BOOL, FLOAT16, BFLOAT16, FLOAT, DOUBLE = map(ElementType.named, ["bool", "float16", "bfloat16", "float", "double"])
SIGNED = tuple(ElementType.named(f"int{bits}") for bits in (8, 16, 32, 64))
UNSIGNED = tuple(ElementType.named(f"uint{bits}") for bits in (8, 16, 32, 64))
FLOATING = (FLOAT16, BFLOAT16, FLOAT, DOUBLE)
NUMERIC = (BOOL, *SIGNED, *UNSIGNED, *FLOATING)


@dataclass(frozen=True)
class TensorType:
    """What is known of a value before the model runs. `None` is unknown."""

    element: ElementType | None = None
    shape: tuple[int | str | None, ...] | None = None
    container: str | None = None  # "seq(tensor(float))" and the like, for values that are not tensors

    @staticmethod
    def from_proto(proto: onnx.TypeProto) -> "TensorType":
        if not proto.HasField("tensor_type"):
            return TensorType(container=_spell(proto) or None)
        tensor = proto.tensor_type
        dims = tuple(
            dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None
            for dim in tensor.shape.dim
        )
        element = ElementType(tensor.elem_type) if tensor.elem_type else None
        return TensorType(element, dims if tensor.HasField("shape") else None)

    def __str__(self) -> str:
        dims = "" if self.shape is None else f"[{','.join('?' if d is None else str(d) for d in self.shape)}]"
        return self.container or f"{self.element or '?'}{dims}"


UNKNOWN = TensorType()


def _spell(proto: onnx.TypeProto) -> str:
    match proto.WhichOneof("value"):
        case "tensor_type":
            return f"tensor({ElementType(proto.tensor_type.elem_type)})"
        case "sequence_type":
            return f"seq({_spell(proto.sequence_type.elem_type)})"
        case "optional_type":
            return f"optional({_spell(proto.optional_type.elem_type)})"
        case "map_type":
            return f"map({ElementType(proto.map_type.key_type)},{_spell(proto.map_type.value_type)})"
        case other:
            return other or ""

"""Element types and tensor types."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray

from inspector.errors import CannotRunError, InspectorError, choices
from inspector.graph.lazy import lazy

Array = NDArray[Any]
Shape = tuple[int, ...]
# An array, a DeviceTensor, a constant Tensor, a list (a sequence), or None (omitted, or an empty optional).
Value = Any

_NAMES = {code: name.lower() for name, code in onnx.TensorProto.DataType.items()}
_SPELLINGS = {name: code for code, name in _NAMES.items() if code}
_ALIASES = {"float32": 1, "fp32": 1, "f32": 1, "single": 1, "float64": 11, "fp64": 11, "f64": 11, "half": 10}
_ALIASES |= {"fp16": 10, "f16": 10, "bf16": 16, "bool_": 9, "boolean": 9, "str": 8}
_PACKED_BITS = {"int4": 4, "uint4": 4, "float4e2m1": 4, "int2": 2, "uint2": 2}
_BITS_ACROSS_BYTES = {"float6e2m3": 6, "float6e3m2": 6}


class ElementType(int):
    """An ONNX element type. It is its `TensorProto` code, and prints as its name."""

    @staticmethod
    def named(name: str) -> "ElementType":
        """In any letter case, as ONNX, ONNX Runtime (`tensor(float)`) or numpy (`np.float32`) spell it."""
        bare = name.strip().lower().removeprefix("tensor(").removesuffix(")").rpartition(".")[2]
        if (code := _SPELLINGS.get(bare) or _ALIASES.get(bare) or _SPELLINGS.get(bare.replace("_", ""))) is None:
            raise InspectorError(f"Unknown element type {name!r}. {choices(bare, _SPELLINGS)}")
        return ElementType(code)

    @staticmethod
    def of(dtype: DTypeLike) -> "ElementType":
        return _element_of(np.dtype(dtype))

    @property
    def dtype(self) -> np.dtype[Any]:
        if not self.is_known:
            raise CannotRunError(f"The model uses {self}, which this onnx does not know. Export it again, or upgrade.")
        return onnx.helper.tensor_dtype_to_np_dtype(self)

    @property
    def is_known(self) -> bool:
        return self != 0 and self in _NAMES

    @property
    def stored_bits(self) -> int:
        """In a buffer in which no element lies across the edge of a byte, as on the device."""
        return _PACKED_BITS.get(str(self)) or 8 * self.dtype.itemsize

    @property
    def serialised_bits(self) -> int:
        """In `raw_data` and in external data."""
        return _BITS_ACROSS_BYTES.get(str(self)) or self.stored_bits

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
        return _type_of(proto.SerializeToString())

    def __str__(self) -> str:
        return self._text

    @lazy
    def _text(self) -> str:
        dims = "" if self.shape is None else f"[{','.join('?' if d is None else str(d) for d in self.shape)}]"
        return self.container or f"{self.element or '?'}{dims}"


UNKNOWN = TensorType()


@lru_cache(4096)
def constant_type(code: int, shape: Shape) -> TensorType:
    """Shared, as a model has thousands of constants of a few types."""
    return TensorType(ElementType(code), shape)


@lru_cache(4096)
def _type_of(serialised: bytes) -> TensorType:
    proto = onnx.TypeProto.FromString(serialised)
    if not proto.HasField("tensor_type"):
        return TensorType(container=_spell(proto) or None)
    tensor = proto.tensor_type
    dims = tuple(
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else str(dim.dim_param) or None
        for dim in tensor.shape.dim
    )
    element = ElementType(tensor.elem_type) if tensor.elem_type else None
    return TensorType(element, dims if tensor.HasField("shape") else None)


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

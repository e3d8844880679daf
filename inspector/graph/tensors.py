"""Constant tensors. Every graph of a trace shares them."""

import math
import zlib
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import external_data_helper, numpy_helper

from inspector.errors import CannotRunError
from inspector.graph.types import Array, ElementType, TensorType


class Tensor:
    """Decoded on first use. Two are equal when their type, shape and raw bits are."""

    def __init__(self, proto: onnx.TensorProto | onnx.SparseTensorProto, folder: Path | None = None) -> None:
        self.proto = proto
        self.folder = folder
        stored = proto.values if isinstance(proto, onnx.SparseTensorProto) else proto
        self.element = ElementType(stored.data_type)
        self.shape = tuple(proto.dims)
        self.is_external = external_data_helper.uses_external_data(stored)
        self.uploaded: Any = None  # its copy on the GPU, once a run has made one

    @staticmethod
    def of(array: Array) -> "Tensor":
        return Tensor(numpy_helper.from_array(array))

    @property
    def type(self) -> TensorType:
        return TensorType(self.element, self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_readable(self) -> bool:
        try:
            return self.array is not None
        except CannotRunError:
            return False

    @cached_property
    def array(self) -> Array:
        return self.decoded()

    def decoded(self) -> Array:
        """Unlike `array`, it keeps no copy."""
        if isinstance(self.proto, onnx.SparseTensorProto):
            values, where = Tensor(self.proto.values, self.folder).array, Tensor(self.proto.indices, self.folder).array
            array = np.zeros(self.shape, values.dtype)
            array.flat[where if where.ndim == 1 else np.ravel_multi_index(tuple(where.T), self.shape)] = values
        else:
            try:
                array = numpy_helper.to_array(self.inlined(self.proto))
            except (ValueError, TypeError, KeyError) as error:
                raise CannotRunError(
                    f"The data of tensor {self.proto.name!r} does not fit its type and shape ({error}). "
                    "Export the model again."
                ) from error
        array.flags.writeable = False
        return array

    def inlined(self, proto: onnx.TensorProto) -> onnx.TensorProto:
        """`proto` with its data inside, read from this tensor's folder if need be."""
        if not external_data_helper.uses_external_data(proto):
            return proto
        location = next((entry.value for entry in proto.external_data if entry.key == "location"), "")
        cure = "Keep that file beside the model, and load the model by its path."
        if self.folder is None:
            raise CannotRunError(f"Tensor {proto.name!r} is stored in {location!r}. {cure}")
        copy = onnx.TensorProto()
        copy.CopyFrom(proto)
        try:
            external_data_helper.load_external_data_for_tensor(copy, str(self.folder))
        except (OSError, ValueError, onnx.checker.ValidationError) as error:
            raise CannotRunError(f"Cannot read tensor {proto.name!r} from {location!r} ({error}). {cure}") from error
        copy.ClearField("data_location")
        copy.ClearField("external_data")
        return copy

    def _bits(self) -> bytes | None:
        proto = self.proto
        if isinstance(proto, onnx.TensorProto) and proto.HasField("raw_data") and self.element.bits >= 16:
            return proto.raw_data  # spares a decoded copy of every weight
        try:
            array = self.array
        except CannotRunError:
            return None
        return repr(array.tolist()).encode() if array.dtype == object else array.tobytes()

    @cached_property
    def _hash(self) -> int:
        bits = self._bits()
        return id(self) if bits is None else hash((self.element, self.shape, zlib.crc32(bits)))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        if not isinstance(other, Tensor) or (self.type, self._hash) != (other.type, other._hash):
            return False
        bits = self._bits()
        return bits is not None and bits == other._bits()

    def __repr__(self) -> str:
        return f"Tensor({self.type})"

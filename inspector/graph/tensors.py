"""Constant tensors. Every graph of a trace shares them."""

import math
import zlib
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from inspector import limits
from inspector.errors import CannotRunError
from inspector.graph.external import Bytes, Extent, ModelFiles, extent_of, pieces
from inspector.graph.lazy import lazy
from inspector.graph.types import BOOL, NUMERIC, Array, ElementType, Shape, constant_type
from inspector.wording import in_bytes

_FEW_BYTES, _SAMPLED_BYTES = 256, 4096
_UNPACKED = frozenset(NUMERIC) - {BOOL}  # equal values of these have equal bytes


class Tensor:
    """Decoded on first use. Two are equal when their type, shape and raw bits are."""

    def __init__(self, proto: onnx.TensorProto | onnx.SparseTensorProto, files: ModelFiles | None = None) -> None:
        self.proto = proto
        self.files = files  # where external data lies
        stored = proto.values if isinstance(proto, onnx.SparseTensorProto) else proto
        self.element = ElementType(stored.data_type)
        self.shape = tuple(proto.dims[:])
        self.type = constant_type(self.element, self.shape)
        self.is_external = stored.data_location == onnx.TensorProto.EXTERNAL
        if self.is_external and files:
            files.note(stored)
        self.uploaded: Any = None  # its copy on the GPU, once a run has made one

    @staticmethod
    def of(array: Array) -> "Tensor":
        return Tensor(numpy_helper.from_array(array))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_readable(self) -> bool:
        try:
            return self.array is not None
        except CannotRunError:
            return False

    @lazy
    def array(self) -> Array:
        return self.decoded()

    def decoded(self) -> Array:
        """Unlike `array`, it keeps no copy."""
        proto = self.proto
        try:
            if min(self.shape, default=0) < 0:
                raise ValueError("a dimension is negative")
            if isinstance(proto, onnx.SparseTensorProto):
                array = self._dense(proto)
            elif self.is_external and self.element in NUMERIC:
                array = self.extent.whole().view(self.element.dtype).reshape(self.shape)
            else:
                array = numpy_helper.to_array(self.inlined())
        except (ValueError, TypeError, KeyError, IndexError, OverflowError, MemoryError) as error:
            name = proto.values.name if isinstance(proto, onnx.SparseTensorProto) else proto.name
            raise CannotRunError(
                f"The data of tensor {name!r} does not fit its type and shape ({error}). Export the model again."
            ) from error
        array.flags.writeable = False
        return array

    @lazy
    def extent(self) -> Extent:
        """Of an external tensor."""
        assert isinstance(self.proto, onnx.TensorProto)
        if not self.element.is_known or self.element.dtype == object:
            raise CannotRunError(f"Tensor {self.proto.name!r}, of {self.element}, cannot be external. Export it again.")
        return extent_of(self.proto, self.files, self.element.serialised_bits)

    def inlined(self) -> onnx.TensorProto:
        """With its data inside."""
        assert isinstance(self.proto, onnx.TensorProto)
        if not self.is_external:
            return self.proto
        copy = onnx.TensorProto()
        copy.CopyFrom(self.proto)
        copy.raw_data = self.extent[:]
        copy.ClearField("data_location")
        copy.ClearField("external_data")
        return copy

    def _dense(self, proto: onnx.SparseTensorProto) -> Array:
        values, where = (Tensor(part, self.files).array for part in (proto.values, proto.indices))
        if (size := self.size * values.itemsize) > limits.BYTES.value:
            raise CannotRunError(f"The sparse tensor {proto.values.name!r} takes {in_bytes(size)}. {limits.BYTES.cure}")
        array = np.zeros(self.shape, values.dtype)
        array.flat[where if where.ndim == 1 else np.ravel_multi_index(tuple(where.T), self.shape)] = values
        return array

    def _bits(self) -> Bytes:
        proto = self.proto
        if isinstance(proto, onnx.TensorProto) and self.element in _UNPACKED:
            if self.is_external:
                return self.extent
            if proto.HasField("raw_data"):
                return proto.raw_data  # spares a decoded copy of every weight
        array = self.array
        return repr(array.tolist()).encode() if array.dtype == object else array.tobytes()

    @lazy
    def _key(self) -> tuple[int, Shape, bytes | int]:
        """The bits themselves if they are few. Else a checksum of some, so that a weights file stays unread."""
        try:
            if len(bits := self._bits()) <= _FEW_BYTES:
                return self.element, self.shape, bits[:]
            starts = (0, len(bits) // 2, max(0, len(bits) - _SAMPLED_BYTES))
            return self.element, self.shape, zlib.crc32(b"".join(bits[at : at + _SAMPLED_BYTES] for at in starts))
        except CannotRunError:
            return self.element, self.shape, id(self)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        if not isinstance(other, Tensor) or self.shape != other.shape or self._key != other._key:
            return False
        try:
            return isinstance(self._key[2], bytes) or _are_equal(self._bits(), other._bits())
        except CannotRunError:  # its file has changed since its key was made
            return False

    def __repr__(self) -> str:
        return f"Tensor({self.type})"


def _are_equal(a: Bytes, b: Bytes) -> bool:
    return a == b or (len(a) == len(b) and all(ours == theirs for ours, theirs in zip(pieces(a), pieces(b))))

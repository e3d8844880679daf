"""The messages between a `processes.Helper` and its worker, which may have another Python and another numpy.

A message is the mark, the version, the size of the header, the header, and then raw buffers. The header is JSON.
In it null, booleans, numbers, strings and lists stand for themselves, and each object is one of these:

    {"kind": "map", "items": [[key, value], ...]}
    {"kind": "strings", "shape": [2], "items": ["a", "b"]}
    {"kind": "bytes", "size": 3}
    {"kind": "tensor", "shape": [2], "dtype": "<f4"}

The last two have a buffer each, in the order of the header. A tensor's elements are in C order.

Workers load this file by its path. So it imports nothing of the package, and numpy only for a tensor.
"""

from __future__ import annotations

import json
import struct
from typing import IO, Any

VERSION = 2  # of this format, and of what the workers ask and answer in it

_MARK = b"inspector\n"
_PREAMBLE = struct.Struct("<HQ")
_PLAIN_KINDS = "biufcSU"  # the dtypes whose bytes mean the same in every process


class UnsendableError(Exception):
    """A value has no form in a message. The text names its type."""


class ProtocolError(Exception):
    """What arrived is not a message of this version. The text goes on from "it"."""


def encode(value: Any) -> list[memoryview]:
    """The parts of a message, to be written in order. They share the value's memory."""
    buffers: list[memoryview] = []
    header = json.dumps(_describe(value, buffers)).encode()
    return [memoryview(_MARK + _PREAMBLE.pack(VERSION, len(header)) + header), *buffers]


def write(stream: IO[bytes], message: list[memoryview]) -> None:
    stream.writelines(message)
    stream.flush()


def read(stream: IO[bytes]) -> Any:
    """Raises `EOFError` if the stream ends first. Tuples arrive as lists, and numpy's scalars as Python's."""
    mark = stream.read(len(_MARK))
    if not _MARK.startswith(mark):
        raise ProtocolError(f"is garbled, as it starts with {mark!r}")
    version, size = _PREAMBLE.unpack(_take(stream, _PREAMBLE.size))
    if version != VERSION:
        raise ProtocolError(f"is in version {version} of the protocol, and not in version {VERSION}")
    try:
        return _rebuild(json.loads(_take(stream, size)), stream)
    except (KeyError, TypeError, ValueError, OverflowError, MemoryError, RecursionError) as error:
        raise ProtocolError(f"is garbled ({type(error).__name__}: {error})") from error


def _describe(value: Any, buffers: list[memoryview]) -> Any:
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, (list, tuple)):
        return [_describe(item, buffers) for item in value]
    if isinstance(value, dict):
        return {"kind": "map", "items": _describe(list(value.items()), buffers)}
    if isinstance(value, bytes):
        buffers.append(memoryview(value))
        return {"kind": "bytes", "size": len(value)}
    return _describe_array(value, buffers)


def _describe_array(value: Any, buffers: list[memoryview]) -> Any:
    import numpy as np

    if not isinstance(value, (np.ndarray, np.generic)):
        raise UnsendableError(type(value).__name__)
    if value.dtype == object:
        return {"kind": "strings", "shape": value.shape, "items": _describe(value.ravel().tolist(), buffers)}
    # The kind does not suffice, as ml_dtypes calls float8_e5m2 a float.
    if value.dtype.kind not in _PLAIN_KINDS or value.dtype.type.__module__ != "numpy":
        raise UnsendableError(f"{value.dtype.name} array")
    if isinstance(value, np.generic):
        return _describe(value.item(), buffers)
    buffers.append(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
    return {"kind": "tensor", "shape": value.shape, "dtype": value.dtype.str}


def _rebuild(description: Any, stream: IO[bytes]) -> Any:
    if isinstance(description, list):
        return [_rebuild(item, stream) for item in description]
    if not isinstance(description, dict):
        return description
    if description["kind"] == "map":
        return dict(_rebuild(description["items"], stream))
    if description["kind"] == "bytes":
        return _take(stream, description["size"])
    if description["kind"] == "strings":
        return _rebuild_strings(description, stream)
    if description["kind"] == "tensor":
        return _rebuild_tensor(description, stream)
    raise ValueError(f"no value is of the kind {description['kind']!r}")


def _rebuild_strings(description: dict[str, Any], stream: IO[bytes]) -> Any:
    import numpy as np

    return np.array(_rebuild(description["items"], stream), object).reshape(description["shape"])


def _rebuild_tensor(description: dict[str, Any], stream: Any) -> Any:
    import numpy as np

    dtype = np.dtype(description["dtype"])
    if dtype.kind not in _PLAIN_KINDS:
        raise ValueError(f"a buffer cannot hold the type {dtype}")
    array = np.empty(description["shape"], dtype)
    if stream.readinto(array.reshape(-1).view(np.uint8)) != array.nbytes:
        raise EOFError
    return array


def _take(stream: IO[bytes], size: int) -> bytes:
    if size < 0:
        raise ValueError(f"a buffer cannot have {size} bytes")
    data = stream.read(size)
    if len(data) != size:
        raise EOFError
    return data

"""Reads inputs from .npz, .npy, JSON and .pb files, and from ONNX's test_data_set folders. No pickle is loaded."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import numpy_helper

from inspector import limits
from inspector.errors import InspectorError
from inspector.graph.core import Graph
from inspector.graph.external import ModelFiles
from inspector.graph.sources import decoded_text, read_file
from inspector.graph.tensors import Tensor
from inspector.wording import in_bytes


def required_inputs(graph: Graph) -> list[str]:
    return [name for name in graph.inputs if name not in graph.initializers]


def is_test_data_set(folder: Path) -> bool:
    return any(folder.glob("input_[0-9]*.pb"))


def read_inputs(graph: Graph, path: Path) -> Any:
    """A dict by name, or the one value that the file holds."""
    if path.is_dir():
        return _test_data(graph, path)
    if read_file(path, "inputs", most=6).startswith((b"PK", b"\x93NUMPY")):
        return _arrays(path)
    if path.suffix.lower() == ".pb":
        return _stored_value(graph, next(iter(required_inputs(graph)), ""), path)[1]
    text = decoded_text(_contents(path)).lstrip("\ufeff").rstrip("\x1a")
    if path.suffix.lower() != ".json" and not text.lstrip().startswith(("{", "[")):
        raise InspectorError(
            f"{path} is not an .npz, .npy, .json or .pb file. Write it with numpy.savez(path, name=array)."
        )
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InspectorError(f'{path} is not valid JSON ({error}). Write it as in {{"x": [[1, 2]]}}.') from error


def _contents(path: Path) -> bytes:
    read_file(path, "inputs", most=0)  # says why there is no such file
    _admit(path, "holds", path.stat().st_size)
    return read_file(path, "inputs")


def _admit(path: Path, verb: str, size: int) -> None:
    if size > limits.BYTES.value:
        raise InspectorError(f"{path} {verb} {in_bytes(size)}. {limits.BYTES.cure}")


def _arrays(path: Path) -> Any:
    try:
        _admit(path, "holds", path.stat().st_size)
        with path.open("rb") as file:
            if isinstance(stored := np.load(file, allow_pickle=False), np.ndarray):
                return stored
            _admit(path, "unpacks to", sum(entry.file_size for entry in stored.zip.infolist()))
            return dict(stored)
    except InspectorError:
        raise
    except MemoryError as error:
        raise InspectorError(f"{path} is damaged, or does not fit into the free memory. Use a smaller one.") from error
    except Exception as error:  # zipfile, zlib, and numpy's parser of headers each have their own
        if "'<f1'" in str(error):
            raise InspectorError(
                f"{path} holds float8_e5m2, which numpy cannot read back. Save its view('V1')."
            ) from error
        raise InspectorError(
            f"{path} is damaged, or not an .npz or .npy file of plain arrays. "
            "Write it with numpy.savez(path, name=array), or numpy.savez(path, **arrays) for a dict."
        ) from error


def _test_data(graph: Graph, folder: Path) -> dict[str, Any]:
    if not is_test_data_set(folder):
        raise InspectorError(f"The folder {folder} has no input_0.pb. Name a test_data_set folder, or an inputs file.")
    values, names = {}, required_inputs(graph)
    for i, name in enumerate([*names, *(name for name in graph.inputs if name not in names)]):
        if (path := folder / f"input_{i}.pb").exists():
            own_name, value = _stored_value(graph, name, path)
            values[own_name if own_name in graph.inputs else name] = value
    return values


def _stored_value(graph: Graph, name: str, path: Path) -> tuple[str, Any]:
    data, container = _contents(path), graph.type(name).container or ""
    try:
        if container.startswith("seq"):
            return name, numpy_helper.to_list(onnx.SequenceProto.FromString(data))
        if container.startswith("optional"):
            return name, numpy_helper.to_optional(onnx.OptionalProto.FromString(data))
        proto = onnx.TensorProto.FromString(data)
    except (DecodeError, ValueError, TypeError, KeyError) as error:
        raise InspectorError(f"{path} does not hold a value of {graph.type(name)}. Write it again.") from error
    return proto.name, Tensor(proto, ModelFiles(path)).array

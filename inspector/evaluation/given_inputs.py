"""Reads the user's inputs and holds them against what the model declares."""

import io
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from inspector.casts.semantics import convert
from inspector.errors import InspectorError, choices
from inspector.graph.core import Graph
from inspector.graph.sources import read_file
from inspector.graph.types import DOUBLE, FLOATING, NUMERIC, Array, ElementType, TensorType
from inspector.wording import listed, quoted

Inputs = Mapping[str, Any] | str | os.PathLike[str]


def required_inputs(graph: Graph) -> list[str]:
    return [name for name in graph.inputs if name not in graph.initializers]


def checked_inputs(graph: Graph, inputs: Inputs) -> dict[str, Any]:
    """Copies, so that a caller who changes an array later cannot change a verdict."""
    if isinstance(inputs, str | os.PathLike):
        inputs = _read(graph, Path(inputs).expanduser())
    if not isinstance(inputs, Mapping):
        raise InspectorError(f"Inputs cannot be a {type(inputs).__name__}. Pass a dict of arrays, or an .npz file.")
    for name in inputs:
        if name not in graph.inputs:
            raise InspectorError(f"The model has no input {name!r}. {choices(str(name), graph.inputs)}")
    if missing := [name for name in required_inputs(graph) if name not in inputs]:
        raise InspectorError(f"No value is given for the input {listed(missing)}. Give every input, or none.")
    values = {name: _checked(name, value, graph.type(name)) for name, value in inputs.items()}
    for name, value in values.items():
        _check_shape(name, value, graph.type(name))
    return values


def as_taken_by(graph: Graph, values: Mapping[str, Any]) -> dict[str, Any]:
    """A step of a diff may have changed the type of a model's input."""
    taken = dict(values)
    for name, value in values.items():
        element = graph.dtype(name) if graph.is_input(name) and isinstance(value, np.ndarray) else None
        if element and element in NUMERIC and value.dtype != element.dtype and ElementType.of(value.dtype) in NUMERIC:
            taken[name] = convert(value, element)
    return taken


def as_declared(name: str, value: Any, element: ElementType | None) -> Array:
    """Python numbers take the declared type if they fit it. An array must have it already."""
    try:
        array = np.array(value)
    except ValueError as error:
        raise InspectorError(f"The input {quoted(name)} is ragged. Give its rows one length.") from error
    if array.dtype.kind in "US":
        array = array.astype(object)
    if element is None or array.dtype == element.dtype:
        return array
    if array.dtype.kind == "V" and not array.dtype.names and array.itemsize == element.dtype.itemsize:
        if array.dtype == np.dtype(f"V{array.itemsize}") and element.dtype.kind == "V":
            return array.view(element.dtype)  # .npz files store bfloat16 and its kin as bare bytes
    elif not isinstance(value, np.ndarray | np.generic) and element in NUMERIC and array.dtype.kind in "biuf":
        converted = convert(array, element)
        if (element in FLOATING and array.dtype == DOUBLE.dtype) or converted.tolist() == array.tolist():
            return converted
    raise InspectorError(
        f"The input {quoted(name)} has type {array.dtype}, but the model takes {element}. "
        f"Convert it with .astype({element.dtype.name!r})."
    )


def _checked(name: str, value: Any, declared: TensorType) -> Any:
    if declared.container:
        return [np.array(part) for part in value] if isinstance(value, list | tuple) else value
    return as_declared(name, value, declared.element)


def _check_shape(name: str, value: Any, declared: TensorType) -> None:
    if declared.shape is None:
        return
    fixed = ((want, got) for want, got in zip(declared.shape, value.shape) if isinstance(want, int))
    if len(declared.shape) != value.ndim or any(want != got for want, got in fixed):
        raise InspectorError(
            f"The input {quoted(name)} has shape {list(value.shape)}, but the model takes {declared}. Reshape it."
        )


def _read(graph: Graph, path: Path) -> Mapping[str, Array]:
    data = read_file(path, "inputs")
    try:
        stored = np.load(io.BytesIO(data), allow_pickle=False)
        if not isinstance(stored, np.ndarray):
            return dict(stored)
    except (ValueError, EOFError, OSError, zipfile.BadZipFile) as error:
        raise InspectorError(
            f"{path} is not an .npz or .npy file of plain arrays. Write it with numpy.savez(path, name=array)."
        ) from error
    names = required_inputs(graph)
    if len(names) != 1:
        raise InspectorError(f"{path} holds one array, but the model has {len(names)} inputs. Use numpy.savez.")
    return {names[0]: stored}

"""Holds the user's inputs against what the model declares."""

import os
import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from inspector.casts.semantics import convert
from inspector.errors import InspectorError, choices
from inspector.files import user_path
from inspector.graph.core import Graph
from inspector.graph.types import NUMERIC, Array, ElementType, TensorType
from inspector.inputs.reading import read_inputs, required_inputs
from inspector.wording import count, listed, quoted

Inputs = Mapping[str, Any] | str | os.PathLike[str] | Sequence[Any] | Array


def checked_inputs(graph: Graph, given: Inputs) -> dict[str, Any]:
    """One sample, which may be partial. It is a copy, so that changing an array later cannot change a verdict."""
    is_path = isinstance(given, str | os.PathLike)
    inputs = read_inputs(graph, user_path(given)) if isinstance(given, str | os.PathLike) else given
    if not isinstance(inputs, Mapping):
        if len(names := required_inputs(graph)) != 1:
            source = f"{given} holds one value" if is_path else f"A {type(inputs).__name__} has no names"
            raise InspectorError(f"{source}, but the model has {count(len(names), 'input')}. Give them by name.")
        inputs = {names[0]: inputs}
    inputs, known = _by_position(graph, inputs), set(graph.inputs)
    for name in inputs:
        if name not in known:
            raise InspectorError(f"The model has no input {name!r}. {choices(str(name), graph.inputs)}")
    if not inputs and (missing := required_inputs(graph)):
        noun = "input" if len(missing) == 1 else "inputs"
        raise InspectorError(
            f"No value is given for the {noun} {listed(missing)}. Give some, or no inputs to have all generated."
        )
    values = {name: _checked(name, value, graph.type(name)) for name, value in inputs.items()}
    for name, value in values.items():
        _check_shape(name, value, graph.type(name))
    return values


def _by_position(graph: Graph, inputs: Mapping[str, Any]) -> Mapping[str, Any]:
    """`np.savez(path, a, b)` calls its arrays arr_0 and arr_1. They are the inputs not named, in the model's order."""
    unnamed = list(takewhile(inputs.__contains__, (f"arr_{position}" for position in range(len(inputs)))))
    if not unnamed or not set(unnamed).isdisjoint(graph.inputs):
        return inputs
    if len(unnamed) != len(names := [name for name in required_inputs(graph) if name not in inputs]):
        raise InspectorError(
            f"The inputs hold {count(len(unnamed), 'array')} without a name, for {count(len(names), 'input')} "
            f"of the model. Name each, as in numpy.savez(path, {next(iter(names or graph.inputs), 'x')}=array)."
        )
    renamed = dict(zip(unnamed, names))
    return {renamed.get(name, name): value for name, value in inputs.items()}


def as_taken_by(graph: Graph, values: Mapping[str, Any]) -> dict[str, Any]:
    """A step of a diff may have changed the type of a model's input."""
    taken = dict(values)
    for name, value in values.items():
        element = graph.dtype(name) if graph.is_input(name) and isinstance(value, np.ndarray) else None
        if element and element in NUMERIC and value.dtype != element.dtype and ElementType.of(value.dtype) in NUMERIC:
            taken[name] = convert(value, element)
    return taken


def as_declared(name: str, value: Any, element: ElementType | None) -> Array:
    """Values that the declared type holds exactly are converted, and so are doubles to a narrower float."""
    try:
        array = np.array(value)
    except ValueError as error:
        raise InspectorError(f"The input {quoted(name)} is ragged. Give its rows one length.") from error
    except (RuntimeError, TypeError) as error:  # as from a tensor of PyTorch that is on a GPU, or needs a gradient
        raise InspectorError(f"The input {quoted(name)} gives no array: {error!s:.300} Pass a numpy array.") from error
    if array.dtype.kind in "US":
        texts = np.char.decode(array, errors="replace") if array.dtype.kind == "S" else array
        array = np.asarray(texts).astype(object)
    elif (
        array.dtype.kind == "f" and not isinstance(value, np.ndarray) and element in NUMERIC and not element.is_floating
    ):
        array = np.array(value, object)  # large integers in a list that also has floats, or both signs
    elif array.dtype.kind in "iu" and not isinstance(value, np.ndarray) and element and element.is_floating:
        array = array.astype(np.float64)  # a typed 2049 is the same number as 2049.0
    elif not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    is_text = array.dtype == object and all(isinstance(each, str | bytes) for each in array.flat)
    if element is None and (is_text or array.dtype.kind in "biufc" or array.dtype.isbuiltin == 2):
        return array
    if element is not None and (converted := _converted(array, element, is_text)) is not None:
        return converted
    found = (
        "text"
        if is_text
        else "values that are not numbers"
        if array.dtype == object and not _are_numbers(array)
        else f"type {array.dtype}"
    )
    raise InspectorError(
        f"The input {quoted(name)} has {found}, but the model takes {element or 'a tensor'}, which does not hold "
        "these values exactly. Convert it yourself, if that is meant."
    )


def _converted(array: Array, element: ElementType, is_text: bool) -> Array | None:
    dtype = element.dtype
    if dtype.kind == "O" or (is_text and array.size):
        return array.astype(object) if dtype.kind == "O" and (is_text or not array.size) else None
    if array.dtype == dtype:
        return array
    if array.dtype.kind == "V" and array.dtype.isbuiltin != 2:  # .npz files store bfloat16 and its kin as bare bytes
        return array.view(dtype) if dtype.isbuiltin == 2 and array.dtype == f"V{dtype.itemsize}" else None
    if array.dtype.kind not in "biufVO" or (array.dtype == object and not _are_numbers(array)):
        return None
    with np.errstate(all="ignore"):
        try:
            converted = (
                convert(array, element) if array.dtype.kind in "biuf" and element in NUMERIC else array.astype(dtype)
            )
        except (OverflowError, ValueError, TypeError):
            return None
        if array.dtype == np.float64 and element.is_floating:
            return converted if (np.isfinite(converted) == np.isfinite(array)).all() else None
        # Python compares an int with a float exactly, and numpy does not.
        is_wide = array.itemsize > 4 or dtype.itemsize > 4
        old, new = (
            each.astype(object if is_wide and each.dtype.isbuiltin == 1 else np.float64) for each in (array, converted)
        )
        return converted if np.all((old == new) | ((old != old) & (new != new))) else None


def _are_numbers(array: Array) -> bool:
    return all(isinstance(each, int | float | np.number) for each in array.flat)


def _checked(name: str, value: Any, declared: TensorType) -> Any:
    container = declared.container or ""
    if container.startswith("optional") and value is None:
        return None
    inner = re.search(r"tensor\((\w+)\)", container)
    element = ElementType.named(inner[1]) if inner else declared.element
    if "seq(" not in container:
        return value if container.startswith("map") else as_declared(name, value, element)
    if not isinstance(value, list | tuple):
        raise InspectorError(f"The input {quoted(name)} is a sequence. Give a list of arrays.")
    return [as_declared(name, part, element) for part in value]


def _check_shape(name: str, value: Any, declared: TensorType) -> None:
    if declared.shape is None:
        return
    fixed = ((want, got) for want, got in zip(declared.shape, value.shape) if isinstance(want, int))
    if len(declared.shape) != value.ndim or any(want != got for want, got in fixed):
        raise InspectorError(
            f"The input {quoted(name)} has shape {list(value.shape)}, but the model takes {declared}. Reshape it."
        )

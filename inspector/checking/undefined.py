"""Which elements rest on a result that ONNX leaves undefined, such as a Cast out of range."""

from collections.abc import Iterator

import numpy as np

from inspector.backends.numpy import Numpy
from inspector.casts.semantics import different_bits
from inspector.errors import InspectorError
from inspector.evaluation.runs import Run
from inspector.evaluation.values import on_host
from inspector.graph.types import Array, Value
from inspector.operators.operator import operator_of


def undefined_exits(run: Run, reference: Numpy) -> dict[str, Array]:
    """Only the exits that have such elements. An element depends on them if it moves when they do."""
    sources = {}
    for node in run.fragment.nodes:
        undefined = operator_of(node).undefined
        is_whole = undefined and run.values[node.outputs[0]].dtype.kind in "iu"  # a float has room for a NaN
        if undefined and is_whole and (mask := undefined(node, on_host(run.values[node.inputs[0]]))).any():
            sources[node.outputs[0]] = mask
    if not sources:
        return {}
    arrays = {name: value for name, value in run.results.items() if isinstance(value, np.ndarray)}
    masks = {name: np.zeros(value.shape, bool) for name, value in arrays.items()}
    for others in _with_other_values(run, sources, reference):
        for name, value in arrays.items():
            other = others.get(name)
            if isinstance(other, np.ndarray) and other.shape == value.shape:
                masks[name] |= different_bits(value, other)
            else:
                masks[name][...] = True
    return {name: mask for name, mask in masks.items() if mask.any()}


def _with_other_values(run: Run, sources: dict[str, Array], reference: Numpy) -> Iterator[dict[str, Value]]:
    """The exits for each of a few values that a runtime might give. Empty if the fragment fails on that value."""
    fragment = run.fragment
    for choice in range(4):
        interpreter = reference.interpreter(fragment.graph)
        values = {name: value for name, value in run.values.items() if name not in fragment.producers}
        try:
            for node in fragment.nodes:
                values |= interpreter.results(node, values, fragment.trips)
                if (mask := sources.get(name := node.outputs[0])) is not None:
                    ends = np.iinfo(values[name].dtype)
                    values[name] = np.where(mask, ends.dtype.type((0, 1, ends.min, ends.max)[choice]), values[name])
        except (InspectorError, ValueError):
            yield {}
        else:
            yield {name: on_host(values[tensor]) for name, tensor in fragment.exits.items()}

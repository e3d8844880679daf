"""The places where a site narrows a value: an input, a constant or a result, each with the range that is left."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import ml_dtypes
import numpy as np

from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import Array, ElementType, Value
from inspector.kernels.cpu.packed import dequantized
from inspector.kernels.packing import PackedMatrix
from inspector.numerics.noise import is_numeric
from inspector.operators.operator import operator_of
from inspector.precision.forms import Form, computed, fixed_value, is_carrier
from inspector.precision.mixing import Mixer
from inspector.precision.narrowness import is_float
from inspector.precision.survey import Visit
from inspector.precision.weights import Stored

Role = Literal["input", "constant", "result"]


@dataclass(frozen=True)
class Range:
    """What a narrow type holds. With several scales, the widest."""

    element: ElementType
    low: float
    high: float
    finest: float  # the step of codes, or a float's smallest normal number
    is_shared: bool = False  # one scale serves the whole tensor

    @property
    def has_steps(self) -> bool:
        return not self.element.is_floating

    @staticmethod
    def of(element: ElementType, scale: Value = 1.0, zero_point: Value = 0) -> "Range":
        scales, zeros = np.abs(np.asarray(scale, np.float64)), np.asarray(zero_point, np.float64)
        ends = ml_dtypes.finfo(element.dtype) if element.is_floating else ml_dtypes.iinfo(element.dtype)
        step, finest = float(scales.max()), float(getattr(ends, "smallest_normal", 1))
        low, high = (float(ends.min) - zeros.max()) * step, (float(ends.max) - zeros.min()) * step
        return Range(element, float(low), float(high), finest * step, scales.size == 1 and not element.is_floating)


@dataclass(frozen=True, eq=False)
class Rounding:
    role: Role
    tensor: str  # of the original
    before: Array
    after: Array  # in the type of `before`
    range: Range | None  # `None` if the type is as wide as it was
    steps: Array | None = None  # for each element, of a weight that is quantised in blocks


def roundings(found: Visit, converted: Mapping[str, Value], mixer: Mixer) -> list[Rounding]:
    """`converted` has what the site's converted nodes read and wrote."""
    every = [*_of_inputs(found, converted), *_of_constants(found, mixer), *_of_packed(found)]
    every += _of_results(found, converted)
    return [each for each in every if is_numeric(each.before) and np.shape(each.after) == each.before.shape]


def _of_inputs(found: Visit, converted: Mapping[str, Value]) -> Iterator[Rounding]:
    graph = found.new.graph
    for form in (form for form in found.site.entries if is_float(form.wide) and form.origin in found.site.sources):
        before, path = found.entering(form), _path_from(graph, found.site.news, form.tensor)
        readers = (node for node in found.site.news if node.inputs[:1] == (form.tensor,) and len(node.outputs) == 3)
        if dynamic := next((node for node in readers if operator_of(node).quantises), None):
            codes, scale, zero_point = (on_host(converted[name]) for name in dynamic.outputs)
            after = (codes.astype(before.dtype) - zero_point) * scale
            yield Rounding(
                "input", form.origin, before, after, Range.of(ElementType.of(codes.dtype), scale, zero_point)
            )
        elif path and is_float(graph.dtype(path[-1].outputs[0])):
            after = on_host(converted[path[-1].outputs[0]]).astype(before.dtype)
            yield Rounding("input", form.origin, before, after, _range(found, form, path, converted))
        elif not form.is_wide:
            after = form.decoded(converted[form.tensor], found.new)
            yield Rounding("input", form.origin, before, after, _range(found, form, (), converted))


def _of_constants(found: Visit, mixer: Mixer) -> Iterator[Rounding]:
    for name, stored in mixer.stored(found.site).items():
        before = computed(found.old, name)
        after = stored.value(found.new, ElementType.of(before.dtype))
        if not np.array_equal(before, after, equal_nan=True):
            yield Rounding("constant", name, before, after, _range_of_stored(found, stored))


def _of_packed(found: Visit) -> Iterator[Rounding]:
    node = found.site.new_lead
    weights = [name for name in found.site.lead.inputs[1:2] if fixed_value(found.old.graph, name)]
    if node.op != "MatMulNBits" or not weights or any(node.inputs[4:5]):
        return
    matrix = PackedMatrix(node.attrs["K"], node.attrs["N"], node.attrs.get("bits", 4), node.attrs["block_size"])
    codes, scales, *zero_points = (computed(found.new, name) for name in node.inputs[1:4] if name)
    before = computed(found.old, weights[0])
    after = dequantized(matrix, slice(None), codes, scales, next(iter(zero_points), None), None, before.dtype)
    steps = np.abs(scales).reshape(matrix.columns, -1).repeat(matrix.block_size, 1)[:, : matrix.depth]
    if not found.site.lead.attrs.get("transB"):
        after, steps = after.T, steps.T
    low, high = float(min(before.min(), after.min())), float(max(before.max(), after.max()))  # no one range cuts it off
    element = ElementType.of(np.dtype({2: ml_dtypes.uint2, 4: ml_dtypes.uint4}.get(matrix.bits, np.uint8)))
    yield Rounding("constant", weights[0], before, after, Range(element, low, high, float(np.median(steps))), steps)


def _of_results(found: Visit, converted: Mapping[str, Value]) -> Iterator[Rounding]:
    """The original's result, put through the site's own Casts and pairs."""
    graph = found.new.graph
    for form in (form for form in found.site.exits if is_float(form.wide)):
        before, path, root = found.values[form.origin], list[Node](), form.tensor
        while (node := graph.producer(root)) in found.site.news and node and is_carrier(graph, node):
            path, root = [node, *path], node.inputs[0]
        start = Form(root, form.origin, graph.dtype(root), form.wide, form.scope, _quantisation(form, path))
        if not is_numeric(before) or not (is_float(start.element) or start.quantisation):
            continue
        values = {**converted, root: start.encoded(before, found.new)}
        found.new.run(path, values)
        after = form.decoded(values[form.tensor], found.new)
        yield Rounding("result", form.origin, before, after, _range(found, start, path, values))


def _quantisation(form: Form, path: Sequence[Node]) -> tuple[str, ...]:
    if not path:
        return form.quantisation
    is_plain = operator_of(path[0]).dequantises and len(path[0].inputs) == 3 and not path[0].attrs.get("block_size")
    return path[0].inputs[1:] if is_plain else ()


def _path_from(graph: Graph, nodes: Sequence[Node], tensor: str) -> list[Node]:
    path = []
    for node in nodes:
        if is_carrier(graph, node) and node.inputs[0] == tensor:
            path.append(node)
            tensor = node.outputs[0]
    return path


def _range(found: Visit, start: Form, path: Sequence[Node], values: Mapping[str, Value]) -> Range | None:
    graph = found.new.graph
    coded = [node.inputs for node in path if operator_of(node).dequantises]
    for tensor, *quantisation in [*coded, *([(start.tensor, *start.quantisation)] if start.quantisation else [])]:
        if element := graph.dtype(tensor):
            return Range.of(element, *(on_host(found.new.read(name, dict(values))) for name in quantisation if name))
    passed = [start.element, *(graph.dtype(node.outputs[0]) for node in path)]
    floats = [each for each in passed if each and each.is_floating and start.wide and each.bits < start.wide.bits]
    return Range.of(min(floats, key=lambda each: Range.of(each).high)) if floats else None


def _range_of_stored(found: Visit, stored: Stored) -> Range | None:
    graph, tensor, operands = found.new.graph, stored.tensor, [stored.scale, stored.zero_point]
    while not stored.scale and (node := graph.producer(tensor)) and is_carrier(graph, node):
        tensor = node.inputs[0]
        if operator_of(node).dequantises:
            operands = list(node.inputs[1:])
            break
    element = graph.dtype(tensor)
    if element is None or (element.is_floating and element.bits >= 32):
        return None
    return Range.of(element, *(computed(found.new, name) for name in operands if name))

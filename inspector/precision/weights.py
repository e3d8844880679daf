"""Finds how a site of the converted model stores each constant of the original."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from inspector.backends.numpy import Numpy
from inspector.evaluation.interpreter import Interpreter
from inspector.graph.core import Graph
from inspector.graph.tensors import Tensor
from inspector.graph.types import Array, ElementType
from inspector.precision.closeness import relative_error
from inspector.precision.forms import computed, fixed_value, is_carrier
from inspector.precision.narrowness import is_float
from inspector.precision.sites import Pairing, Site

SMALLEST_WEIGHT = 1024  # elements; to restore a smaller constant costs next to nothing
_MOST_COMPARED = 1 << 16  # elements


@dataclass(frozen=True)
class Stored:
    """It is `tensor` itself, or, with a scale, `(tensor - zero_point) * scale`."""

    tensor: str
    scale: str | None = None
    zero_point: str | None = None
    shape: tuple[int, ...] = ()  # in which those two broadcast

    def value(self, interpreter: Interpreter, wide: ElementType) -> Array:
        found = computed(interpreter, self.tensor).astype(wide.dtype, copy=False)
        if self.zero_point:
            found = found - computed(interpreter, self.zero_point).astype(wide.dtype).reshape(self.shape)
        return found * computed(interpreter, self.scale).astype(wide.dtype).reshape(self.shape) if self.scale else found


def stored_constants(pairing: Pairing, site: Site, numpy: Numpy) -> dict[str, Stored]:
    """By the original's name. One is left out if nothing of its shape is there, as when it is packed."""
    found = {}
    for name in dict.fromkeys(name for node in site.olds for name in node.inputs):
        if (weight := fixed_value(pairing.original, name)) and is_float(weight.element):
            ways = list(_ways(pairing.converted, site, weight.shape))
            if len(ways) > 1:
                old = _some_of(weight.decoded())
                values = (_some_of(way.value(numpy.interpreter(pairing.converted), weight.element)) for way in ways)
                errors = [relative_error(old, value) for value in values]
                namesakes = [way for way in ways if way.tensor == name and not way.scale]
                ways = namesakes or [ways[int(np.argmin(errors))]]
            found.update({name: ways[0]} if ways else {})
    return found


def _some_of(x: Array) -> Array:
    return x.reshape(-1)[:: x.size // _MOST_COMPARED | 1]


def _ways(graph: Graph, site: Site, shape: tuple[int, ...]) -> Iterator[Stored]:
    held = {name: value for node in site.news for name in node.inputs if (value := fixed_value(graph, name))}
    roles = {name for node in site.news if is_carrier(graph, node) for name in node.inputs[1:]}
    for name, value in held.items():
        if value.shape != shape or name in roles:
            continue
        if (last := _carried_furthest(graph, site, name)) and is_float(graph.dtype(last)):
            yield Stored(last)
        elif value.element.dtype.kind in "iu" and value.element.bits == 8 and value.size > 1:
            # An operator that takes the scale takes it next. Else it is one of the site's constants.
            reader = next(node for node in site.news if name in node.inputs)
            following = reader.inputs[reader.inputs.index(name) + 1 :][:2]
            has_scale = bool(following) and following[0] in held and is_float(held[following[0]].element)
            yield from _scaled(name, value, {n: held[n] for n in following if n in held} if has_scale else held)


def _scaled(name: str, codes: Tensor, others: Mapping[str, Tensor]) -> Iterator[Stored]:
    for (scale, scales), axis in product(others.items(), [None, *range(len(codes.shape))]):
        if is_float(scales.element) and scales.size == (1 if axis is None else codes.shape[axis]):
            spread = () if axis is None else (-1, *[1] * (len(codes.shape) - axis - 1))
            zeros = [n for n, zero in others.items() if (zero.element, zero.size) == (codes.element, scales.size)]
            yield from [Stored(name, scale, zero, spread) for zero in zeros] or [Stored(name, scale, None, spread)]


def _carried_furthest(graph: Graph, site: Site, tensor: str) -> str:
    for node in site.news:
        if is_carrier(graph, node) and node.inputs[0] == tensor:
            tensor = node.outputs[0]
    return tensor


def is_weight(graph: Graph, tensor: str) -> bool:
    value = fixed_value(graph, tensor)
    return value is not None and value.size >= SMALLEST_WEIGHT and is_float(value.element)


def weights_of(pairing: Pairing, site: Site) -> list[str]:
    """The original's large constants, of which the converted site has no equal."""
    kept = {value for node in site.news for name in node.inputs if (value := fixed_value(pairing.converted, name))}
    names = dict.fromkeys(name for node in site.olds for name in node.inputs if is_weight(pairing.original, name))
    is_rounded = site.narrowness.is_quantised  # a float weight may be quantised as the model runs
    return [name for name in names if is_rounded or fixed_value(pairing.original, name) not in kept]


def weight_bytes(graph: Graph) -> int:
    held = [*(each.tensor for each in graph.initializers.values()), *(node.constant for node in graph.nodes.values())]
    return sum(each.size * each.element.serialised_bits for each in held if each and each.element.is_known) // 8

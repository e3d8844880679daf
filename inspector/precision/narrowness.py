"""Which narrow types nodes work in, and how much noise is ordinary for each."""

from collections.abc import Iterable
from enum import Enum

from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import BFLOAT16, DOUBLE, FLOAT, FLOAT16, ElementType
from inspector.operators.operator import operator_of


class Narrowness(Enum):
    """Each has its name, the cosine down to which its noise is ordinary, and the most that it costs one node."""

    NONE = ("float", 0.9999995, 1e-3)
    HALF = ("float16", 0.9998, 2e-2)
    BRAIN = ("bfloat16", 0.99, 0.1)
    SIXTEEN_BITS = ("16-bit integers", 0.9997, 2e-2)
    EIGHT_BITS = ("8 bits", 0.97, 0.1)
    FOUR_BITS = ("4 bits", 0.9, 0.3)
    TWO_BITS = ("2 bits", 0.89, 0.8)

    def __init__(self, label: str, budget: float, own_error: float) -> None:
        self.label, self.budget, self.own_error = label, budget, own_error

    @property
    def is_quantised(self) -> bool:
        return self not in _OF_FLOATS.values()


_OF_FLOATS = {FLOAT: Narrowness.NONE, DOUBLE: Narrowness.NONE, FLOAT16: Narrowness.HALF, BFLOAT16: Narrowness.BRAIN}


def is_float(element: ElementType | None) -> bool:
    return element is not None and element.is_floating


def narrowest(kinds: Iterable[Narrowness]) -> Narrowness:
    return min(kinds, key=lambda kind: kind.budget, default=Narrowness.NONE)


def narrowness_of(graph: Graph, nodes: Iterable[Node]) -> Narrowness:
    return narrowest(kind for node in nodes for kind in kinds_in(graph, node))


def narrowness_behind(graph: Graph) -> dict[str, Narrowness]:
    """For each result in the main graph, of all the nodes that lead to it."""
    found: dict[str, Narrowness] = {}
    for node in graph.order():
        own = narrowness_of(graph, [node, *(inner for scope in node.subgraphs for inner in graph.walk(scope))])
        kind = narrowest([own, *(found[name] for name in graph.reads(node) if name in found)])
        found.update((name, kind) for name in node.outputs if name)
    return found


def kinds_in(graph: Graph, node: Node) -> set[Narrowness]:
    operator, elements = operator_of(node), list(filter(None, map(graph.dtype, (*node.inputs, *node.outputs))))
    kinds = {_OF_FLOATS.get(each) or _of_bits(each.stored_bits) for each in elements if each.is_floating}
    if operator.packed_bits:
        kinds.add(_of_bits(operator.packed_bits(node)))
    elif operator.quantises or operator.dequantises or (operator.multiplies and any(map(_is_code, elements))):
        kinds.add(_of_bits(min((each.stored_bits for each in elements if each.is_known), default=8)))
    return kinds - {Narrowness.NONE}


def converts(before: Graph, olds: Iterable[Node], after: Graph, news: Iterable[Node]) -> bool:
    """The new nodes work in a narrow type that none of the old did. A mere round trip of Casts is no conversion."""
    had = {kind for node in olds for kind in kinds_in(before, node)}
    working = (node for node in news if not node.is_op("Cast") or after.constant(node.inputs[0]) is not None)
    return any(kinds_in(after, node) - had for node in working)


def _is_code(element: ElementType) -> bool:
    return element.is_known and element.stored_bits <= 8


def _of_bits(bits: int) -> Narrowness:
    if bits >= 8:
        return Narrowness.EIGHT_BITS if bits == 8 else Narrowness.SIXTEEN_BITS
    return Narrowness.FOUR_BITS if bits >= 4 else Narrowness.TWO_BITS

"""A CSE of constants: its fault, three ways to get the cure wrong, and the cure."""

from collections.abc import Callable
from typing import Any

import numpy as np

import inspector

_Proposal = inspector.Rewrite | inspector.Refusal | None


@inspector.rule("Constant")
def cse_without_values(graph: Any, node: Any) -> _Proposal:
    return _merge_if(graph, node, lambda a, b: True, "they have one type and shape")  # the fault: no value is read


@inspector.rule("Constant")
def cse_by_equality(graph: Any, node: Any) -> _Proposal:
    # The fault: 0.0 equals -0.0, and a NaN does not equal itself.
    return _merge_if(graph, node, np.array_equal, "they compare equal", "do not compare equal")


@inspector.rule("Constant")
def cse_of_outputs(graph: Any, node: Any) -> _Proposal:
    return _merge_if(graph, node, _have_same_bits, "they have the same bits", spares_outputs=False)  # the fault


@inspector.rule("Add")
def cse_of_variables(graph: Any, node: Any) -> _Proposal:
    read = dict.fromkeys(name for each in graph.nodes for name in each.inputs if graph.producer(name) is None)
    for name in filter(read.__contains__, node.inputs):  # the fault: an input is taken for a constant
        if (first := next(other for other in read if _type(graph, other) == _type(graph, name))) != name:
            why = f"Merged the variable `{name}` into `{first}`, as if they were equal constants."
            return inspector.Rewrite({}, why, redirect={name: first}, kind="constants")
    return None


@inspector.rule("Constant")
def cse_by_bits(graph: Any, node: Any) -> _Proposal:
    return _merge_if(graph, node, _have_same_bits, "they have the same bits")


def _merge_if(
    graph: Any,
    node: Any,
    are_equal: Callable[[Any, Any], bool],
    if_equal: str,
    if_not: str = "have different bits",
    spares_outputs: bool = True,
) -> _Proposal:
    """Merges the node into the first equal Constant before it."""
    (name,) = node.outputs
    before = graph.nodes[: graph.nodes.index(node)]
    alike = [each for each in before if each.op == "Constant" and _type(graph, each.outputs[0]) == _type(graph, name)]
    if not alike or (spares_outputs and graph.is_output(name)):
        return None
    for other in alike:
        if are_equal(graph.constant(other.outputs[0]), graph.constant(name)):
            why = f"Merged `{node.name}` into `{other.name}`: {if_equal}."
            return inspector.Rewrite({node: None}, why, redirect={name: other.outputs[0]}, kind="constants")
    values = " and ".join(str(graph.constant(each.outputs[0])).replace("nan", "NaN") for each in (alike[-1], node))
    return inspector.Refusal(f"{values} {if_not}", (alike[-1].name, node.name), "different values")


def _type(graph: Any, tensor: str) -> tuple[Any, Any]:
    return graph.dtype(tensor), graph.shape(tensor)


def _have_same_bits(a: Any, b: Any) -> bool:
    return bool(a.tobytes() == b.tobytes())

"""What its operator's schema says of a node: ONNX's, or else that of ONNX Runtime."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from typing import Any

from onnx.defs import OpSchema

from inspector.graph.attributes import by_bits, decode
from inspector.graph.core import Graph
from inspector.graph.flaws import schema_at
from inspector.graph.nodes import Node
from inspector.operators.operator import operator_of
from inspector.operators.ort_schemas import ort_schema_at


def schema_of(graph: Graph, node: Node) -> OpSchema | None:
    if node.flaw:
        return None
    standard = schema_at(node.domain, node.op, graph.model.opsets.get(node.domain, 0))
    return standard or operator_of(node).schema or recorded_schema(graph, node)


def recorded_schema(graph: Graph, node: Node) -> OpSchema | None:
    """Only of an operator that neither onnx nor the model itself defines."""
    key = node.domain, node.op, graph.model.opsets.get(node.domain, 0)
    return None if node.flaw or schema_at(*key) or key[:2] in graph.model.functions else ort_schema_at(*key)


def attrs_with_defaults(graph: Graph, node: Node) -> Mapping[str, Any]:
    return {**_defaults(schema_of(graph, node)), **node.attrs}


def computation(graph: Graph, node: Node) -> Hashable:
    """Equal for two nodes that apply the same function to their inputs."""
    attrs = _by_bits(attrs_with_defaults(graph, node)) if node.attrs else _defaults_by_bits(schema_of(graph, node))
    return node.domain, node.op, node.overload, attrs


def _by_bits(attrs: Mapping[str, Any]) -> Hashable:
    return frozenset(zip(attrs, map(by_bits, attrs.values())))


@cache
def _defaults_by_bits(schema: OpSchema | None) -> Hashable:
    return _by_bits(_defaults(schema))


def outputs_present(node: Node) -> tuple[bool, ...]:
    """Omitted outputs at the end count too: they set the number of a Split's parts."""
    return tuple(map(bool, node.outputs))


def formal_names(graph: Graph, node: Node) -> tuple[list[str], list[str]]:
    """What the specification calls each of the node's inputs, and each of its outputs. Empty if it is silent."""

    def padded(formals: Sequence[OpSchema.FormalParameter], size: int) -> list[str]:
        names = [formal.name for formal in formals if formal.option != OpSchema.FormalParameterOption.Variadic]
        return (names + [""] * size)[:size]

    schema = schema_of(graph, node)
    inputs, outputs = (schema.inputs, schema.outputs) if schema else ([], [])
    return padded(inputs, len(node.inputs)), padded(outputs, len(node.outputs))


def given_inputs(node: Node) -> tuple[str, ...]:
    """The inputs, less omitted ones at the end."""
    inputs = node.inputs
    while inputs and not inputs[-1]:
        inputs = inputs[:-1]
    return inputs


def is_random(graph: Graph, node: Node) -> bool:
    if node.is_op("Dropout"):
        return _may_train(graph, node)
    return _takes_seed(schema_of(graph, node))


@cache
def _takes_seed(schema: OpSchema | None) -> bool:
    # The schema's `node_determinism` marks control flow too. Only the operators that draw take a seed.
    # A seed with a default is that of a hash.
    seed = schema.attributes.get("seed") if schema else None
    return seed is not None and not seed.default_value.type


def _may_train(graph: Graph, dropout: Node) -> bool:
    if graph.model.opsets.get("", 0) < 7:
        return not dropout.attrs.get("is_test")
    if len(given_inputs(dropout)) < 3:
        return False
    mode = graph.constant(dropout.inputs[2])
    return mode is None or not mode.is_readable or bool(mode.array.any())


@cache
def _defaults(schema: OpSchema | None) -> Mapping[str, Any]:
    attributes = schema.attributes if schema else {}
    return {name: decode(spec.default_value) for name, spec in attributes.items() if spec.default_value.type}

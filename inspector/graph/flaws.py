"""What a damaged file can get wrong. A flawed node is drawn, but is not rewritten and cannot run."""

from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from graphlib import CycleError, TopologicalSorter

import onnx
from onnx.defs import OpSchema

from inspector import limits
from inspector.errors import InspectorError
from inspector.wording import count, listed, quoted

OperatorKey = tuple[str, str, str]  # domain, name and overload

_SINGLE = OpSchema.FormalParameterOption.Single


def check_text(name: str | bytes) -> str:
    if not isinstance(name, str):
        raise InspectorError(f"The name {name!r:.80} is not UTF-8: the model is damaged. Export it again.")
    return name


@lru_cache(4096)
def flaw_of(
    domain: str,
    op: str,
    opset: int,
    inputs: tuple[bool, ...],
    outputs: tuple[bool, ...],
    attrs: tuple[tuple[str, int], ...],
) -> str | None:
    """`inputs` and `outputs` say which are given, and `attrs` has each attribute's name and type."""
    if (schema := schema_at(domain, op, opset)) is None:
        return None
    sides = [
        ("input", inputs, schema.inputs, schema.min_input, schema.max_input),
        ("output", outputs, schema.outputs, schema.min_output, schema.max_output),
    ]
    for noun, given, formal, fewest, most in sides:
        lacks = any(not present and each.option == _SINGLE for present, each in zip(given, formal))
        if not fewest <= len(given) <= most or (lacks and noun == "input"):
            return f"{op} cannot have {count(sum(given), noun)}"
    types = dict(attrs)
    for name, declared in schema.attributes.items():
        if declared.required and name not in types:
            return f"it lacks the attribute {quoted(name)}"
        if name in types and types[name] != declared.type.value:  # type: ignore[attr-defined]
            return f"its attribute {quoted(name)} has the wrong type"
    return None


@lru_cache(4096)
def schema_at(domain: str, op: str, opset: int) -> OpSchema | None:
    try:
        return onnx.defs.get_schema(op, opset, domain)
    except (onnx.defs.SchemaError, TypeError):
        return None


def operators_in(nodes: Iterable[onnx.NodeProto]) -> set[OperatorKey]:
    """Those of their subgraphs too."""
    return set(_operator_counts(nodes))


def _operator_counts(nodes: Iterable[onnx.NodeProto]) -> Counter[OperatorKey]:
    found = list(nodes)
    for node in found:  # it grows
        found += (inner for each in node.attribute for graph in [each.g, *each.graphs] for inner in graph.node)
    return Counter((node.domain, node.op_type, node.overload) for node in found)


def nodes_spelt_out(model: onnx.ModelProto) -> int:
    """With each call replaced by the nodes of its function."""
    defined = {(each.domain, each.name, each.overload): each for each in model.functions}

    def size_of(nodes: Iterable[onnx.NodeProto]) -> int:
        return sum(number * of_operator(key) for key, number in _operator_counts(nodes).items())

    @cache
    def of_operator(key: OperatorKey) -> int:
        return max(1, size_of(defined[key].node)) if key in defined else 1

    return size_of(model.graph.node)


def check_functions(model: onnx.ModelProto) -> None:
    """onnx's inference and inliner recurse through calls, in C++."""
    defined = {(each.domain, each.name, each.overload): each for each in model.functions}
    callees = {key: operators_in(each.node) & defined.keys() for key, each in defined.items()}
    depths: dict[OperatorKey, int] = {}
    try:
        for key in TopologicalSorter(callees).static_order():
            depths[key] = 1 + max(map(depths.__getitem__, callees[key]), default=0)
    except CycleError as error:
        ring = listed(str(name) for _, name, _ in error.args[1][1:])
        calling = f"function {ring} calls itself" if len(error.args[1]) == 2 else f"functions {ring} call each other"
        raise InspectorError(f"The {calling}, which ONNX forbids. Use Loop to iterate.") from error
    if max(depths.values(), default=0) > limits.NESTING.value:
        raise InspectorError(f"The model's functions call each other too deeply. {limits.NESTING.cure}")

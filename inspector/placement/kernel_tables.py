"""Does ONNX Runtime have a kernel for this node? Answered from tables recorded from a real build."""

import csv
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from onnx.defs import OpSchema

from inspector.graph.core import Graph
from inspector.graph.flaws import schema_at
from inspector.graph.nodes import Node, Reason
from inspector.graph.types import ElementType
from inspector.operators.ort_schemas import ort_schema_at
from inspector.placement.providers import provider_of

TABLES = files("inspector.placement") / "tables"

Retyped = Mapping[Any, ElementType]
_Types = tuple[str | ElementType | None, ...]
_Slot = tuple[str, str, str]  # parameter name, type variable, the type found there


class Signature(NamedTuple):
    """All that decides whether a node has a kernel."""

    domain: str
    op: str
    opset: int
    inputs: _Types
    outputs: _Types


@dataclass(frozen=True)
class _Row:
    versions: range
    types: Mapping[str, list[str]]


def missing_kernel(graph: Graph, node: Node, provider: str, retyped: Retyped | None = None) -> Reason | None:
    """Why the provider cannot take the node, or `None` if it can. A type that is unknown is assumed to fit."""
    if node.flaw:
        return Reason("operator", f"the node is malformed: {node.flaw}")
    signature = signature_of(graph, node)
    if retyped:
        inputs, outputs = (tuple(map(retyped.get, types, types)) for types in (signature.inputs, signature.outputs))
        signature = signature._replace(inputs=inputs, outputs=outputs)
    return missing_for(provider, signature) or why_declined(node, provider)


def why_declined(node: Node, provider: str) -> Reason | None:
    if not (forms := _declined_forms(provider, qualified(node))):
        return None
    sides = [(node.inputs, forms["inputs"]), (node.outputs, forms["outputs"])]
    found = [said[str(slot)] for names, said in sides for slot, name in enumerate(names) if name and str(slot) in said]
    found += [said for name, said in forms["attributes"].items() if node.attrs.get(name)]
    return (
        Reason("operator", f"ORT's {provider_of(provider).label} declines {node.op} with {found[0]}") if found else None
    )


@cache
def _declined_forms(provider: str, operator: str) -> Any:
    table = provider_of(provider).declined_table
    return table and table_named(table).get(operator)


def qualified(node: Node) -> str:
    return f"{node.domain}.{node.op}" if node.domain else node.op


@cache
def table_named(file: str) -> dict[str, Any]:
    return json.loads((TABLES / file).read_text("utf-8"))


def signature_of(graph: Graph, node: Node) -> Signature:
    inputs, outputs = _types_of(graph, node.inputs), _types_of(graph, node.outputs)
    return Signature(node.domain, node.op, graph.model.opsets.get(node.domain, 1), inputs, outputs)


def _types_of(graph: Graph, tensors: tuple[str, ...]) -> _Types:
    return tuple([(known.container or known.element) if known else None for known in map(graph.types.get, tensors)])


@cache
def missing_for(provider: str, signature: Signature) -> Reason | None:
    if (table := provider_of(provider).kernel_table) is None:
        return None  # it is observed only
    domain, op, opset, inputs, outputs = signature
    schema = schema_at(domain, op, opset) or ort_schema_at(domain, op, opset)
    version, slots = schema.since_version if schema else opset, tuple(_slots(schema, inputs, outputs))
    label, rows = provider_of(provider).label, _rows(table).get((domain, op))
    if not rows:
        return Reason("operator", f"ORT has no {label} kernel for {f'{domain}.' if domain else ''}{op}")
    rows = [row for row in rows if version in row.versions]
    if not rows:
        return Reason("opset", f"ORT has no {label} kernel for version {version} of {op}")
    rejected = min((_rejected(row, slots) for row in rows), key=len)
    return Reason("type", f"ORT's {label} {op} does not take {rejected[0]}") if rejected else None


def operators_of_ort() -> set[str]:
    """Those that any provider has a kernel for, in any domain."""
    return {op for _, op in _with_kernels()}


def domains_of_ort() -> set[str]:
    return {domain for domain, _ in _with_kernels()}


@cache
def _with_kernels() -> list[tuple[str, str]]:
    return [key for table in TABLES.iterdir() if table.name.endswith(".csv") for key in _rows(table.name)]


def _rejected(row: _Row, slots: tuple[_Slot, ...]) -> list[str]:
    if slots and not slots[0][0]:  # no schema: only the first input's type can be told
        found = slots[0][2]
        return [] if not row.types or any(found in allowed for allowed in row.types.values()) else [found]
    return [
        f"{found} as `{name}`"
        for key, allowed in row.types.items()
        for name, variable, found in slots
        if key in (name, variable) and found not in allowed
    ]


def _slots(schema: OpSchema | None, inputs: _Types, outputs: _Types) -> Iterator[_Slot]:
    for types, parameters in zip([inputs, outputs], _parameters(schema) if schema else ((("", ""),), ())):
        yield from ((name, variable, str(found)) for found, (name, variable) in zip(types, parameters) if found)


@cache
def _parameters(schema: OpSchema) -> tuple[tuple[tuple[str, str], ...], ...]:
    return tuple(tuple((formal.name, formal.type_str) for formal in side) for side in (schema.inputs, schema.outputs))


@cache
def _rows(file: str) -> Mapping[tuple[str, str], list[_Row]]:
    table: dict[tuple[str, str], list[_Row]] = {}
    for row in csv.DictReader((TABLES / file).read_text("utf-8").splitlines()):
        # An open-ended row stands for its first version only: a later schema needs a kernel of its own.
        versions = range(int(row["opset_from"]), int(row["opset_to"] or row["opset_from"]) + 1)
        table.setdefault((row["domain"], row["op"]), []).append(_Row(versions, json.loads(row["type_constraints"])))
    return table

"""The model's inputs and outputs that a step changes. Such a step has no nodes to show."""

from dataclasses import dataclass

from inspector.drawing.colours import ADDED, CHANGED, REMOVED
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN
from inspector.graph.types import TensorType
from inspector.rewriting.records import Step


@dataclass(frozen=True)
class Port:
    role: str  # "input" or "output"
    name: str  # as a caller knows it
    declared: TensorType
    place: int  # from 1


def changed_ports(step: Step) -> tuple[dict[Port, str], dict[Port, str]]:
    """Before and after, each with its mark. Those that only move up count if nothing else changes."""
    if step.patch.nodes or step.before.model is step.after.model:
        return {}, {}
    old, new = _ports(step.before), _ports(step.after)
    keys = [key for key in old | new if _as_declared(old.get(key)) != _as_declared(new.get(key))]
    keys = keys or [key for key in old if old[key] != new[key]]
    return (
        {old[key]: CHANGED if key in new else REMOVED for key in keys if key in old},
        {new[key]: CHANGED if key in old else ADDED for key in keys if key in new},
    )


def _ports(graph: Graph) -> dict[tuple[str, str], Port]:
    body = graph.model.bodies[MAIN]
    lists = [("input", body.inputs, body.proto.input), ("output", body.outputs, body.proto.output)]
    return {
        (role, key): Port(role, value.name, TensorType.from_proto(value.type), place)
        for role, keys, values in lists
        for place, (key, value) in enumerate(zip(keys, values), 1)
    }


def _as_declared(port: Port | None) -> tuple[str, TensorType] | None:
    return (port.name, port.declared) if port else None

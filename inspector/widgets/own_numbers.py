"""The numbers that a user wants the nodes coloured by."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from inspector.drawing.colours import COLOURINGS
from inspector.drawing.measures import Measure
from inspector.errors import InspectorError, choices
from inspector.evaluation.functions import every_node, name_in_file
from inspector.rewriting.records import Trace
from inspector.widgets.node_table import NODE, OPERATOR, SIZE
from inspector.wording import count, listed, printable

_LONGEST_LABEL = 24


def measure_of(trace: Trace, numbers: Mapping[str, Any], label: str) -> tuple[Measure, str]:
    """Also a remark on the names that are no node's. A name that several nodes have in the file is meant for all."""
    label = printable(str(label).strip(), _LONGEST_LABEL)
    if not label or label in (*COLOURINGS, NODE, OPERATOR, SIZE):
        raise InspectorError(f'The label {label!r} is empty or taken. Name the unit, as in label="ms".')
    if not hasattr(numbers, "items") or not (given := dict(numbers.items())):
        raise InspectorError('`colour_by` takes numbers by the names of nodes, as in {"conv1": 0.3}.')
    values = {name: _as_float(name, value) for name, value in given.items()}
    in_file = _names(trace)
    keys = {name: name if name in values else written for name, written in in_file.items()}
    by_node = {name: values[key] for name, key in keys.items() if key and key in values}
    used = {keys[name] for name in by_node}
    unknown = [str(name) for name in values if name not in used]
    if not by_node:
        raise InspectorError(f"The model has no node {listed(unknown)}. {choices(unknown[0], in_file, 4)}")
    remark = f"Left out {count(len(unknown), 'name')} that no node has: {listed(unknown)}." if unknown else ""
    return Measure.of_numbers(label, by_node), remark


def _as_float(name: str, value: Any) -> float:
    value = value.item() if isinstance(value, np.ndarray | np.generic) and value.size == 1 else value
    if not isinstance(value, Real):
        raise InspectorError(f"The value for {name!r} is {value!r:.60}, which is not one number. Give a float.")
    return float(value)


def _names(trace: Trace) -> dict[str, str]:
    """Of every node at any step, its name in the file."""
    added = {name: node.written_name for step in trace.steps for name, node in step.patch.nodes.items() if node}
    return added | {node.name: name_in_file(graph, node) for graph, node in every_node(trace.start)}

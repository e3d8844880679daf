"""A step as lines of text, and the line of the rule that proposed it."""

import linecache
from collections.abc import Iterator
from itertools import islice
from typing import Any

from inspector.drawing.ports import changed_ports
from inspector.graph.core import Graph
from inspector.graph.nodes import Node, Subgraph
from inspector.graph.tensors import Tensor
from inspector.rewriting.records import Step
from inspector.source_lines import file_label
from inspector.wording import exact, printable

_MOST_LINES = 60
_MOST_ELEMENTS = 8
_LINES_AROUND = 4


def diff_lines(step: Step) -> list[str]:
    """Each starts with `-` or `+`. What is removed or added comes before what is only changed."""
    names = sorted(step.patch.nodes, key=lambda name: name in step.before.nodes and name in step.after.nodes)

    def lines() -> Iterator[str]:
        sides = [("-", step.before), ("+", step.after)]
        for sign, ports in zip("-+", changed_ports(step)):
            yield from (f"{sign} {port.role} {port.place}: {port.declared} {port.name}" for port in ports)
        for name in step.patch.initializers:
            weights = ((sign, graph.initializers.get(name)) for sign, graph in sides)
            yield from (f"{sign} {name} = {value_text(weight.tensor)}" for sign, weight in weights if weight)
        for name in names:
            yield from (f"{sign} {node_text(graph, graph.nodes[name])}" for sign, graph in sides if name in graph.nodes)

    shown = [printable(line, 1000) for line in islice(lines(), _MOST_LINES + 1)]
    return shown if len(shown) <= _MOST_LINES else [*shown[:-1], f"… and more: {len(names):,} nodes differ in all"]


def node_text(graph: Graph, node: Node) -> str:
    outputs = ", ".join(f"{graph.dtype(name) or '?'} {printable(name)}" if name else '""' for name in node.outputs[:8])
    attrs = ", ".join(f"{name} = {value_text(value)}" for name, value in node.attrs.items())
    inputs = ", ".join(input_text(graph, name) or '""' for name in node.inputs[:16])
    inputs += ", …" if len(node.inputs) > 16 else ""
    op = ".".join(filter(None, [node.domain, node.op]))
    return f"[{printable(node.name)}] {outputs} = {op}{f'<{attrs}>' if attrs else ''}({inputs})"


def input_text(graph: Graph, name: str) -> str:
    """A dangling name has a key of our own making, which the user would not find in the file."""
    is_dangling = name in graph.model.written_names and graph.scope_of(name) is None
    return printable(graph.model.written_names[name] if is_dangling else name)


def value_text(value: Any) -> str:
    if isinstance(value, Tensor):
        is_small = value.size <= _MOST_ELEMENTS and value.is_readable
        return printable(f"{value.type} {{{', '.join(map(exact, value.array.flat))}}}" if is_small else str(value.type))
    if isinstance(value, tuple):
        return f"[{', '.join(map(value_text, value[:16]))}{', …' if len(value) > 16 else ''}]"
    return (
        "a graph"
        if isinstance(value, Subgraph)
        else printable(f"{value:.9g}" if isinstance(value, float) else repr(value))
    )


def rule_source(step: Step) -> dict[str, Any] | None:
    if step.source is None:
        return None
    file, line = step.source
    numbers = range(max(1, line - _LINES_AROUND), line + _LINES_AROUND + 1)
    lines = [[number, text.rstrip()] for number in numbers if (text := linecache.getline(file, number))]
    return {"file": file_label(file), "line": line, "lines": lines}

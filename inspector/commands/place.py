"""`inspector place`: where each node runs, why, and what that costs in copies."""

from argparse import Namespace
from collections.abc import Iterator

from inspector.api.placing import Costs, costs_of, size_of, whose_placement
from inspector.commands.output import print_json
from inspector.commands.stepping import placed_model
from inspector.errors import InspectorError, choices
from inspector.graph.core import Graph
from inspector.inputs.chosen import choose_inputs
from inspector.placement.copies import copy_of
from inspector.placement.providers import LABELS
from inspector.wording import in_bytes, listed, printable, quoted


def run(arguments: Namespace) -> int:
    graph = placed_model(arguments)
    if unknown := [name for name in arguments.node if name not in graph._core.nodes]:
        known = [node.name for node in graph._core.walk()]
        raise InspectorError(f"The model has no node {unknown[0]!r}. {choices(unknown[0], known, 4)}")
    inputs = choose_inputs(graph._core, arguments.inputs, dict(arguments.dim))
    costs, note = costs_of(graph._core, inputs.values), whose_placement(graph._core)
    if arguments.json:
        nodes = (node for node in graph._core.walk() if not arguments.node or node.name in arguments.node)
        print_json(
            model=graph._core.model.label,
            note=note,
            inputs=inputs.label,
            nodes=[
                {"name": n.name, "op": n.op, "provider": n.provider, "cause": n.reason.cause, "why": n.reason.text}
                for n in nodes
                if n.reason
            ],
            copies=[{"tensor": c.tensor, "to": c.to, "bytes": costs.sizes.get(c.tensor)} for c in graph.copies],
            causes=[
                {"cause": c.reason.cause, "why": c.reason.text, "nodes": c.nodes}
                | {"copies": len(c.copies), "bytes": c.bytes}
                for c in costs.causes
            ],
        )
    else:
        answers = [line for name in arguments.node for line in _about_node(graph._core, name, costs)]
        print(graph, note, f"Sizes are for {inputs.label}.", "", *(answers or _ranking(costs)), sep="\n")
    return 0


def _ranking(costs: Costs) -> Iterator[str]:
    if not costs.causes:
        yield "Every node is on WebGPU, and nothing is copied between nodes."
        return
    yield f"{'copies':>6}  {'bytes':>9}  {'nodes':>5}  cause"
    for cause in costs.causes:
        why = f"{cause.reason.cause}: {printable(cause.reason.text, 400)}"
        yield f"{len(cause.copies):>6,}  {size_of(cause):>9}  {len(cause.nodes):>5,}  {why}"
        yield f"{'':>26}{listed(cause.nodes, 1)}"


def _about_node(graph: Graph, name: str, costs: Costs) -> Iterator[str]:
    node = graph.nodes[name]
    if node.reason is None:
        yield f"{quoted(name)} is a Constant, which belongs to no provider."
        return
    yield f"{quoted(name)} ({printable(node.op)}) is on {LABELS[node.provider]}: {printable(node.reason.text, 400)}."
    for tensor in dict.fromkeys(filter(None, node.inputs + node.outputs)):
        if copy := copy_of(graph, tensor):
            size = in_bytes(costs.sizes[tensor]) if tensor in costs.sizes else "size unknown"
            yield f"  {quoted(tensor)} is copied to the {copy.to} ({size})."

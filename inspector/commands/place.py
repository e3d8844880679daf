"""`inspector place`: where each node runs, why, and what that costs in copies."""

from argparse import Namespace

from inspector.commands.arguments import placed_model
from inspector.errors import InspectorError, choices
from inspector.evaluation.copy_costs import costs_of
from inspector.inputs.chosen import choose_inputs
from inspector.reports.as_json import json_text, place_json
from inspector.reports.common import graph_line
from inspector.reports.placement import cause_lines, node_lines, whose_placement
from inspector.statuses import NOTHING_FOUND


def run(arguments: Namespace) -> int:
    graph = placed_model(arguments).record
    if unknown := [name for name in arguments.node if name not in graph.nodes]:
        known = [node.name for node in graph.walk()]
        raise InspectorError(f"The model has no node {unknown[0]!r}. {choices(unknown[0], known, 4)}")
    inputs = choose_inputs(graph, arguments.inputs, dict(arguments.dim))
    costs = costs_of(graph, inputs.values)
    if arguments.json:
        nodes = (node for node in graph.walk() if not arguments.node or node.name in arguments.node)
        print(json_text(place_json(graph, nodes, costs, inputs)))
    else:
        answers = [line for name in arguments.node for line in node_lines(graph, name, costs)]
        heading = [graph_line(graph), whose_placement(graph), f"Sizes are for {inputs.label}.", ""]
        print(*heading, *(answers or cause_lines(costs)), sep="\n")
    return NOTHING_FOUND

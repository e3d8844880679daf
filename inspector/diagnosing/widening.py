"""The few nodes of a float16 model that must compute in float, where no original is at hand."""

from dataclasses import replace

from inspector.backends.experiment import Experiment
from inspector.diagnosing import edits
from inspector.diagnosing.expectations import computes_in_float16
from inspector.diagnosing.trials import Trial
from inspector.errors import InspectorError
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN, Node
from inspector.graph.writing import to_proto
from inspector.inputs.chosen import ChosenInputs
from inspector.operators.inference import read
from inspector.precision.bench import Bench
from inspector.precision.fixing import TARGET, least_to_restore


def in_float(graph: Graph) -> Graph:
    """It stands in for the original, less the digits that the weights have lost."""
    if not computes_in_float16(graph):
        raise InspectorError("Only a float16 model can be its own reference. Give the original as the reference.")
    edits.widen_model(model := to_proto(graph))
    wide = read(model)
    return replace(wide, model=replace(wide.model, label=f"{graph.model.label} in float"))


def nodes_to_widen(trial: Trial) -> list[Node]:
    """As `fix` finds them, in the trial's session. Empty if it does not reach its target in the main graph alone."""
    experiment = Experiment(ChosenInputs(trial.inputs), trial.experiment.reference)
    bench = Bench(in_float(trial.graph), experiment, trial.runtime)
    found = least_to_restore(trial.graph, bench, TARGET)
    nodes = [node for site in found.search.bridged(found.moves) for node in site.news if node.constant is None]
    is_reached = found.search.score(found.moves, bench.samples).meets(TARGET)
    return list(dict.fromkeys(nodes)) if is_reached and all(node.scope == MAIN for node in nodes) else []

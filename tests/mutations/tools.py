"""Real optimisers, and a tool that only loses names. Each gives a new model."""

import copy
import tempfile
from pathlib import Path

import onnx
import onnxslim

from tests.mutations.editing import graphs
from tests.support import ort


def slim(model):
    return onnxslim.slim(copy.deepcopy(model))


def onnxoptimizer(model):
    from onnxoptimizer import optimize

    return optimize(model)


def onnxscript(model):
    from onnxscript.optimizer import optimize  # late, as it is slow to load and the quick tier does without

    return optimize(copy.deepcopy(model))


def _saved_by_ort(model, level):
    with tempfile.TemporaryDirectory() as folder:
        ort.session(model, path := Path(folder) / "saved.onnx", level)
        return onnx.load(path)


def ort_basic(model):
    return _saved_by_ort(model, "ORT_ENABLE_BASIC")


def ort_extended(model):
    return _saved_by_ort(model, "ORT_ENABLE_EXTENDED")


def slim_renumbered(model):
    return renumbered(slim(model))


def renumbered(model):
    """Only the model's inputs and outputs keep their names."""
    model = copy.deepcopy(model)
    names = {"": ""} | {value.name: value.name for value in [*model.graph.input, *model.graph.output]}

    def number(name):
        return names.setdefault(name, str(len(names)))

    for graph in graphs(model.graph):
        for value in [*graph.input, *graph.initializer, *graph.value_info, *graph.output]:
            value.name = number(value.name)
        for node in graph.node:
            node.name, node.input[:], node.output[:] = "", [*map(number, node.input)], [*map(number, node.output)]
    return model


TOOLS = [slim, onnxoptimizer, onnxscript, ort_basic, ort_extended, renumbered, slim_renumbered]

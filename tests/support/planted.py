"""The installed ONNX Runtime, wrapped so that it has faults of our choosing."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from inspector.backends.ort.runtimes import Ort
from inspector.backends.runtime import OFF, Fault, Observation, Use


@dataclass(frozen=True)
class Plant:
    """It acts in a model that has all of `nodes`, by scaling the result of the last one, or by failing."""

    nodes: tuple[str, ...]
    optimiser: str | None = None  # it is this one's work, and shows in the saved graph
    fault: Fault | None = None
    factor: float = 1.5
    is_shy: bool = False  # it goes once the first node's result is an output
    from_run: int = 0  # of one session
    without: str | None = None  # it needs this optimiser to be disabled


def with_faults(*plants, provider="cpu"):
    return Planted(provider, plants=plants)


@dataclass(frozen=True, eq=False, repr=False)
class Planted(Ort):
    plants: tuple[Plant, ...] = ()

    def successors(self):
        return iter(())

    def session(self, model, samples=(), use=Use()):  # noqa: B008
        proto = onnx.load(model, load_external_data=False) if isinstance(model, Path) else onnx.load_from_string(model)
        switched_on = [each for each in self.plants if self._is_on(each)]
        acting = [each for each in switched_on if _acts_in(proto, each)]
        log = [(each.optimiser, each in acting) for each in switched_on if each.optimiser]
        if fault := next((each.fault for each in acting if each.fault and each.fault.stage == "load"), None):
            return Observation(fault=fault)
        runs_from = {each.from_run for each in acting if each.from_run < len(samples)}
        wrong = [each for each in acting if not each.fault and (each.optimiser or each.from_run in runs_from)]
        seen = super().session(_spoiled(model, proto, wrong) if wrong else model, samples, use)
        if first := max(runs_from, default=0):
            seen = replace(seen, outputs=[*super().session(model, samples[:first], use).outputs, *seen.outputs[first:]])
        if samples and (fault := next((each.fault for each in acting if each.fault), None)):
            seen = replace(seen, outputs=[], fault=fault)
        return replace(seen, optimisers=[*log, *seen.optimisers])

    def _is_on(self, plant):
        if plant.without:
            return plant.without in self.settings.disabled
        return not plant.optimiser or (self.settings.level != OFF and plant.optimiser not in self.settings.disabled)


def _every_node(graph):
    for node in graph.node:
        yield graph, node
        for attribute in node.attribute:
            yield from _every_node(attribute.g) if attribute.HasField("g") else ()


def _acts_in(proto, plant):
    nodes = {node.name: node for _, node in _every_node(proto.graph)}
    if not nodes.keys() >= {*plant.nodes}:
        return False
    return not plant.is_shy or nodes[plant.nodes[0]].output[0] not in {each.name for each in proto.graph.output}


def _spoiled(model, proto, plants):
    for plant in plants:
        graph, node = next(pair for pair in _every_node(proto.graph) if pair[1].name == plant.nodes[-1])
        result = node.output[0]
        node.output[0], factor = f"{result}/sound", f"{result}/factor"
        graph.initializer.append(numpy_helper.from_array(np.array(plant.factor, np.float32), factor))
        graph.node.insert(list(graph.node).index(node) + 1, helper.make_node("Mul", [node.output[0], factor], [result]))
    if not any(each.external_data for each in proto.graph.initializer):
        return proto.SerializeToString()
    (path := model.with_name("spoiled.onnx")).write_bytes(proto.SerializeToString())
    return path

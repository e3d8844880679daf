"""Changes of a model's inputs and outputs, as steps apart from the rewrites."""

from collections.abc import Iterator
from dataclasses import replace

import onnx

from inspector.diffing.grafting import observed
from inspector.graph.core import Graph, Patch
from inspector.graph.interface import named_outputs, overridable
from inspector.graph.nodes import MAIN
from inspector.graph.writing import copy_fields
from inspector.inputs.reading import required_inputs
from inspector.rewriting.proposals import Observed
from inspector.wording import listed, quoted

Ports = list[tuple[str, onnx.ValueInfoProto]]  # inputs or outputs: each key, and what is declared of it


class Interface:
    """`graph` is on its way from the source to the target, and has their keys."""

    def __init__(self, graph: Graph, source: Graph, target: Graph) -> None:
        self.graph, self._source, self._target = graph, source, target

    def opening_steps(self) -> Iterator[Observed]:
        """Those that the rewrites may rely on."""
        yield from self._fixed_defaults()
        yield from self._dropped_outputs()
        yield from self._added_inputs()
        yield from self._input_shapes()

    def closing_steps(self) -> Iterator[Observed]:
        """Those that rely on the rewrites."""
        if self._target.model.flaw and not self._source.model.flaw:
            yield self._flawed()
            return
        yield from self._dropped_defaults()
        yield from self._dropped_inputs()
        yield from self._listed_inputs()
        yield from self._listed_outputs()
        yield from self._new_names()

    def _fixed_defaults(self) -> Iterator[Observed]:
        """This comes first, since only the source's own IR version says whether they could be overridden."""
        source, target = self._source, self._target

        def is_fixed(key: str) -> bool:
            is_only_listed = key in target.initializers and overridable(source, key) and not overridable(target, key)
            return key in source.initializers and (is_only_listed or not target.is_input(key))

        if fixed := {key: source.initializers[key] for key in source.inputs if is_fixed(key)}:
            them = "this initializer" if len(fixed) == 1 else "these initializers"
            why = f"Took {listed(fixed)} off the inputs: a caller can no longer override {them}."
            self._list(inputs=[port for port in _inputs(self.graph) if port[0] not in fixed])
            yield Observed(self.graph, Patch(initializers=fixed), "inputs", why)

    def _dropped_outputs(self) -> Iterator[Observed]:
        ports, target = _outputs(self.graph), self._target
        named = named_outputs(target)
        kept = {*target.outputs} | {key for key, value in ports if value.name in named}
        if dropped := [port for port in ports if port[0] not in kept]:
            self._list(outputs=[port for port in ports if port[0] in kept])
            yield self._step("outputs", f"Took {_names(dropped)} off the outputs.")

    def _added_inputs(self) -> Iterator[Observed]:
        new = {*required_inputs(self._target)} - {*self.graph.inputs}
        if added := [port for port in _inputs(self._target) if port[0] in new]:
            self._list(inputs=[*_inputs(self.graph), *added])
            self._take_types(added)
            yield self._step("inputs", f"Added {_names(added)} to the inputs.")

    def _input_shapes(self) -> Iterator[Observed]:
        graph, target, wanted = self.graph, self._target, dict(_inputs(self._target))
        others = {
            key: onnx.ValueInfoProto(name=value.name, type=wanted[key].type)
            for key, value in _inputs(graph)
            if key in wanted and target.type(key) != graph.type(key)
        }
        if others:
            self._list(inputs=[(key, others.get(key, value)) for key, value in _inputs(graph)])
            self._take_types(list(others.items()))
            (key, value), *rest = others.items()
            also = f", and changed {_names(rest)} too" if rest else ""
            why = f"Changed the input {quoted(value.name)} from {graph.type(key)} to {target.type(key)}{also}."
            yield self._step("input shapes", why)

    def _dropped_defaults(self) -> Iterator[Observed]:
        if keys := [key for key in required_inputs(self._target) if key in self.graph.initializers]:
            patch = Patch(initializers=dict.fromkeys(keys))
            self.graph = self.graph.patched(patch)
            yield Observed(self.graph, patch, "inputs", f"Removed the default of {listed(keys)}.")

    def _dropped_inputs(self) -> Iterator[Observed]:
        ports, target = _inputs(self.graph), self._target
        if dropped := [port for port in ports if not target.is_input(port[0])]:
            self._list(inputs=[port for port in ports if target.is_input(port[0])])
            yield self._step("inputs", f"Took {_names(dropped)} off the inputs.")

    def _listed_inputs(self) -> Iterator[Observed]:
        graph, target = self.graph, self._target
        added = [port for port in _inputs(target) if overridable(target, port[0]) and not graph.is_input(port[0])]
        if required_inputs(graph) != required_inputs(target):
            known = dict(_inputs(graph))
            self._list(inputs=[(key, known[key]) for key in target.inputs if key in known])
            yield self._step("inputs", f"Put the inputs in another order: {_names(_inputs(self.graph))}.")
        if added:
            self._list(inputs=[*_inputs(self.graph), *added])
            yield self._step("inputs", f"Added {_names(added)} to the inputs, with a default.")

    def _listed_outputs(self) -> Iterator[Observed]:
        known, wanted = dict(_outputs(self.graph)), _outputs(self._target)
        if self.graph.outputs != self._target.outputs:
            added = [port for port in wanted if port[0] not in known]
            self._list(outputs=[(key, known.get(key, value)) for key, value in wanted])
            why = f"Added {_names(added)} to the outputs." if added else f"Listed the outputs as {_names(wanted)}."
            yield self._step("outputs", why)

    def _new_names(self) -> Iterator[Observed]:
        old, new = (dict([*_inputs(graph), *_outputs(graph)]) for graph in (self.graph, self._target))
        if names := {value.name: new[key].name for key, value in old.items() if new[key].name != value.name}:
            self.graph = self._target
            yield self._step("new names", f"Renamed {listed(names)} to {listed(names.values())}.")

    def _flawed(self) -> Observed:
        """What made an output that now dangles is still there, as that output has kept it alive."""
        graph, target = self.graph, self._target
        nodes = dict.fromkeys(node.name for node in graph.walk() if node.name not in target.nodes)
        weights = dict.fromkeys(sorted(name for name in graph.initializers if name not in target.initializers))
        if nodes or weights:
            return observed(graph, target, Patch(nodes, weights))
        return Observed(target, Patch(), "declarations", "Changed what the graph lists.")

    def _step(self, kind: str, why: str) -> Observed:
        return Observed(self.graph, Patch(), kind, why)

    def _take_types(self, ports: Ports) -> None:
        self.graph = self.graph.with_types({key: self._target.type(key) for key, _ in ports})

    def _list(self, inputs: Ports | None = None, outputs: Ports | None = None) -> None:
        inputs = _inputs(self.graph) if inputs is None else inputs
        outputs = _outputs(self.graph) if outputs is None else outputs
        model, proto = self.graph.model, onnx.GraphProto()
        copy_fields(proto, model.bodies[MAIN].proto, but={"input", "output"})
        proto.input.extend(value for _, value in inputs)
        proto.output.extend(value for _, value in outputs)
        keys_in, keys_out = (tuple(key for key, _ in ports) for ports in (inputs, outputs))
        body = replace(model.bodies[MAIN], inputs=keys_in, outputs=keys_out, proto=proto)
        self.graph = replace(self.graph, model=replace(model, bodies={**model.bodies, MAIN: body}))


def _inputs(graph: Graph) -> Ports:
    return list(zip(graph.inputs, graph.model.bodies[MAIN].proto.input))


def _outputs(graph: Graph) -> Ports:
    return list(zip(graph.outputs, graph.model.bodies[MAIN].proto.output))


def _names(ports: Ports) -> str:
    return listed(value.name for _, value in ports)

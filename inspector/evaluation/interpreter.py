"""Runs nodes in order, subgraphs and functions included."""

import zlib
from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Final, Literal
from weakref import WeakKeyDictionary

import numpy as np

from inspector.errors import CannotRunError, NodeFailedError, NoKernelError
from inspector.evaluation.borrowing import REFERENCE, borrow
from inspector.evaluation.control_flow import Flow
from inspector.evaluation.definitions import definition_of
from inspector.evaluation.dispatch import OUR_NUMPY, OUR_WGSL, NoShaderError, own_kernel, run_kernel
from inspector.evaluation.functions import body_of
from inspector.evaluation.runs import Computed, Fallback, Fragment, Origin, Run, Trips
from inspector.evaluation.values import from_a_shader, on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import MAIN, Node
from inspector.graph.types import Value
from inspector.graph.walking import needed_in_main
from inspector.kernels.registry import WGSL, UnsupportedError
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.operators.functions import definition_opsets, is_call
from inspector.placement.providers import CPU, WEBGPU
from inspector.progress import checkpoint, tracked
from inspector.wording import quoted

PLACED: Final = "placed"
Where = Literal["cpu", "webgpu", "placed"]

Values = MutableMapping[str, Value]


@dataclass(frozen=True)
class Plan:
    """The nodes that a model's outputs need, each with the tensors that it is the last to need."""

    steps: Sequence[tuple[Node, Sequence[str]]]
    constants: dict[str, Value]


_plans: WeakKeyDictionary[Graph, Plan] = WeakKeyDictionary()


@dataclass
class Interpreter:
    graph: Graph
    on: Where = CPU
    fallback: Fallback | None = None
    # Called after each run of a subgraph, with its scope, every value visible in it, and the trip.
    watch: Callable[[str, Values, Trips], None] | None = None
    forced: Collection[str] = ()  # subgraphs to enter whatever their condition says
    kernels: dict[str, str] = field(default_factory=dict)  # whose kernel ran each node
    entered: set[str] = field(default_factory=set)  # the subgraphs that ran, those in functions too

    def outputs(self, inputs: Values, lost: dict[str, NoKernelError] | None = None) -> dict[str, Value]:
        """With `lost`, a node without a kernel stops only what depends on it, and those tensors are noted there."""
        plan = plan_of(self.graph)
        values = {**plan.constants, **inputs}
        for node, spent in tracked(plan.steps, "node"):
            if lost and (cause := next(filter(None, map(lost.get, self.graph.reads(node))), None)):
                lost.update(dict.fromkeys(node.outputs, cause))
            else:
                try:
                    values.update(self.results(node, values))
                except NoKernelError as error:
                    if lost is None:
                        raise
                    lost.update(dict.fromkeys(node.outputs, error))
            for name in spent:
                values.pop(name, None)
        return {name: on_host(self.read(name, values)) for name in self.graph.outputs if name not in (lost or ())}

    def run(self, nodes: Iterable[Node], values: Values, trips: Trips = ()) -> None:
        """Adds the nodes' results to `values`."""
        for node in nodes:
            values.update(self.results(node, values, trips))

    def read(self, name: str, values: Values) -> Value:
        if name in values:
            return values[name]
        weight = self.graph.initializers.get(name)
        tensor = weight.tensor if weight else self.graph.constant(name)
        if tensor is None and name in self.graph.inputs:
            raise CannotRunError(f"The first model has no input {quoted(name)}, so there is no value for it.")
        if tensor is None:
            raise NodeFailedError(f"{quoted(name)} is read, but nothing defines it. Undo the step that removed it.")
        return tensor

    def results(self, node: Node, values: Values, trips: Trips = ()) -> dict[str, Value]:
        checkpoint()
        results: Sequence[Value]
        if node.flaw:
            raise NodeFailedError(f"Node {quoted(node.name)} is malformed: {node.flaw}. Export the model again.")
        if node.constant is not None:
            results = [node.constant]
        elif node.subgraphs and Flow.steers(node):
            results = self._flow(node, values, trips)
        elif is_call(self.graph, node) and not own_kernel(self.graph, node, self.runs_on_gpu(node)):
            results = self._call(node, values, trips)
        else:
            results = self.compute(node, values, trips)
        if len(node.outputs) > len(results) and any(node.outputs[len(results) :]):
            raise NodeFailedError(f"Node {quoted(node.name)} ({node.op}) lists too many outputs. Export it again.")
        return {name: result for name, result in zip(node.outputs, results) if name}

    def runs_on_gpu(self, node: Node) -> bool:
        return (node.provider if self.on == PLACED else self.on) == WEBGPU

    def compute(self, node: Node, values: Values, trips: Trips) -> Sequence[Value]:
        """One node, by one kernel."""

        def read(name: str) -> Value:
            return self.read(name, values)

        def random() -> np.random.Generator:
            origin = f"seed {float(node.attrs['seed'])}" if "seed" in node.attrs else node.name
            return np.random.default_rng([zlib.crc32(origin.encode()), len(trips), *trips])

        on_gpu = self.runs_on_gpu(node)
        try:
            results, self.kernels[node.name] = run_kernel(self.graph, node, on_gpu, read, random)
        except UnsupportedError as lack:
            inputs = {name: read(name) for name in self.graph.reads(node)}
            results, self.kernels[node.name] = self._without_kernel(node, inputs, on_gpu, str(lack))
        return results

    def _without_kernel(self, node: Node, inputs: Values, on_gpu: bool, lack: str) -> tuple[Sequence[Value], str]:
        """By the operator's definition in others, if our kernels can run that. Else the CPU may borrow one."""
        # What a shader refuses, it cannot compute faithfully, and the definition's shaders could not either.
        is_refused = on_gpu and WGSL.find(node.domain, node.op, self.graph.model.opsets.get(node.domain, 0))
        if not is_refused and definition_opsets(self.graph, node):
            try:
                return self._by_definition(node, inputs, on_gpu)
            except NoShaderError as error:
                lack = error.lack
            except (NoKernelError, UnsupportedError):
                pass
        if on_gpu:
            raise NoShaderError(node, lack)
        return borrow(self.graph, node, {name: on_host(v) for name, v in inputs.items()}, self.fallback, lack)

    def _by_definition(self, node: Node, inputs: Values, on_gpu: bool) -> tuple[Sequence[Value], str]:
        definition = definition_of(self.graph, node, inputs)
        inner = Interpreter(definition.body, WEBGPU if on_gpu else CPU)
        values = {name: definition.taken(value, on_gpu) for name, value in inputs.items()}
        try:
            inner.run(definition.body.order(), values)
        except NodeFailedError as error:  # a definition may be narrower than its operator
            raise CannotRunError(f"Cannot run {quoted(node.name)} as ONNX spells {node.op} out. {error}") from error
        results = [definition.given(name, inner.read(name, values), on_gpu) if name else None for name in node.outputs]
        if on_gpu:
            return results, OUR_WGSL
        return list(map(on_host, results)), REFERENCE if REFERENCE in inner.kernels.values() else OUR_NUMPY

    def run_fragment(self, fragment: Fragment, given: Mapping[str, Value]) -> Run:
        values = dict(given)
        self.run(fragment.nodes, values, fragment.trips)
        read = [*(name for node in fragment.nodes for name in node.inputs if name), *fragment.exits.values()]
        values |= {name: self.read(name, values) for name in read}
        return self.as_run(fragment, values)

    def as_run(self, fragment: Fragment, values: Mapping[str, Value]) -> Run:
        """`values` holds all that this interpreter read and wrote when it ran the fragment."""
        exits = {}
        for name, tensor in fragment.exits.items():
            value = values[tensor]
            if self.on == WEBGPU and fragment.copies_exits:
                value = from_a_shader(name, value)
            exits[name] = Computed(on_host(value), self._origin(fragment.producers.get(tensor), value))
        return Run(fragment, exits, self.kernels, values, self.entered)

    def _origin(self, producer: Node | None, value: Value) -> Origin:
        if isinstance(value, DeviceTensor) and value.was_computed:
            return "shader"
        is_borrowed = producer and self.kernels.get(producer.name) in (REFERENCE, str(self.fallback))
        return "borrowed" if is_borrowed else "host"

    def _flow(self, node: Node, values: Values, trips: Trips) -> list[Value]:
        def run_body(scope: str, arguments: Sequence[Value], trip: Trips) -> list[Value]:
            body = self.graph.model.bodies[scope]
            self.entered.add(scope)
            inner: Values = ChainMap(dict(zip(body.inputs, arguments)), values)
            self.run(self.graph.order(scope), inner, trips + trip)
            if self.watch:
                self.watch(scope, inner, trips + trip)
            return [self.read(name, inner) for name in body.outputs]

        inputs = [self.read(name, values) if name else None for name in node.inputs]
        return Flow(self.graph, node, inputs, run_body, self.forced).results()

    def _call(self, node: Node, values: Values, trips: Trips) -> list[Value]:
        body = body_of(self.graph, node)
        inner = replace(self, graph=body, watch=None, forced=())
        scope = {name: self.read(name, values) for name in body.inputs}
        inner.run(body.order(), scope, trips)
        return [inner.read(name, scope) if name else None for name in node.outputs]


def plan_of(graph: Graph) -> Plan:
    if graph not in _plans:
        nodes = needed_in_main(graph, graph.outputs)
        computed = [node for node in nodes if node.constant is None]
        last = {name: node for node in computed for name in (*graph.reads(node), *node.outputs)}
        spent: dict[Node, list[str]] = {node: [] for node in computed}
        for name in (name for node in computed for name in node.outputs if name and not graph.is_output(name)):
            spent[last[name]].append(name)
        constants = {name: weight.tensor for name, weight in graph.initializers.items() if weight.scope == MAIN}
        constants |= {node.outputs[0]: node.constant for node in nodes if node.constant is not None}
        _plans[graph] = Plan(list(spent.items()), constants)
    return _plans[graph]

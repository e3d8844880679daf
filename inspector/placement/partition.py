"""ONNX Runtime's placement with optimisation off: offers, inlined functions, and shapes kept on the host."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from inspector import limits
from inspector.errors import InspectorError, choices
from inspector.graph.core import Graph
from inspector.graph.flaws import nodes_spelt_out
from inspector.graph.nodes import Node, Parts, Reason, Source
from inspector.operators.functions import as_inlined, is_inlined
from inspector.operators.schemas import computation
from inspector.placement.copies import copies, wanted_in
from inspector.placement.memory import memory_read, memory_written
from inspector.placement.offering import NOWHERE, offered
from inspector.placement.providers import CPU, WEBGPU, provider_named, provider_of, providers_named

_LARGEST_SHAPE_CONSTANT = 100
_SHAPE_ARITHMETIC = Reason(
    "shape arithmetic", "WebGPU could run it, but it only computes with shapes that are already on the host"
)


def place(graph: Graph, providers: Iterable[str] | str, overrides: Mapping[str, str] | None = None) -> Graph:
    """`overrides` maps node names or operators to providers or to "none"; a name outranks an operator."""
    if graph.model.functions and (size := nodes_spelt_out(graph.model.proto)) > limits.NODES.value:  # each is placed
        raise InspectorError(f"With its functions spelt out, the model has {size:,} nodes. {limits.NODES.cure}")
    return _Partition.of_model(graph, providers_named(providers)).placed(graph, _checked(graph, overrides or {}))


def placed_body(graph: Graph, call: Node, body: Graph) -> Graph:
    """Where ONNX Runtime puts the nodes of the call's function, among the call's neighbours."""
    sources = dict(zip(call.inputs, call.parts.sources)) if call.parts else {}
    return replace(_Partition.of_model(graph, providers_named(graph.model.providers)), given=sources).placed(body, {})


def placed_alone(graph: Graph, node: Node) -> Node:
    """For a node that joins a placed graph."""
    if node.is_op("Constant"):
        return node
    return _Partition.of_model(graph, graph.model.providers).settled(graph, offered(graph, node), set())


def _checked(graph: Graph, overrides: Mapping[str, str]) -> dict[str, str]:
    if overrides:
        nodes = [node for node in graph.walk() if not node.is_op("Constant")]
        known = dict.fromkeys([*(node.op for node in nodes), *(node.name for node in nodes)])
        for key in overrides:
            if key not in known:
                raise InspectorError(f"The override {key!r} names no node and no operator. {choices(key, known)}")
    return {key: NOWHERE if str(to).lower() == NOWHERE else provider_named(to) for key, to in overrides.items()}


@dataclass
class _Partition:
    """Of a model, or of the body of one inlined node."""

    providers: tuple[str, ...]
    # ORT does if the model has functions of its own. Else it places the rest first, and the parts do not see that.
    inlines_first: bool
    inlined: dict[Hashable, tuple[str | None, Reason] | None]  # layers repeat, and each expansion takes a while
    given: Mapping[str, Source] = field(default_factory=dict)  # of a body's inputs
    shapes: set[str] = field(default_factory=set, init=False)  # the tensors that come from shapes on the host

    @staticmethod
    def of_model(graph: Graph, providers: tuple[str, ...]) -> "_Partition":
        return _Partition(providers, bool(graph.model.functions), {})

    def placed(self, graph: Graph, forced: Mapping[str, str]) -> Graph:
        graph = graph.with_providers(self.providers)
        return graph.with_nodes(node for scope in graph.scopes() for node in self._in_scope(graph, scope, forced))

    def _in_scope(self, graph: Graph, scope: str, forced: Mapping[str, str]) -> Iterator[Node]:
        shapes = {name for name, source in self.given.items() if source == "shape" and graph.scope_of(name) == scope}
        for node in graph.order(scope):
            if not node.is_op("Constant"):
                yield self.settled(graph, offered(graph, node, forced.get(node.name) or forced.get(node.op)), shapes)
        self.shapes |= shapes

    def settled(self, graph: Graph, node: Node, shapes: set[str]) -> Node:
        """Adds its results to `shapes` if they come from shapes on the host."""
        reads_shapes = bool(shapes) and not shapes.isdisjoint(graph.reads(node))
        is_pinned = node.reason is not None and node.reason.cause == "override"
        if node.provider is None and not is_pinned and is_inlined(graph, node):
            seen = shapes if self.inlines_first else set()
            node = self._with_parts(graph, node, tuple(self._source(graph, name, seen) for name in node.inputs))
        if node.parts and self.inlines_first:
            shapes.update(name for name, is_shape in zip(node.outputs, node.parts.shapes) if is_shape)
        elif node.provider != WEBGPU or node.parts:
            shapes.update(node.outputs if reads_shapes else ())
        elif reads_shapes and not is_pinned and self._is_cheap_on_host(graph, node, shapes):
            shapes.update(node.outputs)
            return node.but(provider=CPU, reason=_SHAPE_ARITHMETIC)
        elif self.providers[0] == WEBGPU:
            shapes.update(name for name in node.outputs if memory_written(node, name) == "host")
        return node

    def _is_cheap_on_host(self, graph: Graph, node: Node, shapes: set[str]) -> bool:
        for slot, name in enumerate(node.inputs):
            element, source = graph.dtype(name), self._source(graph, name, shapes)
            if source is None or (element and element.is_floating and element.bits < 32):
                return False
            if source == "shape" and memory_read(node, slot) == "host":
                return False
        return True

    def _source(self, graph: Graph, tensor: str, shapes: set[str]) -> Source:
        if tensor in self.given or not tensor:
            return self.given[tensor] if tensor else "free"
        constant = graph.constant(tensor)
        if graph.is_input(tensor) or (constant is not None and constant.size <= _LARGEST_SHAPE_CONSTANT):
            return "free"
        return "shape" if tensor in shapes else None

    def _with_parts(self, graph: Graph, node: Node, sources: tuple[Source, ...]) -> Node:
        """It counts as on the provider of most of its parts."""
        tensors = node.inputs + node.outputs
        wiring = tuple(tensors.index(name) if name else None for name in tensors)
        key = computation(graph, node), tuple(map(graph.type, node.inputs)), wiring, sources
        if key not in self.inlined:
            self.inlined[key] = self._inlined(graph, node, sources)
        found = self.inlined[key]
        return node.but(provider=found[0], reason=found[1]) if found else node

    def _inlined(self, graph: Graph, node: Node, sources: tuple[Source, ...]) -> tuple[str | None, Reason] | None:
        inner = replace(self, given=dict(zip(node.inputs, sources)))
        try:
            body = inner.placed(as_inlined(graph, node), {})
        except InspectorError:  # running it will say why
            return None
        tensors, makers = node.inputs + node.outputs, [body.producer(name) for name in node.outputs]
        parts = Parts(
            sources,
            tuple(frozenset(wanted_in(body, name)) for name in tensors),
            tuple(
                memory_written(maker, name) if maker and maker.constant is None else None
                for name, maker in zip(node.outputs, makers)
            ),
            tuple(name in inner.shapes for name in node.outputs),
            tuple((copy.tensor, copy.to) for copy in copies(body) if copy.tensor not in tensors),
        )
        tally = Counter(part.provider for part in body.walk() if not part.is_op("Constant")).most_common()
        split = " and ".join(f"{size:,} on {provider_of(provider).label}" for provider, size in tally)
        text = "ORT puts the nodes of its function in its place" + (f": {split}" if split else "")
        return tally[0][0] if tally else None, Reason("inlined", text, parts)

"""Builds a model in which some sites are the original's, and the others stay as they were converted."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from enum import IntEnum
from functools import cache
from itertools import count

import onnx

from inspector.backends.numpy import Numpy
from inspector.graph.core import Graph, Model, Patch
from inspector.graph.nodes import MAIN, Initializer, Node
from inspector.graph.tensors import Tensor
from inspector.graph.types import FLOAT, FLOAT16, Array, ElementType, TensorType
from inspector.graph.writing import copy_fields
from inspector.operators.operator import operator_of
from inspector.precision.forms import Form, fixed_value, is_carrier
from inspector.precision.sites import Pairing, Site
from inspector.precision.weights import Stored, stored_constants, weights_of


class Depth(IntEnum):
    """How much of a site is restored."""

    ARITHMETIC = 1  # its weights stay as they are stored
    WHOLE = 2


Restored = Mapping[Site, Depth]


class Mixer:
    """What it makes for a site has the same names every time, so that two mixtures differ only where they must."""

    def __init__(self, pairing: Pairing, numpy: Numpy) -> None:
        self.pairing, self._old, self._new = pairing, pairing.original, pairing.converted
        self.stored = cache(lambda site: stored_constants(pairing, site, numpy))
        self._start = replace(self._new, model=_model_for_both(self._old.model, self._new.model))
        self._indices, self._names, self._taken = count(self._new.next_index), dict[str, str](), set[str]()
        self._nodes: dict[object, Node] = {}
        self._weights: dict[str, Initializer] = {}
        self._types: dict[str, TensorType] = {}
        given = (form for form in pairing.forms.values() if form.origin not in pairing.writers)
        self._forms: dict[str, list[Form]] = {form.origin: [form] for form in given}
        for form in (form for site in pairing.sites for form in site.exits):
            self._forms.setdefault(form.origin, []).append(form)

    def depths(self, site: Site) -> list[Depth]:
        """Those that differ for this site."""
        weights = weights_of(self.pairing, site)
        if weights and (self.is_packed(site) or self.stored(site).keys() >= set(weights)):
            return list(Depth)
        return [Depth.WHOLE]

    def is_packed(self, site: Site) -> bool:
        return any(operator_of(node).packed_bits for node in site.news)

    def mixed(self, restored: Restored, skips_casts: bool = True) -> Graph:
        """With `skips_casts`, a restored node reads a float from before it was narrowed, if the model has that."""
        writers: dict[str, Node] = {}
        for site in (site for site in self.pairing.sites if site in restored):
            reads = {name: self._source(name, restored, skips_casts, writers) for name in self._sources(site)}
            is_own = restored[site] == Depth.ARITHMETIC and self.is_packed(site)
            for node in self._widened(site, reads) if is_own else self._originals(site, restored[site], reads):
                writers.update(dict.fromkeys(self._owned(node, site), node))
            for form in (form for form in site.exits if form.tensor != self._wide(form.origin)):
                writers[form.tensor] = self._made(
                    form.narrowing(self._wide(form.origin), self._named(form.tensor, "to"))
                )
        return self._assembled(writers)

    # Names

    def _named(self, base: str, role: str) -> str:
        wanted = f"{base}/{role}"
        if wanted not in self._names:
            name = self._new.unused_name(wanted)
            while name in self._taken or name in self._old.nodes:
                name = self._new.unused_name(f"{name}_")
            self._names[wanted] = name
            self._taken.add(name)
        return self._names[wanted]

    def _wide(self, origin: str) -> str:
        """The tensor that holds it in the original's type."""
        if own := next((form for form in self._forms.get(origin, ()) if form.is_wide), None):
            return own.tensor
        name = self._named(origin, "wide")
        self._types[name] = self._old.type(origin)
        return name

    def _made(self, node: Node) -> Node:
        key = node.name, node.op, node.inputs, node.outputs, node.written
        if key not in self._nodes:
            self._nodes[key] = node.but(index=next(self._indices), provider=None, reason=None)
        return self._nodes[key]

    def _owned(self, node: Node, site: Site) -> Iterator[str]:
        """A node with several results may also write one that belongs to another site."""
        others = {self._wide(name) for old in site.olds for name in old.outputs if name in self._forms}
        others -= {self._wide(name) for name in site.results}
        return (name for name in node.outputs if name and name not in others)

    # The restored nodes

    def _sources(self, site: Site) -> list[str]:
        return [*site.sources, *(form.origin for form in site.entries)]

    def _source(self, origin: str, restored: Restored, skips_casts: bool, writers: dict[str, Node]) -> str:
        if self.pairing.writers.get(origin) in restored:
            return self._wide(origin)
        form = next((each for each in self._forms[origin] if each.is_wide), self._forms[origin][0])
        if skips_casts and (uncast := self._before_casts(form)):
            return uncast
        if not form.is_wide:
            writers[self._wide(origin)] = self._made(form.widening(self._wide(origin), self._named(origin, "widen")))
        return self._wide(origin)

    def _before_casts(self, form: Form) -> str | None:
        found, tensor = None, form.tensor
        while (node := self._new.producer(tensor)) and node.is_op("Cast") and is_carrier(self._new, node):
            tensor = node.inputs[0]
            if (source := self.pairing.forms.get(tensor)) is None or source.origin != form.origin:
                break
            found = tensor if source.is_wide else found
        return found

    def _originals(self, site: Site, depth: Depth, reads: Mapping[str, str]) -> Iterator[Node]:
        names = dict(reads)
        for weight in weights_of(self.pairing, site) if depth == Depth.ARITHMETIC else ():
            *steps, names[weight] = self._unstored(weight, self.stored(site)[weight])
            yield from steps
        for node in site.olds:
            for name in (name for name in node.inputs if name in self._old.initializers and name not in names):
                names[name] = self._original_weight(name)
            inputs = tuple(name and (names.get(name) or self._wide(name)) for name in node.inputs)
            outputs = tuple(name and self._wide(name) for name in node.outputs)
            if node.is_op("Cast") and self._old.dtype(node.inputs[0]) == node.attrs["to"]:  # exporters leave such
                node = Node(node.name, "Identity", node.inputs, node.outputs, scope=node.scope)
            yield self._made(node.but(inputs=inputs, outputs=outputs, scope=self.pairing.scopes[node.scope]))

    def _original_weight(self, name: str) -> str:
        weight = self._old.initializers[name]
        if name in self._new.initializers and self._new.initializers[name].tensor == weight.tensor:
            return name
        return self._constant(self._named(name, "original"), weight.tensor)

    def _constant(self, name: str, value: Tensor | Array) -> str:
        if name not in self._weights:
            tensor = value if isinstance(value, Tensor) else Tensor.of(value)
            self._weights[name], self._types[name] = Initializer(name, tensor, MAIN, next(self._indices)), tensor.type
        return name

    def _unstored(self, weight: str, stored: Stored) -> list:
        """The nodes that make a wide weight of its stored form, and last the name of their result."""
        wide = self._old.dtype(weight) or FLOAT
        nodes = [] if self._new.dtype(stored.tensor) == wide else [self._cast(stored.tensor, wide)]
        last = nodes[-1].outputs[0] if nodes else stored.tensor
        for op, operand in [("Sub", stored.zero_point), ("Mul", stored.scale)]:
            if operand and (held := fixed_value(self._new, operand)):
                spread = self._named(stored.tensor, f"{op}/operand")
                self._constant(spread, held.array.astype(wide.dtype).reshape(stored.shape))
                nodes.append(self._step(op, (last, spread), stored.tensor, wide, {}))
                last = nodes[-1].outputs[0]
        return [*nodes, last]

    def _cast(self, tensor: str, to: ElementType) -> Node:
        return self._step("Cast", (tensor,), tensor, to, {"to": to})

    def _step(self, op: str, inputs: tuple[str, ...], base: str, element: ElementType, attrs: dict) -> Node:
        result = self._named(base, f"{op}/output")
        self._types[result] = replace(self._new.type(base), element=element)
        scope = self._new.scope_of(base) or MAIN
        return self._made(Node(self._named(base, op), op, inputs, (result,), attrs, scope=scope))

    def _widened(self, site: Site, reads: Mapping[str, str]) -> Iterator[Node]:
        """Packed weights are of use only to the converted nodes. So those stay, in float and without liberties."""
        names = {form.tensor: reads[form.origin] for form in site.entries}
        forms = {name: form for node in site.news for name in node.outputs if (form := self.pairing.forms.get(name))}
        for node in site.news:
            if node.outputs[0] in forms and is_carrier(self._new, node) and node.inputs[0] in forms:
                continue
            if node.constant is not None or not any(name in names for name in node.inputs):
                continue
            for name in (name for name in node.inputs if name not in names and self._new.dtype(name) == FLOAT16):
                yield (cast := self._cast(name, FLOAT))
                names[name] = cast.outputs[0]
            for name in filter(None, node.outputs):
                names[name] = self._wide(forms[name].origin) if name in forms else self._widened_name(name)
            attrs = {key: value for key, value in node.attrs.items() if key != "accuracy_level"}
            attrs |= {"to": FLOAT} if attrs.get("to") == FLOAT16 else {}
            inputs, outputs = (tuple(map(names.get, each, each)) for each in (node.inputs, node.outputs))
            yield self._made(replace(node, inputs=inputs, outputs=outputs, attrs=attrs))

    def _widened_name(self, tensor: str) -> str:
        name, known = self._named(tensor, "widened"), self._new.type(tensor)
        self._types[name] = replace(known, element=FLOAT) if known.element == FLOAT16 else known
        return name

    # The graph

    def _assembled(self, writers: Mapping[str, Node]) -> Graph:
        new, live, read = self._new, dict[Node, None](), set[str]()
        pending = list(new.outputs)
        while pending:
            if (tensor := pending.pop()) and tensor not in read:
                read.add(tensor)
                if (node := writers.get(tensor) or new.producer(tensor)) and node not in live:
                    live[node] = None
                    pending += [*node.inputs, *(n for scope in node.subgraphs for n in new.model.bodies[scope].outputs)]
        kept = {node.name for node in live if new.nodes.get(node.name) is node}
        nodes: dict[str, Node | None] = dict.fromkeys(name for name in new.nodes if name not in kept)
        for node in live:
            is_new = new.nodes.get(node.name) is not node
            # Another node may have taken over one of its results, or its name.
            outputs = tuple(n if writers.get(n, node) is node else self._named(n, "unused") for n in node.outputs)
            name = self._named(node.name, "restored") if is_new and node.name in kept else node.name
            if (name, outputs) != (node.name, node.outputs):
                nodes[name] = self._made(node.but(name=name, outputs=outputs))
            elif is_new:
                nodes[name] = node
        weights: dict[str, Initializer | None] = {n: weight for n, weight in self._weights.items() if n in read}
        weights |= dict.fromkeys(name for name in new.initializers if name not in read and not new.is_input(name))
        types = {name: known for name, known in self._types.items() if name in read}
        return self._start.patched(Patch(nodes, weights, types))


def _model_for_both(old: Model, new: Model) -> Model:
    if old.opsets.keys() <= new.opsets.keys() and old.functions <= new.functions and new.proto.ir_version >= 4:
        return new
    proto, opsets = onnx.ModelProto(), {**old.opsets, **new.opsets}
    copy_fields(proto, new.proto, but={"opset_import"})
    proto.ir_version = max(4, old.proto.ir_version, new.proto.ir_version)
    proto.opset_import.extend(onnx.helper.make_opsetid(*entry) for entry in opsets.items())
    proto.functions.extend(each for each in old.proto.functions if (each.domain, each.name) not in new.functions)
    return replace(new, proto=proto, opsets=opsets)

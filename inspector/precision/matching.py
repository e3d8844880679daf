"""Finds which tensors of a converted model stand for which of its original: by name, and else by value."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from inspector.backends.numpy import Numpy
from inspector.errors import CannotRunError, InspectorError
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.interface import named_inputs, named_outputs
from inspector.graph.nodes import MAIN, Node
from inspector.graph.types import Value
from inspector.inputs.given import as_taken_by
from inspector.inputs.reading import required_inputs
from inspector.numerics.noise import is_numeric
from inspector.operators.operator import operator_of
from inspector.precision.closeness import closeness, relative_error
from inspector.precision.forms import Form, form_of, is_carrier, variable_tensors
from inspector.precision.narrowness import is_float
from inspector.wording import listed, quoted

_NEAR = 0.25  # a relative error; unrelated tensors have 1 or more
_CLEARLY_NEARER = 4  # times
_FARTHEST = 4  # nodes of the original that one result may stand for


class Matching:
    """`forms` go by the converted model's tensors, and `scopes` lead from the original's to the converted one's."""

    def __init__(self, original: Graph, converted: Graph) -> None:
        self.original, self.converted = original, converted
        self.forms: dict[str, Form] = {}
        self.scopes = {MAIN: MAIN}
        self.flows: dict[Node, Node] = {}  # each If, Loop or Scan of the converted model, to its twin
        self.given: set[str] = set()  # the origins that no restorable node writes: inputs, and results of those
        self.demanded: list[str] = []  # the converted tensors that leave a graph, or enter such a node
        self._variable = variable_tensors(original)
        self._made = variable_tensors(converted)
        self._match_interface()
        self._pinned = set(self.forms)

    def by_names(self) -> None:
        old, new = self.original, self.converted
        known = {
            (self.scopes.get(old.scope_of(key) or MAIN), _written(old, key)): key for key in self._variable - self.given
        }
        for tensor in self._made - self.forms.keys():
            if origin := known.get((new.scope_of(tensor), _written(new, tensor))):
                self._add(tensor, origin)
        self.spread()

    def forget_names(self) -> None:
        self.forms = {tensor: form for tensor, form in self.forms.items() if tensor in self._pinned}
        self.spread()

    def spread(self) -> None:
        """Along Casts and pairs of quantisation. Those behind an input belong to its readers, and are passed over."""
        graph = self.converted
        origins = {tensor: form.origin for tensor, form in self.forms.items() if form.origin not in self.given}
        carriers = [node for node in graph.walk() if is_carrier(graph, node) and node.inputs[0] in self._made]
        for node in reversed(carriers):
            if node.outputs[0] in origins and node.inputs[0] not in self.forms:
                origins.setdefault(node.inputs[0], origins[node.outputs[0]])
        for node in carriers:
            if node.inputs[0] in origins:
                origins.setdefault(node.outputs[0], origins[node.inputs[0]])
        written = {node.outputs[0] for node in carriers}
        for tensor in origins.keys() - self.forms.keys():
            if is_float(graph.dtype(tensor)) or tensor not in written:  # codes between a pair are only on their way
                self._add(tensor, origins[tensor])

    @property
    def has_gaps(self) -> bool:
        """On both sides, some float is left without a partner."""
        origins = {form.origin for form in self.forms.values()}
        olds = (name for node in self.original.order() for name in node.outputs if name in self._variable - origins)
        news = (name for node in self.converted.order() for name in node.outputs if self._is_open(node, name))
        return any(is_float(self.original.dtype(name)) for name in olds) and any(news)

    def by_values(self, inputs: Mapping[str, Value], numpy: Numpy) -> None:
        """Each node runs on the original's values wherever those are known, so no error builds up to mislead."""
        old, new = self.original, self.converted
        expected = as_taken_by(old, inputs)
        numpy.interpreter(old).run(old.order(), expected)
        interpreter, values = numpy.interpreter(new), dict[str, Value]()
        for fed in (each for each in self.forms.values() if each.origin in inputs):
            values[fed.tensor] = fed.encoded(expected[fed.origin], interpreter)
        taken = {form.origin for form in self.forms.values()}
        sources = defaultdict[str, frozenset[str]](frozenset)  # the nearest origins that each tensor is made of
        sources.update((tensor, frozenset([form.origin])) for tensor, form in self.forms.items())

        def candidates(origins: frozenset[str]) -> dict[str, Value]:
            return {name: expected[name] for name in self._reached_from(origins, taken) if name in expected}

        for node in new.order():
            for tensor in (name for name in node.inputs if name in values and self._awaits_reader(name, node)):
                if form := self._match_by_reader(node, tensor, values[tensor], candidates(sources[tensor])):
                    taken.add(form.origin)
                    sources[tensor] = frozenset([form.origin])
                    values[tensor] = form.encoded(expected[form.origin], interpreter)
            reads = frozenset[str]().union(*(sources[name] for name in new.reads(node)))
            for tensor, value in interpreter.results(node, values).items():
                if tensor in self._made and tensor not in self.forms:
                    self._match_result(node, tensor, value, candidates(reads), numpy)
                if (form := self.forms.get(tensor)) and form.origin in expected:
                    taken.add(form.origin)
                    sources[tensor], values[tensor] = frozenset([form.origin]), value
                    if np.shape(on_host(value)) == np.shape(on_host(expected[form.origin])):
                        values[tensor] = form.encoded(expected[form.origin], interpreter)
                else:
                    sources[tensor], values[tensor] = reads, value
        self._move_past_folded_nodes(expected, taken, numpy)
        self.spread()

    def _match_result(
        self, node: Node, tensor: str, value: Value, candidates: Mapping[str, Value], numpy: Numpy
    ) -> None:
        old, new = self.original, self.converted
        if is_carrier(new, node) and (source := self._carried_form(tensor)):
            if source.origin not in self.given and is_float(new.dtype(tensor)):
                self._add(tensor, source.origin)
            return
        scored = []
        for origin, expected in candidates.items():
            form, maker = form_of(old, origin, new, tensor), old.producer(origin)
            if form and maker and np.shape(on_host(value)) == np.shape(on_host(expected)):
                error = relative_error(on_host(expected), form.decoded(value, numpy.interpreter(new)))
                is_twin = _do_the_same(maker, node) and self._reads_alike(maker, node)
                if is_twin or (error < _NEAR and is_numeric(on_host(expected)) and is_float(form.wide)):
                    scored.append((error >= _NEAR, not is_twin, error, maker.index, origin))
        if scored:
            self._add(tensor, min(scored)[-1])

    def _awaits_reader(self, tensor: str, reader: Node) -> bool:
        new, maker = self.converted, self.converted.producer(tensor)
        if not maker or maker.is_op("Cast") or is_carrier(new, reader):
            return False
        return is_float(new.dtype(tensor)) and self._is_open(maker, tensor)

    def _match_by_reader(self, reader: Node, tensor: str, value: Value, candidates: Mapping[str, Value]) -> Form | None:
        """A result that is far off, after the steps of an integer product, is known by what reads it."""
        fitting = [
            origin
            for origin, expected in candidates.items()
            if np.shape(on_host(expected)) == np.shape(on_host(value))
            if any(_do_the_same(each, reader) for each in self.original.readers(origin))
        ]
        if fitting:
            self._add(tensor, max(fitting, key=lambda name: closeness("", candidates[name], on_host(value)).cosine))
        return self.forms.get(tensor)

    def _move_past_folded_nodes(self, expected: Mapping[str, Value], taken: set[str], numpy: Numpy) -> None:
        """A quantiser drops a Relu or a Clip, and lets the range of its pair do that work."""
        old, new, moved = self.original, self.converted, {}
        for form in self.forms.values():
            path, readers = self._carriers_to(form.tensor), old.readers(form.origin)
            if len(path) < 2 or len(readers) != 1 or form.origin not in expected or old.is_output(form.origin):
                continue
            later = readers[0].outputs[0]
            if later in expected and later not in taken and (root := self.forms.get(path[0].inputs[0])):
                interpreter = numpy.interpreter(new)
                values = {root.tensor: root.encoded(expected[form.origin], interpreter)}
                interpreter.run(path, values)
                own, other = (relative_error(expected[name], values[form.tensor]) for name in (form.origin, later))
                if _CLEARLY_NEARER * other < own:
                    moved[form.origin] = later
        for form in [form for form in self.forms.values() if form.origin in moved]:
            self._add(form.tensor, moved[form.origin])

    def _carriers_to(self, tensor: str) -> list[Node]:
        path: list[Node] = []
        while (node := self.converted.producer(tensor)) and is_carrier(self.converted, node):
            path.insert(0, node)
            tensor = node.inputs[0]
        return path

    def _carried_form(self, tensor: str) -> Form | None:
        """That of the tensor itself, or of the nearest one that it is carried from."""
        sources = [tensor, *(node.inputs[0] for node in reversed(self._carriers_to(tensor)))]
        return next(filter(None, map(self.forms.get, sources)), None)

    def _reads_alike(self, old: Node, new: Node) -> bool:
        """Once Casts, pairs and what was folded into them are passed over."""
        forms = [self._carried_form(name) for name in new.inputs if name in self._made]
        wanted = [name for name in old.inputs if name in self._variable]
        return len(forms) == len(wanted) and all(
            form and (form.origin == name or (self._sole_source(name) == form.origin and not self._has_form(name)))
            for form, name in zip(forms, wanted)
        )

    def _sole_source(self, origin: str) -> str | None:
        maker = self.original.producer(origin)
        sources = [name for name in maker.inputs if name in self._variable] if maker else []
        return sources[0] if len(sources) == 1 else None

    def _has_form(self, origin: str) -> bool:
        return any(form.origin == origin for form in self.forms.values())

    def _reached_from(self, sources: frozenset[str], taken: set[str]) -> Iterator[str]:
        """The free tensors that the original makes of these, and of nothing else."""
        graph, known, fresh = self.original, set(sources), set(sources)
        for _ in range(_FARTHEST):
            readers = {reader for name in fresh for reader in graph.readers(name) if reader.scope == MAIN}
            ready = [node for node in readers if known.issuperset(self._variable.intersection(node.inputs))]
            fresh = {name for node in ready for name in node.outputs if name} - known - taken
            known |= fresh
            yield from sorted(fresh)

    def _is_open(self, node: Node, tensor: str) -> bool:
        return tensor in self._made and tensor not in self.forms and not is_carrier(self.converted, node)

    def _add(self, tensor: str, origin: str) -> bool:
        if form := form_of(self.original, origin, self.converted, tensor):
            self.forms[tensor] = form
        return form is not None

    # What both models must share

    def _match_interface(self) -> None:
        old, new = self.original, self.converted
        olds, news = named_inputs(old), named_inputs(new)
        for graph, names, others, whose in [(old, olds, news, "original"), (new, news, olds, "converted model")]:
            if lone := [name for name, key in names.items() if key in required_inputs(graph) and name not in others]:
                raise CannotRunError(f"Only the {whose} takes {listed(lone)}. Give both models the same inputs.")
        self._pin([(olds[name], key) for name, key in news.items() if key not in new.initializers], are_given=True)
        self._match_flows(MAIN)
        self._demand([(origin, tensor) for tensor, origin in paired_outputs(old, new).items()])

    def _match_flows(self, scope: str) -> None:
        old, new = self.original, self.converted
        olds, news = ([n for n in g.order(s) if n.subgraphs] for g, s in [(old, scope), (new, self.scopes[scope])])
        named = {node.written_name: node for node in news}
        if len(named) == len(news) and named.keys() == {node.written_name for node in olds}:
            news = [named[node.written_name] for node in olds]
        if [_outline(old, node) for node in olds] != [_outline(new, node) for node in news]:
            raise CannotRunError("The two models differ in their Ifs, Loops or Scans. Convert this very original.")
        for twin, node in zip(olds, news):
            self.flows[node] = twin
            for attribute in (name for name, value in twin.attrs.items() if hasattr(value, "scope")):
                inner = twin.attrs[attribute].scope
                self.scopes[inner] = node.attrs[attribute].scope
                bodies = old.model.bodies[inner], new.model.bodies[self.scopes[inner]]
                self._pin(list(zip(bodies[0].inputs, bodies[1].inputs)), are_given=True)
                self._match_flows(inner)
                self.demanded += bodies[1].outputs
            self._pin(list(zip(twin.outputs, node.outputs)), are_given=True)
            self.demanded += filter(None, node.inputs)

    def _demand(self, pairs: list[tuple[str, str]]) -> None:
        self.demanded += (tensor for _, tensor in pairs)
        self._pin([(origin, tensor) for origin, tensor in pairs if origin not in self.given], are_given=False)

    def _pin(self, pairs: list[tuple[str, str]], are_given: bool) -> None:
        for origin, tensor in (pair for pair in pairs if all(pair) and pair[1] not in self.forms):
            if not self._add(tensor, origin):
                types = f"{self.original.type(origin)} in the original, and {self.converted.type(tensor)}"
                raise CannotRunError(f"{quoted(origin)} is {types} in the converted model. Give both one kind of type.")
            if are_given:
                self.given.add(origin)


def paired_outputs(original: Graph, converted: Graph) -> dict[str, str]:
    """From the converted model's to the original's: by name, or in order if all are renamed."""
    olds, news = named_outputs(original), named_outputs(converted)
    if olds.keys() <= news.keys():
        return {news[name]: key for name, key in olds.items()}
    if len(olds) == len(news) and all(a == b or a not in news for a, b in zip(olds, news)):
        return dict(zip(news.values(), olds.values()))
    missing = listed(name for name in olds if name not in news)
    raise InspectorError(f"The converted model lacks the output {missing}. Give the model that it was made from.")


def _do_the_same(old: Node, new: Node) -> bool:
    """The name of an operator for codes or packed weights holds that of the plain one."""
    operator = operator_of(new)
    is_narrow = operator.quantises or operator.packed_bits
    return old.op == new.op or bool(
        is_narrow and (old.op in new.op or (operator.multiplies and operator_of(old).multiplies))
    )


def _outline(graph: Graph, node: Node) -> tuple[str, int, list[tuple[int, int]]]:
    bodies = (graph.model.bodies[scope] for scope in node.subgraphs)
    return node.op, len(node.outputs), sorted((len(body.inputs), len(body.outputs)) for body in bodies)


def _written(graph: Graph, tensor: str) -> str:
    return graph.model.written_names.get(tensor, tensor)

"""Runs each converted site alone, on the original's values. Its own error there says what is worth trying."""

from collections import ChainMap, Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np

from inspector.backends.runtime import Runtime
from inspector.errors import CannotRunError, NodeFailedError
from inspector.evaluation.interpreter import Interpreter, Values
from inspector.evaluation.runs import Trips
from inspector.evaluation.values import on_host
from inspector.graph.extraction import submodel
from inspector.graph.nodes import MAIN, Node
from inspector.graph.types import ElementType, Value
from inspector.graph.writing import serialised
from inspector.inputs.given import as_taken_by
from inspector.numerics.noise import is_numeric
from inspector.placement.providers import CPU
from inspector.precision.bench import Bench
from inspector.precision.closeness import LOST, is_lost, peak_of, relative_error, with_masks_clamped
from inspector.precision.forms import Form, computed, fixed_value, results_of
from inspector.precision.mixing import Depth, Mixer
from inspector.precision.narrowness import is_float
from inspector.precision.sites import Pairing, Site
from inspector.precision.weights import weights_of
from inspector.progress import tracked

_MOST_TRIPS = 8  # of a site in a loop
_SUSPICION_OF_A_LOST_CONSTANT = 3e-3  # above the rounding of float16


@dataclass(frozen=True, eq=False)
class Visit:
    """One run of a site in the original."""

    site: Site
    values: Mapping[str, Value]  # what it read and wrote there
    old: Interpreter
    new: Interpreter

    def entries(self) -> dict[str, Value]:
        return {form.tensor: form.encoded(self.entering(form), self.new) for form in self.site.entries}

    def entering(self, form: Form) -> Value:
        value = self.values[form.origin]
        is_narrower = (
            is_numeric(value) and form.element and is_float(form.element) and form.element.bits < 8 * value.itemsize
        )
        return with_masks_clamped(value, form.element) if form.element and is_narrower else value

    def converted(self) -> dict[str, Value]:
        """All that the converted nodes read and write, given the original's inputs."""
        values = self.entries()
        self.new.run(self.site.news, values)
        return values

    def results(self, converted: Mapping[str, Value]) -> list[tuple[str, Value]]:
        """Each exit in the original's type, with its origin."""
        return [(form.origin, form.decoded(converted[form.tensor], self.new)) for form in self.site.exits]

    def error(self, results: Iterable[tuple[str, Value]]) -> float:
        return max(relative_error(self.values[origin], value) for origin, value in results)

    def error_with(self, changes: Mapping[str, Value]) -> float:
        return self.error(self.results_with(changes).items())

    def results_with(self, changes: Mapping[str, Value]) -> dict[str, Value]:
        """Of the original's nodes, if these inputs or constants take the place of their own."""
        nodes = [node for node in self.site.olds if node.outputs[0] not in changes]
        given = {**{name: self.values[name] for name in self.site.sources}, **changes}
        return results_of(self.old, nodes, given, self.site.results)


@dataclass
class Own:
    """What a site loses by itself, at worst."""

    error: float = 0.0
    of_weights: float = 0.0  # if only they stay narrow
    fill: float = 0.0  # its largest value, as a share of the largest that its narrow float holds
    has_lost_constant: bool = False  # such as an epsilon, which may ruin a few elements and hardly show in `error`
    lost_inputs: set[str] = field(default_factory=set)  # origins out of the range of the type in which it reads them

    @property
    def suspicion(self) -> float:
        return max(self.error, _SUSPICION_OF_A_LOST_CONSTANT * self.has_lost_constant)


@dataclass(kw_only=True)
class _Visiting(Interpreter):
    after: Mapping[Node, Sequence[Site]]
    see: Callable[[Site, Values], None]

    def results(self, node: Node, values: Values, trips: Trips = ()) -> dict[str, Value]:
        found = super().results(node, values, trips)
        for site in self.after.get(node, ()):
            self.see(site, ChainMap(found, values))
        return found


def visit(pairing: Pairing, sites: Iterable[Site], bench: Bench, sample: int, see: Callable[[Visit], None]) -> None:
    """One run of the original. A value goes once no node and no site needs it."""
    graph, after, visits = pairing.original, dict[Node, list[Site]](), Counter[Site]()
    positions = {node: position for position, node in enumerate(graph.walk())}
    last = {name: node for node in graph.order() for name in (*node.outputs, *graph.reads(node))}
    for site in sites:
        after.setdefault(end := max(site.olds, key=positions.__getitem__), []).append(site)
        for name in _tensors(site):
            last[name] = max(last.get(name, end), graph.lifted(end, MAIN), key=positions.__getitem__)
    old, new = bench.numpy.interpreter(graph), bench.numpy.interpreter(pairing.converted)

    def visited(site: Site, values: Values) -> None:
        visits[site] += 1
        if visits[site] <= _MOST_TRIPS:
            see(Visit(site, {name: on_host(old.read(name, values)) for name in _tensors(site)}, old, new))

    spent: dict[Node, list[str]] = {}
    for name, node in last.items():
        spent.setdefault(node, []).append(name)
    walker = _Visiting(graph, CPU, bench.numpy.fallback, after=after, see=visited)
    values = as_taken_by(graph, bench.inputs(sample))
    for node in tracked(graph.order(), "node"):
        values.update(walker.results(node, values))
        for name in spent.get(node, ()):
            values.pop(name, None)


def _tensors(site: Site) -> list[str]:
    return [*site.sources, *site.results, *(form.origin for form in site.entries)]


def survey(mixer: Mixer, bench: Bench, samples: Sequence[int], with_weights: bool = False) -> dict[Site, Own]:
    """A site that no sample reaches is left out."""
    pairing, owns, kept = mixer.pairing, dict[Site, Own](), list[Visit]()

    def see(found: Visit) -> None:
        if not any(np.size(found.values[name]) for name in found.site.results if found.values[name] is not None):
            return
        if found.site not in owns:
            owns[found.site] = Own(has_lost_constant=_has_lost_constant(mixer, found))
        own = owns[found.site]
        try:
            converted = found.converted()
            error = found.error(found.results(converted))
            own.lost_inputs.update(_out_of_range(found, converted, error >= LOST))
        except NodeFailedError:
            error = float("inf")
        own.error = max(own.error, error)
        if with_weights:
            own.fill = max(own.fill, _fill(found))
            own.of_weights = max(own.of_weights, _error_of_weights(mixer, found, error))
        if bench.runtime and sample == samples[0] and found.site.lead.scope == MAIN:
            kept.append(found)

    for sample in samples:
        visit(pairing, pairing.changed, bench, sample, see)
    bench.runs += 2
    if bench.runtime and kept:
        bench.runs += 1
        with suppress(CannotRunError):  # it only orders what is tried, which numpy's errors do too
            for site, error in _in_session(pairing, bench.runtime, kept).items():
                owns[site].error = max(owns[site].error, error)
    return owns


def _fill(found: Visit) -> float:
    """Masks do not count, as no input makes them larger."""
    shares = [0.0]
    for form in (*found.site.entries, *found.site.exits):
        if (
            form.element
            and is_float(form.element)
            and not form.is_wide
            and is_numeric(value := found.values[form.origin])
        ):
            shares.append(peak_of(value) / float(ml_dtypes.finfo(form.element.dtype).max))
    return max(shares)


def _has_lost_constant(mixer: Mixer, found: Visit) -> bool:
    site, original = found.site, mixer.pairing.original
    scalars = {
        name for node in site.olds for name in node.inputs if (held := fixed_value(original, name)) and held.size == 1
    }
    for name in scalars.intersection(mixer.stored(site) if scalars else ()):
        old = computed(found.old, name)
        if is_lost(old, mixer.stored(site)[name].value(found.new, ElementType.of(old.dtype))).any():
            return True
    return False


def _out_of_range(found: Visit, converted: Mapping[str, Value], is_ruined: bool) -> Iterable[str]:
    """Some values underflow in most tensors, so that counts only where the result is ruined."""
    for form in (form for form in found.site.entries if not form.is_wide and is_float(form.element)):
        old, new = found.values[form.origin], converted[form.tensor]
        if is_numeric(old):
            lost = (np.isinf(new) | (found.entering(form) != old)) & np.isfinite(old)
            yield from [form.origin] if (lost | (is_ruined & (new == 0) & (old != 0))).any() else []


def _error_of_weights(mixer: Mixer, found: Visit, whole: float) -> float:
    pairing, site = mixer.pairing, found.site
    if Depth.ARITHMETIC not in mixer.depths(site):
        return whole
    if mixer.is_packed(site):
        return min(whole, site.narrowness.own_error)
    weights = {name: held for name in weights_of(pairing, site) if (held := fixed_value(pairing.original, name))}
    stored = mixer.stored(site)
    return found.error_with({n: stored[n].value(found.new, w.element) for n, w in weights.items()})


def _in_session(pairing: Pairing, runtime: Runtime, visits: Sequence[Visit]) -> dict[Site, float]:
    """All the sites side by side in one model. A runtime may sum in float16, where our kernels do not."""
    graph, nodes, inputs = pairing.converted, dict[str, Node](), dict[str, Value]()
    visits = [each for each in visits if each.site.entries and all(map(is_numeric, each.values.values()))]
    for each in visits:
        names = {form.tensor: graph.unused_name(f"{form.tensor}/given") for form in each.site.entries}
        inputs |= {names[tensor]: value for tensor, value in each.entries().items()}
        for node in each.site.news:
            nodes.setdefault(node.name, node.but(inputs=tuple(map(names.get, node.inputs, node.inputs))))
    if not visits:
        return {}
    exits = [(form.tensor, form.tensor) for each in visits for form in each.site.exits]
    model = submodel(graph, [node for node in nodes.values() if node.constant is None], inputs, exits)
    seen = runtime.as_column().session(
        serialised(model), [{each.name: inputs[each.name] for each in model.graph.input}]
    )
    if seen.fault or seen.lack or seen.complaints:
        return {}
    return {each.site: each.error(each.results(seen.outputs[0])) for each in visits}

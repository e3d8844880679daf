"""Cuts a converted model and its original into sites: the smallest parts that do the same job in both."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import onnx

from inspector.backends.numpy import Numpy
from inspector.backends.runtime import Runtime
from inspector.errors import CannotRunError
from inspector.graph.core import Graph
from inspector.graph.flaws import schema_at
from inspector.graph.lazy import lazy
from inspector.graph.nodes import Node
from inspector.graph.types import Value
from inspector.graph.walking import needed_for
from inspector.graph.writing import to_proto
from inspector.grouping import grouped
from inspector.operators.inference import read
from inspector.operators.operator import operator_of
from inspector.operators.schemas import computation
from inspector.placement.providers import CPU
from inspector.precision.forms import Form, fixed_value, is_carrier
from inspector.precision.matching import Matching
from inspector.precision.narrowness import Narrowness, kinds_in, narrowest
from inspector.wording import printable

_MOST_MISWIRED = 1 / 3  # of the sites; beyond that, a tool has numbered its tensors afresh


@dataclass(frozen=True, eq=False)
class Site:
    """The Casts and pairs on a result belong to its writer. Those on an input or a weight belong to each reader."""

    olds: tuple[Node, ...]  # of the original, producers first
    news: tuple[Node, ...]
    sources: tuple[str, ...]  # the original's tensors that `olds` read from other sites
    results: tuple[str, ...]
    entries: tuple[Form, ...]  # what `news` read from other sites
    exits: tuple[Form, ...]
    lead: Node  # the one of `olds` that gives it its name
    new_lead: Node
    narrowness: Narrowness
    is_changed: bool

    @property
    def name(self) -> str:
        return self.lead.name

    @property
    def multiplies(self) -> bool:
        return operator_of(self.lead).multiplies


@dataclass(frozen=True, eq=False)
class Pairing:
    original: Graph  # at the converted model's opset
    converted: Graph
    sites: Sequence[Site]  # in the original's order
    forms: Mapping[str, Form]
    scopes: Mapping[str, str]

    @lazy
    def changed(self) -> list[Site]:
        return [site for site in self.sites if site.is_changed]

    @lazy
    def writers(self) -> dict[str, Site]:
        return {name: site for site in self.sites for name in site.results}

    @lazy
    def readers(self) -> dict[str, list[Site]]:
        found: dict[str, list[Site]] = {}
        for site in self.sites:
            for origin in dict.fromkeys(form.origin for form in site.entries):
                found.setdefault(origin, []).append(site)
        return found

    @lazy
    def narrowness(self) -> Narrowness:
        return narrowest(site.narrowness for site in self.sites)

    def is_widened_by(self, runtime: Runtime | None) -> bool:
        """ONNX Runtime's CPU computes most float16 nodes in float."""
        has_halves = any(Narrowness.HALF in _kinds(self.converted, site.news) for site in self.changed)
        return has_halves and runtime is not None and runtime.provider == CPU


def pair(original: Graph, converted: Graph, inputs: Mapping[str, Value], numpy: Numpy) -> Pairing:
    """`inputs` are one sample, which is run only if names do not settle it."""
    if original.model.defines_functions_otherwise(converted.model):
        raise CannotRunError("The models' own functions differ. Use onnx.inliner.inline_local_functions on both.")
    original = _at_opset_of(original, converted)
    matching = Matching(original, converted)
    matching.by_names()
    sites = _sites(matching)
    if sum(map(_is_miswired, sites)) > _MOST_MISWIRED * len(sites):
        matching.forget_names()
    if matching.has_gaps:
        matching.by_values(inputs, numpy)
        sites = _sites(matching)
    return Pairing(original, converted, sites, matching.forms, matching.scopes)


def _at_opset_of(original: Graph, converted: Graph) -> Graph:
    """Its nodes are to stand in the converted model. Quantisers often raise the opset."""
    old, new = (graph.model.opsets.get("", 0) for graph in (original, converted))
    ops = {node.op for node in original.nodes.values() if not node.domain}
    if old == new or all(_is_spelt_alike(op, old, new) for op in ops):
        return original
    try:
        lifted = read(onnx.version_converter.convert_version(to_proto(original), new))
    except (RuntimeError, ValueError, onnx.version_converter.ConvertError) as error:
        said = printable(str(error).strip().rpartition("failed: ")[2], 200)
        raise CannotRunError(f"onnx cannot bring the original from opset {old} to {new}: {said}") from error
    return replace(lifted, model=replace(lifted.model, label=original.model.label))


def _is_spelt_alike(op: str, old: int, new: int) -> bool:
    """Most versions of an operator only take more types."""
    spellings = [
        schema and ({name: str(a.default_value) for name, a in schema.attributes.items()}, len(schema.inputs))
        for schema in (schema_at("", op, old), schema_at("", op, new))
    ]
    return spellings[0] == spellings[1]


def _is_miswired(site: Site) -> bool:
    is_other_work = site.lead.op not in {node.op for node in site.news} and not site.narrowness.is_quantised
    return is_other_work or set(site.sources) != {form.origin for form in site.entries}


def _sites(matching: Matching) -> list[Site]:
    """A match that leaves a site unusable is dropped, which joins that site to its readers."""
    positions = {name: i for i, node in enumerate(matching.original.walk()) for name in node.outputs}
    for twin in matching.flows.values():  # its results come after its contents
        inner = (positions[n] for scope in twin.subgraphs for m in matching.original.walk(scope) for n in m.outputs)
        positions.update(dict.fromkeys(twin.outputs, max([positions[twin.outputs[0]], *inner])))
    while True:
        groups, entered = _groups(matching), set[str]()
        for forms in [*groups, []]:
            wanted = [form.tensor for form in forms] or matching.demanded
            entered.update(form.tensor for form in _cone(matching, wanted, forms)[1])
        exits = [[form for form in forms if form.tensor in entered] for forms in groups]
        unused = {form.origin for forms in groups for form in forms} - {form.origin for each in exits for form in each}
        origins = {form.origin for form in matching.forms.values()}
        sites = [] if unused else [_site(matching, *each, origins) for each in zip(groups, exits)]
        demanded = {form.origin for name in matching.demanded if (form := matching.forms.get(name))}
        for site in sites:
            first = min(positions.get(name, -1) for name in site.results)
            if late := {form.origin for form in site.entries if positions.get(form.origin, -1) >= first >= 0}:
                unused |= (set(site.results) - demanded) or (late - demanded - matching.given)
        if not unused:
            return sorted(sites, key=lambda site: max(positions.get(name, -1) for name in site.results))
        matching.forms = {tensor: form for tensor, form in matching.forms.items() if form.origin not in unused}


def _groups(matching: Matching) -> list[list[Form]]:
    """The forms that one node writes, in either model, belong together."""
    forms = sorted((form for form in matching.forms.values() if form.origin not in matching.given), key=str)
    leaders: dict[Node | str, Node | str] = {}

    def leader(member: Node | str) -> Node | str:
        while leaders.setdefault(member, member) != member:
            member = leaders[member]
        return member

    for form in forms:
        for maker in filter(None, [matching.original.producer(form.origin), matching.converted.producer(form.tensor)]):
            leaders[leader(maker)] = leader(form.origin)
    return [group for group in grouped(forms, lambda form: leader(form.origin)) if _has_writers(matching, group)]


def _has_writers(matching: Matching, forms: Sequence[Form]) -> bool:
    """An output may be an initializer."""
    return all(matching.original.producer(form.origin) and matching.converted.producer(form.tensor) for form in forms)


def _cone(matching: Matching, wanted: Iterable[str], own: Sequence[Form]) -> tuple[list[Node], list[Form]]:
    """The converted nodes that lead to these tensors from the forms of other sites, and those forms."""
    inside, wanted = {form.tensor for form in own}, list(wanted)

    def is_entry(tensor: str) -> bool:
        return tensor in matching.forms and tensor not in inside

    nodes = needed_for(matching.converted, wanted, is_entry)
    reads = dict.fromkeys([*(name for node in nodes for name in node.inputs), *wanted])
    return nodes, [matching.forms[name] for name in reads if is_entry(name)]


def _site(matching: Matching, forms: Sequence[Form], exits: Sequence[Form], origins: set[str]) -> Site:
    old, new, results = matching.original, matching.converted, tuple(dict.fromkeys(form.origin for form in exits))
    news, entries = _cone(matching, (form.tensor for form in exits), forms)
    olds = needed_for(old, results, lambda name: name in origins and name not in results)
    sources = dict.fromkeys(name for node in olds for name in node.inputs if name in origins and name not in results)
    new_lead = _lead(new, news, set())
    return Site(
        tuple(olds),
        tuple(news),
        tuple(sources),
        results,
        tuple(entries),
        tuple(exits),
        _lead(old, olds, {new_lead.written_name}),
        new_lead,
        narrowest(_kinds(new, news) - _kinds(old, olds)),
        _recipe(old, olds, {}) != _recipe(new, news, {form.tensor: form.origin for form in entries})
        or not all(form.is_wide for form in (*entries, *exits)),
    )


def _kinds(graph: Graph, nodes: Iterable[Node]) -> set[Narrowness]:
    return {kind for node in nodes for kind in kinds_in(graph, node)}


def _lead(graph: Graph, nodes: Sequence[Node], names: set[str]) -> Node:
    """The one that does the work."""

    def weight(node: Node) -> tuple[bool, ...]:
        operator, is_named = operator_of(node), bool(node.written_name) and node.written_name in names
        works = not is_carrier(graph, node) and not all(fixed_value(graph, name) for name in node.inputs if name)
        return operator.multiplies, is_named, works, not operator.sizes, not operator.moves or bool(operator.indices)

    return max(nodes, key=weight)


def _recipe(graph: Graph, nodes: Sequence[Node], origins: Mapping[str, str]) -> list[object]:
    """Equal for two runs of nodes that compute the same of the same."""
    working = [node for node in nodes if node.constant is None]
    inner = {name: (i, slot) for i, node in enumerate(working) for slot, name in enumerate(node.outputs) if name}

    def operand(name: str) -> object:
        return fixed_value(graph, name) or inner.get(name) or origins.get(name, name)

    return [(computation(graph, node), *map(operand, node.inputs)) for node in working]

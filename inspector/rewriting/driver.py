"""Applies what passes propose, and keeps every graph on the way."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from inspector import limits
from inspector.errors import InspectorError
from inspector.graph.attributes import normalised
from inspector.graph.collector import without_cycle_collection
from inspector.graph.core import Graph, Patch
from inspector.graph.nodes import Node, Reason
from inspector.graph.rewiring import redirect_between, redirected
from inspector.graph.types import UNKNOWN, TensorType
from inspector.operators.inference import infer_outputs
from inspector.progress import checkpoint
from inspector.rewriting.deadline import DeadlinePassed, deadline
from inspector.rewriting.proposals import Observed, Pass, Refusal, Rewrite
from inspector.rewriting.records import Step, Trace
from inspector.rewriting.rule_operators import check_operators
from inspector.source_lines import line_text, users_error, where_raised
from inspector.wording import quoted

_INHERITED = Reason("kernel", "a rewrite gave it the provider of the node that it replaces")


class PassError(InspectorError):
    """A pass raised or never ended. `trace` has the steps until then."""

    record: Trace
    trace: Any = None  # the public face of `record`


def run_passes(start: Graph, passes: Iterable[Pass]) -> Trace:
    graph, passes = start, tuple(passes)
    steps: list[Step] = []
    refusals: list[Refusal] = []
    remarks: list[str] = []
    for each in passes:
        try:
            remarks += (f"{each.name}: {remark}" for remark in check_operators(each.ops, start, graph))
            with deadline(limits.SECONDS.value) if each.is_users else without_cycle_collection():
                graph = _run_pass(graph, each, steps, refusals)
        except (Exception, DeadlinePassed, KeyboardInterrupt) as error:
            if not (each.is_users or isinstance(error, InspectorError)):
                raise
            stopped = PassError(f"The pass {each.name} stopped at step {len(steps) + 1:,}. {_cause(error, each)}")
            stopped.record = Trace(start, passes, tuple(steps), tuple(refusals), tuple(remarks), str(stopped))
            raise stopped from error
    return Trace(start, passes, tuple(steps), tuple(refusals), tuple(remarks))


def _run_pass(graph: Graph, maker: Pass, steps: list[Step], refusals: list[Refusal]) -> Graph:
    sweep = maker.sweep(graph)
    proposal = next(sweep, None)
    while proposal is not None:
        checkpoint()
        if isinstance(proposal, Refusal):
            refusals.append(replace(proposal, pass_name=maker.name, position=len(steps)))
        else:
            if isinstance(proposal, Observed):
                after, patch, source = proposal.after, proposal.patch, None
                name = f"{maker.name}:{proposal.stage}" if proposal.stage else maker.name
            else:
                (after, patch), source, name = _applied(graph, proposal, maker), proposal.source, maker.name
            kind, why, is_observed = proposal.kind, proposal.why, isinstance(proposal, Observed)
            rewritten = _rewritten(proposal) if maker.is_users and isinstance(proposal, Rewrite) else ()
            steps.append(Step(len(steps), maker, name, kind, why, graph, after, patch, source, is_observed, rewritten))
            graph = after
        try:
            proposal = sweep.send(graph)
        except StopIteration:
            break
    return graph


def _rewritten(rewrite: Rewrite) -> tuple[str, ...]:
    return tuple(old.name for old, new in rewrite.replace.items() if new and new.name == old.name)


def _applied(graph: Graph, rewrite: Rewrite, maker: Pass) -> tuple[Graph, Patch]:
    """The rule has returned by now, so no traceback leads to its line."""
    try:
        return apply(graph, rewrite)
    except Exception as error:
        if not maker.is_users:
            raise
        why = str(error) if isinstance(error, InspectorError) else f"Applying it raised {error!r:.400}."
        place = line_text(rewrite.source)
        raise InspectorError(f"Its rewrite cannot be applied. It was made at {place}. {why}") from error


def _cause(raised: BaseException, maker: Pass) -> str:
    error = users_error(raised)
    place = where_raised(error) if maker.is_users else None
    at = f" at {place}" if place else ""
    if isinstance(error, DeadlinePassed):
        cause = f"It did not end in time{f', and was{at}' if place else ''}. {limits.SECONDS.cure}"
    elif isinstance(error, KeyboardInterrupt):
        cause = f"It was interrupted{at}."
    elif isinstance(error, InspectorError):
        cause = f"It failed{at}. {error}" if place else str(error)
    else:
        cause = f"It raised {error!r:.400}{at}."
    return f"{cause} The rule is at {line_text(maker.source)}." if maker.source and not place else cause


def apply(graph: Graph, rewrite: Rewrite) -> tuple[Graph, Patch]:
    nodes = _replacements(graph, rewrite)
    readers = {reader.name: reader for tensor in rewrite.redirect for reader in graph.readers(tensor)}
    for name, reader in readers.items():
        if node := nodes.get(name, reader):
            nodes[name] = redirected(node, rewrite.redirect)
    dropped = dict.fromkeys(rewrite.drop_initializers)
    patch = Patch(nodes, dropped, types := dict(rewrite.types))  # both dicts are added to below
    after = graph.patched(patch)
    if _may_change_types(graph, rewrite):
        after = _with_new_types(graph, after, nodes, types)
    if rewrite.prune or len(graph.model.bodies) > 1:
        for dead in _left_behind(graph, after, nodes, rewrite.prune):
            nodes[dead.name] = None
            after = after.patched(Patch({dead.name: None}))
    return after, patch


def _may_change_types(graph: Graph, rewrite: Rewrite) -> bool:
    """Most rewrites only remove a node, and send its readers to a tensor of the same type."""
    if rewrite.add or rewrite.types or any(rewrite.replace.values()):
        return True
    return list(map(graph.dtype, rewrite.redirect)) != list(map(graph.dtype, rewrite.redirect.values()))


def _replacements(graph: Graph, rewrite: Rewrite) -> dict[str, Node | None]:
    nodes: dict[str, Node | None] = {}
    for old in rewrite.replace:
        if graph.nodes.get(old.name) is not old:
            raise InspectorError(f"A rewrite replaces {quoted(old.name)} of another graph. Use the graph it is given.")
        nodes[old.name] = None
    indices = count(graph.next_index)
    for new in filter(None, [*rewrite.replace.values(), *rewrite.add]):
        if nodes.get(new.name, graph.nodes.get(new.name)):
            raise InspectorError(f"A rewrite adds a second node {quoted(new.name)}. Name it with graph.unused_name().")
        was = graph.nodes.get(new.name)
        if was is None or was.attrs is not new.attrs or not _has_tuples(was, new):
            attrs = {name: normalised(name, value) for name, value in new.attrs.items()}
            new = replace(new, inputs=tuple(new.inputs), outputs=tuple(new.outputs), attrs=attrs)
        if new.written and (was is None or (was.op, was.domain) != (new.op, new.domain)):  # made from another node
            new = new.but(written=new.written if new.subgraphs else None, flaw=None)
        if new.reason and any(old.reason is new.reason and old.op != new.op for old in rewrite.replace):
            new = new.but(reason=_INHERITED)  # the old one speaks of another operator
        new = new.but(provider=None, reason=None) if new.provider and new.is_op("Constant") else new
        nodes[new.name] = new if new.name in graph.nodes and new.index >= 0 else replace(new, index=next(indices))
    return nodes


def _has_tuples(was: Node, new: Node) -> bool:
    """A rule may have given lists."""
    return redirect_between(was, new) is not None or type(new.inputs) is type(new.outputs) is tuple


def _with_new_types(before: Graph, after: Graph, nodes: dict[str, Node | None], types: dict[str, TensorType]) -> Graph:
    """Adds to `types` the outputs of the nodes that now give another type."""

    def keeps_its_types(node: Node) -> bool:
        old = before.nodes.get(node.name)
        if not old or old.op != node.op or old.outputs != node.outputs or old.attrs is not node.attrs:
            return False
        if (reads := before.redirected_reads(old, node, types)) is not None:
            pairs = list(reads.items())
        elif len(old.inputs) == len(node.inputs):
            pairs = [(a, b) for a, b in zip(old.inputs, node.inputs) if a != b or b in types]
        else:
            return False
        return all(before.dtype(a) == after.dtype(b) for a, b in pairs)

    present = list(filter(None, nodes.values()))
    for node in [] if all(map(keeps_its_types, present)) else _producers_first(present):
        if keeps_its_types(node):
            continue
        inferred = infer_outputs(after, node)
        for name in filter(None, node.outputs):
            found, known = inferred.get(name, UNKNOWN), before.type(name)
            if found.element and found.element != known.element and name not in types:
                types[name] = found
                after = after.patched(Patch(types={name: found}))
    return after


def _producers_first(nodes: list[Node]) -> list[Node]:
    """Tolerates a cycle: a faulty rewrite is for the checker to report."""
    ordered: list[Node] = []
    while nodes:
        unknown = {name for node in nodes for name in node.outputs if name}
        ready = [node for node in nodes if unknown.isdisjoint(node.inputs)] or nodes
        ordered += ready
        done = set(ready)
        nodes = [node for node in nodes if node not in done]
    return ordered


def _left_behind(before: Graph, after: Graph, nodes: dict[str, Node | None], prune: bool) -> Iterator[Node]:
    """The contents of removed subgraphs and, if asked for, the nodes that have lost their last reader."""
    gone: set[str] = set()
    pending = [old for old in map(before.nodes.get, nodes) if old and (prune or old.subgraphs)]
    while pending:
        old = pending.pop()
        kept = after.nodes.get(old.name) if old.name not in gone else None
        dead = [n for s in old.subgraphs if not kept or s not in kept.subgraphs for n in after.members(s)]
        feeders = filter(None, map(after.producer, redirect_between(old, kept) or old.inputs)) if prune else ()
        dead += [feeder for feeder in feeders if not any(_is_read(after, n, gone) for n in feeder.outputs if n)]
        for node in dead:
            if node.name not in gone:
                gone.add(node.name)
                pending.append(node)
                yield node


def _is_read(graph: Graph, tensor: str, gone: set[str]) -> bool:
    if graph.is_output(tensor) or graph.reader_count(tensor) > len(gone):
        return True
    return any(reader.name not in gone for reader in graph.readers(tensor))

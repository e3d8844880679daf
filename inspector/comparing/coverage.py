"""Which nodes the inputs did not test: those in a branch not taken, and those that only saw empty tensors."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

import numpy as np

from inspector.comparing.nodes import NOT_ENTERED, UNREACHABLE, Gap, NodeComparison
from inspector.errors import CannotRunError
from inspector.evaluation.control_flow import Flow
from inspector.evaluation.dispatch import own_kernel
from inspector.evaluation.functions import body_of
from inspector.evaluation.runs import Run
from inspector.evaluation.steering import is_unreachable
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import Value
from inspector.graph.walking import needed_for
from inspector.operators.functions import is_call
from inspector.operators.operator import operator_of
from inspector.statuses import CONTAINER, NOT_RUN
from inspector.wording import printable, quoted


def is_untested_by(node: Node, run: Run) -> bool:
    """Whether empty tensors left it nothing to work on, although other inputs might fill them."""
    graph, operator = run.fragment.graph, operator_of(node)
    if operator.reads_only_shapes:
        return False
    slots = (name for slot, name in enumerate(node.inputs) if name and slot not in operator.sizes)
    read = [name for name in slots if graph.constant(name) is None]
    empty = [name for name in read if _is_empty(run.values[name])]
    had_no_work = empty == read or all(map(_is_empty, run.results.values()))
    return had_no_work and not all(_is_always_empty(run, name) for name in empty)


def _is_empty(value: Value) -> bool:
    return isinstance(value, np.ndarray) and value.size == 0


def _is_always_empty(run: Run, tensor: str) -> bool:
    """By its type, or as it comes from constants. Arithmetic on shapes counts too: a slice of one is often empty."""
    graph, may_be_shape = run.fragment.graph, run.values[tensor].dtype == np.int64

    def is_fixed(name: str) -> bool:
        maker = graph.producer(name)
        is_shape = may_be_shape and maker is not None and operator_of(maker).reads_only_shapes
        return is_shape or graph.constant(name) is not None or 0 in (graph.type(name).shape or ())

    read = [tensor, *(name for node in needed_for(graph, [tensor], is_fixed) for name in graph.reads(node))]
    return all(is_fixed(name) or graph.producer(name) for name in read)


def in_running_order(
    graph: Graph, nodes: Iterable[Node], found: Mapping[str, NodeComparison], why: str = "", gap: Gap | None = None
) -> Iterator[NodeComparison]:
    """Each after what lies inside it. One that never ran gets a record with `why` and `gap`."""
    for node in (each for each in nodes if each.constant is None):
        record = found.get(node.name) or NodeComparison(node.name, node.op, why=why, provider=node.provider, gap=gap)
        if is_call(graph, node) and not own_kernel(graph, node, on_gpu=False):
            with suppress(CannotRunError):  # which the call's own record tells
                body = body_of(graph, node)
                yield from in_running_order(body, body.order(), found, record.why, record.gap)
        for scope in node.subgraphs:
            yield from in_running_order(graph, graph.order(scope), found, *_why_not_run(graph, node, scope, record))
        yield record


def scopes_not_entered(graph: Graph, found: Mapping[str, NodeComparison]) -> Iterator[str]:
    """Whose owner ran. It reads `found` as it goes, so entering one scope brings up those inside it."""
    for node in graph.walk():
        for scope in node.subgraphs:
            is_steered = node.name in found and found[node.name].status == CONTAINER
            if is_steered and not _was_entered(graph, scope, found) and not is_unreachable(graph, scope):
                yield scope


def _was_entered(graph: Graph, scope: str, found: Mapping[str, NodeComparison]) -> bool:
    """One without a node to run counts as entered."""
    computed = [node for node in graph.members(scope) if node.constant is None]
    return not computed or any(node.name in found for node in computed)


def _why_not_run(graph: Graph, owner: Node, scope: str, record: NodeComparison) -> tuple[str, Gap | None]:
    """If a node of the scope was not. `record` is its owner's."""
    if not Flow.steers(owner):
        return f"We cannot look inside {printable(owner.op)} while it runs.", None
    if is_unreachable(graph, scope):
        return f"No input can enter the branch or body {quoted(scope)}.", UNREACHABLE
    if record.status == NOT_RUN:
        return record.why, record.gap
    return f"The branch or body {quoted(scope)} was never entered.", NOT_ENTERED

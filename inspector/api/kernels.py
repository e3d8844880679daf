"""A user's own kernels."""

from collections.abc import Callable, Iterable
from typing import Any

from inspector.errors import InspectorError, choices
from inspector.evaluation.control_flow import Flow
from inspector.graph.core import Graph
from inspector.kernels.registry import OwnKernel
from inspector.operators.spelling import meant_operator
from inspector.wording import quoted

Kernels = Iterable[OwnKernel] | OwnKernel


class _GalleryKernel(OwnKernel):
    """It is made as a user's is, but the reader did not write it."""

    def __str__(self) -> str:
        return super().__str__().replace("your", "the gallery's", 1)


def kernel(
    op: str, since: int = 1, *, domain: str = "", wgsl: str | None = None, nodes: Iterable[str] | str | None = None
) -> Callable[[Callable[..., Any]], OwnKernel]:
    """Turns a function into a kernel, to be listed in `kernels=`. Nothing is registered for other runs.

    The function takes the node's inputs by position and its attributes by keyword, and returns its outputs.
    With `wgsl`, the text of a shader, it also takes `dispatch` and calls it. `nodes` limits it to those nodes.
    """
    if not isinstance(op, str):
        raise InspectorError('`kernel` takes the name of an operator. Write @inspector.kernel("Relu").')
    names = None if nodes is None else frozenset([nodes] if isinstance(nodes, str) else nodes)

    def make_kernel(function: Callable[..., Any]) -> OwnKernel:
        is_gallerys = str(getattr(function, "__module__", "")).startswith("inspector.regressions.")
        made = (_GalleryKernel if is_gallerys else OwnKernel)(op, domain, since, function, wgsl, names)
        if wgsl is not None and "dispatch" not in made.parameters:
            raise InspectorError(f"The function of {made} cannot run its shader. Give it a keyword `dispatch`.")
        return made

    return make_kernel


def with_kernels(graph: Graph, kernels: Kernels) -> Graph:
    """A kernel that no node takes is refused, or its author would think that it had run."""
    chosen = (kernels,) if callable(kernels) else tuple(kernels)
    for each in chosen:
        if not isinstance(each, OwnKernel):
            raise InspectorError(f"{each!r} is no kernel. Decorate the function with inspector.kernel().")
        fitting = [node.name for node in graph.walk() if (node.domain, node.op) == (each.domain, each.op)]
        in_functions = {(node.domain, node.op_type) for body in graph.model.proto.functions for node in body.node}
        if not fitting and (each.domain, each.op) not in in_functions:
            present = {(node.domain, node.op) for node in graph.nodes.values()} | in_functions
            raise InspectorError(f"The model has no {quoted(each.op)} for {each}. {_hint(each, present)}")
        if any(node.constant is not None or Flow.steers(node) for node in map(graph.nodes.__getitem__, fitting)):
            raise InspectorError(f"The inspector runs {each.op} itself, so {each} would never run. Leave it out.")
        if each.nodes is not None and not each.nodes:
            raise InspectorError(f"`nodes` is empty, so {each} would never run. Name a node, or leave `nodes` out.")
        if unknown := sorted(set(each.nodes or ()) - set(fitting)):
            raise InspectorError(f"The model has no {each.op} named {unknown[0]!r}. {choices(unknown[0], fitting, 4)}")
        if each.since > (opset := graph.model.opsets.get(each.domain, 1)):
            raise InspectorError(f"The model's opset, {opset}, is too old for {each}. Lower its `since`.")
    return graph.with_own_kernels(chosen)


def _hint(kernel: OwnKernel, present: set[tuple[str, str]]) -> str:
    domains = {op: domain for domain, op in sorted(present)}
    meant = meant_operator(kernel.op, domains)
    if meant and (meant, kernel.domain) not in domains.items():
        return f"Did you mean {meant!r}, with domain={domains[meant]!r}?"
    return f"Did you mean {meant!r}?" if meant else choices(kernel.op, sorted(domains))

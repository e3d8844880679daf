"""Offers one node to the providers in turn."""

from functools import cache

from inspector.graph.core import Graph
from inspector.graph.nodes import Node, Reason
from inspector.placement.kernel_tables import Signature, missing_for, missing_kernel, signature_of, why_declined
from inspector.placement.providers import CPU, provider_of

NOWHERE = "none"


def offered(graph: Graph, node: Node, forced: str | None = None) -> Node:
    if forced == NOWHERE:
        return node.but(provider=None, reason=Reason("override", "an override leaves it without a provider"))
    if forced:
        missing = missing_kernel(graph, node, forced)
        text = f"an override puts it on {provider_of(forced).label}" + (f", although {missing.text}" if missing else "")
        return node.but(provider=forced, reason=Reason("override", text))
    if node.flaw:
        return node.but(provider=None, reason=missing_kernel(graph, node, CPU))
    offers = tuple([(provider, why_declined(node, provider)) for provider in graph.model.providers])
    provider, reason = _first_taker(offers, signature_of(graph, node), node.inputs.count(""))
    return node.but(provider=provider, reason=reason)


@cache
def _first_taker(
    offers: tuple[tuple[str, Reason | None], ...], signature: Signature, omitted: int
) -> tuple[str | None, Reason]:
    declined: list[Reason] = []
    for provider, refusal in offers:
        if missing := missing_for(provider, signature) or refusal:
            declined.append(missing)
        elif declined:
            return provider, declined[0]
        else:
            types = (
                ", if its unknown input types fit" if signature.inputs.count(None) > omitted else " with these types"
            )
            return provider, Reason(
                "kernel", f"ORT has a {provider_of(provider).label} kernel for {signature.op}{types}"
            )
    return None, Reason(declined[0].cause, "; ".join(each.text for each in declined))

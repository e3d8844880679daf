"""ONNX Runtime's CastChainElimination, which is off unless `optimization.enable_cast_chain_elimination` is set."""

from dataclasses import replace

from inspector.graph.nodes import Node, Reason
from inspector.placement.providers import CPU
from inspector.rewriting.proposals import Rewrite
from inspector.rewriting.rules import GraphReader, rule
from inspector.wording import quoted

SINCE = (1, 23)


@rule("Cast")
def drop_cast_before_cast(graph: GraphReader, cast: Node) -> Rewrite | None:
    (source,), (middle,) = cast.inputs, cast.outputs
    readers = graph.readers(middle)
    if len(readers) != 1 or graph.is_output(middle) or graph.dtype(source) is None:
        return None
    (child,) = readers
    if not child.is_op("Cast") or child.scope != cast.scope:
        return None
    direct = replace(child, inputs=cast.inputs)
    if not graph.can_run(direct):
        # ORT does this before it places nodes, so the fused Cast is never stranded.
        direct = replace(direct, provider=CPU, reason=Reason("type", f"only the CPU casts {graph.dtype(source)} so"))
    chain = f"{graph.dtype(source)}→{graph.dtype(middle)}→{child.attrs.get('to')}"
    why = f"Removed {quoted(cast.name)} from {chain}: its only reader is a Cast, and types are not looked at."
    return Rewrite({cast: None, child: direct}, why, kind="fused Casts", prune=False)

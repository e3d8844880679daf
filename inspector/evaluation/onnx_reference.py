"""onnx's own reference implementation, for the operators that we have no numpy kernel for."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx

from inspector.errors import CannotRunError
from inspector.graph.core import Graph
from inspector.graph.extraction import submodel
from inspector.graph.nodes import Node
from inspector.operators.schemas import always_draws
from inspector.wording import quoted


def run_reference(graph: Graph, node: Node, values: Mapping[str, Any]) -> list[Any]:
    """One result per output, omitted ones included."""
    from onnx.reference import ReferenceEvaluator  # slow to import, and seldom needed

    model = submodel(graph, [node], dict.fromkeys(graph.reads(node)))
    subject = f"node {quoted(node.name)} ({'.'.join(filter(None, [node.domain, node.op]))})"
    if _draws([*model.graph.node, *(inner for function in model.functions for inner in function.node)]):
        raise CannotRunError(f"Cannot run {subject}: onnx.reference cannot repeat its random draws. Inline it first.")
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            results = iter(ReferenceEvaluator(model).run(None, dict(values)))
            return [next(results) if name else None for name in node.outputs]
    except Exception as error:  # it raises whatever its operators happen to
        detail = str(error).partition("\n")[0][:160]
        raise CannotRunError(
            f"Cannot run {subject}: we have no numpy kernel for it, and onnx.reference failed ({detail}). "
            "Check its inputs, or export the model with standard operators."
        ) from error


def _draws(nodes: list[onnx.NodeProto]) -> bool:
    inner = [member for node in nodes for attribute in node.attribute for member in attribute.g.node]
    return any(always_draws(node.domain, node.op_type) for node in nodes) or (bool(inner) and _draws(inner))

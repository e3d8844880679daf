"""onnx's own reference implementation, for the nodes on which it is known to be right."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx.defs import OpSchema

from inspector.errors import CannotRunError
from inspector.graph.core import Graph
from inspector.graph.extraction import submodel
from inspector.graph.nodes import Node
from inspector.graph.types import Array, ElementType
from inspector.operators.schemas import schema_of
from inspector.wording import quoted


def run_reference(graph: Graph, node: Node, values: Mapping[str, Any]) -> list[Any]:
    """One result per output, omitted ones included."""
    from onnx.reference import ReferenceEvaluator  # slow to import, and seldom needed

    model = submodel(graph, [node], dict.fromkeys(graph.reads(node)))
    schema = schema_of(graph, node)
    try:
        feeds = _as_features(values) if schema and _gives_floats(schema) else dict(values)
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            results = iter(ReferenceEvaluator(model).run(None, feeds))
            dtypes = _result_dtypes(schema, node, values) if schema else {}
            return [_typed(next(results), dtypes.get(name)) if name else None for name in node.outputs]
    except Exception as error:  # it raises whatever its operators happen to
        detail = str(error).partition("\n")[0][:160]
        raise CannotRunError(f"onnx.reference failed on {quoted(node.name)} ({detail}).") from error


def _gives_floats(schema: OpSchema) -> bool:
    """Whatever its inputs are. So do the models and scalers of ai.onnx.ml, which take rows of features."""
    return any(output.types == {"tensor(float)"} for output in schema.outputs)


def _as_features(values: Mapping[str, Array]) -> dict[str, Array]:
    """It takes a vector for a column, and beside integers it cuts the fractions off its coefficients."""
    if any(value.ndim != 2 for value in values.values()):
        raise ValueError("it is known to be right only for a matrix")
    return {name: value.astype(np.float64) if value.dtype.kind == "i" else value for name, value in values.items()}


def _result_dtypes(schema: OpSchema, node: Node, values: Mapping[str, Any]) -> dict[str, DTypeLike]:
    """Of the results whose type the schema fixes, or ties to that of an input."""
    given = ((formal, values.get(name)) for formal, name in zip(schema.inputs, node.inputs))
    tied = {formal.type_str: value.dtype for formal, value in given if isinstance(value, np.ndarray)}
    dtypes: dict[str, DTypeLike] = {}
    for formal, name in zip(schema.outputs, node.outputs):
        if formal.type_str in tied:
            dtypes[name] = tied[formal.type_str]
        elif len(formal.types) == 1 and (only := min(formal.types)).startswith("tensor("):
            dtypes[name] = ElementType.named(only).dtype
    return dtypes


def _typed(result: Any, dtype: DTypeLike | None) -> Any:
    if not isinstance(result, np.ndarray | np.generic):
        return result
    return np.asarray(result, object if result.dtype.kind == "U" else dtype)

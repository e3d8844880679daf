"""Holds the operators that a rule names against the model, so that a misspelt one does not pass for "no finding"."""

import re
from collections.abc import Sequence
from functools import cache

import onnx

from inspector.errors import InspectorError
from inspector.graph.core import Graph
from inspector.operators.spelling import is_slip_for, meant_operator
from inspector.placement.kernel_tables import operators_of_ort
from inspector.wording import listed, quoted


def check_operators(ops: Sequence[str], *graphs: Graph) -> list[str]:
    """Raises for a name that must be a mistake. Any other unknown name may be another model's, and gets a remark."""
    present = {node.op for graph in graphs for node in graph.nodes.values()} if ops else set()
    remarks = []
    for name in (name for name in ops if name not in present):
        functions = graphs[0].model.proto.functions
        inner = {op for function in functions for op in (function.name, *(node.op_type for node in function.node))}
        if name in (known := present | inner | _published()):
            continue
        if len(parts := re.split(r"[,|\s]+", name.strip())) > 1 and known.issuperset(parts):
            raise InspectorError(f"There is no operator {quoted(name)}. Give {listed(parts)} as separate strings.")
        meant = meant_operator(name, known)
        hint = f"; did you mean {quoted(meant)}?" if meant else "."
        misses_nodes = meant and meant in present and meant not in ops and is_slip_for(name, meant)
        if misses_nodes or (meant and not name.isidentifier()) or not name.strip():
            domain = " A rule names an operator without its domain: test `node.domain`." if _has_domain(name) else ""
            raise InspectorError(f"There is no operator {quoted(name)}{hint}{domain}")
        remarks.append(f"there is no operator {quoted(name)} in this model, in ONNX or in ONNX Runtime's tables{hint}")
    return remarks


def _has_domain(name: str) -> bool:
    return "." in name or ":" in name


@cache
def _published() -> frozenset[str]:
    return frozenset({schema.name for schema in onnx.defs.get_all_schemas()} | operators_of_ort())

"""Other people's kernels, for a node that ours cannot run on the CPU."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from inspector.advice import install_command
from inspector.errors import CannotRunError, NoKernelError
from inspector.evaluation import budget
from inspector.evaluation.onnx_reference import run_reference
from inspector.evaluation.runs import Fallback, Fragment
from inspector.evaluation.values import on_host
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.types import Value
from inspector.operators.operator import operator_of
from inspector.placement.kernel_tables import domains_of_ort
from inspector.wording import printable, quoted

REFERENCE = "onnx.reference"


def borrow(
    graph: Graph, node: Node, inputs: Mapping[str, Value], fallback: Fallback | None, lack: str
) -> tuple[Sequence[Value], str]:
    """The results, and whose they are. `lack` is a clause on why they are not ours."""
    budget.admit(graph, node, inputs, inputs.values())
    is_right = operator_of(node).reference_is_right
    results, label = None, REFERENCE
    if is_right and is_right(node, graph.model.opsets.get(node.domain, 0)):
        with suppress(CannotRunError):  # it does not take every valid input
            results = run_reference(graph, node, inputs)
    if results is None:
        results, label = _lent(graph, node, inputs, fallback, lack), str(fallback)
    budget.count_in(node, results)
    return list(map(on_host, results)), label


def _lent(graph: Graph, node: Node, inputs: Mapping[str, Value], fallback: Fallback | None, lack: str) -> list[Value]:
    op = printable(".".join(filter(None, [node.domain, node.op])))
    said = f"Cannot run node {quoted(node.name)} ({op}): we have no numpy kernel for it ({lack})."
    if node.domain not in domains_of_ort():
        raise NoKernelError(f"{said} Write one, and list it in `kernels=`.")
    if fallback is None:
        raise NoKernelError(f"{said} To borrow ONNX Runtime's, run in a terminal: {install_command('onnxruntime')}")
    try:
        results = fallback.compute(Fragment.of_node(graph, node), inputs).results
    except NoKernelError as error:
        raise NoKernelError(f"{said} {error} Write a kernel, and list it in `kernels=`.") from error
    except CannotRunError as error:
        raise type(error)(f"{said} {error}") from error
    return [results.get(name) for name in node.outputs]

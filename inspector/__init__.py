"""A step debugger for ONNX graph optimisers, in Jupyter."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from inspector.api.chains import cast_chain
from inspector.api.comparisons import Comparison, compare
from inspector.api.graphs import Graph, Providers, load, run
from inspector.api.kernels import kernel
from inspector.api.traces import Passes, Step, Trace, trace
from inspector.api.verdicts import Verdict
from inspector.errors import InspectorError
from inspector.evaluation.given_inputs import Inputs
from inspector.graph.sources import Source
from inspector.rewriting.proposals import Refusal, Rewrite
from inspector.rewriting.rules import rule

if TYPE_CHECKING:
    from inspector.widgets.stepper import Stepper

__all__ = [
    "Comparison",
    "Graph",
    "InspectorError",
    "Refusal",
    "Rewrite",
    "Step",
    "Trace",
    "Verdict",
    "cast_chain",
    "compare",
    "kernel",
    "load",
    "rule",
    "run",
    "show",
    "trace",
]


def show(
    model: Trace | Graph | Source,
    inputs: Inputs | None = None,
    passes: Passes | None = None,
    providers: Providers | None = None,
    *,
    dims: Mapping[str, int] | None = None,
    rtol: float | None = None,
    output_rtol: float | None = None,
) -> "Stepper":
    """The widget. The keyword arguments are those of `Trace.check`."""
    from inspector.widgets.stepper import Stepper  # Jupyter's libraries load only when a widget is wanted

    if not isinstance(model, Trace):
        model = trace(model, passes, providers=providers)
    elif passes is not None or providers is not None:
        raise InspectorError("A Trace already has its passes and providers. Pass the model instead, or leave them out.")
    return Stepper(model, inputs, dims, rtol, output_rtol)

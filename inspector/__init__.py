"""A step debugger for ONNX graph optimisers, in Jupyter."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from inspector.api.chains import cast_chain
from inspector.api.comparisons import Comparison, compare
from inspector.api.graphs import Graph, Providers, load, run
from inspector.api.kernels import kernel
from inspector.api.traces import Step, Trace, diff, trace
from inspector.api.verdicts import Verdict
from inspector.drawing import layout
from inspector.errors import InspectorError
from inspector.graph.sources import Source
from inspector.inputs.given import Inputs
from inspector.rewriting.proposals import Refusal, Rewrite
from inspector.rewriting.rules import rule
from inspector.tools.choosing import Passes

if TYPE_CHECKING:
    from inspector.widgets.matrix import CastMatrix
    from inspector.widgets.stepper import Stepper

_Shown = Trace | Comparison | Graph | Source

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
    "cast_matrix",
    "compare",
    "diff",
    "kernel",
    "load",
    "rule",
    "run",
    "show",
    "trace",
]


def show(
    model: _Shown | Mapping[str, _Shown],
    inputs: Inputs | None = None,
    passes: Passes | None = None,
    providers: Providers | None = None,
    *,
    dims: Mapping[str, int] | None = None,
    rtol: float | None = None,
    output_rtol: float | None = None,
    ort: bool = False,
) -> "Stepper":
    """The widget, on a model, a `Trace` or a `Comparison`. Given several by label, it has a switch.

    The keyword arguments are those of `Trace.check`.
    """
    layout.helper.start()
    from inspector.widgets.session import Options, session_of  # Jupyter's libraries load only when they are wanted
    from inspector.widgets.stepper import Stepper

    subjects = model if isinstance(model, Mapping) and model else {"": model}
    options = Options(inputs, dims, rtol, output_rtol, ort)
    return Stepper({str(label): session_of(each, passes, providers, options) for label, each in subjects.items()})


def cast_matrix() -> "CastMatrix":
    """A widget with all the chains of `cast_chain`, and what each release of ONNX Runtime does to them."""
    from inspector.widgets.matrix import CastMatrix

    return CastMatrix()

"""The public functions that give a widget. Jupyter's libraries load only when one is called."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from inspector.api.comparisons import Comparison
from inspector.api.graphs import Graph, Providers
from inspector.api.options import Columns, Options
from inspector.api.traces import Trace, trace
from inspector.drawing import layout
from inspector.errors import InspectorError
from inspector.graph.sources import Source
from inspector.inputs.given import Inputs
from inspector.rewriting import records
from inspector.rewriting.driver import PassError
from inspector.tools.choosing import Passes
from inspector.widgets.session import Session

if TYPE_CHECKING:
    from inspector.widgets.matrix import CastMatrix
    from inspector.widgets.stepper import Stepper

_Shown = Trace | Comparison | Graph | Source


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
    on: Columns | None = None,
) -> "Stepper":
    """The widget, on a model, a `Trace` or a `Comparison`. Given several by label, it has a switch.

    The keyword arguments are those of `Trace.check`.
    """
    layout.helper.start()
    from inspector.widgets.stepper import Stepper

    subjects: Mapping[str, Any] = model if isinstance(model, Mapping) and model else {"": model}
    options = Options(inputs, dims, rtol, output_rtol, ort, on)
    return Stepper({str(label): _session_of(each, passes, providers, options) for label, each in subjects.items()})


def cast_matrix() -> "CastMatrix":
    """A widget with all the chains of `cast_chain`, and what each release of ONNX Runtime does to them."""
    from inspector.widgets.matrix import CastMatrix

    return CastMatrix()


def _session_of(subject: _Shown, passes: Passes | None, providers: Providers | None, options: Options) -> Session:
    if isinstance(subject, Comparison) and not options.are_defaults:
        raise InspectorError("A Comparison already has its inputs and options. Give them to `compare`.")
    if isinstance(subject, Trace | Comparison) and (passes is not None or providers is not None):
        raise InspectorError("Passes and providers apply to a model. Pass the model instead, or leave them out.")
    if isinstance(subject, Comparison):
        return Session(records.Trace(subject.record.graph), subject.record.experiment, subject.record)
    try:
        traced, failure = subject if isinstance(subject, Trace) else trace(subject, passes, providers=providers), ""
    except PassError as error:
        traced, failure = error.trace, str(error)
    return Session(traced.record, options.experiment(traced.record.start, traced.reference), failure=failure)

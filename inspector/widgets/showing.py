"""The public functions that give a widget. Jupyter's libraries load only when one is called."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from inspector.api.comparisons import Comparison
from inspector.api.diagnoses import Diagnosis
from inspector.api.graphs import Graph, Providers, load
from inspector.api.options import Columns, Options
from inspector.api.precision import Fix, Ranking
from inspector.api.traces import Trace, trace
from inspector.diagnosing.causes import REWRITE
from inspector.drawing import layout
from inspector.errors import InspectorError
from inspector.graph.collector import without_cycle_collection
from inspector.graph.sources import Source
from inspector.inputs.given import Inputs
from inspector.passes.catalogue import DEFAULT_PASSES
from inspector.rewriting import records
from inspector.rewriting.driver import PassError
from inspector.tools.choosing import Passes, chosen_passes
from inspector.widgets.session import Session

if TYPE_CHECKING:
    from inspector.widgets.matrix import CastMatrix
    from inspector.widgets.stepper import Stepper

_Shown = Trace | Comparison | Ranking | Diagnosis | Graph | Source
_FEWEST_NODES_TRACED_LATER = 2000
_FEWEST_NODES_DIAGNOSED_LATER = 100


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
    min_cosine: float | None = None,
) -> "Stepper":
    """The widget, on a model, a `Trace`, or what `compare` or `diagnose` gives. Several by label give a switch.

    The keyword arguments are those of `Trace.check`.
    """
    layout.helper.start()
    with without_cycle_collection():
        from inspector.widgets.stepper import Stepper

    subjects: Mapping[str, Any] = model if isinstance(model, Mapping) and model else {"": model}
    options = Options(inputs, dims, rtol, output_rtol, ort, on, min_cosine)
    are_options_given = not options.are_defaults or passes is not None or providers is not None
    if are_options_given and all(isinstance(each, Diagnosis) for each in subjects.values()):
        raise InspectorError("A Diagnosis already has its inputs and its session. Give them to `diagnose`.")
    sessions = {str(label): _session_of(each, passes, providers, options) for label, each in subjects.items()}
    with without_cycle_collection():
        return Stepper(sessions)


def cast_matrix() -> "CastMatrix":
    """A widget with all the chains of `cast_chain`, and what each release of ONNX Runtime does to them."""
    from inspector.widgets.matrix import CastMatrix

    return CastMatrix()


def _session_of(subject: _Shown, passes: Passes | None, providers: Providers | None, options: Options) -> Session:
    if isinstance(subject, Diagnosis):
        return _session_of_diagnosis(subject)
    if isinstance(subject, Comparison | Ranking) and not options.are_defaults:
        raise InspectorError("A Comparison already has its inputs and options. Give them to `compare`.")
    if isinstance(subject, Trace | Comparison | Ranking) and (passes is not None or providers is not None):
        raise InspectorError("Passes and providers apply to a model. Pass the model instead, or leave them out.")
    if isinstance(subject, Comparison):
        record = subject.record
        return Session(Trace(records.Trace(record.graph), record.experiment.reference), record.experiment, record)
    if isinstance(subject, Ranking):
        found = subject.record
        return Session(Trace(records.Trace(found.graph), found.experiment.reference), found.experiment, against=found)
    if isinstance(subject, Fix) and options.are_defaults:
        return Session(subject, subject.found.experiment)
    tracer, is_as_read = None, False
    if not isinstance(subject, Trace):
        is_as_read = (graph := load(subject, providers))._is_as_read  # noqa: SLF001
        subject, tracer = _traced_now_or_later(graph, passes)
    experiment = options.experiment(subject.record.start, subject.reference)
    return Session(subject, experiment, tracer=tracer, is_as_read=is_as_read)


def _session_of_diagnosis(result: Diagnosis) -> Session:
    """A large model is drawn before the session's optimisers are traced, unless the cause is one of their steps."""
    record = result.record
    if len(record.graph.nodes) < _FEWEST_NODES_DIAGNOSED_LATER or any(c.kind == REWRITE for c in result.causes[:1]):
        return Session(result.trace, record.experiment, diagnosed=result)
    untraced = Trace(records.Trace(record.observed), record.experiment.reference)
    return Session(untraced, record.experiment, tracer=lambda: result.trace, diagnosed=result)


def _traced_now_or_later(graph: Graph, passes: Passes | None) -> tuple[Trace, Callable[[], Trace] | None]:
    """A large model is drawn before our passes run. The user's run here, where a time limit or Ctrl-C can end them."""
    chosen = chosen_passes(DEFAULT_PASSES if passes is None else passes, graph.reference)

    def tracer() -> Trace:
        try:
            return trace(graph, chosen)
        except PassError as error:
            return error.trace

    are_ours = not any(each.is_users or each.sees_functions for each in chosen)
    if len(graph.record.nodes) < _FEWEST_NODES_TRACED_LATER or not are_ours:
        return tracer(), None
    return Trace(records.Trace(graph.record), graph.reference), tracer

"""A converted model against its original: the ranking of its nodes, and its repair."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from inspector.api.graphs import Graph, load
from inspector.api.options import Options
from inspector.api.results import Assertable, Result
from inspector.api.runtimes import runtime_named
from inspector.api.traces import Trace
from inspector.backends.backend import Backend
from inspector.backends.numpy import Numpy
from inspector.backends.runtime import Runtime
from inspector.diagnosing.widening import in_float
from inspector.errors import InspectorError
from inspector.evaluation.loop_limits import wary_of_endless_loops
from inspector.graph import core
from inspector.graph.sources import Source
from inspector.inputs.given import Inputs
from inspector.precision import fixing, ranking
from inspector.precision.converters import Converter
from inspector.precision.departures import Departures, Tensors, are_tensors, expected_samples, find_departures
from inspector.precision.profiles import Measures
from inspector.reports.precision import fix_text, reference_text

Reference = Graph | Source | Tensors | Sequence[Tensors]


class Culprit:
    """One ranked node. `harm` is the outputs' relative error if it alone is narrow; the measures are of its result."""

    def __init__(self, record: ranking.Culprit) -> None:
        self.record, self.name, self.harm = record, record.name, record.alone.harm
        self.cause, self.why = record.profile.cause.kind, record.profile.cause.why
        self.measures: Measures | None = record.profile.whole

    @property
    def channels(self) -> list[Measures]:
        return self.record.profile.channels

    def __repr__(self) -> str:
        return self.record.sentence


class Ranking(Result):
    """What `compare` found against a reference. docs/precision.md says how harm is measured."""

    record: ranking.Ranking | Departures

    def __init__(self, record: ranking.Ranking | Departures) -> None:
        self.record = record

    @property
    def ranking(self) -> list[str]:
        """The original's nodes, the most harmful first. Against tensors, the writers of those that depart, in order."""
        if isinstance(self.record, Departures):
            return list(dict.fromkeys(each.writer.name for each in self.record.departing if each.writer))
        return [each.name for each in self.record.culprits]

    @property
    def culprits(self) -> list[Culprit]:
        """The ranking in full. It is empty against tensors, as no node can be tried alone there."""
        return [] if isinstance(self.record, Departures) else list(map(Culprit, self.record.culprits))

    @property
    def first_departure(self) -> str | None:
        """Against tensors, the name of the first that departs."""
        return self.record.first if isinstance(self.record, Departures) else None

    @property
    def findings(self) -> list[str]:
        return [finding.sentence for finding in self.record.findings]

    def __repr__(self) -> str:
        return reference_text(self.record)


def against(model: Graph, reference: Reference, options: Options) -> Ranking:
    runtime = _one_runtime(options)
    options = replace(options, on=None)
    if are_tensors(reference):
        expected = expected_samples(model.record, reference)  # type: ignore[arg-type]
        if options.inputs is None:  # they may be among the expected tensors
            given = [{name: each[name] for name in model.record.inputs if name in each} for each in expected]
            options = replace(options, inputs=given if given and all(given) else None)
        experiment = options.experiment(model.record, model.reference)
        return Ranking(find_departures(model.record, expected, experiment, runtime))
    if options.output_rtol is not None:
        raise InspectorError("Against a model, the budget is a cosine. Give that in place of the outputs' tolerance.")
    original = load(reference).record  # type: ignore[arg-type]
    experiment = options.experiment(original, model.reference)
    return Ranking(ranking.rank(original, model.record, experiment, runtime, options.min_cosine))


def _one_runtime(options: Options) -> Runtime | None:
    if options.ort or options.rtol is not None:
        raise InspectorError(
            "With a reference, no kernel is judged. Leave `ort` and `rtol` out, or compare without it."
        )
    given = [options.on] if isinstance(options.on, str | Backend) else list(options.on or ())
    if len(given) > 1:
        raise InspectorError(
            "With a reference, both sides run on one runtime. Name one, and call it again for the next."
        )
    return runtime_named(given[0]) if given else None


class Fix(Trace, Assertable):
    """The steps that repair a converted model. `result` is the best that was found, also if that misses the target."""

    def __init__(self, found: fixing.Fix, reference: Numpy) -> None:
        super().__init__(found.trace, reference)
        self.found, self.reached, self.cosine = found, found.is_reached, found.score.cosine
        self.restored = [site.name for site in found.pairing.sites if site in found.restored]
        self.block_list = list(found.converter.names) if found.converter else []
        self.converter_works = found.converter.works(found.min_cosine) if found.converter else None

    @property
    def complete(self) -> bool:
        return self.found.complete

    @property
    def exit_status(self) -> int:
        return self.found.exit_status

    def __repr__(self) -> str:
        return fix_text(self.found)


@wary_of_endless_loops()
def fix(
    model: Graph | Source,
    inputs: Inputs | None = None,
    reference: Graph | Source | None = None,
    on: str | Backend | None = None,
    *,
    min_cosine: float = fixing.TARGET,
    dims: Mapping[str, int] | None = None,
    converter: Converter | None = None,
) -> Fix:
    """Restores as little of `reference` as gives every output `min_cosine`, with no channel destroyed.

    It is verified on the runtime `on`, or else on our numpy kernels. Without a reference, a float16 model is held
    against itself in float. `converter(original, names)` is tried with the list of nodes, in place of ONNX Runtime's.
    """
    if are_tensors(reference):
        raise InspectorError("Tensors hold no nodes to restore. Give the original model as the reference.")
    if converter is not None and not callable(converter):
        raise InspectorError(
            f"The converter cannot be {converter!r:.40}. Give a function of a model and a list of names."
        )
    runtime = None if on is None else runtime_named(on)
    graph = load(model)
    original: core.Graph = in_float(graph.record) if reference is None else load(reference).record
    experiment = Options(inputs, dims, min_cosine=min_cosine).experiment(original, graph.reference)
    found = fixing.fix(original, graph.record, experiment, runtime, min_cosine or fixing.TARGET, converter)
    return Fix(found, graph.reference)

"""One set of model inputs, and what the steps of a trace do to it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from inspector.backends.experiment import Experiment
from inspector.checking.budgets import budget_for
from inspector.checking.conversions import as_repair, by_outputs
from inspector.checking.coverage import leaving_out, unentered_scopes
from inspector.checking.region import Region, through_readers_of_sizes, through_rewired
from inspector.checking.sentences import explain, why_it_breaks
from inspector.checking.structure import Structure, structure_of
from inspector.checking.trips import Trips, run_trips
from inspector.checking.two_by_two import TwoByTwo
from inspector.checking.verdict import Verdict
from inspector.checking.whole_models import WholeModels
from inspector.checking.witnesses import find_witness
from inspector.evaluation.borrowing import REFERENCE
from inspector.graph.nodes import MAIN
from inspector.operators.schemas import recorded_schema
from inspector.rewriting.records import Step, Trace
from inspector.statuses import BROKEN, CHANGED, NOT_RUN, ROUNDING, SAME

_LARGEST_KEPT = 1 << 16  # bytes of values per verdict


class SampleCheck:
    def __init__(
        self, trace: Trace, experiment: Experiment, structure: Callable[[Step], Structure] = structure_of
    ) -> None:
        self.values = experiment.values_along(trace)
        self.whole_models = WholeModels(self.values, experiment)
        self._experiment, self._structure_of = experiment, structure

    def judge(self, step: Step, on_backends: bool = True, seeks_witness: bool = True) -> Verdict:
        """From the region alone."""
        experiment = self._experiment if on_backends else self._experiment.on_numpy_alone
        structure = self._structure_of(step)
        if (region := structure.region) is None:
            return Verdict(step, experiment, self.values, None, BROKEN, structure.broken or "")
        if on_backends and step.maker.tool == "ort" and _brings_operators_of_ort(region):
            experiment = experiment.with_column_of_fallback()
        run = partial(run_trips, step, is_proved=structure.proved, live=self.values, experiment=experiment)
        region, trips = _telling_region(step, region, structure, run)
        result = trips.worst
        status, why = explain(region, result)
        verdict = Verdict(
            step,
            experiment,
            self.values,
            region,
            status,
            why,
            proved=structure.proved,
            values=(lambda: result) if result.nbytes <= _LARGEST_KEPT else partial(_worst_of, run, region),
            columns=trips.columns,
            reference_nodes=tuple(name for name, kernel in result.kernels.items() if kernel == REFERENCE),
            own_kernels=result.own_kernels,
            largest_error=result.difference.largest if result.difference else 0.0,
            awaits_outputs=status == ROUNDING and result.status == CHANGED,
            parting=result.parting,
            lacks_kernel=structure.lacks_kernel,
            is_shown_on_runtime=result.shown_on is not None,
            trips=trips.count if region.scope else 0,
            is_excused=trips.is_excused,
        )
        if step.is_repair:
            verdict = as_repair(verdict)
        elif status in (ROUNDING, CHANGED) and budget_for([step], experiment.tolerances):
            verdict = by_outputs(verdict, self.whole_models)
        elif seeks_witness and not structure.proved and not structure.changed:
            verdict = replace(verdict, witness=find_witness(region, result.inputs, experiment))
        verdict = _with_structure(_with_coverage(verdict, trips), structure)
        if verdict.proved or (verdict.status == SAME and not verdict.is_excused):
            self.values.note_same(step)
        return verdict


def _brings_operators_of_ort(region: Region) -> bool:
    """Such a fusion is only as sound as the kernel that the session then runs."""
    old, new = (
        {(node.domain, node.op) for node in side.nodes if recorded_schema(side.graph, node)}
        for side in (region.before, region.after)
    )
    return bool(new - old)


def _telling_region(
    step: Step, region: Region, structure: Structure, run: Callable[[Region], Trips]
) -> tuple[Region, Trips]:
    """The region that gives the verdict. What seems changed may be made up for by its readers."""
    trips = run(region)
    if trips.worst.status == NOT_RUN and structure.short_of_rewritten:
        region, trips = structure.short_of_rewritten, run(structure.short_of_rewritten)
    for widen, clearing in [(through_readers_of_sizes, (SAME, ROUNDING)), (through_rewired, (SAME,))]:
        wider = widen(step, region) if trips.worst.status == CHANGED else None
        if wider and (further := run(wider)).worst.status in clearing:
            return wider, further
    return region, trips


def _worst_of(run: Callable[[Region], Trips], region: Region) -> TwoByTwo:
    return run(region).worst


def _with_coverage(verdict: Verdict, trips: Trips) -> Verdict:
    if verdict.status in (CHANGED, BROKEN) and trips.count > 1:
        which = " that enter this branch" if _lies_in_a_branch(verdict) else ""
        return replace(
            verdict, why=f"{verdict.why} That is on trip {trips.worst_trip + 1:,} of {trips.count:,}{which}."
        )
    if trips.worst.untested and (verdict.status == NOT_RUN or not verdict.proved):
        return replace(verdict, status=NOT_RUN, why=f"It was not tested. {trips.worst.untested}", is_unreached=True)
    if verdict.status in (SAME, ROUNDING) and verdict.region and not verdict.proved:
        return leaving_out(verdict, unentered_scopes(verdict.region, trips.entered))
    return verdict


def _lies_in_a_branch(verdict: Verdict) -> bool:
    graph = verdict.step.before
    owner = graph.model.bodies[verdict.region.scope or MAIN].owner if verdict.region else None
    return owner is not None and graph.nodes[owner].is_op("If")


def _with_structure(verdict: Verdict, structure: Structure) -> Verdict:
    """What the graphs say outranks what the values say."""
    narrowing = structure.narrowing
    if structure.broken:
        return verdict.overruled(BROKEN, why_it_breaks(verdict.step, structure))
    if changed := structure.changed or (narrowing and narrowing.why_refused(verdict.experiment.inputs)):
        return verdict.overruled(CHANGED, changed)
    return replace(verdict, narrowing=narrowing.text) if narrowing else verdict

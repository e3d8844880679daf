"""Runs a region each time that the model does: once, or on every trip of the Loops and Scans around it."""

from dataclasses import dataclass, field, replace

from inspector.backends.columns import Outcome
from inspector.backends.experiment import Experiment
from inspector.checking.region import Region, Row
from inspector.checking.two_by_two import TwoByTwo, run_region, worst_by_column
from inspector.errors import InspectorError
from inspector.evaluation.control_flow import Flow
from inspector.evaluation.interpreter import Values
from inspector.evaluation.live_values import LiveValues
from inspector.graph.nodes import MAIN
from inspector.rewriting.records import Step
from inspector.statuses import BROKEN, CHANGED, NOT_RUN, ROUNDING, SAME
from inspector.wording import quoted

TRIPS_ON_BACKENDS = 32  # a dispatch or a session costs far more than numpy does
_WORST_LAST = (SAME, ROUNDING, NOT_RUN, CHANGED, BROKEN)


@dataclass(frozen=True, eq=False)
class Trips:
    worst: TwoByTwo
    count: int = 0
    worst_trip: int = 0  # counted from 0, over all the runs of the subgraph
    columns: dict[str, Outcome] = field(default_factory=dict)
    entered: frozenset[tuple[Row, str]] = frozenset()
    is_excused: bool = False  # on any trip


def run_trips(step: Step, region: Region, is_proved: bool, live: LiveValues, experiment: Experiment) -> Trips:
    if region.scope is None:
        return Trips(TwoByTwo(why="The step spans subgraphs that never run together."))
    tally = _Tally(region, is_proved, experiment)
    try:
        live.visit(step.index, region.scope, region.inputs, tally.see)
        if not tally.trips.count and is_proved:
            tally.remark = f"The model does not enter {quoted(region.scope)} on these inputs, so it was made to."
            live.visit(step.index, region.scope, region.inputs, tally.see, force=True)
    except InspectorError as error:
        if tally.trips.worst.status not in (CHANGED, BROKEN):
            return Trips(TwoByTwo(why=str(error)))
    return tally.finished() if tally.trips.count else Trips(_not_entered(step, region.scope))


class _Tally:
    """It holds the values of the worst trip and of the latest, however many there are."""

    def __init__(self, region: Region, is_proved: bool, experiment: Experiment) -> None:
        self._region, self._is_proved, self._experiment = region, is_proved, experiment
        self._latest: Values = {}
        self.trips, self.remark = Trips(TwoByTwo()), ""

    def see(self, values: Values) -> None:
        trip, self._latest = self.trips.count, values
        self.trips = replace(self.trips, count=trip + 1)
        is_decided = self.trips.worst.status in (CHANGED, BROKEN)
        if trip < TRIPS_ON_BACKENDS and not is_decided:
            self._run(trip, values, self._experiment)
        elif not is_decided and not self._is_proved:
            self._run(trip, values, self._experiment.on_numpy_alone)

    def finished(self) -> Trips:
        """The back ends also get the worst trip, or else the last."""
        trips = self.trips
        if trips.worst_trip >= TRIPS_ON_BACKENDS:
            self._run(trips.worst_trip, dict(trips.worst.inputs), self._experiment)
        if trips.count > TRIPS_ON_BACKENDS and trips.worst.status not in (CHANGED, BROKEN):
            self._run(trips.count - 1, self._latest, self._experiment)
        return self.trips

    def _run(self, trip: int, values: Values, experiment: Experiment) -> None:
        # On inputs that we made up, a result that ONNX leaves undefined anyway is not held against a step.
        result = run_region(self._region, values, experiment, defined_only=not experiment.inputs.are_users)
        result, known = replace(result, why=result.why or self.remark), self.trips
        if trip == known.worst_trip or _badness(result) > _badness(known.worst):
            known = replace(known, worst=result, worst_trip=trip)
        self.trips = replace(
            known,
            columns=worst_by_column([*known.columns.values(), *result.outcomes.values()]),
            entered=known.entered | result.entered,
            is_excused=known.is_excused or result.is_excused,
        )


def _badness(result: TwoByTwo) -> tuple[bool, int, bool, float]:
    has_faulty_column = any(outcome.is_finding for outcome in result.outcomes.values())
    largest = result.difference.largest if result.difference else 0.0
    return not result.untested, _WORST_LAST.index(result.status), has_faulty_column, largest


def _not_entered(step: Step, scope: str) -> TwoByTwo:
    bodies = step.before.model.bodies
    owners = [step.before.nodes[bodies[each].owner or ""] for each in bodies[scope].path if each != MAIN]
    if opaque := [owner for owner in owners if not Flow.steers(owner)]:
        return TwoByTwo(why=f"We cannot look inside {opaque[0].op} while it runs.")
    return TwoByTwo(untested=f"On these inputs the branch or body {quoted(scope)} is not taken.")

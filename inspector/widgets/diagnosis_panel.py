"""What the widget says of a diagnosis, as plain data, and where it opens."""

from typing import NamedTuple

from inspector.backends.optimisers import LOAD
from inspector.diagnosing.causes import REWRITE, Cause
from inspector.diagnosing.diagnosis import Diagnosis
from inspector.drawing.values import Payload
from inspector.reports.diagnoses import advice_for, cause_title, cure_heading, diagnosis_conclusion, diagnosis_remarks
from inspector.rewriting.records import Trace
from inspector.statuses import AGREES, CHANGED, NOT_RUN, ROUNDING, SAME
from inspector.wording import printable

_TONES = {AGREES: SAME, ROUNDING: ROUNDING, NOT_RUN: NOT_RUN}


class Spot(NamedTuple):
    position: int
    node: str | None = None
    is_step: bool = False  # the step itself is to be seen, and not the graph after it


def opening_spot(diagnosis: Diagnosis, trace: Trace) -> Spot:
    """The first cause; without one, the graph that the session runs."""
    return spot_of(diagnosis.causes[0], trace) if diagnosis.causes else Spot(len(trace.steps))


def spot_of(cause: Cause, trace: Trace) -> Spot:
    """A rewrite's step; else the node, in the graph that the session runs if it is still there."""
    if cause.culprit.kind == REWRITE:
        steps = [step for step in trace.steps if step.pass_name.endswith(f":{cause.culprit.optimiser or LOAD}")]
        for candidates in (steps, trace.steps):  # an optimiser's later rounds are shown with the one that leads to them
            if step := next((each for each in candidates if not each.patch.nodes.keys().isdisjoint(cause.nodes)), None):
                return Spot(step.index + 1, is_step=True)
    node, last = next(iter(cause.nodes), None), len(trace.steps)
    if wrong := cause.culprit.mismatch:
        node = next((name for name in cause.nodes if name == wrong.node.name), node)
    is_untouched = all(node not in step.patch.nodes for step in trace.steps)
    return Spot(last if is_untouched else 0, node)


def diagnosis_panel(diagnosis: Diagnosis, trace: Trace) -> Payload:
    cure, unseen = diagnosis.cure, [f"Not all of its steps can be seen. {trace.failure}"] if trace.failure else []
    return {
        "tone": _TONES.get(diagnosis.status, CHANGED),
        "conclusion": diagnosis_conclusion(diagnosis),
        "runtime": printable(str(diagnosis.runtime), 400),
        "symptom": diagnosis.symptom,
        "causes": [
            {"title": cause_title(cause), "why": cause.culprit.why, "advice": advice_for(cause)}
            for cause in diagnosis.causes
        ],
        "cure": cure and {"heading": cure_heading(diagnosis), "code": cure.code},
        "remarks": [*diagnosis_remarks(diagnosis), *unseen],
    }

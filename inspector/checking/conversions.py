"""Steps that are meant to change values. A conversion has a budget for its noise, and a repair undoes that noise."""

from dataclasses import replace

from inspector.backends.experiment import Experiment
from inspector.checking.budgets import budget_for
from inspector.checking.verdict import Verdict
from inspector.checking.whole_models import WholeModels
from inspector.errors import InspectorError
from inspector.precision.ranking import rank
from inspector.statuses import BROKEN, CHANGED, NOT_RUN, ROUNDING, SAME


def by_outputs(verdict: Verdict, models: WholeModels) -> Verdict:
    """The verdict on a conversion, on one sample."""
    verdict = replace(verdict, parting=())  # the first tensors to differ are seldom the harmful ones
    try:
        difference = models.difference(verdict.step.index, verdict.step.index + 1)
    except InspectorError as error:
        return replace(verdict, status=NOT_RUN, why=f"Only the model's outputs can judge a conversion. {error}")
    if difference.status == CHANGED:
        return verdict.overruled(CHANGED, f"At the model's outputs, it changes {difference.text}.")
    how = difference.text or "they keep their bits"
    return replace(verdict, status=ROUNDING, why=f"Its noise is ordinary: at the outputs, {how}.", awaits_outputs=True)


def with_ranking(verdict: Verdict, experiment: Experiment) -> Verdict:
    """The verdict on a conversion, over all the samples."""
    step = verdict.step
    if (
        not step.is_conversion
        or verdict.status in (SAME, BROKEN)
        or (verdict.status == NOT_RUN and not verdict.unentered)
    ):
        return verdict
    budget = budget_for([step], experiment.tolerances)
    try:
        ranking = rank(step.before, step.after, experiment, None, budget)
    except InspectorError as error:
        return replace(verdict, why=f"{verdict.why} Its nodes could not be ranked. {error}")
    verdict = replace(verdict, ranking=ranking)
    if budget and ranking.is_miscalibrated:
        return replace(verdict, status=NOT_RUN, why=f"{ranking.verdict} {ranking.left_out[0]}", samples_showing=())
    if budget and ranking.findings and not verdict.blames_step:
        showing = ranking.findings[0].samples_showing
        return replace(verdict.overruled(CHANGED, ranking.findings[0].sentence), samples_showing=showing)
    if verdict.blames_step and ranking.findings and ranking.findings[0].nodes:
        return replace(verdict, why=f"{verdict.why} {ranking.blame}")
    return verdict


def as_repair(verdict: Verdict) -> Verdict:
    if verdict.status not in (CHANGED, ROUNDING):
        return verdict
    why = f"It puts nodes of the original back, so values are meant to change. {verdict.why}"
    return replace(verdict, why=why, is_intended=True, is_excused=True, awaits_outputs=False)

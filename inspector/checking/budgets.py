"""The budget for the noise of a conversion, in place of the tolerance of outputs."""

from collections.abc import Iterable, Mapping

from inspector.backends.experiment import Experiment
from inspector.graph.core import Graph
from inspector.graph.types import Value
from inspector.numerics.differences import Difference, compare_all
from inspector.numerics.tolerances import Tolerance, Tolerances
from inspector.precision.closeness import cosine_text, worst_of
from inspector.precision.narrowness import Narrowness, narrowest, narrowness_of
from inspector.precision.yardsticks import of_outputs, own_budgets, usual_lengths
from inspector.rewriting.records import Step
from inspector.statuses import CHANGED, ROUNDING, SAME


def budget_for(steps: Iterable[Step], tolerances: Tolerances) -> float | None:
    """The least cosine, if one of them is a conversion. Relative tolerances that the user has set come first."""
    kinds = [narrowness_of(s.after, filter(None, s.patch.nodes.values())) for s in steps if s.is_conversion]
    is_overruled = tolerances.min_cosine is None and (tolerances.region, tolerances.outputs) != (None, None)
    if is_overruled or (kind := narrowest(kinds)) == Narrowness.NONE:
        return None
    return tolerances.min_cosine or kind.budget


def within_budget(
    before: Graph,
    old: Mapping[str, Value],
    after: Graph,
    new: Mapping[str, Value],
    budget: float,
    experiment: Experiment,
) -> Difference:
    if compare_all(old, new, lambda _: Tolerance(0.0)).status == SAME:
        return Difference("", SAME)
    budgets = own_budgets(after, experiment)
    worst = worst_of(of_outputs(old, new, 0, {}, budgets), budget)
    if not worst.meets(budget):  # only then, as it runs other samples
        worst = worst_of(of_outputs(old, new, 0, usual_lengths(before, old, experiment), budgets), budget)
    allowed = f"the budget is {cosine_text(max(budget, worst.own_budget))}"
    if worst.meets(budget):
        return Difference(worst.tensor, ROUNDING, f"{worst}, and {allowed}", worst.largest)
    how = str(worst) if worst.damage else f"{worst}, where {allowed}"
    return Difference(worst.tensor, CHANGED, f"more than noise: {how}", worst.largest)

"""The budget for the noise of a conversion, in place of the tolerance of outputs."""

from collections.abc import Iterable, Mapping

from inspector.graph.types import Value
from inspector.numerics.differences import Difference, compare_all
from inspector.numerics.tolerances import Tolerance, Tolerances
from inspector.precision.closeness import cosine_text, of_outputs, worst_of
from inspector.precision.narrowness import Narrowness, narrowest, narrowness_of
from inspector.rewriting.records import Step
from inspector.statuses import CHANGED, ROUNDING, SAME


def budget_for(steps: Iterable[Step], tolerances: Tolerances) -> float | None:
    """The least cosine, if one of them is a conversion. Relative tolerances that the user has set come first."""
    kinds = [narrowness_of(s.after, filter(None, s.patch.nodes.values())) for s in steps if s.is_conversion]
    is_overruled = tolerances.min_cosine is None and (tolerances.region, tolerances.outputs) != (None, None)
    if is_overruled or (kind := narrowest(kinds)) == Narrowness.NONE:
        return None
    return tolerances.min_cosine or kind.budget


def within_budget(old: Mapping[str, Value], new: Mapping[str, Value], budget: float) -> Difference:
    if compare_all(old, new, lambda _: Tolerance(0.0)).status == SAME:
        return Difference("", SAME)
    worst, allowed = worst_of(of_outputs(old, new, 0), budget), f"the budget is {cosine_text(budget)}"
    if worst.meets(budget):
        return Difference(worst.tensor, ROUNDING, f"{worst}, and {allowed}", worst.largest)
    how = str(worst) if worst.damage else f"{worst}, where {allowed}"
    return Difference(worst.tensor, CHANGED, f"more than noise: {how}", worst.largest)

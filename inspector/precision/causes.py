"""Why a site loses precision. Each rounding in it is tried alone, and the one that does the damage is examined."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Literal

import numpy as np

from inspector.graph.types import Array
from inspector.numerics.noise import is_numeric
from inspector.numerics.tolerances import EPSILONS, epsilon
from inspector.operators.operator import operator_of
from inspector.precision.closeness import by_channel, closeness, is_lost, relative_error
from inspector.precision.narrowness import Narrowness
from inspector.precision.roundings import Range, Rounding
from inspector.precision.survey import Visit
from inspector.wording import number, quoted

CauseKind = Literal[
    "overflow",
    "underflow",
    "clamped constant",
    "cancellation",
    "amplification",
    "saturated range",
    "loose range",
    "unlike channels",
    "rounding",
    "altered constant",
    "unexplained",
]
ROUNDING: Final = "rounding"
NOT_OF_NARROWING = ("altered constant", "unexplained")

_MOST = 0.5  # the share of the error that a cause must account for
_AMPLIFIED = 16  # times
_UNLIKE, _LOOSE = 8, 8  # times


@dataclass(frozen=True, eq=False)
class Cause:
    kind: CauseKind
    why: str
    rounding: Rounding | None = None


def cause_of(found: Visit, error: float, candidates: Sequence[Rounding]) -> Cause:
    """`error` is the site's own, with all of them at once."""
    effects = {each: _effect(found, each) for each in candidates}
    # One that does more than all of them together is undone by another part of the site.
    effects = {
        each: effect for each, effect in effects.items() if effect <= max(error / _MOST**2, Narrowness.NONE.own_error)
    }
    kind = found.site.narrowness
    worst = max(effects, key=effects.__getitem__, default=None)
    if error <= kind.own_error and (lost := next((each for each in candidates if _ruins_some(found, each)), None)):
        return _examined(found, lost, 0.0)
    if worst and effects[worst] and effects[worst] >= min(_MOST * error, 1e30):
        return _examined(found, worst, effects[worst])
    if error <= max(kind.own_error, 2 * sum(effects.values())):
        return Cause(ROUNDING, f"Its own error, {number(error)}, is ordinary for {kind.label}.")
    how = "is no number, or has another shape," if math.isinf(error) else f"is off by {number(error)} of its size"
    return Cause("unexplained", f"On right inputs its result {how}, which no rounding in it was seen to explain.")


def _ruins_some(found: Visit, rounding: Rounding) -> bool:
    """A lost scalar, such as an epsilon, matters in the few elements where nothing outweighs it."""
    if rounding.role != "constant" or rounding.before.size > 1 or not is_lost(rounding.before, rounding.after).any():
        return False
    results = found.results_with({rounding.tensor: rounding.after})
    return any(is_numeric(new) and is_lost(found.values[name], new).any() for name, new in results.items())


def _effect(found: Visit, rounding: Rounding) -> float:
    if rounding.role == "result":
        return relative_error(rounding.before, rounding.after)
    return found.error_with({rounding.tensor: rounding.after})


def _examined(found: Visit, rounding: Rounding, effect: float) -> Cause:
    subject, held = f"Its {rounding.role} {quoted(rounding.tensor)}", rounding.range
    with np.errstate(all="ignore"):
        before, after = rounding.before.astype(np.float64), rounding.after.astype(np.float64)
        apart = np.nan_to_num(np.abs(before - after), nan=0, posinf=1e150)
        named = held and (_of_codes if held.has_steps else _of_floats)(rounding, held, before, apart)
    if named:
        return Cause(named[0], f"{subject} {named[1]}.", rounding)
    if rounding.role == "constant" and _share(apart, apart > _allowed(rounding)) > _MOST:
        at = np.unravel_index(apart.argmax(), apart.shape)
        example = f"{number(before[at])} has become {number(after[at])}"
        return Cause("altered constant", f"{subject} is changed by more than rounding: {example}.", rounding)
    if rounding.steps is not None and effect > found.site.narrowness.own_error:
        peaks = np.abs(before).max(0 if found.site.lead.attrs.get("transB") else 1)  # for each channel of the input
        if peaks.max() >= _UNLIKE * (small := float(np.median(peaks))) > 0:
            sizes = f"reach {number(float(peaks.max()))} in one and {number(small)} in another"
            return Cause("unlike channels", f"{subject} has one step for a block of channels, which {sizes}.", rounding)
    own, type_name = relative_error(rounding.before, rounding.after), held.element if held else "its type"
    if own and effect >= _AMPLIFIED * own:
        lead, gain = found.site.lead, "without bound" if math.isinf(effect) else f"{number(effect / own)} times"
        if operator_of(lead).multiplies or operator_of(lead).adds:
            why = f"{subject} is rounded to {type_name}. Its terms nearly cancel, which enlarges that error {gain}."
            return Cause("cancellation", why, rounding)
        return Cause("amplification", f"{subject} is rounded to {type_name}, and it enlarges that {gain}.", rounding)
    return Cause(ROUNDING, f"{subject} is rounded to {type_name}, by {number(own)} of its size.", rounding)


def _allowed(rounding: Rounding) -> Array | float:
    if (held := rounding.range) is None:
        return 0.0
    if held.has_steps:
        return held.finest if rounding.steps is None else rounding.steps
    return EPSILONS * epsilon(held.element) * np.maximum(np.abs(rounding.before.astype(np.float64)), held.finest)


def _share(apart: Array, chosen: Array) -> float:
    """Of the squared error."""
    total = float(np.square(apart).sum())
    return float(np.square(apart[chosen]).sum()) / total if total else 0.0


def _of_floats(rounding: Rounding, held: Range, before: Array, apart: Array) -> tuple[CauseKind, str] | None:
    sizes, is_constant = np.abs(before), rounding.role == "constant"
    large, tiny = np.isfinite(before) & (sizes > held.high), sizes < held.finest
    if _share(apart, large) > _MOST:
        at = np.unravel_index(np.where(large, sizes, 0).argmax(), sizes.shape)
        if is_constant and np.isfinite(rounding.after[at]):
            return "clamped constant", f"holds {number(before[at])}, which became {number(float(rounding.after[at]))}"
        return "overflow", f"reaches {number(before[at])}, and {held.element} ends at {held.high:,.6g}"
    if _share(apart, tiny) > _MOST and relative_error(rounding.before, rounding.after) > epsilon(held.element):
        at = np.unravel_index(np.where(tiny, apart, 0).argmax(), sizes.shape)
        if is_constant and apart[at] > sizes[at]:
            return "clamped constant", f"holds {number(before[at])}, which became {number(float(rounding.after[at]))}"
        became = f"{number(before[at])} becomes {number(float(rounding.after[at]))}"
        return "underflow", f"lies below {number(held.finest)}, where {held.element} runs out of digits: {became}"
    return None


def _of_codes(rounding: Rounding, held: Range, before: Array, apart: Array) -> tuple[CauseKind, str] | None:
    if not math.isfinite(held.finest):
        return "loose range", "has a scale that is no finite number, as after calibration on an infinity"
    span = f"{number(held.low)} to {number(held.high)}"
    outside, (low, high) = saturated(before, held), (min(before.min(), 0), max(before.max(), 0))
    if _share(apart, outside) > _MOST:
        values = f"runs from {number(low)} to {number(high)}"
        return "saturated range", f"{values}, but its range is {span}: {number(100 * outside.mean())}% of it is cut off"
    if _share(apart, apart > held.finest) > _MOST or not held.is_shared:
        return None
    if held.high - held.low >= _LOOSE * (high - low) > 0:
        levels = f"{round((high - low) / held.finest) + 1:,} of its codes"
        return "loose range", f"has the range {span}, and uses only {levels}"
    is_damaged = bool(closeness("", rounding.before, rounding.after).channel_error)
    for axis in (axis for axis in reversed(range(before.ndim)) if 1 < before.shape[axis] < before.size or is_damaged):
        peaks = np.abs(by_channel(before, axis)).max(1)
        small = float(peaks[peaks > 0].min() if is_damaged else np.median(peaks[peaks > 0]))
        if peaks.max() >= _UNLIKE * small and small < (4 if is_damaged else 32) * held.finest:
            sizes = f"reach {number(float(peaks.max()))} in one and {number(small)} in another"
            return (
                "unlike channels",
                f"has one step, {number(held.finest)}, for channels along axis {axis} that {sizes}",
            )
    return None


def saturated(values: Array, held: Range) -> Array:
    slack = held.finest / 2 if held.has_steps else 0
    return np.asarray((values < held.low - slack) | (values > held.high + slack))

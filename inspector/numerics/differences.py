"""Compares two values of one tensor."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from inspector.casts.semantics import different_bits
from inspector.graph.types import Array, ElementType, TensorType
from inspector.numerics.noise import distance_between, is_numeric
from inspector.numerics.tolerances import SMALLEST_NORMAL, Tolerance, magnitude
from inspector.statuses import CHANGED, ROUNDING, SAME, Closeness
from inspector.wording import exact, number, quoted

MOST_EXAMPLES = 5
_SEVERITY = {SAME: 0, ROUNDING: 1, CHANGED: 2}


@dataclass(frozen=True)
class Difference:
    tensor: str
    status: Closeness
    text: str = ""
    largest: float = 0.0  # the largest absolute difference
    examples: tuple[int, ...] = ()  # flat indices of elements that have this status, the worst first


def compare(
    tensor: str, old: Any, new: Any, tolerance: Callable[[str], Tolerance], ignored: Array | None = None
) -> Difference:
    """The tolerance costs something to work out, so it is asked for only if numbers differ."""
    if not isinstance(old, np.ndarray) or not isinstance(new, np.ndarray):
        return _compare_containers(tensor, old, new, tolerance)
    if (old.dtype, old.shape) != (new.dtype, new.shape):
        return Difference(tensor, CHANGED, f"{quoted(tensor)} from {type_of(old)} to {type_of(new)}")
    differs = different_bits(old, new) if ignored is None else different_bits(old, new) & ~ignored
    if not differs.any():
        return Difference(tensor, SAME)
    far, largest, errors = differs, 0.0, None
    if is_numeric(old) and ((allowed := tolerance(tensor)).covers_integers or ElementType.of(old.dtype).is_floating):
        errors = distance_between(old, new)
        far, largest = differs & allowed.exceeded(old, new), float(errors[differs].max())
        if allowed.still_far and far.any():
            far = allowed.still_far(old, new, far)
        if not far.any():
            text = f"{quoted(tensor)} differs by at most {number(largest)}"
            return Difference(tensor, ROUNDING, text, largest, _examples(differs, errors))
    examples = _examples(far, errors)
    at = np.unravel_index(examples[0], old.shape)
    place = f"at {list(map(int, at))} " if old.size > 1 else ""
    example = f"{place}{exact(old[at])} becomes {exact(new[at])}"
    if errors is None and is_numeric(old) and (distances := distance_between(old, new)[far]).max() > distances[0]:
        example += f", and others move by up to {number(float(distances.max()))}"
    return Difference(tensor, CHANGED, f"{share_of(tensor, far)}: {example}", largest, examples)


def share_of(tensor: str, chosen: Array) -> str:
    share = f"{int(chosen.sum()):,} of the {chosen.size:,} values" if chosen.size > 1 else "the value"
    return f"{share} of {quoted(tensor)}"


def _examples(chosen: Array, errors: Array | None) -> tuple[int, ...]:
    places = np.flatnonzero(chosen)
    if errors is not None:
        sizes = errors.reshape(-1)[places]
        cut = max(0, sizes.size - MOST_EXAMPLES)
        is_large = sizes >= np.partition(sizes, cut)[cut]
        places = places[is_large][np.argsort(-sizes[is_large], kind="stable")]
    return tuple(places[:MOST_EXAMPLES].tolist())


def compare_all(
    old: Mapping[str, Any],
    new: Mapping[str, Any],
    tolerance: Callable[[str], Tolerance],
    ignored: Mapping[str, Array] | None = None,
) -> Difference:
    """The worst difference among tensors of the same names."""
    masks = ignored or {}
    return worst(compare(name, old[name], new[name], tolerance, masks.get(name)) for name in old)


def worst(differences: Iterable[Difference]) -> Difference:
    return max(differences, key=severity, default=Difference("", SAME))


def severity(difference: Difference) -> tuple[int, float]:
    return _SEVERITY[difference.status], difference.largest


def relative_error(old: Any, new: Any) -> float:
    """The largest difference, each against the element's size plus the tensor's magnitude: up to 2, or infinite."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return max(map(relative_error, old, new), default=0.0)
    if not isinstance(old, np.ndarray) or not isinstance(new, np.ndarray):
        return 0.0 if old is new else math.inf
    if (old.dtype, old.shape) != (new.dtype, new.shape):
        return math.inf
    if not (differs := different_bits(old, new)).any():
        return 0.0
    if old.dtype.kind in "Oc":
        return math.inf
    with np.errstate(all="ignore"):
        a, b = (x.astype(np.promote_types(np.float32, x.dtype), copy=False) for x in (old, new))
        errors = np.abs(a - b) / (np.maximum(np.abs(a), np.abs(b)) + max(magnitude(old), SMALLEST_NORMAL))
    largest = float(np.max(errors, where=differs, initial=0))
    return math.inf if math.isnan(largest) else largest


def type_of(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return str(TensorType(ElementType.of(value.dtype), value.shape))
    return f"a sequence of {len(value)}" if isinstance(value, list) else "no tensor"


def _compare_containers(tensor: str, old: Any, new: Any, tolerance: Callable[[str], Tolerance]) -> Difference:
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return worst(compare(tensor, a, b, tolerance) for a, b in zip(old, new))
    if type(old) is type(new) and not isinstance(old, list) and old == new:
        return Difference(tensor, SAME)
    return Difference(tensor, CHANGED, f"{quoted(tensor)} from {type_of(old)} to {type_of(new)}")

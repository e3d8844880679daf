"""How far apart two sets of outputs lie, as numbers that can be ranked."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from inspector.graph.types import ElementType, Value
from inspector.numerics.noise import distance_between, is_numeric
from inspector.numerics.tolerances import SMALLEST_NORMAL, magnitude

Values = Mapping[str, Value]

FURTHEST = 2.0  # another type or shape, or a NaN for a number
_AS_FAR = 4  # times; two sound runs of a model that amplifies rounding lie about equally far from a third
_DESTROYED = 0.5  # of the result's own length


class Gap(NamedTuple):
    """Of elements, each against its own size plus the tensor's magnitude."""

    typical: float  # the root mean square
    largest: float


def gap(old: Value, new: Value) -> Gap:
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return max(map(gap, old, new), default=Gap(0, 0))
    if not (is_numeric(old) and is_numeric(new) and old.shape == new.shape):
        is_equal = type(old) is type(new) and not isinstance(old, list) and np.array_equal(old, new)
        return Gap(0, 0) if is_equal else Gap(FURTHEST, FURTHEST)
    apart = distance_between(old, new)
    if old.dtype.kind in "iu":  # in a double, large neighbours are one number
        apart = np.maximum(apart, old != new)
    if not apart.any():
        return Gap(0, 0)
    with np.errstate(all="ignore"):
        sizes = np.maximum(np.abs(old.astype(np.float64)), np.abs(new.astype(np.float64)))
        shares = np.where(apart > 0, apart / (sizes + max(magnitude(old), SMALLEST_NORMAL)), 0)
    shares = np.nan_to_num(shares, nan=FURTHEST, posinf=FURTHEST)
    return Gap(float(np.sqrt(np.square(shares).mean())), float(shares.max()))


def distance(old: Values, new: Values) -> float:
    return max((gap(value, new.get(name)).typical for name, value in old.items()), default=0.0)


def is_about_as_near(expected: Values, actual: Values, sound: Values) -> bool:
    """As `sound` is, in each of the expected tensors."""
    gaps = ((gap(value, actual.get(name)), gap(value, sound.get(name))) for name, value in expected.items())
    return all(own <= _AS_FAR * other for pair in gaps for own, other in zip(*pair))


def is_destroyed(expected: Values, actual: Values) -> bool:
    """A float result no longer resembles the right one."""
    return any(_is_destroyed(value, actual.get(name)) for name, value in expected.items())


def _is_destroyed(old: Value, new: Value) -> bool:
    if not (is_numeric(old) and is_numeric(new) and old.shape == new.shape and ElementType.of(old.dtype).is_floating):
        return False
    apart, sizes = distance_between(old, new), np.abs(old.astype(np.float64))
    counts = np.isfinite(sizes) & ((sizes <= 64 * magnitude(old)) | (apart > _DESTROYED * sizes))  # no mask does
    with np.errstate(all="ignore"):
        return bool(np.linalg.norm(apart[counts]) > _DESTROYED * np.linalg.norm(sizes[counts]) > 0)

"""How near a tensor comes to the original's: the measures that this field reads, and what counts as destroyed."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import ml_dtypes
import numpy as np

from inspector.errors import InspectorError
from inspector.graph.types import Array, ElementType, Value
from inspector.numerics.differences import type_of
from inspector.numerics.noise import distance_between, is_numeric
from inspector.numerics.tolerances import magnitude
from inspector.wording import count, number, quoted

LOST = 0.5  # of its own length: with more error than this, a tensor or a channel no longer resembles the right one
_SENTINEL, _MASK, _CLAMPED_MASK = 1e30, 9e8, 9e3  # what exporters write for an infinity, and converters make of that
_GIANT = 1e2  # times the ordinary elements
_CLAMPS = (-1e4, -65504)
_DEAD = 1e-7  # of the largest channel: float itself would lose it in a sum
_FEWEST_IN_A_CHANNEL, _FEWEST_IN_AN_OBJECT = 4, 8
_STANDS_OUT = 4  # times the error of the other channels
_LEAST_GAP, _BY_CHANCE = 8, 1e-3
_LEAST_PROBABILITY = 0.05
_MOST_NAMED = 4


@dataclass(frozen=True)
class Closeness:
    tensor: str
    cosine: float = 1.0  # of integers and text, the share that is equal
    error: float = 0.0  # the length of the difference over the original's; infinite where a number became none
    largest: float = 0.0
    stretch: float = 1.0  # the new length over the old, to which a cosine is blind
    damage: str = ""  # how it, or a channel of it, is destroyed; it goes on from the tensor's name
    channel_error: float = 0.0  # of the worst destroyed channel, up to 1
    sample: int = 0
    is_blank: bool = False  # the original has no number here, so nothing could have differed
    is_discrete: bool = False
    is_padded: bool = False  # to its usual length
    own_budget: float = 0.0  # where the types behind this tensor allow less noise than the model's narrowest

    @property
    def sqnr(self) -> float:
        return decibels(self.error)

    @property
    def harm(self) -> float:
        return max(self.error, self.channel_error)

    def meets(self, min_cosine: float) -> bool:
        least = max(min_cosine, self.own_budget)
        return not self.damage and self.cosine >= least and abs(self.stretch - 1) <= error_at(least)

    def __str__(self) -> str:
        if self.damage:
            return f"{quoted(self.tensor)} {self.damage}"
        if self.is_discrete:
            return f"{quoted(self.tensor)} keeps {100 * self.cosine:.6g}% of its values"
        is_stretched = abs(self.stretch - 1) > max(2 * error_at(self.cosine), 1e-3)
        length = f", but {self.stretch:.4g} times the length" if is_stretched else ""
        padded = ", padded to its usual length," if self.is_padded else ""
        return f"{quoted(self.tensor)}{padded} has a cosine of {cosine_text(self.cosine)}{length}"


def decibels(error: float) -> float:
    return -20 * math.log10(error) if error else math.inf


def error_at(cosine: float) -> float:
    """Of a vector of the right length."""
    return math.sqrt(max(0.0, 2 * (1 - cosine)))


def cosine_text(cosine: float) -> str:
    """With two digits after the nines. It is never rounded up, or a miss could read as the target."""
    digits = 1 + min(11, math.ceil(-math.log10(1 - cosine))) if 0.9 < cosine < 1 else 3
    return f"{math.floor(round(cosine * 10**digits, 3)) / 10**digits:.{digits}f}".rstrip("0").rstrip(".")


def checked_cosine(given: float | None) -> float | None:
    if given is not None and not (isinstance(given, int | float) and 0 < given <= 1):
        raise InspectorError(f"The least cosine cannot be {given!r}. Give a number above 0 and up to 1, as in 0.999.")
    return given


def worst_of(found: Iterable[Closeness], min_cosine: float) -> Closeness:
    return max(found, key=lambda each: (not each.meets(min_cosine), each.harm), default=Closeness(""))


def closeness(tensor: str, old: Value, new: Value, usual_length: float = 0.0) -> Closeness:
    """One that is shorter than usual is judged as if both had one more element, which makes up for that."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        parts = (closeness(tensor, *pair) for pair in zip(old, new))
        return max(parts, key=lambda each: each.harm, default=Closeness(tensor, is_blank=True))
    if not (isinstance(old, np.ndarray) and isinstance(new, np.ndarray)):
        if type(old) is type(new) and not isinstance(old, list) and old == new:
            return Closeness(tensor)
    elif old.shape == new.shape and is_numeric(old) == is_numeric(new):
        is_real = is_numeric(old) and ElementType.of(old.dtype).is_floating
        return _of_reals(tensor, old, new, usual_length) if is_real else _of_discrete(tensor, old, new)
    return Closeness(tensor, 0.0, math.inf, math.inf, damage=f"is {type_of(new)}, and should be {type_of(old)}")


def without_agreed(old: Array, new: Array) -> tuple[Array, Array]:
    """Both are 0 where they agree on what is no ordinary number: a NaN, an infinity, or a mask's stand-in for one."""
    with np.errstate(all="ignore"):
        a, b = old.astype(np.float64), new.astype(np.float64)
        if (odd := ~((a > -_MASK) & (a < _SENTINEL))).any():
            agreed = odd & ((b * np.sign(a) >= _CLAMPED_MASK) | (np.isnan(a) & np.isnan(b)))
            is_vast = magnitude(old) >= _MASK / 1e3  # then they are ordinary here
            agreed &= ~np.isfinite(a) if is_vast else True
            a, b = np.where(agreed, 0, a), np.where(agreed, 0, b)
        if (low := a < -_CLAMPED_MASK).any() and (ordinary := magnitude(a[~low])):
            is_kept, *are_clamped = (np.abs(b - each) < -0.01 * each for each in (a, *_CLAMPS))
            agreed = low & (a < -_GIANT * ordinary) & (is_kept | ((a <= min(_CLAMPS)) & np.any(are_clamped, axis=0)))
            a, b = np.where(agreed, 0, a), np.where(agreed, 0, b)
    return a, b


def peak_of(x: Array) -> float:
    """Less what is no number, and the values of masks."""
    return float(np.abs(x[np.isfinite(x) & (x > -_MASK) & (x != -1e4)]).max(initial=0))


def is_lost(old: Array, new: Array) -> Array:
    """For each element, by its own size."""
    return np.asarray(distance_between(old, new) > LOST * np.nan_to_num(np.abs(old.astype(np.float64))))


def with_masks_clamped(x: Array, element: ElementType) -> Array:
    """As a converter leaves them."""
    lowest = float(ml_dtypes.finfo(element.dtype).min)
    return np.where(np.isfinite(x) & (x <= min(-_MASK, lowest)), x.dtype.type(lowest), x)


def relative_error(old: Value, new: Value) -> float:
    """As `closeness` has it, and far quicker."""
    if not (is_numeric(old) and is_numeric(new) and old.shape == new.shape and ElementType.of(old.dtype).is_floating):
        return closeness("", old, new).error
    return _relative(*without_agreed(old, new))


def _relative(a: Array, b: Array) -> float:
    with np.errstate(all="ignore"):
        apart, length = float(np.linalg.norm((a - b).ravel())), float(np.linalg.norm(a.ravel()))
    if not math.isfinite(apart):
        return math.inf
    return apart / length if length else float(apart > 0)


def _of_discrete(tensor: str, old: Array, new: Array) -> Closeness:
    share = float(np.mean(old != new)) if old.size else 0.0
    largest = float(np.abs(old.astype(np.float64) - new.astype(np.float64)).max(initial=0)) if is_numeric(old) else 0.0
    found = Closeness(tensor, 1 - share, math.sqrt(share), largest, is_blank=not old.size, is_discrete=True)
    if (changed := round(share * old.size)) < _FEWEST_IN_AN_OBJECT or not is_numeric(old):
        return found
    # A mask is mostly background, which would hide the loss of all that it marks.
    values, counts = np.unique(old, return_counts=True)
    marked = old.size - int(counts.max())
    if marked >= old.size / 2 or changed <= LOST * marked:
        return found
    others = f"only {count(marked, 'value')} of the original's {'is' if marked == 1 else 'are'} not"
    damage = f"is destroyed: {changed:,} values have changed, and {others} {values[counts.argmax()]}"
    return replace(found, damage=damage, channel_error=min(1, changed / max(1, marked)))


def _of_reals(tensor: str, old: Array, new: Array, usual_length: float) -> Closeness:
    a, b = without_agreed(old, new)
    if lost := int(np.sum(~np.isfinite(b))):
        damage = f"is destroyed: {lost:,} of its {count(b.size, 'value')} are NaN or infinite"
        return Closeness(tensor, 0.0, math.inf, math.inf, damage=damage)
    if not np.isfinite(a).all():
        return Closeness(tensor, 0.0, math.inf, math.inf, damage="has ordinary numbers in place of NaNs or infinities")
    unpadded = a, b
    if is_padded := (lack := usual_length**2 - float(np.vdot(a, a))) > 0:
        a, b = (np.append(each, math.sqrt(lack)) for each in (a, b))
    error, lengths = _relative(a, b), [float(np.linalg.norm(each.ravel())) for each in (a, b)]
    if not error:
        return Closeness(tensor, is_blank=bool(np.all(old != old)))
    cosine = min(1.0, float(np.vdot(a, b)) / lengths[0] / lengths[1]) if all(lengths) else 0.0
    largest = float(np.abs(a - b).max())
    found = Closeness(tensor, cosine, error, largest, lengths[1] / (lengths[0] or lengths[1]), is_padded=is_padded)
    if not lengths[1]:
        return replace(found, damage=f"is destroyed: it is all zeros{', but for its masks' if new.any() else ''}")
    if error > LOST:
        return replace(
            found, damage=f"is destroyed: its error is {number(error)} times its {'usual' if is_padded else 'own'} size"
        )
    channel_error, damage = max(_destroyed_channels(*unpadded), default=(0.0, ""))
    return replace(found, damage=damage, channel_error=channel_error)


def by_channel(x: Array, axis: int) -> Array:
    """One channel to a row."""
    return np.moveaxis(x, axis, 0).reshape(x.shape[axis], -1)


def _destroyed_channels(a: Array, b: Array) -> Iterator[tuple[float, str]]:
    """A channel that is small by chance drowns in any noise. So it must also stand out, by its error or its scale."""
    are_probabilities = a.min() >= 0 and a.max() <= 1
    for axis in (axis for axis, length in enumerate(a.shape) if length > 1):
        old, apart = by_channel(a, axis), by_channel(a - b, axis)
        sizes, errors = (np.sqrt(np.square(each).mean(1)) for each in (old, apart))
        # Beside larger ones, a whole channel can be down to two or three levels with less error than `LOST`.
        lost = errors > (LOST if old.shape[1] < _FEWEST_IN_A_CHANNEL else LOST / 2) * sizes
        if are_probabilities:
            lost &= np.abs(apart).max(1) > _LEAST_PROBABILITY
        if lost.any():
            lost &= ((errors > LOST * sizes) & _stands_out(errors, sizes, old.shape[1])) | _of_another_scale(old)
        if (channels := np.flatnonzero(lost)).size:
            named = ", ".join(map(str, channels[:_MOST_NAMED])) + (", …" if channels.size > _MOST_NAMED else "")
            flat = by_channel(b, axis)[channels]
            how = f": every value there is {number(float(flat.flat[0]))}" if flat.min() == flat.max() else ""
            share = f"{channels.size:,} of its {len(sizes):,} channels along axis {axis}"
            worst = float(np.max(errors[channels] / np.maximum(sizes[channels], errors[channels])))
            yield worst, f"has {share} destroyed ({named}){how}"


def _stands_out(errors: Array, sizes: Array, elements: int) -> Array:
    """Lone elements, such as the samples of a sound, have errors with a long tail. They must stand clear of it."""
    is_alive = sizes > 0  # after a Relu, most channels may have neither a value nor an error
    typical_error, typical_size = (np.quantile(each[is_alive], 0.5, method="lower") for each in (errors, sizes))
    is_large = errors > LOST * typical_size
    if elements >= _FEWEST_IN_A_CHANNEL:
        return np.asarray(is_large & (errors > _STANDS_OUT * typical_error))
    others = errors[~is_large | (errors <= LOST * sizes)]
    return np.asarray(is_large & (errors > _STANDS_OUT * others.max(initial=typical_error)))


def _of_another_scale(channels: Array) -> Array:
    """Those below a gap in the channels' sizes that is too wide for chance, as scores are beside boxes."""
    peaks = np.abs(channels).max(1)
    is_alive = peaks > _DEAD * peaks.max()
    order = np.flatnonzero(is_alive)[np.argsort(peaks[is_alive])]
    ranked = peaks[order]
    draws = np.minimum(2, np.count_nonzero(channels, axis=1))[order]  # more are seldom independent
    gaps = ranked[1:] / ranked[:-1]
    is_real = (gaps >= _LEAST_GAP) & (np.cumsum(draws)[:-1] * np.log(gaps) > -math.log(_BY_CHANCE))
    return np.asarray(is_alive & (peaks <= ranked[:-1][is_real].max(initial=0)))

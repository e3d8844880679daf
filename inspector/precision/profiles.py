"""A close look at a few sites, over all the samples: the cause, the measures for each channel, and the histograms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from inspector.errors import NodeFailedError
from inspector.graph.types import Array, Value
from inspector.numerics.noise import is_numeric
from inspector.precision.bench import Bench
from inspector.precision.causes import Cause, cause_of, saturated
from inspector.precision.closeness import by_channel, decibels, relative_error, without_agreed
from inspector.precision.mixing import Mixer
from inspector.precision.roundings import Range, roundings
from inspector.precision.sites import Site
from inspector.precision.survey import Visit, visit

LOWEST_EXPONENT, HIGHEST_EXPONENT = -40, 40  # of two; each has a bin, and the two at the ends take all beyond


@dataclass(frozen=True)
class Measures:
    sqnr: float  # in decibels
    cosine: float
    largest: float  # error
    saturated: float | None  # the share of the original's values that the narrow type cannot hold


@dataclass(frozen=True)
class Histogram:
    """Of magnitudes."""

    zeros: int
    counts: Sequence[int]
    not_finite: int

    @staticmethod
    def of(values: Array) -> "Histogram":
        with np.errstate(all="ignore"):
            sizes = np.abs(values.astype(np.float64)).reshape(-1)
        is_finite = np.isfinite(sizes)
        exponents = np.clip(np.frexp(sizes[is_finite & (sizes > 0)])[1] - 1, LOWEST_EXPONENT, HIGHEST_EXPONENT)
        counts = np.bincount(exponents - LOWEST_EXPONENT, minlength=HIGHEST_EXPONENT - LOWEST_EXPONENT + 1)
        return Histogram(int(np.sum(sizes == 0)), counts.tolist(), int(np.sum(~is_finite)))


@dataclass(frozen=True)
class Spread:
    """Of the tensor in which the cause lies, on the site's worst sample."""

    tensor: str
    before: Histogram
    after: Histogram
    range: Range | None


@dataclass(eq=False)
class Profile:
    """Of the site's first result."""

    cause: Cause = field(default_factory=lambda: Cause("unexplained", "It fails on right inputs."))
    spread: Spread | None = None
    axis: int | None = None  # of the channels; `None` if the samples do not agree on their number
    _error: float = -1.0
    _sums: Array | None = None  # for each channel: of old², new², their product, error², the saturated and all
    _largest: Array | None = None
    _has_range: bool = False

    @property
    def whole(self) -> Measures | None:
        if self._sums is None or self._largest is None:
            return None
        return self._measures(self._sums.sum(0), float(self._largest.max()))

    @property
    def channels(self) -> list[Measures]:
        if self.axis is None or self._sums is None or self._largest is None:
            return []
        return [self._measures(sums, float(largest)) for sums, largest in zip(self._sums, self._largest)]

    def _measures(self, sums: Array, largest: float) -> Measures:
        old, new, product, error, cut, elements = sums.tolist()
        share = cut / elements if self._has_range else None
        if not math.isfinite(error):
            return Measures(-math.inf, 0.0, math.inf, share)
        cosine = min(1.0, product / math.sqrt(old) / math.sqrt(new)) if old and new else float(not error)
        return Measures(decibels(math.sqrt(error / old) if old else float(error > 0)), cosine, largest, share)

    def see(self, found: Visit, mixer: Mixer) -> None:
        try:
            converted = found.converted()
        except NodeFailedError:
            return
        results, candidates = found.results(converted), roundings(found, converted, mixer)
        origin = found.site.results[0]
        old = found.values[origin]
        new = max((value for name, value in results if name == origin), key=lambda each: relative_error(old, each))
        held = next((each.range for each in candidates if (each.role, each.tensor) == ("result", origin)), None)
        if (error := found.error(results)) > self._error:
            self._error, cause = error, cause_of(found, error, candidates)
            self.cause = Cause(cause.kind, cause.why)  # without its arrays
            if shown := cause.rounding:
                self.spread = Spread(shown.tensor, Histogram.of(shown.before), Histogram.of(shown.after), shown.range)
            elif is_numeric(old) and is_numeric(new):
                self.spread = Spread(origin, Histogram.of(old), Histogram.of(new), held)
        if is_numeric(old) and is_numeric(new) and old.shape == new.shape and old.size:
            self._add(np.atleast_1d(old), np.atleast_1d(new), held, found.old.graph.type(origin).shape)

    def _add(self, old: Array, new: Array, held: Range | None, declared: Value) -> None:
        if self._sums is None:
            self.axis = _channel_axis(old, declared)
        elif self.axis is not None and old.shape[self.axis : self.axis + 1] != (len(self._sums),):
            assert self._largest is not None
            self.axis, self._sums, self._largest = None, self._sums.sum(0)[None], self._largest.max()[None]
        pair = without_agreed(old, new)
        a, b = (each.reshape(1, -1) if self.axis is None else by_channel(each, self.axis) for each in pair)
        with np.errstate(all="ignore"):
            cut = saturated(a, held) if held else np.zeros_like(a)
            terms = [a * a, b * b, a * b, np.square(a - b), cut, np.ones_like(a)]
            sums, largest = np.stack([each.sum(1) for each in terms], 1), np.abs(a - b).max(1)
            self._sums = sums if self._sums is None else self._sums + sums
        self._largest = largest if self._largest is None else np.maximum(self._largest, largest)
        self._has_range |= held is not None


def _channel_axis(x: Array, declared: Value) -> int:
    """That of pictures, or the last. With three axes, a fixed second one counts if its channels are the less alike."""

    def unlikeness(axis: int) -> float:
        peaks = np.nan_to_num(np.abs(by_channel(x, axis).astype(np.float64)).max(1))
        return float(peaks.max() / (np.median(peaks) or 1))

    if x.ndim == 3 and declared and isinstance(declared[1], int) and x.shape[1] < x.shape[2]:
        return max(2, 1, key=unlikeness)
    return 1 if x.ndim >= 4 else x.ndim - 1


def profiles(mixer: Mixer, bench: Bench, sites: Sequence[Site]) -> dict[Site, Profile]:
    found = {site: Profile() for site in sites}
    for sample in bench.samples if sites else ():
        visit(mixer.pairing, sites, bench, sample, lambda each: found[each.site].see(each, mixer))
    bench.runs += 1
    return found

"""One tensor, or two that should be equal, as the few numbers that fit on a screen."""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import ml_dtypes
import numpy as np

from inspector.casts.semantics import different_bits
from inspector.graph.types import BOOL, Array, ElementType
from inspector.numerics.differences import type_of
from inspector.wording import exact, in_digits, printable

MOST_IN_TABLE = 64
_BINS, _MOST_WORST = 32, 6
_MAP_ROWS, _MAP_COLUMNS = 32, 64

Payload = dict[str, Any]  # plain data, for the browser or a template


def element(value: Any) -> Payload:
    """Its shortest digits, its exact digits and its bits."""
    if not isinstance(value, np.generic) or value.dtype.kind in "OUSc":
        return dict.fromkeys(["text", "exact", "bits"], printable(str(value), 60))
    kind = ElementType.of(value.dtype)
    raw = int.from_bytes(value.tobytes(), "little")
    if not kind.is_floating:
        width = 1 if kind == BOOL else ml_dtypes.iinfo(value.dtype).bits
        return {"text": str(value), "exact": str(value), "bits": f"{raw % (1 << width):0{width}b}"}
    number, info = float(value), ml_dtypes.finfo(value.dtype)
    text = exact(value if math.isfinite(number) and number else number)
    bits = f"{raw % (1 << info.bits):0{info.bits}b}"
    sign = info.bits - info.nexp - info.nmant
    fields = [bits[:sign], bits[sign : sign + info.nexp], bits[sign + info.nexp :]]
    in_full = str(Decimal(number)) if math.isfinite(number) and number else text
    return {"text": text, "exact": in_full, "bits": " ".join(filter(None, fields))}


def index_text(flat: int, shape: Sequence[int]) -> str:
    return f"[{','.join(str(int(i)) for i in np.unravel_index(flat, shape))}]"


def summary(given: Mapping[str, Any], leading: Sequence[int] | None = None) -> Payload:
    """`leading` picks the slice that the heat map shows: an index for each axis but the last two."""
    arrays = {label: array for label, array in given.items() if isinstance(array, np.ndarray)}
    screen: Payload = {
        "labels": list(arrays),
        "types": [f"{label}: {type_of(value)}" for label, value in given.items()],
    }
    if not arrays:
        return screen
    first, *others = arrays.values()
    alike = [other for other in others if (other.shape, other.dtype) == (first.shape, first.dtype)]
    differs = different_bits(first, alike[0]) if alike else None
    screen["differing"] = None if differs is None else int(differs.sum())
    screen["size"] = max(array.size for array in arrays.values())
    is_numeric = all(array.dtype.kind not in "OUSc" for array in arrays.values())
    if screen["size"] <= MOST_IN_TABLE or not is_numeric:
        return screen | {"tables": [_table(array, differs) for array in arrays.values()]}
    with np.errstate(all="ignore"):
        numbers: list[Array] = [
            array.astype(np.float32 if array.itemsize < 4 else np.float64) if array.dtype != np.float32 else array
            for array in arrays.values()
        ]
        finite = [each[np.isfinite(each)] for each in numbers]
        screen |= {"statistics": list(map(_statistics, numbers, finite)), "histogram": _histogram(finite)}
        if not first.size:
            return screen
        if differs is None:
            whose = f" of {screen['labels'][0]}" if others else ""
            return screen | {"heat": _heat(np.abs(numbers[0]), leading, f"size{whose}")}
        errors = np.where(differs, np.nan_to_num(np.abs(numbers[0] - numbers[1]), nan=np.inf, posinf=np.inf), 0)
        errors = np.where(differs & (errors == 0), np.finfo(errors.dtype).tiny, errors)  # a zero's sign, a huge integer
        return screen | {"heat": _heat(errors, leading, "difference"), "worst": _worst(first, alike[0], errors)}


def _table(array: Array, differs: Array | None) -> Payload:
    width = min(array.shape[-1], MOST_IN_TABLE) if array.ndim else 1
    cells = [
        element(array.flat[i]) | {"differs": differs is not None and bool(differs.flat[i])}
        for i in range(min(array.size, MOST_IN_TABLE))
    ]
    starts = range(0, len(cells), max(1, width))
    return {"rows": [{"index": index_text(i, array.shape), "cells": cells[i : i + width]} for i in starts]}


def _statistics(numbers: Array, finite: Array) -> dict[str, str]:
    measures = {"min": np.min, "max": np.max, "mean": np.mean, "std": np.std}
    wide = finite.astype(np.float64)
    counts = {"NaN": np.isnan(numbers), "±inf": np.isinf(numbers), "zeros": numbers == 0}
    counts["-0.0"] = counts["zeros"] & np.signbit(numbers)
    return {name: in_digits(measure(wide), 6) if finite.size else "" for name, measure in measures.items()} | {  # type: ignore[operator]
        name: f"{int(chosen.sum()):,}" for name, chosen in counts.items()
    }


def _histogram(finite: list[Array]) -> Payload | None:
    if not any(each.size for each in finite):
        return None
    low, high = (float(pick([pick(each) for each in finite if each.size])) for pick in (np.min, np.max))
    # Halved, so that the span of the largest doubles is finite.
    bins = ((each.astype(np.float64) / 2 - low / 2) / ((high / 2 - low / 2) or 1) * _BINS for each in finite)
    counts = [np.bincount(each.astype(np.int64).clip(0, _BINS - 1), minlength=_BINS).tolist() for each in bins]
    return {"low": in_digits(low, 4), "high": in_digits(high, 4), "counts": counts}


def _heat(sizes: Array, leading: Sequence[int] | None, of: str) -> Payload:
    """Each cell is the largest of the elements that it covers, so none is lost. -1 stands for NaN and infinity."""
    sizes = np.nan_to_num(np.atleast_2d(sizes), nan=np.inf, posinf=np.inf)
    outer = sizes.shape[:-2]
    if leading is None or len(leading) != len(outer):
        leading = [int(i) for i in np.unravel_index(sizes.argmax(), sizes.shape)[:-2]]
    leading = [min(max(int(i), 0), size - 1) for i, size in zip(leading, outer)]
    plane = sizes[tuple(leading)]
    steps = [math.ceil(size / most) for size, most in zip(plane.shape, (_MAP_ROWS, _MAP_COLUMNS))]
    cells = plane
    for axis, step in enumerate(steps):
        cells = np.maximum.reduceat(cells, np.arange(0, cells.shape[axis], step), axis)
    largest = float(np.max(sizes, where=np.isfinite(sizes), initial=0))
    shades = np.where(np.isfinite(cells), np.ceil(cells / (largest or 1) * 99), -1).astype(int)
    place = {"slice": leading, "outer": outer, "shape": plane.shape, "steps": steps}
    return {"of": of, "largest": in_digits(largest, 3), "shades": shades.tolist(), **place}


def _worst(old: Array, new: Array, errors: Array) -> list[Payload]:
    flat = errors.reshape(-1)
    top = np.argpartition(flat, -_MOST_WORST)[-_MOST_WORST:]
    return [
        {
            "index": index_text(i, old.shape),
            "values": [element(old.flat[i]), element(new.flat[i])],
            "by": in_digits(flat[i], 3),
        }
        for i in sorted(top.tolist(), key=lambda i: (-flat[i], i))
        if flat[i]
    ]

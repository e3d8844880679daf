"""Numbers as strings, for Cast."""

import math
import re

import ml_dtypes
import numpy as np

from inspector.graph.types import BOOL, Array, ElementType
from inspector.kernels.registry import UnsupportedError

_REAL = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|nan)", re.ASCII | re.IGNORECASE)
_WHOLE = re.compile(r"(?P<digits>[+-]?\d{1,30})(?P<fraction>\.\d*)?", re.ASCII)


def written(x: Array) -> Array:
    if ElementType.of(x.dtype).is_floating:
        texts = [_float_as_text(number) for number in x.astype(np.float64).flat]
    else:
        texts = [str(int(number)) for number in x.flat]
    return np.array(texts, object).reshape(x.shape)


def parsed(x: Array, target: ElementType) -> Array:
    """In a type from which a numeric Cast gives `target`."""
    if target.is_floating:
        return np.array([_real(text) for text in x.flat], np.float64).reshape(x.shape)
    wide = np.uint64 if target.dtype == np.uint64 else np.int64
    return np.array([_whole(text, target) for text in x.flat], wide).reshape(x.shape)


def _float_as_text(number: float) -> str:
    """The specification leaves the digits open. These are ONNX Runtime's, so that it is not blamed for them."""
    if math.isfinite(number):
        return f"{number:.8g}"
    return "NaN" if math.isnan(number) else "INF" if number > 0 else "-INF"


def _real(text: str) -> float:
    if not _REAL.fullmatch(text):
        raise UnsupportedError(f"the cast of {text[:40]!r} to a float is undefined")
    return float(text)


def _whole(text: str, target: ElementType) -> int:
    """A fraction is cut off, as the specification suggests. For a bool it suggests nothing."""
    limits = ml_dtypes.iinfo(np.int64 if target == BOOL else target.dtype)
    match = _WHOLE.fullmatch(text)
    if not match or (target == BOOL and match["fraction"]) or not limits.min <= int(match["digits"]) <= limits.max:
        raise UnsupportedError(f"the cast of {text[:40]!r} to {target} is undefined")
    return int(match["digits"])

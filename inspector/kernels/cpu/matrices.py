"""Det and MelWeightMatrix."""

import numpy as np

from inspector.casts.semantics import convert
from inspector.graph.types import FLOAT, Array, ElementType
from inspector.kernels.cpu.common import kernel
from inspector.kernels.registry import UnsupportedError


@kernel("Det", since=11)
def det(x: Array) -> Array:
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise ValueError(f"its input {list(x.shape)} holds no square matrices")
    wide = x.astype(np.float64)
    if np.isinf(wide).any():
        raise UnsupportedError("with an infinity, the result depends on the order of elimination")
    y = np.where(np.isnan(wide).any((-2, -1)), np.nan, np.linalg.det(np.nan_to_num(wide)))
    return convert(y, ElementType.of(x.dtype))


@kernel("MelWeightMatrix", since=17)
def mel_weight_matrix(
    num_mel_bins: Array,
    dft_length: Array,
    sample_rate: Array,
    lower_edge_hertz: Array,
    upper_edge_hertz: Array,
    *,
    output_datatype: int = FLOAT,
) -> Array:
    """The specification's words leave the bands open. These are those of its conformance case."""
    bands, length, rate = (int(each.item()) for each in (num_mel_bins, dft_length, sample_rate))
    edges = np.array([lower_edge_hertz.item(), upper_edge_hertz.item()], np.float64)
    if bands < 0 or min(length, rate) < 1:
        raise ValueError("`num_mel_bins` must not be negative, and `dft_length` and `sample_rate` must be positive")
    bins = np.arange(length // 2 + 1)[:, None]
    if not 0 <= edges[0] <= edges[1] or (length + 1) * edges[1] / rate >= len(bins) + 1:
        raise ValueError(f"the edges {edges.tolist()} are out of order, or outside the spectrum")
    low, high = 2595 * np.log10(1 + edges / 700)
    hertz = 700 * (10 ** ((low + (high - low) / (bands + 2) * np.arange(bands + 2)) / 2595) - 1)
    corners = np.floor((length + 1) * hertz / rate)
    left, peak, right = corners[:-2], corners[1:-1], corners[2:]
    sides = np.where(bins < peak, (bins - left) / (peak - left), (right - bins) / (right - peak))
    return convert(np.where(bins == peak, 1, sides.clip(0)), ElementType(output_datatype))

"""DFT, computed in double."""

import numpy as np

from inspector.graph.types import Array
from inspector.kernels.cpu.common import kernel
from inspector.kernels.shapes import Integers
from inspector.kernels.spectra import transform_of


@kernel("DFT", since=17)
def dft_before_20(
    x: Array, dft_length: Array | None = None, *, axis: int = 1, inverse: int = 0, onesided: int = 0
) -> Array:
    return dft(x, dft_length, axis, inverse=inverse, onesided=onesided)


@kernel("DFT", since=20)
def dft(
    x: Array, dft_length: Array | None = None, axis: Integers = None, *, inverse: int = 0, onesided: int = 0
) -> Array:
    """A signal that is not all finite gives NaN throughout: which infinities survive depends on the algorithm."""
    plan = transform_of(x.shape, dft_length, -2 if axis is None else axis, inverse, onesided)
    if plan.taken == 0:
        return np.zeros(plan.shape, x.dtype)
    parts = np.moveaxis(x, plan.axis, -2)[..., : plan.taken, :].astype(np.float64, order="C")
    samples = (parts.view(np.complex128) if x.shape[-1] == 2 else parts)[..., 0]
    if onesided:
        result = np.fft.irfft(samples, plan.length) if inverse else np.fft.rfft(samples, plan.length)
    else:
        result = np.fft.ifft(samples, plan.length) if inverse else np.fft.fft(samples, plan.length)
    y = np.stack([result.real, result.imag][: plan.shape[-1]], -1)
    y = np.where(np.isfinite(parts).all((-2, -1), keepdims=True), y, np.nan)
    return np.moveaxis(y, -2, plan.axis).astype(x.dtype)

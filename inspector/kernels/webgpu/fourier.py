"""DFT, as a fast transform of complex lines in float. The twiddle factors follow from the length alone."""

import math
from collections.abc import Iterator

import numpy as np

from inspector.graph.types import FLOAT, Array
from inspector.kernels.shapes import Integers
from inspector.kernels.spectra import transform_of
from inspector.kernels.webgpu.launch import kernel, launch
from inspector.kernels.webgpu.tensors import DeviceTensor

_USUAL_RADIX, _LARGEST_RADIX = 8, 512


@kernel("DFT", since=17)
def dft_before_20(
    x: DeviceTensor, dft_length: DeviceTensor | None = None, *, axis: int = 1, inverse: int = 0, onesided: int = 0
) -> DeviceTensor:
    return dft(x, dft_length, axis, inverse=inverse, onesided=onesided)


@kernel("DFT", since=20)
def dft(
    x: DeviceTensor,
    dft_length: DeviceTensor | None = None,
    axis: Integers = None,
    *,
    inverse: int = 0,
    onesided: int = 0,
) -> DeviceTensor:
    plan = transform_of(x.shape, dft_length, -2 if axis is None else axis, inverse, onesided)
    inner, shaders = math.prod(x.shape[plan.axis + 1 : -1]), ["fourier_lines"]
    params = {"length": plan.length, "inner": inner, "taken": plan.taken, "mirrored": int(bool(inverse and onesided))}
    shape = (math.prod(x.shape[: plan.axis]) * inner, plan.length, 2)
    given = params | {"size": x.shape[plan.axis], "parts": x.shape[-1], "scale": 1.0}
    lines = launch(shaders, "into_lines(i)", FLOAT, shape, {"x": x}, params=given)
    lines = _transformed(lines, 1 if inverse else -1)
    scale = 1 / plan.length if inverse else 1.0
    wanted = params | {"size": plan.shape[plan.axis], "parts": plan.shape[-1], "scale": scale}
    return launch(shaders, "from_lines(i)", x.element, plan.shape, {"x": lines}, params=wanted)


def _transformed(lines: DeviceTensor, sign: int) -> DeviceTensor:
    """Stockham's algorithm: one pass for each factor of the length, and no reordering."""
    length = lines.shape[1]
    radices = list(_radices(length))
    if math.prod(radices) != length:
        return _by_convolution(lines, sign)
    twiddles, done = _on_device(np.exp(sign * 2j * np.pi * np.arange(length) / length)), 1
    shaders = ["complex", "fourier_pass"]
    for radix in radices or [1]:  # a lone sample takes a pass too, which spreads a NaN to both parts
        inputs, params = {"x": lines, "factors": twiddles}, {"length": length, "radix": radix, "done": done}
        lines = launch(shaders, "butterfly(i)", FLOAT, lines.shape, inputs, params=params, steps=radix)
        done *= radix
    return lines


def _radices(length: int) -> Iterator[int]:
    """Its factors, without the primes that are too large for one pass."""
    for radix in (*range(_USUAL_RADIX, 1, -1), *range(_USUAL_RADIX + 1, _LARGEST_RADIX)):
        while length % radix == 0:
            length //= radix
            yield radix


def _by_convolution(lines: DeviceTensor, sign: int) -> DeviceTensor:
    """Bluestein's algorithm: as 2kn = k² + n² - (k - n)², the transform is a convolution with a chirp."""
    length = lines.shape[1]
    padded = 1 << (2 * length - 2).bit_length()
    chirp = np.exp(sign * 1j * np.pi * (np.arange(length) ** 2 % (2 * length)) / length)
    wrapped = np.concatenate([chirp, np.zeros(padded - 2 * length + 1), chirp[:0:-1]]).conj()
    spectrum = _transformed(_times(lines, chirp, padded), -1)
    return _times(_transformed(_times(spectrum, np.fft.fft(wrapped) / padded, padded), 1), chirp, length)


def _times(lines: DeviceTensor, factors: Array, length: int) -> DeviceTensor:
    """The products, in lines that are cut or filled with zeros to `length`."""
    inputs = {"x": lines, "factors": _on_device(factors)}
    params = {"length": length, "size": lines.shape[1], "taken": len(factors)}
    shape = (lines.shape[0], length, 2)
    return launch(["complex", "fourier_product"], "scaled(i)", FLOAT, shape, inputs, params=params)


def _on_device(factors: Array) -> DeviceTensor:
    return DeviceTensor.of(factors.astype(np.complex64).view(np.float32))

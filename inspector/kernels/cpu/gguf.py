"""DequantizePacked: GGUF's formats, apart from those that need a large codebook.

Each decoder takes blocks as [block, byte], and gives their floats as [block, element].
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from inspector.graph.types import Array, Shape
from inspector.kernels.cpu.common import kernel
from inspector.kernels.registry import UnsupportedError

_NONLINEAR_LEVELS = np.array([-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113], np.int8)
_DOUBLED_FLOAT4 = np.array([0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12], np.int8)
_WITH_CODEBOOK = {f"gguf:{name}" for name in ("iq1_s", "iq1_m", "iq2_xxs", "iq2_xs", "iq2_s", "iq3_xxs", "iq3_s")}


@dataclass(frozen=True)
class _Format:
    elements: int  # of a block
    size: int  # of a block, in bytes
    decode: Callable[[Array], Array]


@kernel("DequantizePacked", since=29)
def dequantize_packed(x: Array, *, format: str, shape: Shape, output_dtype: DTypeLike | None = None) -> Array:
    if format in _WITH_CODEBOOK:
        raise UnsupportedError(f"the format {format!r} is not covered")
    if (layout := _FORMATS.get(format)) is None:
        raise ValueError(f"{format!r} is no format")
    if not shape or min(shape) < 0 or shape[-1] % layout.elements:
        raise ValueError(f"the rows of {list(shape)} are not whole blocks of {layout.elements}")
    blocks = math.prod(shape) // layout.elements
    if x.dtype != np.uint8 or x.shape != (blocks * layout.size,):
        raise ValueError(f"it needs {blocks * layout.size} bytes, and gets {x.dtype}{list(x.shape)}")
    y = layout.decode(np.ascontiguousarray(x).reshape(blocks, layout.size)) if blocks else np.zeros(0)
    return y.reshape(shape).astype(output_dtype or np.float32, copy=False)


def _half(blocks: Array, at: int) -> Array:
    return blocks[:, at : at + 2].view("<f2").astype(np.float32)


def _fields(data: Array, bits: int, run: int) -> Array:
    """Each run of bytes gives the lowest field of all its bytes first, then the next higher one."""
    shifts = np.arange(0, 8, bits, dtype=np.uint8)[:, None]
    return ((data.reshape(len(data), -1, 1, run) >> shifts) & ((1 << bits) - 1)).reshape(len(data), -1).view(np.int8)


def _scaled(scales: Array, levels: Array, offsets: Array | None = None) -> Array:
    """Each scale and offset serves an equal share of the block."""
    y = scales[:, :, None] * levels.reshape(*scales.shape, -1).astype(np.float32)
    return (y if offsets is None else y + offsets[:, :, None]).reshape(len(levels), -1)


def _five_bits(data: Array) -> Array:
    return _fields(data[:, :4], 1, 1) << 4 | _fields(data[:, 4:], 4, 16)


def _q2_k(b: Array) -> Array:
    return _scaled(_half(b, 80) * (b[:, :16] & 15), _fields(b[:, 16:80], 2, 32), -_half(b, 82) * (b[:, :16] >> 4))


def _q3_k(b: Array) -> Array:
    scales = (_fields(b[:, 104:108], 2, 4) << 4 | _fields(b[:, 96:104], 4, 8)) - 32
    return _scaled(_half(b, 108) * scales, (_fields(b[:, :32], 1, 32) << 2 | _fields(b[:, 32:96], 2, 32)) - 4)


def _q4_or_q5_k(b: Array, has_fifth_bit: bool) -> Array:
    levels = _fields(b[:, -128:], 4, 32)
    if has_fifth_bit:
        levels |= _fields(b[:, 16:48], 1, 32) << 4
    # Four values take six bits of a byte each. The other four have their top bits there, and the rest in a nibble.
    scales, minima = (
        np.hstack([first & 63, first >> 6 << 4 | nibbles])
        for first, nibbles in [(b[:, 4:8], b[:, 12:16] & 15), (b[:, 8:12], b[:, 12:16] >> 4)]
    )
    return _scaled(_half(b, 0) * scales, levels, -_half(b, 2) * minima)


def _q6_k(b: Array) -> Array:
    levels = (_fields(b[:, 128:192], 2, 32) << 4 | _fields(b[:, :128], 4, 64)) - 32
    return _scaled(_half(b, 208) * b[:, 192:208].view(np.int8), levels)


def _iq4_xs(b: Array) -> Array:
    scales = (_fields(b[:, 2:4], 2, 1) << 4 | _fields(b[:, 4:8], 4, 1)) - 32
    return _scaled(_half(b, 0) * scales, _NONLINEAR_LEVELS[_fields(b[:, 8:], 4, 16)])


def _tq1_0(b: Array) -> Array:
    """A byte is a fraction of 256, whose digits in base 3 come out as it is multiplied and wraps."""
    runs = [(b[:, :32], 5), (b[:, 32:48], 5), (b[:, 48:52], 4)]
    fractions = np.hstack([run * np.uint8(3**digit) for run, digits in runs for digit in range(digits)])
    return _scaled(_half(b, 52), (fractions.astype(np.int16) * 3 >> 8) - 1)


def _mxfp4(b: Array) -> Array:
    half_scale = np.ldexp(np.float32(1), b[:, :1].astype(np.int32) - 128)
    return _scaled(half_scale, _DOUBLED_FLOAT4[_fields(b[:, 1:], 4, 16)])


def _nvfp4(b: Array) -> Array:
    exponents, mantissas = (b[:, :4] >> 3 & 15).astype(np.int32), (b[:, :4] & 7).astype(np.float32)
    half_scales = np.ldexp(np.where(exponents, mantissas + 8, mantissas), np.maximum(exponents, 1) - 11)
    return _scaled(np.where(b[:, :4] == 127, 0, half_scales), _DOUBLED_FLOAT4[_fields(b[:, 4:], 4, 8)])


_FORMATS = {
    "gguf:q1_0": _Format(128, 18, lambda b: _scaled(_half(b, 0), 2 * _fields(b[:, 2:], 1, 1) - 1)),
    "gguf:q2_0": _Format(64, 18, lambda b: _scaled(_half(b, 0), _fields(b[:, 2:], 2, 1) - 1)),
    "gguf:q4_0": _Format(32, 18, lambda b: _scaled(_half(b, 0), _fields(b[:, 2:], 4, 16) - 8)),
    "gguf:q4_1": _Format(32, 20, lambda b: _scaled(_half(b, 0), _fields(b[:, 4:], 4, 16), _half(b, 2))),
    "gguf:q5_0": _Format(32, 22, lambda b: _scaled(_half(b, 0), _five_bits(b[:, 2:]) - 16)),
    "gguf:q5_1": _Format(32, 24, lambda b: _scaled(_half(b, 0), _five_bits(b[:, 4:]), _half(b, 2))),
    "gguf:q8_0": _Format(32, 34, lambda b: _scaled(_half(b, 0), b[:, 2:].view(np.int8))),
    "gguf:q8_1": _Format(32, 36, lambda b: _scaled(_half(b, 0), b[:, 4:].view(np.int8))),
    "gguf:q2_k": _Format(256, 84, _q2_k),
    "gguf:q3_k": _Format(256, 110, _q3_k),
    "gguf:q4_k": _Format(256, 144, partial(_q4_or_q5_k, has_fifth_bit=False)),
    "gguf:q5_k": _Format(256, 176, partial(_q4_or_q5_k, has_fifth_bit=True)),
    "gguf:q6_k": _Format(256, 210, _q6_k),
    "gguf:q8_k": _Format(256, 292, lambda b: _scaled(b[:, :4].view("<f4"), b[:, 4:260].view(np.int8))),
    "gguf:iq4_nl": _Format(32, 18, lambda b: _scaled(_half(b, 0), _NONLINEAR_LEVELS[_fields(b[:, 2:], 4, 16)])),
    "gguf:iq4_xs": _Format(256, 136, _iq4_xs),
    "gguf:tq1_0": _Format(256, 54, _tq1_0),
    "gguf:tq2_0": _Format(256, 66, lambda b: _scaled(_half(b, 64), _fields(b[:, :64], 2, 32) - 1)),
    "gguf:mxfp4": _Format(32, 17, _mxfp4),
    "gguf:nvfp4": _Format(64, 36, _nvfp4),
}

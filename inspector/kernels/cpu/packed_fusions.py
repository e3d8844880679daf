"""MatMulNBits, fused with the normalisation before it and with its siblings. ONNX Runtime writes these for WebGPU."""

import numpy as np

from inspector.graph.types import Array
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.kernels.cpu.packed import packed_product
from inspector.kernels.cpu.rms_normalization import rms_normalization
from inspector.kernels.operand_shapes import check_broadcasts, check_shapes
from inspector.kernels.packing import PackedMatrix
from inspector.kernels.registry import UnsupportedError
from inspector.operators.operator import MICROSOFT


@kernel("MatMulNBitsMlp", since=1, domain=MICROSOFT)
def matmul_nbits_mlp(
    a: Array,
    skip: Array | None,
    norm_scale: Array | None,
    gate_b: Array,
    gate_scales: Array,
    gate_bias: Array | None,
    up_b: Array,
    up_scales: Array,
    up_bias: Array | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    activation: str,
    bits: int = 4,
    epsilon: float = 1e-5,
    accuracy_level: int = 0,
    outputs: int,
) -> tuple[Array, ...]:
    if activation != "silu":
        raise UnsupportedError(f"the activation {activation!r} is not covered")
    same_type(a, gate_scales, up_scales)
    (x, total), matrix = _normalized(a, skip, norm_scale, epsilon), PackedMatrix(K, N, bits, block_size)
    gate = packed_product(x, matrix, gate_b, gate_scales, bias=gate_bias)
    up = packed_product(x, matrix, up_b, up_scales, bias=up_bias)
    return tuple(y.astype(a.dtype, copy=False) for y in [gate / (1 + np.exp(-gate)) * up, total][:outputs])


@kernel("MatMulNBitsQkv", since=1, domain=MICROSOFT)
def matmul_nbits_qkv(
    a: Array,
    skip: Array | None,
    norm_scale: Array,
    q_b: Array,
    q_scales: Array,
    q_bias: Array | None,
    k_b: Array,
    k_scales: Array,
    k_bias: Array | None,
    v_b: Array,
    v_scales: Array,
    v_bias: Array | None = None,
    *,
    K: int,
    Nq: int,
    Nkv: int,
    block_size: int,
    bits: int = 4,
    epsilon: float = 1e-6,
    accuracy_level: int = 0,
    outputs: int,
) -> tuple[Array, ...]:
    same_type(a, q_scales, k_scales, v_scales)
    x, total = _normalized(a, skip, norm_scale, epsilon)
    projections = [(Nq, q_b, q_scales, q_bias), (Nkv, k_b, k_scales, k_bias), (Nkv, v_b, v_scales, v_bias)]
    results = [
        packed_product(x, PackedMatrix(K, columns, bits, block_size), weights, scales, bias=bias)
        for columns, weights, scales, bias in projections
    ]
    return tuple(y.astype(a.dtype, copy=False) for y in [*results, total][:outputs])


def _normalized(a: Array, skip: Array | None, scale: Array | None, epsilon: float) -> tuple[Array, Array]:
    """What is projected, and the sum before it was normalised. Neither is rounded to a narrow float."""
    if skip is not None and scale is None:
        raise ValueError("it has a skip, and no scale to normalise with")
    check_shapes(a.shape[-1:], norm_scale=scale)
    if skip is not None:
        check_broadcasts(a.shape, skip=skip)
    total = widened(a) if skip is None else widened(a) + widened(skip)
    return total if scale is None else rms_normalization(total, widened(scale), epsilon=epsilon)[0], total

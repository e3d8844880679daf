"""MatMulNBits, fused with the normalisation before it and with its siblings. ONNX Runtime writes these for WebGPU."""

from inspector.graph.types import FLOAT
from inspector.kernels.operand_shapes import check_broadcasts, check_shapes
from inspector.kernels.packing import PackedMatrix
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.launch import formula, kernel, same_type
from inspector.kernels.webgpu.packed import packed_product
from inspector.kernels.webgpu.rms_normalization import rms_normalization
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.operators.operator import MICROSOFT


@kernel("MatMulNBitsMlp", since=1, domain=MICROSOFT)
def matmul_nbits_mlp(
    a: DeviceTensor,
    skip: DeviceTensor | None,
    norm_scale: DeviceTensor | None,
    gate_b: DeviceTensor,
    gate_scales: DeviceTensor,
    gate_bias: DeviceTensor | None,
    up_b: DeviceTensor,
    up_scales: DeviceTensor,
    up_bias: DeviceTensor | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    activation: str,
    bits: int = 4,
    epsilon: float = 1e-5,
    accuracy_level: int = 0,
    outputs: int,
) -> tuple[DeviceTensor, ...]:
    if activation != "silu":
        raise UnsupportedError(f"the activation {activation!r} is not covered")
    same_type(a, gate_scales, up_scales)
    (x, total), matrix = _normalized(a, skip, norm_scale, epsilon), PackedMatrix(K, N, bits, block_size)
    gate = packed_product(x, matrix, gate_b, gate_scales, bias=gate_bias)
    up = packed_product(x, matrix, up_b, up_scales, bias=up_bias)
    gated = formula("{gate} * float_sigmoid({gate}) * {up}", a.element, {"gate": gate, "up": up})
    return tuple(converted(y, a.element) for y in [gated, total][:outputs])


@kernel("MatMulNBitsQkv", since=1, domain=MICROSOFT)
def matmul_nbits_qkv(
    a: DeviceTensor,
    skip: DeviceTensor | None,
    norm_scale: DeviceTensor,
    q_b: DeviceTensor,
    q_scales: DeviceTensor,
    q_bias: DeviceTensor | None,
    k_b: DeviceTensor,
    k_scales: DeviceTensor,
    k_bias: DeviceTensor | None,
    v_b: DeviceTensor,
    v_scales: DeviceTensor,
    v_bias: DeviceTensor | None = None,
    *,
    K: int,
    Nq: int,
    Nkv: int,
    block_size: int,
    bits: int = 4,
    epsilon: float = 1e-6,
    accuracy_level: int = 0,
    outputs: int,
) -> tuple[DeviceTensor, ...]:
    same_type(a, q_scales, k_scales, v_scales)
    x, total = _normalized(a, skip, norm_scale, epsilon)
    projections = [(Nq, q_b, q_scales, q_bias), (Nkv, k_b, k_scales, k_bias), (Nkv, v_b, v_scales, v_bias)]
    results = [
        packed_product(x, PackedMatrix(K, columns, bits, block_size), weights, scales, bias=bias)
        for columns, weights, scales, bias in projections
    ]
    return tuple(converted(y, a.element) for y in [*results, total][:outputs])


def _normalized(
    a: DeviceTensor, skip: DeviceTensor | None, scale: DeviceTensor | None, epsilon: float
) -> tuple[DeviceTensor, DeviceTensor]:
    """What is projected, and the sum before it was normalised. Neither is rounded to a narrow float."""
    if skip is not None and scale is None:
        raise ValueError("it has a skip, and no scale to normalise with")
    check_shapes(a.shape[-1:], norm_scale=scale)
    if skip is not None:
        check_broadcasts(a.shape, skip=skip)
    total = converted(a, FLOAT) if skip is None else formula("{a} + {skip}", FLOAT, {"a": a, "skip": skip})
    return total if scale is None else rms_normalization(total, converted(scale, FLOAT), epsilon=epsilon)[0], total

"""Weights of 4 bits that each name one of 16 values, as bitsandbytes stores them."""

import math

from inspector.kernels.packing import check_codebook_matrix, product_shape
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.launch import kernel, same_type
from inspector.kernels.webgpu.packed import check_count
from inspector.kernels.webgpu.products import product
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.kernels.webgpu.walks import Walk
from inspector.operators.operator import MICROSOFT


@kernel("MatMulBnb4", since=1, domain=MICROSOFT)
def matmul_bnb4(
    a: DeviceTensor,
    b: DeviceTensor,
    absmax: DeviceTensor,
    *,
    K: int,
    N: int,
    block_size: int,
    quant_type: int,
    transB: int = 1,
    training_mode: int = 0,
) -> DeviceTensor:
    same_type(a, absmax)
    check_codebook_matrix(b, absmax, (N, K), block_size, quant_type)
    check_count((N, K))
    depth, columns, b_step, column_stride = (K, N, 1, K) if transB else (N, K, K, 1)
    shape = product_shape(a, depth, columns)
    params = {"b_step": b_step, "column_stride": column_stride, "block_size": block_size, "codebook": quant_type}
    inputs, sizes = {"a": a, "pairs": b, "absmax": absmax}, (math.prod(shape[:-1]), depth, columns)
    return converted(product("packed_codebook", inputs, params, Walk((), {}), sizes), a.element).reshape(shape)

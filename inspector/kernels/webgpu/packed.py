"""Weights that are quantised in blocks. They stay packed: a shader dequantises each as it reads it."""

import math

import numpy as np

from inspector.graph.types import FLOAT, Shape
from inspector.kernels.packing import PackedMatrix, packed_table, product_shape
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.adapter import device
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.device import WORKGROUP_SIZE
from inspector.kernels.webgpu.launch import LONGEST_LOOP, formula, kernel, launch, same_type
from inspector.kernels.webgpu.products import TILE_COLUMNS, TILE_ROWS
from inspector.kernels.webgpu.reduction import fold
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.kernels.webgpu.walks import Walk
from inspector.operators.operator import MICROSOFT


@kernel("MatMulNBits", since=1, domain=MICROSOFT)
def matmul_nbits(
    a: DeviceTensor,
    b: DeviceTensor,
    scales: DeviceTensor,
    zero_points: DeviceTensor | None = None,
    g_idx: DeviceTensor | None = None,
    bias: DeviceTensor | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
    weight_prepacked: int = 0,
) -> DeviceTensor:
    """`accuracy_level` permits a runtime to round `a`. We do not."""
    if weight_prepacked:
        raise UnsupportedError("its weights are in a layout of CUDA's")
    same_type(a, scales, *([] if bias is None else [bias]))
    y = packed_product(a, PackedMatrix(K, N, bits, block_size), b, scales, zero_points, g_idx, bias)
    return converted(y, a.element)


@kernel("GatherBlockQuantized", since=1, domain=MICROSOFT)
def gather_block_quantized(
    data: DeviceTensor,
    indices: DeviceTensor,
    scales: DeviceTensor,
    zero_points: DeviceTensor | None = None,
    *,
    bits: int = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
) -> DeviceTensor:
    """An index that is out of range gives zeros."""
    table = packed_table(
        data,
        scales,
        zero_points,
        bits=bits,
        block_size=block_size,
        gather_axis=gather_axis,
        quantize_axis=quantize_axis,
    )
    check_count(table.shape)
    params = {
        "length": table.shape[table.gather_axis],
        "picks": indices.size,
        "inner": math.prod(table.shape[table.gather_axis + 1 :]),
        "depth": table.shape[table.quantize_axis],
        "stride": math.prod(table.shape[table.quantize_axis + 1 :]),
        "blocks": table.blocked[table.quantize_axis],
        "block_size": table.block_size,
    }
    inputs, zero_point = {"data": data, "indices": indices, "scales": scales}, f"{table.zero_point}.0"
    if zero_points is not None:
        inputs["zero_points"] = zero_points
        params |= {"across": table.blocked[-1], "zero_point_stride": zero_points.shape[-1] * 8 // (table.bits or 8)}
        place = "block / params.across * params.zero_point_stride + block % params.across"
        zero_point = _number("zero_points", zero_points, place, table.bits)
    glue = f"""
        fn code(at: u32) -> f32 {{ return {_number("data", data, "at", table.bits)}; }}
        fn zero_point(block: u32) -> f32 {{ return {zero_point}; }}"""
    walk, shape = Walk.broadcasting(blocked=table.blocked, scales=scales.shape), table.gathered(indices.shape)
    return launch(["packed_gather"], "gathered(i)", scales.element, shape, inputs, params=params, walk=walk, glue=glue)


def packed_product(
    a: DeviceTensor,
    matrix: PackedMatrix,
    weights: DeviceTensor,
    scales: DeviceTensor,
    zero_points: DeviceTensor | None = None,
    groups: DeviceTensor | None = None,
    bias: DeviceTensor | None = None,
) -> DeviceTensor:
    """As MatMulNBits, but it comes out as float."""
    shape = product_shape(a, matrix.depth, matrix.columns, bias)
    if matrix.is_omitted(weights):
        y = launch([], "0.0", FLOAT, shape, {})
    else:
        matrix.check(weights, scales, zero_points, groups)
        given = {"weights": weights, "scales": scales, "zero_points": zero_points, "groups": groups}
        y = _multiplied(a, matrix, {name: x for name, x in given.items() if x is not None}).reshape(shape)
    return y if bias is None else formula("{y} + {bias}", FLOAT, {"y": y, "bias": bias})


def check_count(codes: Shape) -> None:
    if math.prod(codes) >= 1 << 32:
        raise UnsupportedError("it has 2^32 weights or more")


def summed(parts: DeviceTensor) -> DeviceTensor:
    """Over the first axis, which holds the chunks of a product's depth."""
    return parts if parts.shape[0] == 1 else fold("add", parts, (0,), FLOAT)


def _multiplied(a: DeviceTensor, matrix: PackedMatrix, inputs: dict[str, DeviceTensor]) -> DeviceTensor:
    check_count((matrix.columns, matrix.blocks, matrix.block_size))
    rows, chunks = math.prod(a.shape[:-1]), max(1, -(-matrix.depth // LONGEST_LOOP))
    shape, turns = (chunks, rows, matrix.columns), min(matrix.depth, LONGEST_LOOP)
    params = {"rows": rows, "depth": matrix.depth, "columns": matrix.columns, "chunk": LONGEST_LOOP}
    params |= {"blocks": matrix.blocks, "block_size": matrix.block_size}
    zero_point = f"{1 << matrix.bits - 1}.0"
    if (zero_points := inputs.get("zero_points")) is not None:
        is_packed = zero_points.dtype == np.uint8
        params["zero_point_stride"] = matrix.zero_point_bytes * 8 // matrix.bits if is_packed else matrix.blocks
        zero_point = _number("zero_points", zero_points, "column * params.zero_point_stride + block", matrix.bits)
    glue = f"""
        const BITS = {matrix.bits}u;
        fn zero_point(column: u32, block: u32) -> f32 {{ return {zero_point}; }}"""
    is_regular = "groups" not in inputs and matrix.depth * matrix.bits % 32 == 0 and matrix.block_size <= LONGEST_LOOP
    if not is_regular or 4 * math.prod(shape) > device().page_bytes:
        block = "groups(k).x" if "groups" in inputs else "k / params.block_size"
        glue += f"fn block_of(k: u32) -> u32 {{ return {block}; }}"
        shaders, inputs = ["packed_weight", "packed_product"], {"a": a, **inputs}
        return summed(launch(shaders, "product(i)", FLOAT, shape, inputs, params=params, glue=glue, steps=2 * turns))
    tile_rows = TILE_ROWS if rows > 2 else 1
    down, across = -(-rows // tile_rows), -(-matrix.columns // (TILE_COLUMNS * WORKGROUP_SIZE))
    parts = launch(
        [],
        "",
        FLOAT,
        shape,
        {"a": converted(a, FLOAT), **inputs},
        params={**params, "down": down, "across": across},
        glue=f"{glue} const ROWS = {tile_rows}u;",
        entry="packed_product_tiled",
        invocations=chunks * down * across * WORKGROUP_SIZE,
        steps=turns + TILE_COLUMNS * tile_rows,  # a word of each column serves four turns or more
    )
    return summed(parts)


def _number(name: str, tensor: DeviceTensor, place: str, bits: int) -> str:
    """WGSL for one number of an input, as an f32. A uint8 holds codes of `bits` bits."""
    if tensor.dtype == np.uint8:
        return f"f32(unsigned_field({name}_word(({place}) / {32 // bits}u), {place}, {bits}u).x)"
    return f"{name}({place})" if tensor.element.is_floating else f"f32(bitcast<i32>({name}({place}).x))"

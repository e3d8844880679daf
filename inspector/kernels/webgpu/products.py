"""The sums of products behind MatMul, Gemm and the convolutions.

A `layout` shader says where the factors lie. Either each invocation computes one element, or it keeps a tile
of 8 or 16 rows by 4 columns in registers, which needs far fewer loads. docs/benchmarks.md has the measurements.
"""

import math
from collections.abc import Mapping

from inspector.graph.types import FLOAT, ElementType
from inspector.kernels.webgpu.adapter import device
from inspector.kernels.webgpu.device import WORKGROUP_SIZE
from inspector.kernels.webgpu.launch import LONGEST_LOOP, launch
from inspector.kernels.webgpu.reduction import fold
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.kernels.webgpu.walks import Walk

TILE_ROWS, TILE_COLUMNS = 8, 4
_FEWEST_TILED_ROWS, _FEWEST_TILED_COLUMNS = 3, 8

_FLOAT_GLUE = """
    alias Term = f32;
    fn term(v: A) -> Term { return v; }
    fn add_product(total: A, u: A, v: A) -> A { return total + u * v; }"""
_INTEGER_GLUE = """
    alias Term = u32;
    fn term(v: A) -> Term { return v.x; }
    fn add_product(total: A, u: A, v: A) -> A { return wide_add(total, wide_mul(u, v)); }"""


def product(
    layout: str,
    inputs: Mapping[str, DeviceTensor],
    params: Mapping[str, int],
    batches: Walk,
    sizes: tuple[int, int, int],
) -> DeviceTensor:
    """`inputs` holds the factors `a` and `b`; `sizes` is rows, depth, columns. Floats come out as float."""
    (rows, depth, columns), factor = sizes, inputs["a"].element
    output: ElementType = FLOAT if factor.is_floating else factor
    chunks, count = max(1, -(-depth // LONGEST_LOOP)), math.prod(batches.shape)
    shape = (chunks, *batches.shape, rows, columns)
    params = {**params, "rows": rows, "depth": depth, "columns": columns, "batches": count, "chunk": LONGEST_LOOP}
    glue, turns = _FLOAT_GLUE if factor.is_floating else _INTEGER_GLUE, min(depth, LONGEST_LOOP)
    if is_worth_tiling(rows, columns) and output.bits == 32 and 4 * math.prod(shape) <= device().page_bytes:
        tile_rows = 2 * TILE_ROWS if rows > TILE_ROWS else TILE_ROWS
        down, across = -(-rows // tile_rows), -(-columns // (TILE_COLUMNS * WORKGROUP_SIZE))
        parts = launch(
            [layout],
            "",
            output,
            shape,
            inputs,
            params={**params, "down": down, "across": across},
            walk=batches,
            glue=f"{glue}\nconst ROWS = {tile_rows}u;",
            entry="product_tiled",
            invocations=chunks * count * down * across * WORKGROUP_SIZE,
            steps=TILE_COLUMNS * (turns + tile_rows),  # a column loads once a turn, and stores once a row
        )
    else:
        shaders = [layout, "product"]
        parts = launch(
            shaders, "product(i)", output, shape, inputs, params=params, walk=batches, glue=glue, steps=turns
        )
    return (parts if chunks == 1 else fold("add", parts, (0,), output)).reshape(shape[1:])


def is_worth_tiling(rows: int, columns: int) -> bool:
    return rows >= _FEWEST_TILED_ROWS and columns >= _FEWEST_TILED_COLUMNS

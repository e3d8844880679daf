"""Rotary position embeddings."""

from inspector.graph.types import ElementType
from inspector.kernels.rotations import Rotation
from inspector.kernels.webgpu.heads import Heads, broadcast_strides, index_table
from inspector.kernels.webgpu.launch import launch
from inspector.kernels.webgpu.tensors import DeviceTensor


def rotated(x: Heads, cos: DeviceTensor, sin: DeviceTensor, rotation: Rotation, output: ElementType) -> DeviceTensor:
    *row_strides, row_step = broadcast_strides(rotation.rows.shape)
    params = {
        "size": x.shape[3],
        "pairs": rotation.pairs,
        "interleaved": int(rotation.interleaved),
        "row_step": row_step,
        "table_width": cos.shape[-1],
    }
    inputs = {"x": x.tensor, "cosines": cos, "sines": sin, "rows": index_table(rotation.rows)}
    return launch(["rotary"], "rotated(i)", output, x.shape, inputs, params=params, walk=x.walk(rows=[*row_strides, 0]))

"""Dispatches programs. Shapes, strides and attributes become uniforms."""

import math
import struct
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from inspector.graph.types import DOUBLE, ElementType, Shape
from inspector.kernels.registry import WGSL, UnsupportedError
from inspector.kernels.webgpu.adapter import device
from inspector.kernels.webgpu.program import BY_FOUR, BY_WORD, Program
from inspector.kernels.webgpu.tensors import DeviceTensor, stored_bits
from inspector.kernels.webgpu.walks import Walk
from inspector.kernels.webgpu.work import STEPS_PER_ELEMENT, uncounted_loops

kernel = WGSL.add

# Older drivers silently end an invocation's loops after 65,535 iterations in all. No loop of ours is longer
# than this on any adapter, so that every adapter adds in the same order.
LONGEST_LOOP = 8192

FLOAT_MATH, INTEGER_MATH = ("float_math", "transcendental"), ("integer_math",)

Params = Mapping[str, int | float]


def launch(
    shaders: Sequence[str],
    expression: str,
    output: ElementType,
    shape: Shape,
    inputs: Mapping[str, DeviceTensor],
    *,
    params: Params | None = None,
    walk: Walk | None = None,
    raw: bool = False,
    glue: str = "",
    entry: str = BY_WORD,
    invocations: int | None = None,
    zeroed: bool = False,
    steps: int | None = None,
) -> DeviceTensor:
    """`expression` gives output element `i`, and `glue` is more WGSL.

    An `entry` with its own number of `invocations` takes no expression, and writes an output of one page itself.
    Shaders with a loop must say how many `steps` the expression, or an invocation of such an entry, takes at most.
    """
    count = math.prod(shape)
    if count == 0:
        return DeviceTensor.of(np.empty(shape, output.dtype))
    if not raw and (output == DOUBLE or any(tensor.element == DOUBLE for tensor in inputs.values())):
        raise UnsupportedError("WGSL has no arithmetic in double")
    gpu, bits = device(), stored_bits(output)
    per_page = gpu.page_bytes * 8 // bits
    if invocations is not None and count > per_page:
        raise UnsupportedError("a result is beyond one binding")
    uniforms, rank = _with_walk({"page_start": 0, "count": 0, **(params or {})}, walk)
    program = Program(
        tuple(shaders),
        entry,
        expression,
        glue,
        output,
        tuple((name, tensor.element, len(tensor.pages)) for name, tensor in inputs.items()),
        tuple((name, isinstance(value, float)) for name, value in uniforms.items()),
        tuple(walk.strides) if walk else (),
        rank,
        raw,
        gpu.page_bytes // 4,
    )
    if steps is None:
        _refuse_loops(program)
    result = DeviceTensor.allocated(shape, output, zeroed)
    read = [page for tensor in inputs.values() for page in tensor.pages]
    per_invocation = 4 if entry == BY_FOUR else max(1, 32 // bits)
    expressions = per_invocation if entry == BY_WORD else 1
    work = per_invocation * STEPS_PER_ELEMENT + expressions * (steps or 0)
    for start, page in zip(range(0, count, per_page), result.pages):
        on_page = min(per_page, count - start)
        words = as_words(list((uniforms | {"page_start": start, "count": on_page}).values()))
        gpu.dispatch(program, program.source, words, [page, *read], invocations or -(-on_page // per_invocation), work)
    return result


def as_words(values: Sequence[int | float]) -> bytes:
    """Negative integers wrap around, and so does a shader's arithmetic."""
    formats = "".join("f" if isinstance(value, float) else "I" for value in values)
    return struct.pack(f"<{formats}", *(value if isinstance(value, float) else value % 2**32 for value in values))


def formula(
    template: str,
    output: ElementType,
    inputs: Mapping[str, DeviceTensor],
    *,
    params: Params | None = None,
    shaders: Sequence[str] = FLOAT_MATH,
    raw: bool = False,
) -> DeviceTensor:
    """Elementwise, with broadcasting. In the template, `{x}` stands for the element of input `x`."""
    walk = Walk.broadcasting(**{name: tensor.shape for name, tensor in inputs.items()})
    size = math.prod(walk.shape)
    spread = {name: walk.strides[name] for name, tensor in inputs.items() if tensor.size not in (1, size)}
    places = {name: f"{name}_at(i)" if name in spread else "0u" if t.size == 1 else "i" for name, t in inputs.items()}
    expression = template.format_map({name: f"{name}({place})" for name, place in places.items()})
    needed = Walk(walk.shape, spread) if spread else None
    return launch(shaders, expression, output, walk.shape, inputs, params=params, walk=needed, raw=raw)


def arithmetic_of(tensor: DeviceTensor) -> tuple[Sequence[str], str]:
    """The shader files with this tensor's arithmetic, and the prefix of their functions."""
    return (FLOAT_MATH, "float") if tensor.element.is_floating else (INTEGER_MATH, "integer")


def same_type(first: DeviceTensor, *others: DeviceTensor) -> None:
    if any(other.element != first.element for other in others):
        raise TypeError("its inputs have different types")


def scalar(value: object, element: ElementType) -> DeviceTensor:
    """An attribute or an input of one element, as a tensor of rank 0."""
    return (value if isinstance(value, DeviceTensor) else DeviceTensor.of(np.array(value, element.dtype))).reshape(())


@cache
def _refuse_loops(program: Program) -> None:
    if loops := uncounted_loops(program.source()):
        raise AssertionError(f"`launch` needs `steps=` for this loop: {loops[0]}")


def _with_walk(uniforms: dict[str, int | float], walk: Walk | None) -> tuple[dict[str, int | float], int]:
    if walk is None:
        return uniforms, 0
    axes = walk.axes()
    uniforms |= {f"{name}_start": walk.starts.get(name, 0) for name in walk.strides}
    for axis, (size, strides) in enumerate(axes):
        uniforms |= {f"size{axis}": size} | {f"{name}_stride{axis}": each for name, each in zip(walk.strides, strides)}
    return uniforms, len(axes)

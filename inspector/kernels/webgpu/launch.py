"""Joins shader files into a program that computes one output element at a time, and dispatches it.

For an input named `x` the program gets `x(i)`, which loads element `i` as an `X`. Floats load as `f32`.
Integers and bool load as `Wide`, 64 bits, and so do the untouched bits of floats in a `raw` launch.
Nothing of a model but numbers reaches a shader, and those arrive as uniforms.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from inspector.graph.types import DOUBLE, FLOATING, SIGNED, ElementType, Shape
from inspector.kernels.registry import WGSL, UnsupportedError
from inspector.kernels.webgpu.device import device, shader_file
from inspector.kernels.webgpu.tensors import DeviceTensor

kernel = WGSL.add

_LOOP_HEADROOM = 64  # for the small loops beside a kernel's main one


@dataclass(frozen=True)
class Walk:
    """Gives the program `x_at(i)`: where position `i` of `shape` lies in `x`."""

    shape: Shape
    strides: Mapping[str, Sequence[int]]
    starts: Mapping[str, int] = field(default_factory=dict)

    @staticmethod
    def broadcasting(**shapes: Shape) -> "Walk":
        joint = np.broadcast_shapes(*shapes.values())
        padded = {name: (1,) * (len(joint) - len(shape)) + shape for name, shape in shapes.items()}
        strides = {name: [s * (n != 1) for s, n in zip(strides_of(shape), shape)] for name, shape in padded.items()}
        return Walk(joint, strides)

    def axes(self) -> list[tuple[int, list[int]]]:
        """Sizes and strides, innermost first. Axes that run on in every input are merged, to spare divisions."""
        merged: list[tuple[int, list[int]]] = []
        for axis in reversed([axis for axis, size in enumerate(self.shape) if size != 1]):
            strides = [each[axis] for each in self.strides.values()]
            if merged and strides == [merged[-1][0] * inner for inner in merged[-1][1]]:
                merged[-1] = (merged[-1][0] * self.shape[axis], merged[-1][1])
            else:
                merged.append((self.shape[axis], strides))
        return merged


@dataclass(frozen=True)
class _Program:
    shaders: tuple[str, ...]
    expression: str
    glue: str
    output: ElementType
    inputs: tuple[tuple[str, ElementType], ...]
    params: tuple[str, ...]
    walked: tuple[str, ...]
    rank: int
    raw: bool

    def source(self) -> str:
        fields = ", ".join(f"{name}: u32" for name in self.params)
        stored = f"{self.output}_bits({self.expression})" if self._is_f32(self.output) else self.expression
        lines = [
            f"struct Params {{ {fields} }}",
            f"const OUTPUT_BITS = {8 * self.output.dtype.itemsize}u;",
            f"fn output_bits(i: u32) -> Wide {{ return {stored}; }}",
            *(line for binding, entry in enumerate(self.inputs, 2) for line in self._loader(binding, *entry)),
            *map(self._locator, self.walked),
            self.glue,
        ]
        return "\n".join([*map(shader_file, self.shaders), *lines, *map(shader_file, ["wide", "elements", "main"])])

    def _is_f32(self, element: ElementType) -> bool:
        return element in FLOATING and not self.raw

    def _loader(self, binding: int, name: str, element: ElementType) -> list[str]:
        bits, words = 8 * element.dtype.itemsize, f"{name}_words"
        if bits == 64:
            load = f"Wide({words}[2u * i], {words}[2u * i + 1u])"
        else:
            load = f"{'signed' if element in SIGNED else 'unsigned'}_field({words}[i / {32 // bits}u], i, {bits}u)"
        alias, load = ("f32", f"{element}_value({load})") if self._is_f32(element) else ("Wide", load)
        return [
            f"@group(0) @binding({binding}) var<storage> {words}: array<u32>;",
            f"const {name.upper()}_IS_SIGNED = {str(element in SIGNED).lower()};",
            f"alias {name.upper()} = {alias};",
            f"fn {name}(i: u32) -> {name.upper()} {{ return {load}; }}",
        ]

    def _locator(self, name: str) -> str:
        terms, rest = [f"params.{name}_start"], "i"
        for axis in range(self.rank):
            index = rest if axis == self.rank - 1 else f"{rest} % params.size{axis}"
            terms.append(f"{index} * params.{name}_stride{axis}")
            rest += f" / params.size{axis}"
        return f"fn {name}_at(i: u32) -> u32 {{ return {' + '.join(terms)}; }}"


def launch(
    shaders: Sequence[str],
    expression: str,
    output: ElementType,
    shape: Shape,
    inputs: Mapping[str, DeviceTensor],
    *,
    params: Mapping[str, int] | None = None,
    walk: Walk | None = None,
    raw: bool = False,
    loops: int = 0,
    glue: str = "",
) -> DeviceTensor:
    """`expression` gives output element `i`; `loops` is the most iterations it takes; `glue` is more WGSL."""
    count = math.prod(shape)
    if count == 0:
        return DeviceTensor.of(np.empty(shape, output.dtype))
    types = tuple((name, tensor.element) for name, tensor in inputs.items())
    if not raw and DOUBLE in (output, *(element for _, element in types)):
        raise UnsupportedError("WGSL has no arithmetic in double")
    gpu, per_invocation = device(), max(1, 4 // output.dtype.itemsize)
    if loops and gpu.loop_limit and loops * per_invocation + _LOOP_HEADROOM > gpu.loop_limit:
        raise UnsupportedError(f"this adapter cuts loops at {gpu.loop_limit:,} iterations")

    uniforms = {"count": count, **(params or {})}
    walked, axes = (tuple(walk.strides), walk.axes()) if walk else ((), [])
    uniforms |= {f"{name}_start": walk.starts.get(name, 0) for name in walked if walk}
    for axis, (size, strides) in enumerate(axes):
        uniforms |= {f"size{axis}": size} | {f"{name}_stride{axis}": each for name, each in zip(walked, strides)}
    program = _Program(tuple(shaders), expression, glue, output, types, tuple(uniforms), walked, len(axes), raw)
    result = gpu.allocate(count * output.dtype.itemsize)
    # An empty input is never read, but its binding needs a buffer.
    buffers = [result, *(tensor.buffer if tensor.size else gpu.allocate(4) for tensor in inputs.values())]
    # Negative strides wrap around, and so does the shader's arithmetic.
    words = np.array([value % 2**32 for value in uniforms.values()], np.uint32)
    gpu.dispatch(program, program.source, words.tobytes(), buffers, -(-count // per_invocation))
    return DeviceTensor.computed(tuple(shape), output, result)


def strides_of(shape: Shape) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def arithmetic_of(tensor: DeviceTensor) -> tuple[list[str], str]:
    """The shader files with this tensor's arithmetic, and the prefix of their functions."""
    return (["float_math"], "float") if tensor.element in FLOATING else (["integer_math"], "integer")


def same_type(first: DeviceTensor, *others: DeviceTensor) -> None:
    if any(other.element != first.element for other in others):
        raise TypeError("its inputs have different types")

"""Joins shader files into a program, with the few lines that depend on types and ranks.

For an input named `x` the program gets `x(i)`, which loads element `i` as an `X`. Floats load as `f32`.
Integers and bool load as `Wide`, 64 bits, and so do the untouched bits of floats in a `raw` program.
Nothing of a model but numbers reaches a shader, and those arrive as uniforms, so one pipeline serves every shape.
An entry point adds `params.first_group` to the number of its workgroup, as heavy work is dispatched in pieces.
"""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.graph.types import FLOATING, ElementType
from inspector.kernels.webgpu.device import shader_file
from inspector.kernels.webgpu.tensors import stored_bits

BY_WORD, BY_FOUR = "main", "main_by_four"  # entry points that store what an expression gives


def is_signed(element: ElementType) -> bool:
    return str(element).startswith("int")


class Program(NamedTuple):
    shaders: tuple[str, ...]
    entry: str
    expression: str
    glue: str
    output: ElementType
    inputs: tuple[tuple[str, ElementType, int], ...]  # name, type, pages
    params: tuple[tuple[str, bool], ...]  # name, whether it is a float
    walked: tuple[str, ...]
    rank: int
    raw: bool
    page_words: int

    def source(self) -> str:
        fields = ", ".join(f"{name}: {'f32' if is_float else 'u32'}" for name, is_float in self.params)
        lines = [
            f"struct Params {{ first_group: u32, {fields} }}",
            "@group(0) @binding(0) var<uniform> params: Params;",
            *self._result(),
            *self._loaders(),
            *map(self._locator, self.walked),
            self.glue,
        ]
        files = [*self.shaders, "wide", "elements", "small_floats", self.entry]
        return "\n".join([*lines, *map(shader_file, dict.fromkeys(files))])

    def _result(self) -> Iterator[str]:
        is_f32 = self.output in FLOATING and not self.raw
        kind, bits = ("f32", f"{self.output}_bits(v)") if is_f32 else ("Wide", "v")
        if self.expression:
            yield f"const OUTPUT_BITS = {stored_bits(self.output)}u;"
            yield f"fn encoded(v: {kind}) -> Wide {{ return {bits}; }}"
            yield f"fn result(i: u32) -> {'vec4f' if self.entry == BY_FOUR else kind} {{ return {self.expression}; }}"

    def _loaders(self) -> Iterator[str]:
        binding = 2
        for name, element, pages in self.inputs:
            for page in range(pages):
                yield f"@group(0) @binding({binding + page}) var<storage> {name}_page{page}: array<u32>;"
            binding += pages
            size = self.page_words
            later = (f"if w >= {p * size}u {{ return {name}_page{p}[w - {p * size}u]; }} " for p in range(pages)[:0:-1])
            yield f"fn {name}_word(w: u32) -> u32 {{ {''.join(later)}return {name}_page0[w]; }}"
            alias, load = self._load(name, element)
            yield f"const {name.upper()}_IS_SIGNED = {str(is_signed(element)).lower()};"
            yield f"alias {name.upper()} = {alias};"
            yield f"fn {name}(i: u32) -> {name.upper()} {{ return {load}; }}"

    def _load(self, name: str, element: ElementType) -> tuple[str, str]:
        bits, sign = stored_bits(element), "signed" if is_signed(element) else "unsigned"
        if bits == 64:
            load = f"Wide({name}_word(2u * i), {name}_word(2u * i + 1u))"
        else:
            load = f"{sign}_field({name}_word(i / {32 // bits}u), i, {bits}u)"
        return ("f32", f"{element}_value({load})") if element.is_floating and not self.raw else ("Wide", load)

    def _locator(self, name: str) -> str:
        terms, rest = [f"params.{name}_start"], "i"
        for axis in range(self.rank):
            index = rest if axis == self.rank - 1 else f"{rest} % params.size{axis}"
            terms.append(f"{index} * params.{name}_stride{axis}")
            rest += f" / params.size{axis}"
        return f"fn {name}_at(i: u32) -> u32 {{ return {' + '.join(terms)}; }}"

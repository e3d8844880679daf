"""A kernel is a plain function: inputs are positional, attributes are keywords with the specification's defaults."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


class UnsupportedError(Exception):
    """The call is valid ONNX, but this kernel does not cover it."""


@dataclass(frozen=True)
class Kernel:
    """Besides attributes, the function may ask for `outputs`, their number, and `random`, a seeded generator."""

    op: str
    domain: str
    since: int
    function: Callable[..., Any]

    @cached_property
    def parameters(self) -> frozenset[str]:
        return frozenset(inspect.signature(self.function).parameters)


class KernelSet:
    def __init__(self) -> None:
        self._versions: dict[tuple[str, str], list[Kernel]] = {}

    def add(self, op: str, since: int, domain: str = "") -> Callable[[Function], Function]:
        def register(function: Function) -> Function:
            self._versions.setdefault((domain, op), []).append(Kernel(op, domain, since, function))
            return function

        return register

    def find(self, domain: str, op: str, opset: int) -> Kernel | None:
        fitting = (kernel for kernel in self._versions.get((domain, op), ()) if kernel.since <= opset)
        return max(fitting, key=lambda kernel: kernel.since, default=None)

    def __iter__(self) -> Iterator[Kernel]:
        return (kernel for versions in self._versions.values() for kernel in versions)


NUMPY, WGSL = KernelSet(), KernelSet()

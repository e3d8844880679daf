"""A kernel is a plain function: inputs are positional, attributes are keywords with the specification's defaults."""

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from inspector.discovery import import_modules_of
from inspector.operators.operator import Operator, operator_named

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
        return frozenset(each.name for each in self._declared)

    def uncovered(self, attributes: Iterable[str]) -> list[str]:
        return [] if self._takes_any else sorted(set(attributes) - self.parameters)

    @cached_property
    def _takes_any(self) -> bool:
        return any(each.kind == each.VAR_KEYWORD for each in self._declared)

    @property
    def _declared(self) -> list[inspect.Parameter]:
        try:
            return list(inspect.signature(self.function).parameters.values())
        except ValueError:  # a ufunc has no signature in numpy 2.0
            return []


@dataclass(frozen=True)
class OwnKernel(Kernel):
    """A user's. With `wgsl` it stands in for our shader, and else for our numpy kernel."""

    wgsl: str | None = None
    nodes: Collection[str] | None = None

    def __str__(self) -> str:
        return f"your {'numpy' if self.wgsl is None else 'WGSL'} kernel {getattr(self.function, '__name__', self.op)}"

    def __call__(self, *inputs: Any, **attributes: Any) -> Any:
        return self.function(*inputs, **attributes)


class KernelSet:
    """The kernels of one package, which is imported when the first of them is looked up."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._versions: dict[Operator, list[Kernel]] = {}

    def add(self, op: str, since: int, domain: str = "") -> Callable[[Function], Function]:
        if (operator := operator_named(domain, op)) is None:
            raise LookupError(f"A kernel needs its operator. Define {op} in inspector/operators/families.")

        def register(function: Function) -> Function:
            self._versions.setdefault(operator, []).append(Kernel(op, domain, since, function))
            return function

        return register

    def find(self, domain: str, op: str, opset: int) -> Kernel | None:
        import_modules_of(self._package)
        operator = operator_named(domain, op)
        return newest(self._versions.get(operator, ()), opset) if operator else None

    def __iter__(self) -> Iterator[Kernel]:
        import_modules_of(self._package)
        return (kernel for versions in self._versions.values() for kernel in versions)


def newest(kernels: Iterable[Kernel], opset: int) -> Kernel | None:
    return max((kernel for kernel in kernels if kernel.since <= opset), key=lambda kernel: kernel.since, default=None)


NUMPY, WGSL = KernelSet("inspector.kernels.cpu"), KernelSet("inspector.kernels.webgpu")

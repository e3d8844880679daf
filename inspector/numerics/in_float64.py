"""Runs a fragment in float64: as exactly as we can, or with a random error wherever its own types would round."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import ml_dtypes
import numpy as np

from inspector import limits
from inspector.errors import CannotRunError
from inspector.evaluation.dispatch import OUR_NUMPY
from inspector.evaluation.interpreter import Interpreter, Values
from inspector.evaluation.runs import Fallback, Run, Trips
from inspector.evaluation.values import on_host
from inspector.graph.nodes import Node
from inspector.graph.tensors import Tensor
from inspector.graph.types import DOUBLE, FLOAT, FLOATING, Array, ElementType, Value
from inspector.operators.operator import operator_of
from inspector.operators.schemas import attrs_with_defaults, is_random
from inspector.placement.providers import CPU

_SIX_DIGITS = 2.0**-19  # to which tools write constants such as the root of 2
_BORROWED_ERROR = 2.0**-19  # of each input of a kernel that we cannot run in float64; it stands for that one's sums
_OWN_ERROR = 2.0**-42  # what a long sum loses in float64 itself, which nothing wider measures
_LARGEST_WHOLE = 256  # up to here a whole number is exact in every float, and may be an exponent
_FIXED_POINT_ERROR = 0.3  # of one step; doubled, it covers rounding to the nearest


@dataclass(frozen=True)
class Errors:
    """Where errors are made, besides in each node's result."""

    in_constant: Callable[[Tensor], bool] = lambda _: False
    in_operands: float = 0.0  # relative; it stands for what a kernel loses inside
    in_fixed_point: bool = False  # an int32 that is dequantised was rounded to its step
    moves_quantised: bool = False  # an error may tip a quantised value over
    narrowed_to: ElementType | None = None  # every error is as large as this type's


Decisions = dict[tuple[str, Trips, str], Value]  # by node, trip and input


def exits_in_float64(
    run: Run,
    fallback: Fallback | None,
    decisions: Decisions,
    errors: Errors,
    draw: np.random.Generator | None = None,
) -> dict[str, Value]:
    """Without `draw` no error is made, and `decisions` is filled in. Runs with errors then decide alike."""
    fragment = run.fragment
    interpreter = _InFloat64(fragment.graph, CPU, fallback, as_written=run, decisions=decisions, errors=errors)
    interpreter.draw = draw
    values = {name: value for name, value in run.values.items() if name not in fragment.producers}
    last_reader = {name: node for node in fragment.nodes for name in fragment.graph.reads(node)}
    leaving = set(fragment.exits.values())
    for node in fragment.nodes:
        values |= interpreter.results(node, values, fragment.trips)
        for name in fragment.graph.reads(node):
            if last_reader[name] is node and name not in leaving:
                values.pop(name, None)
    return {name: interpreter.read(tensor, values) for name, tensor in fragment.exits.items()}


def is_fixed_point(node: Node, type_of: Callable[[str], ElementType | None]) -> bool:
    """A bias in the type of a quantised sum."""
    return operator_of(node).dequantises and type_of(node.inputs[0]) == ElementType.of(np.dtype(np.int32))


@dataclass(kw_only=True)
class _InFloat64(Interpreter):
    as_written: Run
    decisions: Decisions
    errors: Errors
    draw: np.random.Generator | None = field(default=None)

    def read(self, name: str, values: Values) -> Value:
        value = super().read(name, values)
        if not isinstance(value, Tensor):
            return _widened(value)
        if 8 * value.size > limits.BYTES.value:
            raise CannotRunError(f"A weight is too large for float64. {limits.BYTES.cure}")
        wide = _widened(value.decoded())
        if self.draw is None or value.element not in FLOATING or not self.errors.in_constant(value):
            return wide
        off = self._off(wide, value.element, 0.0 if value.element == DOUBLE else _SIX_DIGITS)
        return np.where(_whole_elements(wide), wide, off)

    def compute(self, node: Node, values: Values, trips: Trips) -> Sequence[Value]:
        operator, is_ours = operator_of(node), self.as_written.kernels.get(node.name, OUR_NUMPY) == OUR_NUMPY
        inputs = {name: self.read(name, values) for name in self.graph.reads(node)}
        only_moves = bool(operator.moves) and self._type(node.inputs[0]) == self._type(node.outputs[0])
        if not only_moves and (error := max(self.errors.in_operands, 0.0 if is_ours else _BORROWED_ERROR)):
            rounds_once = operator.is_exact or operator.is_exact_when_widened
            for name, value in inputs.items():
                if not (rounds_once and _is_whole(value)):
                    inputs[name] = self._operand(name, value, error, is_ours)
        for name in self._deciding(node):
            inputs[name] = self.decisions.setdefault((node.name, trips, name), inputs[name])
        results = self._on_doubles(node, inputs, trips) if is_ours else self._as_declared(node, inputs, trips)
        if self.draw is None or only_moves or operator.jumps or (operator.is_exact and _is_whole(results[0])):
            return results
        if self.errors.in_fixed_point and is_fixed_point(node, self._type):
            one_up = self._on_doubles(node, {**inputs, node.inputs[0]: inputs[node.inputs[0]] + 1}, trips)
            return [results[0] + _FIXED_POINT_ERROR * (one_up[0] - results[0])]
        return [self._off(result, self._type(name)) for name, result in zip(node.outputs, results)]

    def _deciding(self, node: Node) -> list[str]:
        """No error may reach these inputs: a rounding that tips a Floor over would excuse a fault of that size."""
        operator, floats = operator_of(node), [name for name in node.inputs if self._type(name) in FLOATING]
        if operator.quantises:
            return [] if self.errors.moves_quantised else floats
        if operator.jumps or (self._type(node.outputs[0]) not in FLOATING and not operator.reads_only_shapes):
            return floats
        return [name for slot, name in enumerate(node.inputs) if slot in operator.sizes and name in floats]

    def _on_doubles(self, node: Node, inputs: Values, trips: Trips) -> list[Value]:
        types = (name for name, value in node.attrs.items() if isinstance(value, ElementType) and value in FLOATING)
        if changed := {**dict.fromkeys(types, DOUBLE), **self._attributes_off(node)}:
            node = replace(node, attrs={**node.attrs, **changed})
        return list(map(_widened, super().compute(node, inputs, trips)))

    def _attributes_off(self, node: Node) -> dict[str, float]:
        """An attribute is a float even in a model of doubles, and only there does its rounding show."""
        if self.draw is None or self._type(node.outputs[0]) != DOUBLE or is_random(self.graph, node):
            return {}
        attrs = attrs_with_defaults(self.graph, node).items()
        return {n: float(self._off(np.array(v), FLOAT)) for n, v in attrs if type(v) is float and not v.is_integer()}

    def _as_declared(self, node: Node, inputs: Mapping[str, Value], trips: Trips) -> list[Value]:
        with np.errstate(all="ignore"):
            narrow = {
                name: value.astype(element.dtype) if _is_double(value) and (element := self._type(name)) else value
                for name, value in inputs.items()
            }
        as_declared = Interpreter(self.graph, CPU, self.fallback)
        return list(map(_widened, as_declared.compute(node, narrow, trips)))

    def _operand(self, name: str, value: Value, error: float, is_ours: bool) -> Value:
        element = self._type(name)
        if self.draw is None or not _is_double(value) or (value.size == 1 and value == np.rint(value)):
            return value
        return (
            self._off(value, DOUBLE, 0.0)
            if element == DOUBLE
            else self._off(value, FLOAT if is_ours else element, error)
        )

    def _off(self, value: Value, element: ElementType | None, least: float = 0.0) -> Value:
        """Half of the error is common to all elements, as equal values round alike."""
        if self.draw is None or not _is_double(value):
            return value
        element = self.errors.narrowed_to or element
        facts = ml_dtypes.finfo((element if element in FLOATING else FLOAT).dtype)
        shares = 2 * self.draw.random(value.shape, np.float32) + np.float32(self.draw.uniform(-2, 0))
        least = max(least, _OWN_ERROR)
        with np.errstate(all="ignore"):
            steps = np.maximum(max(float(facts.eps), least) * np.abs(value), float(facts.smallest_subnormal))
            return np.where(np.isfinite(value) & (value != 0), value + steps * shares, value)

    def _type(self, name: str) -> ElementType | None:
        """As written. Inference may not know it where the run does."""
        value = self.as_written.values.get(name) if self.graph is self.as_written.fragment.graph else None
        return ElementType.of(value.dtype) if isinstance(value, np.ndarray) else self.graph.dtype(name)


def _widened(value: Value) -> Value:
    if isinstance(value, list):
        return list(map(_widened, value))
    value = on_host(value)
    is_float = isinstance(value, np.ndarray) and ElementType.of(value.dtype) in FLOATING
    return value.astype(np.float64, copy=False) if is_float else value


def _is_whole(value: Value) -> bool:
    """As a mask or an exponent is, which any error would turn into something else."""
    return _is_double(value) and bool(_whole_elements(value).all())


def _whole_elements(x: Array) -> Array:
    return np.asarray((x == np.rint(x)) & (np.abs(x) <= _LARGEST_WHOLE))


def _is_double(value: Value) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == np.float64

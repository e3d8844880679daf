"""The record of one operator, and the catalogue of all of them."""

import math
import sys
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Final, Literal

from onnx.defs import OpSchema

from inspector.discovery import import_modules_of
from inspector.graph.nodes import Node
from inspector.graph.types import Array, TensorType

MICROSOFT: Final = "com.microsoft"
# ONNX Runtime's copies of standard operators, for other memory layouts.
NCHWC: Final = "com.microsoft.nchwc"
NHWC: Final = "com.ms.internal.nhwc"

FIRST_INPUT, LATER_INPUTS, ALL_INPUTS = range(1), range(1, sys.maxsize), range(sys.maxsize)
ROOM_UNIT = 4 * 2.0**-23  # of a `Room`, where the accumulator is a float


@dataclass(frozen=True, eq=False)
class Room:
    """How far a node may be off beyond one rounding of its result, in units of its accumulator's rounding."""

    growth: float = 0.0  # relative to the result: see `growth_of_sum`
    terms: Array | float = 0.0  # absolute, for each element: a sum may cancel to far less than its terms


def growth_of_sum(terms: int) -> float:
    """Errors of both signs add up like the root of their number. Equal terms all round one way, and add up in full."""
    return max(math.sqrt(terms), terms / 32)


@dataclass(frozen=True, eq=False)
class Operands:
    """What a node was run on. The first input is a float, and is not empty."""

    node: Node
    inputs: Sequence[Any]
    on_magnitudes: Callable[[], Array]  # runs the numpy kernel on absolute values: the sum of each element's terms


@dataclass(frozen=True)
class Indices:
    """An input whose values choose from the first input."""

    slot: int
    along_axis: bool = True  # all of them along the attribute `axis`


@dataclass(frozen=True, eq=False)
class Operator:
    """Each default is the cautious answer, so an operator of which we know nothing is `Operator(name)`."""

    name: str
    domain: str = ""
    schema: OpSchema | None = None  # with its inference function; only for an operator that onnx does not know
    why_invalid: Callable[[Node, Sequence[TensorType]], str | None] | None = None  # by rules that its schema lacks

    # Whether onnx.reference is known to be right for a node at an opset. It stands in for a kernel only there.
    reference_is_right: Callable[[Node, int], bool] | None = None

    # What its inputs are, by slot. Generated inputs and witnesses stay valid by these.
    indices: Indices | None = None
    sizes: Container[int] = ()  # shapes, axes and counts
    moves: Container[int] = ()  # their values reach the result as they are, only cast, chosen or rearranged
    reads_only_shapes: bool = False
    takes_any_values: bool = False  # it is elementwise, and reads every input as plain data

    # How it rounds, and where it is defined.
    is_exact: bool = False  # every implementation must give the same bits
    is_exact_when_widened: bool = False  # float16 inputs, computed in float and rounded once, give the same bits
    adds: bool = False  # its result is a sum of its inputs' elements, which may cancel
    jumps: bool = False  # its float result is no continuous function of its inputs
    quantises: bool = False  # it rounds to a step that a scale sets: its first result, or else its first input
    dequantises: bool = False
    multiplies: bool = False  # it is a matrix product or a convolution, where a model spends its time
    packed_bits: Callable[[Node], int] | None = None  # of each of the weights that it unpacks itself
    requantises: bool = False  # it quantises what it computes from quantised inputs, so a near tie may go either way
    room: Callable[[Operands], Room] | None = None
    # What its attributes permit another runtime to lose, as a share of the root mean square along its last axis.
    permitted_loss: Callable[[Node], float] | None = None
    undefined: Callable[[Node, Array], Array] | None = (
        None  # for which elements of its first input, if it gives integers
    )

    leaves_open: Callable[[Node, Sequence[Any]], bool] | None = None  # on these inputs, ONNX fixes no one result

    # Its cost: what can make the result far larger than the inputs.
    sized_by: Literal["values", "attributes"] | None = None


_UNKNOWN = Operator("")
_catalogue: dict[tuple[str, str], Operator] = {}


def define(*operators: Operator) -> None:
    for operator in operators:
        if _catalogue.setdefault((operator.domain, operator.name), operator) is not operator:
            raise ValueError(f"The operator {operator.name} is defined twice.")


def operator_named(domain: str, name: str) -> Operator | None:
    import_modules_of("inspector.operators.families")
    return _catalogue.get((domain, name))


def operator_of(node: Node) -> Operator:
    """Nothing is known of a node that breaks its schema."""
    if node.flaw:
        return _UNKNOWN
    own = operator_named(node.domain, node.op)
    return own or (node.domain in (NCHWC, NHWC) and operator_named("", node.op)) or _UNKNOWN


def is_left_open(node: Node, inputs: Sequence[Any]) -> bool:
    leaves_open = operator_of(node).leaves_open
    return bool(leaves_open and leaves_open(node, inputs))


def permitted_losses(nodes: Iterable[Node]) -> list[float]:
    """Of those nodes that permit any."""
    return [loss for node in nodes if (loss_of := operator_of(node).permitted_loss) and (loss := loss_of(node))]

"""The attributes and shapes of RNN, GRU and LSTM."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from inspector.graph.types import Shape
from inspector.kernels.shapes import check_lengths, check_shape

_BACKWARDS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}

# The defaults of alpha and beta, as far as each takes them.
_DEFAULTS: dict[str, tuple[float, ...]] = {
    **dict.fromkeys(["sigmoid", "tanh", "relu", "softsign", "softplus"], ()),
    "affine": (1.0, 0.0),
    "scaledtanh": (1.0, 1.0),
    "hardsigmoid": (0.2, 0.5),
    "leakyrelu": (0.01,),
    "thresholdedrelu": (1.0,),
    "elu": (1.0,),
}


@dataclass(frozen=True)
class Activation:
    name: str  # in lower case
    arguments: tuple[float, ...]


@dataclass(frozen=True)
class Direction:
    is_backwards: bool
    activations: Sequence[Activation]

    def times(self, steps: int) -> range:
        return range(steps)[:: -1 if self.is_backwards else 1]


def directions_of(
    usual: tuple[str, ...],
    count: int,
    hidden: int,
    *,
    activation_alpha: tuple[float, ...] = (),
    activation_beta: tuple[float, ...] = (),
    activations: tuple[str, ...] = (),
    direction: str = "forward",
    hidden_size: int = 0,
) -> list[Direction]:
    """`count` is the weights'. The alphas and betas are used up in order, by the activations that take them."""
    if direction not in _BACKWARDS:
        raise ValueError(f"{direction!r} is no direction")
    if hidden_size not in (0, hidden) or count != len(_BACKWARDS[direction]):
        raise ValueError("its weights do not fit `hidden_size` and `direction`")
    names, each = [name.lower() for name in activations or usual * count], len(usual)
    if len(names) < count * each or not set(names).issubset(_DEFAULTS):
        raise ValueError(f"it needs {count * each} known activations, and has {list(activations)}")
    supplies = iter(activation_alpha), iter(activation_beta)
    chosen = [Activation(name, tuple(map(next, supplies, _DEFAULTS[name]))) for name in names]
    return [Direction(backwards, chosen[d * each :][:each]) for d, backwards in enumerate(_BACKWARDS[direction])]


def check_weights(gates: int, x: Shape, w: Shape, r: Shape) -> None:
    if len(x) != 3 or len(r) != 3 or (w, r[1]) != ((r[0], gates * r[2], x[2]), gates * r[2]):
        raise ValueError(f"the weights {list(w)} and {list(r)} do not fit the input {list(x)}")


def check_state(gates: int, y: Shape, bias: Any, lengths: Any, initial: Sequence[Any]) -> None:
    """`y` is steps, directions, batch and hidden size, and `initial` is laid out likewise. Absent inputs are `None`."""
    steps, count, batch, hidden = y
    check_shape("bias", bias, (count, 2 * gates * hidden))
    for each in initial:
        check_shape("initial state", each, (count, batch, hidden))
    if lengths is not None:
        check_lengths(lengths, batch, steps)


def check_peepholes(peepholes: Any, count: int, hidden: int) -> None:
    check_shape("peepholes", peepholes, (count, 3 * hidden))

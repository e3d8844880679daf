"""Sums with a function before or after them: norms and logarithms."""

from numpy.lib.array_utils import normalize_axis_index

from inspector.graph.types import FLOAT, ElementType
from inspector.kernels import shapes
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.elementwise import LOGARITHMIC, binary
from inspector.kernels.webgpu.launch import arithmetic_of, formula, kernel
from inspector.kernels.webgpu.reduction import fold, reduction
from inspector.kernels.webgpu.tensors import DeviceTensor


@kernel("LogSoftmax", since=13)
def log_softmax(x: DeviceTensor, *, axis: int = -1) -> DeviceTensor:
    axes = (normalize_axis_index(axis, x.ndim),)
    shifted = binary("sub", x, fold("max", x, axes, FLOAT), FLOAT)
    return binary("sub", shifted, _log_sum_of_powers(shifted, axes), x.element)


@kernel("LogSoftmax", since=1)
def log_softmax_over_flattened(x: DeviceTensor, *, axis: int = 1) -> DeviceTensor:
    return log_softmax(x.reshape(shapes.flattened(x.shape, axis))).reshape(x.shape)


def l1_norm(x: DeviceTensor, axes: tuple[int, ...], output: ElementType) -> DeviceTensor:
    _, family = arithmetic_of(x)
    return fold("add", x, axes, output, term=f"{family}_abs(v)")


def l2_norm(x: DeviceTensor, axes: tuple[int, ...], output: ElementType) -> DeviceTensor:
    _refuse_integers(x)
    return fold("add", x, axes, output, term="v * v", finish="float_sqrt(total)")


def _sum_of_squares(x: DeviceTensor, axes: tuple[int, ...], output: ElementType) -> DeviceTensor:
    _, family = arithmetic_of(x)
    return fold("add", x, axes, output, term=f"{family}_mul(v, v)")


def _log_sum(x: DeviceTensor, axes: tuple[int, ...], output: ElementType) -> DeviceTensor:
    _refuse_integers(x)
    return fold("add", x, axes, output, finish="float_log(total)")


def _log_sum_exp(x: DeviceTensor, axes: tuple[int, ...], output: ElementType) -> DeviceTensor:
    _refuse_integers(x)
    shift = fold("max", x, axes, FLOAT, finish="select(0.0, total, magnitude_bits(total) < INFINITY)")
    return binary("add", shift, _log_sum_of_powers(binary("sub", x, shift, FLOAT), axes), output)


def _log_sum_of_powers(shifted: DeviceTensor, axes: tuple[int, ...]) -> DeviceTensor:
    """The largest exponents are 0. Their powers are counted apart, as a 1 would absorb small terms."""
    ties = fold("add", shifted, axes, FLOAT, term="f32(rank_of(v) == 0)", finish="total - 1.0")
    others = fold("add", shifted, axes, FLOAT, term="select(float_exp(v), 0.0, rank_of(v) == 0)")
    return formula("float_log1p({ties} + {others})", FLOAT, {"ties": ties, "others": others}, shaders=LOGARITHMIC)


def _refuse_integers(x: DeviceTensor) -> None:
    if not x.element.is_floating:
        raise UnsupportedError("the root or the logarithm of integers needs double")


kernel("ReduceL1", since=1)(reduction(l1_norm))
kernel("ReduceL2", since=1)(reduction(l2_norm))
kernel("ReduceSumSquare", since=1)(reduction(_sum_of_squares))
kernel("ReduceLogSum", since=1)(reduction(_log_sum))
kernel("ReduceLogSumExp", since=1)(reduction(_log_sum_exp))

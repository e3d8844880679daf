"""Seeded nodes over shapes, types and attributes. Each maker returns the arguments of `one_node`."""

import numpy as np

FLOATS, INTEGERS = ["float32", "float32", "float16"], ["int32", "int64", "int8", "uint8"]
MAKERS = {}


class Draw:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def number(self, low, high):
        return int(self.random.integers(low, high + 1))

    def numbers(self, count, low, high):
        return [self.number(low, high) for _ in range(count)]

    def shape(self, least_rank=0, may_be_empty=False):
        sizes = [1, 2, 3, 5, 7, 9, *[0] * may_be_empty]
        return tuple(self.pick(sizes) for _ in range(self.number(least_rank, 3)))

    def narrower(self, shape):
        """A shape that broadcasts to `shape`."""
        return tuple(self.pick([1, size, size]) for size in shape[self.number(0, len(shape)) :])

    def tensor(self, shape, dtype="float32"):
        if np.dtype(dtype).kind == "f":
            return np.asarray(2 * self.random.standard_normal(shape), dtype)
        if dtype == "bool":
            return np.asarray(self.random.random(shape) < 0.5)
        info = np.iinfo(dtype)
        return np.asarray(self.random.integers(max(info.min, -(2**40)), min(info.max, 2**40), shape, dtype))


def maker(*ops):
    def register(function):
        MAKERS.update(dict.fromkeys(ops, function))
        return function

    return register


@maker("Abs", "Atan", "Ceil", "Cos", "Erf", "Exp", "Floor", "Gelu", "HardSigmoid", "LeakyRelu", "Log", "Neg")
@maker("Reciprocal", "Relu", "Round", "Sigmoid", "Sin", "Softplus", "Sqrt", "Tanh")
def unary(d, op):
    return [d.tensor(d.shape(may_be_empty=True), d.pick(FLOATS))], {}


@maker("Add", "Sub", "Mul", "Div", "Less", "Equal", "GreaterOrEqual", "Max", "Min")
def arithmetic(d, op):
    shape, dtype = d.shape(may_be_empty=True), d.pick(FLOATS + INTEGERS)
    a, *others = (d.tensor(d.narrower(shape), dtype) for _ in range(d.pick([2, 60]) if op in ("Max", "Min") else 2))
    return [a, *(np.where(b == 0, b + 1, b).astype(dtype) for b in others)], {}


@maker("Where")
def where(d, op):
    shape, dtype = d.shape(may_be_empty=True), d.pick(["float32", "float16", "int64", "uint8"])
    return [d.tensor(d.narrower(shape), each) for each in ("bool", dtype, dtype)], {}


@maker("Clip")
def clip(d, op):
    dtype = d.pick(FLOATS + INTEGERS)
    return [d.tensor(d.shape(), dtype), *(d.pick([None, d.tensor((), dtype)]) for _ in range(2))], {}


@maker("Concat")
def concat(d, op):
    shape, dtype = d.shape(1), d.pick([*FLOATS, *INTEGERS, "bool"])
    axis = d.number(0, len(shape) - 1)
    sizes = d.numbers(d.pick([1, 3, 60]), 0, 3)
    return [d.tensor((*shape[:axis], n, *shape[axis + 1 :]), dtype) for n in sizes], {"axis": axis - len(shape)}


@maker("Slice")
def slice_(d, op):
    x = d.tensor(d.shape(1), d.pick([*FLOATS, *INTEGERS, "bool"]))
    steps = [d.pick([-2, -1, 1, 3]) for _ in x.shape]
    return [x, d.numbers(x.ndim, -10, 10), d.numbers(x.ndim, -10, 10), list(range(x.ndim)), steps], {}


@maker("Transpose")
def transpose(d, op):
    x = d.tensor(d.shape(1, may_be_empty=True), d.pick([*FLOATS, *INTEGERS, "bool"]))
    return [x], {"perm": d.random.permutation(x.ndim).tolist()}


@maker("Pad")
def pad(d, op):
    x, mode = d.tensor(tuple(d.numbers(d.number(1, 3), 5, 8)), d.pick(FLOATS + INTEGERS)), d.pick(PAD_MODES)
    return [x, d.numbers(2 * x.ndim, -1, 2), d.pick([None, d.tensor((), x.dtype)])], {"mode": mode}


PAD_MODES = ["constant", "constant", "edge", "reflect", "wrap"]


@maker("Gather", "GatherElements")
def gather(d, op):
    x = d.tensor(d.shape(1), d.pick([*FLOATS, *INTEGERS, "bool"]))
    axis = d.number(-x.ndim, x.ndim - 1)
    shape = d.shape() if op == "Gather" else tuple(d.number(1, size) for size in x.shape)
    return [x, d.random.integers(-x.shape[axis], x.shape[axis], shape, d.pick(["int32", "int64"]))], {"axis": axis}


@maker("GatherND", "ScatterND")
def by_tuples(d, op):
    x = d.tensor(d.shape(1), d.pick(["float32", "int32", "int64"]))
    sizes = np.array(x.shape[: d.number(1, x.ndim)])
    indices = d.random.integers(-sizes, sizes, (d.number(1, 3), d.number(1, 4), len(sizes)))
    if op == "GatherND":
        return [x, indices], {}
    updates = d.tensor(indices.shape[:2] + x.shape[len(sizes) :], x.dtype)
    return [x, indices, updates], {"reduction": d.pick(["add", "max", "min"])}


@maker("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin")
def reduction(d, op):
    x = d.tensor((*d.shape(), d.pick([1, 5, 700])), d.pick([*FLOATS, "int64"]))
    return [x, d.random.permutation(x.ndim)[: d.number(1, x.ndim)]], {"keepdims": d.number(0, 1)}


@maker("CumSum")
def cumulative_sum(d, op):
    x = d.tensor((*d.shape(), d.pick([1, 5, 33])), d.pick(["float32", "int32", "int64"]))
    return [x, np.int32(d.number(-x.ndim, x.ndim - 1))], {"exclusive": d.number(0, 1), "reverse": d.number(0, 1)}


@maker("Softmax", "LayerNormalization")
def normalization(d, op):
    x = d.tensor((*d.shape(), d.pick([3, 40])), d.pick(FLOATS))
    axis = d.number(-x.ndim, x.ndim - 1)
    return [x, *(d.tensor(x.shape[axis:], x.dtype) for _ in range(2 * (op != "Softmax")))], {"axis": axis}


@maker("MatMul", "MatMulInteger", "Gemm", "FusedMatMul")
def product(d, op):
    rows, depth, columns = (d.pick([1, 3, 8, 9, 21]) for _ in range(3))
    batch, dtype = d.shape()[:2] if op != "Gemm" else (), "uint8" if "Integer" in op else d.pick([*FLOATS, "int64"])
    if op.startswith("MatMul"):
        factors = [d.tensor((*d.narrower(batch), *dims), dtype) for dims in [(rows, depth), (depth, columns)]]
        return factors + [d.tensor((), dtype), d.tensor((), dtype)] * ("Integer" in op), {}
    turned = {"transA": d.number(0, 1), "transB": d.number(0, 1), "alpha": 0.5}
    a = d.tensor((*batch, *(rows, depth)[:: 1 - 2 * turned["transA"]]))
    b = d.tensor((*batch, *(depth, columns)[:: 1 - 2 * turned["transB"]]))
    if op == "Gemm":
        return [a, b, d.tensor(d.narrower((rows, columns)))], turned | {"beta": -2.0}
    return [a, b], turned | {"domain": "com.microsoft"}


@maker("Conv", "ConvInteger", "ConvTranspose", "MaxPool", "AveragePool")
def windowed(d, op):
    rank, group, dtype = d.number(1, 3), d.pick([1, 1, 2]), "uint8" if "Integer" in op else d.pick(FLOATS)
    kernel, inner, outer = d.numbers(rank, 2, 3), d.pick([1, 3]), d.pick([1, 4, 9])
    x = d.tensor((d.number(1, 2), group * inner, *d.numbers(rank, 5, 9)), dtype)
    attributes = {
        "strides": d.numbers(rank, 1, 3),
        "dilations": d.numbers(rank, 1, 2),
        "pads": d.numbers(2 * rank, 0, 1),
    }
    if d.number(0, 3) == 0:
        attributes = {"strides": d.numbers(rank, 1, 2), "auto_pad": d.pick(["SAME_UPPER", "SAME_LOWER", "VALID"])}
    if "Pool" in op:
        averaging = {"count_include_pad": d.number(0, 1)} if op == "AveragePool" else {}
        return [x], attributes | averaging | {"kernel_shape": kernel, "ceil_mode": d.number(0, "pads" in attributes)}
    w = d.tensor((group * inner, outer, *kernel) if op == "ConvTranspose" else (group * outer, inner, *kernel), dtype)
    rest = [d.tensor((), dtype)] * 2 if "Integer" in op else [d.pick([None, d.tensor(group * outer, dtype)])]
    return [x, w, *rest], attributes | {"group": group}


@maker("Resize")
def resize(d, op):
    x, mode = d.tensor((1, 2, *d.numbers(2, 4, 9))), d.pick(["nearest", "linear", "cubic"])
    attributes = {"mode": mode, "nearest_mode": d.pick(["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"])}
    attributes["coordinate_transformation_mode"] = d.pick(["half_pixel", "asymmetric", "pytorch_half_pixel"])
    return [x, None, np.float32([1, 1, d.pick([0.5, 1, 2, 4]), d.pick([0.75, 2, 2.5])])], attributes


@maker("LSTM")
def lstm(d, op):
    steps, batch, size, hidden = d.numbers(4, 1, 5)
    direction = d.pick(["forward", "reverse", "bidirectional"])
    n = 1 + (direction == "bidirectional")
    x, w, r = (d.tensor(s) / 4 for s in [(steps, batch, size), (n, 4 * hidden, size), (n, 4 * hidden, hidden)])
    bias, h, c, peepholes = (d.tensor(s) / 4 for s in [(n, 8 * hidden), *[(n, batch, hidden)] * 2, (n, 3 * hidden)])
    optional = [d.pick([None, each]) for each in (bias, np.int32(d.numbers(batch, 1, steps)), h, c, peepholes)]
    extra = d.pick([{}, {"input_forget": 1}, {"activations": ["Sigmoid", "Relu", "Tanh"] * n}, {"clip": 0.5}])
    return [x, w, r, *optional], {"hidden_size": hidden, "direction": direction, "outputs": 3, **extra}


@maker("BatchNormalization")
def batch_normalization(d, op):
    x = d.tensor((2, 3, *d.shape()))
    return [x, d.tensor(3), d.tensor(3), d.tensor(3), np.abs(d.tensor(3))], {}


@maker("SkipLayerNormalization", "FastGelu")
def fused(d, op):
    x = d.tensor((2, d.number(1, 3), d.pick([4, 33])))
    vectors = [d.tensor(x.shape[-1]) for _ in range(3)]
    inputs = [x, vectors[0]] if op == "FastGelu" else [x, d.tensor(x.shape), *vectors]
    return inputs, {"domain": "com.microsoft"}


@maker("DequantizeLinear", "QuantizeLinear")
def quantization(d, op):
    shape, narrow = d.shape(1), d.pick(["int8", "uint8", "int16", "uint16"])
    axis, block = d.number(-len(shape), len(shape) - 1), d.pick([0, 0, 2, 4])
    blocked = [-(-size // (block or 1)) if i == axis % len(shape) else size for i, size in enumerate(shape)]
    scales = tuple(blocked) if block and np.prod(blocked) > 1 else d.pick([(), (shape[axis],)])
    block *= scales == tuple(blocked) and np.prod(blocked) > 1
    # A power of two divides without rounding, and makes ties.
    scale = np.asarray(2.0 ** d.random.integers(-5, 1, scales), d.pick(FLOATS))
    x = (
        d.tensor(shape, narrow)
        if op == "DequantizeLinear"
        else (np.rint(d.tensor(shape) * 64) / 16).astype(scale.dtype)
    )
    return [x, scale, d.pick([None, d.tensor(scales, narrow)])], {"axis": axis, "block_size": int(block)}


@maker("DynamicQuantizeLinear")
def dynamic_quantization(d, op):
    return [d.tensor(d.shape(1))], {"outputs": 3}

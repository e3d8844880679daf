"""Seeded nodes that select, scatter, sample or recur. Each maker returns the arguments of `one_node`."""

import numpy as np

from tests.kernels.random_nodes import FLOATS

NUMBERS = [*FLOATS, "int32", "int64"]
ANY = [*NUMBERS, "uint8", "bool"]
NOT_IN_ORT = [("float16", "add"), ("float16", "mul"), ("bool", "max"), ("bool", "min")]
MAKERS = {}


def maker(*ops):
    def register(function):
        MAKERS.update(dict.fromkeys(ops, function))
        return function

    return register


def with_axis(shape, axis, size):
    return tuple(size if other == axis % len(shape) else own for other, own in enumerate(shape))


def axis_of(d, shape):
    return d.number(-len(shape), len(shape) - 1)


def sometimes(d, *tensors):
    return [d.pick([None, each]) for each in tensors]


@maker("Tile")
def tile(d, op):
    x = d.tensor(d.shape(may_be_empty=True), d.pick(ANY))
    return [x, np.int64([d.pick([0, 1, 1, 2, 3, 3]) for _ in x.shape])], {}


@maker("Size")
def size(d, op):
    return [d.tensor(d.shape(may_be_empty=True), d.pick(ANY))], {}


@maker("Trilu")
def trilu(d, op):
    k = d.pick([None, np.int64(d.number(-4, 4)), np.int64(d.pick([-(2**40), 2**40]))])
    return [d.tensor(d.shape(2, may_be_empty=True), d.pick([*NUMBERS, "bool"])), k], {"upper": d.number(0, 1)}


@maker("DepthToSpace", "SpaceToDepth")
def blocks(d, op):
    block, (batch, channels, height, width) = d.number(1, 3), d.numbers(4, 1, 3)
    if op == "SpaceToDepth":
        return [d.tensor((batch, channels, height * block, width * block), d.pick(FLOATS))], {"blocksize": block}
    x = d.tensor((batch, channels * block**2, height, width), d.pick([*FLOATS, "uint8"]))
    return [x], {"blocksize": block, "mode": d.pick(["DCR", "CRD"])}


@maker("TopK")
def top_k(d, op):
    shape, opset = d.shape(1), d.pick([9, 10, 11, 21, 21])
    axis = axis_of(d, shape) % len(shape) if opset < 11 else axis_of(d, shape)
    shape = with_axis(shape, axis, d.pick([1, 2, 7, 37, 130]))
    x = np.round(d.tensor(shape) * d.pick([1, 50])).astype(d.pick(NUMBERS if opset > 10 else FLOATS))  # with ties
    if x.dtype.kind == "f":
        x.flat[d.numbers(3, 0, x.size - 1)] = [np.nan, np.inf, -np.inf]
    attributes = {"axis": axis, "opset": opset, "outputs": 2} | ({"largest": d.number(0, 1)} if opset > 10 else {})
    if opset == 9:
        return [x], attributes | {"k": d.number(1, shape[axis])}
    return [x, [d.pick([1, shape[axis], d.number(0, shape[axis])])]], attributes


@maker("ScatterElements", "Scatter")
def scatter_elements(d, op):
    data = d.tensor(d.shape(1), d.pick(ANY))
    axis, reduction = axis_of(d, data.shape), d.pick(["none", "add", "mul", "max", "min"])
    shape = with_axis([d.number(1, size) for size in data.shape], axis, d.number(0, 6))
    indices = d.random.integers(-data.shape[axis], data.shape[axis], shape, d.pick(["int32", "int64"]))
    if (data.dtype.name, reduction) in NOT_IN_ORT:
        data = data.astype("int8")
    attributes = {"opset": 10} if op == "Scatter" else {"reduction": reduction}
    return [data, indices, d.tensor(shape, data.dtype.name)], {"axis": axis, **attributes}


@maker("TensorScatter")
def tensor_scatter(d, op):
    cache, mode = d.tensor((*d.shape(1), d.number(1, 5)), d.pick(ANY)), d.pick(["linear", "circular"])
    axis = d.number(1, cache.ndim - 1) - d.pick([0, cache.ndim])
    fresh = d.number(0, cache.shape[axis])
    starts = np.int64(d.numbers(len(cache), 0, cache.shape[axis] - fresh if mode == "linear" else 30))
    update = d.tensor(with_axis(cache.shape, axis, fresh), cache.dtype.name)
    return [cache, update, d.pick([None, starts, starts])], {"axis": axis, "mode": mode, "opset": 24}


@maker("Einsum")
def einsum(d, op):
    sizes = dict(zip("aBcd", [d.pick([1, 2, 3, 9]) for _ in range(4)]))
    batch, dtype = d.pick([None, None, (2,), (3, 2)]), d.pick(NUMBERS)
    terms, inputs = [], []
    for _ in range(d.number(1, 3)):
        labels = [d.pick("aBcd") for _ in range(d.number(1, 3))]
        shape = [sizes[label] for label in labels]
        if batch:
            at = d.number(0, len(labels))
            labels[at:at], shape[at:at] = ["..."], [d.pick([1, size, size]) for size in batch]
        terms.append("".join(labels))
        inputs.append(d.tensor(shape).astype(dtype))
    output = [label for label in d.random.permutation(list(sizes)) if label in "".join(terms) and d.number(0, 1)]
    explicit = ", ".join(terms) + " -> " + "".join(output) + ("..." if batch else "")
    # ONNX Runtime rejects capitals in an equation without an arrow.
    return inputs, {"equation": d.pick([explicit, ",".join(terms).lower()])}


@maker("GridSample")
def grid_sample(d, op):
    opset, dtype = d.pick([16, 20, 22]), d.pick(FLOATS)
    rank = 2 if opset == 16 else d.pick([2, 3])
    mode = d.pick(["nearest", "bilinear", "bicubic"] if opset == 16 else ["nearest", "linear", "cubic"][: 5 - rank])
    x, grid = d.tensor((2, d.number(1, 3), *d.numbers(rank, 1, 7))), d.tensor((2, *d.numbers(rank, 1, 5), rank))
    grid = d.pick([grid, grid / 3, np.round(grid * 2) / 4])  # the last has ties
    options = {"align_corners": d.number(0, 1), "padding_mode": d.pick(["zeros", "border", "reflection"])}
    return [x.astype(dtype), grid.astype(dtype)], {"mode": mode, "opset": opset, **options}


@maker("DFT")
def dft(d, op):
    inverse, onesided, shape = d.number(0, 1), d.number(0, 1), (2, *d.shape(1)[:2])
    axis = d.number(0, len(shape) - 1)
    parts = 1 + inverse if onesided else d.number(1, 2)
    x = d.tensor((*with_axis(shape, axis, d.pick([2, 7, 16, 30, 33])), parts), d.pick(FLOATS))
    # ONNX Runtime goes wrong on a one-sided spectrum that has to be cut or padded.
    wanted = 2 * x.shape[axis] - d.number(1, 2) if inverse and onesided else d.number(2, 40)
    length, attributes = d.pick([None, np.int64(wanted)]), {"inverse": inverse, "onesided": onesided}
    spelt = axis - d.pick([0, x.ndim])
    if d.number(0, 1):
        return [x, length], attributes | {"opset": 17} | ({} if axis == 1 else {"axis": spelt})
    # It also crashes on an axis input that is given with an empty name.
    return [x, length] if axis == x.ndim - 2 else [x, length, np.int64(spelt)], attributes


@maker("RNN", "GRU", "LSTM")
def recurrent(d, op):
    gates, roles, parts = {"RNN": (1, 1, 1), "GRU": (3, 2, 1), "LSTM": (4, 3, 2)}[op]
    (steps, batch, size, hidden), dtype = d.numbers(4, 1, 4), d.pick(FLOATS)
    direction = d.pick(["forward", "reverse", "bidirectional"])
    n, rows = 1 + (direction == "bidirectional"), gates * hidden
    shapes = [(steps, batch, size), (n, rows, size), (n, rows, hidden), (n, 2 * rows), *[(n, batch, hidden)] * parts]
    x, w, r, bias, *state = (d.tensor(shape, dtype) / 4 for shape in shapes)
    names = [
        "Relu",
        "Softsign",
        "Softplus",
        "Affine",
        "ScaledTanh",
        "HardSigmoid",
        "LeakyRelu",
        "ThresholdedRelu",
        "Elu",
    ]
    chosen = [d.pick(names)] * n if op == "RNN" else [d.pick(names) for _ in range(roles * n)]
    factors = {
        name: d.random.uniform(0.1, 0.9, len(chosen)).tolist() for name in ["activation_alpha", "activation_beta"]
    }
    extra = d.pick([{}, {"clip": 0.5}, {"activations": chosen, **factors}, {"activations": chosen, **factors}])
    extra |= {"linear_before_reset": d.number(0, 1)} if op == "GRU" else {}
    inputs = [x, w, r, *sometimes(d, bias, np.int32(d.numbers(batch, 0, steps)), *state)]
    return inputs, {"hidden_size": hidden, "direction": direction, "outputs": 1 + parts, **extra}


@maker("CausalConvWithState")
def causal_convolution(d, op):
    (batch, channels, steps, taps), dilation, is_last = d.numbers(4, 1, 5), d.number(1, 3), d.number(0, 1)
    rest = d.pick([(channels,), (2, channels)]) if is_last else (channels,)
    x, past = ((batch, n, *rest) if is_last else (batch, channels, n) for n in (steps, (taps - 1) * dilation))
    channels, dtype = int(np.prod(rest)), d.pick(FLOATS)
    x, weight, *optional = (d.tensor(shape, dtype) for shape in [x, (channels, 1, taps), channels, past])
    options = {"activation": d.pick(["none", "silu", "swish"]), "dilation": dilation, "channels_last": is_last}
    return [x, weight, *sometimes(d, *optional)], {"domain": "com.microsoft", "outputs": 2, **options}


@maker("EngramGate")
def engram_gate(d, op):
    shape, outputs, dtype = (*d.numbers(3, 1, 3), d.pick([1, 5, 33])), d.number(1, 2), d.pick(FLOATS)
    inputs = [d.tensor(each, dtype) for each in [shape, shape, (*shape[:2], shape[3]), *[shape[2:]] * (1 + outputs)]]
    inputs[0][0, 0, 0] *= d.number(0, 1)  # a sum of exactly 0 has no sign
    return inputs, {"domain": "com.microsoft", "outputs": outputs, **d.pick([{}, {"epsilon": 0.5}])}


@maker("NGramHashMapping")
def ngram_hashes(d, op):
    batch, steps, longest, heads = d.number(1, 3), d.number(1, 9), d.number(2, 4), d.number(1, 3)
    dtype, count = d.pick(["int32", "int64"]), (longest - 1) * heads
    ids, past = (d.random.integers(-1, 5, (batch, n), dtype) for n in (steps, longest - 1))
    multipliers = d.random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, longest + d.number(0, 1), dtype)
    segments = d.random.integers(0, 4, ids.shape, "int32") // 3
    optional = sometimes(d, past, d.random.integers(0, 99, count, dtype), np.array(2, dtype), segments)
    options = {"max_ngram_size": longest, "n_head_per_ngram": heads, "pad_id": 3, "reset_on_eos": d.number(0, 1)}
    inputs = [ids, multipliers, d.random.integers(1, 10**6, count, dtype), *optional]
    return inputs, {"domain": "com.microsoft", "outputs": 2, **options}


@maker("OneHot")
def one_hot(d, op):
    indices = d.random.integers(-6, 6, d.shape(1, may_be_empty=True)).astype(d.pick(["int64", "float32"]))
    depth = np.array(d.pick([4, [3]]), indices.dtype)
    return [indices, depth, d.tensor(2, d.pick(["float32", "int64"]))], {"axis": axis_of(d, (1, *indices.shape))}


@maker("Compress")
def compress(d, op):
    x = d.tensor(d.shape(1), d.pick(ANY))
    axis = d.pick([None, axis_of(d, x.shape)])
    return [x, d.tensor(d.number(0, x.size if axis is None else x.shape[axis]), "bool")], {"axis": axis}


@maker("ReverseSequence")
def reverse_sequence(d, op):
    x, batch = d.tensor(d.shape(2), d.pick(ANY)), d.number(0, 1)
    lengths = d.numbers(x.shape[batch], 0, x.shape[1 - batch])
    return [x, lengths], {"batch_axis": batch, "time_axis": 1 - batch}


@maker("EyeLike")
def eye_like(d, op):
    return [d.tensor(d.numbers(2, 0, 5), d.pick(NUMBERS))], {"k": d.number(-6, 6), "dtype": d.pick([None, 1, 7, 11])}


@maker("Unique")
def unique(d, op):
    x = np.round(d.tensor(d.shape(1)) / 4).astype(d.pick(["float32", "int64", "int8"])) + 0  # no negative zero
    return [x], {"axis": d.pick([None, axis_of(d, x.shape)]), "sorted": d.number(0, 1), "outputs": 4}


@maker("Upsample")
def upsample(d, op):
    x, mode = d.tensor((*d.numbers(3, 1, 5), d.number(4, 9))), d.pick(["nearest", "linear"])
    scales = [1.0, 1.0, d.pick([1.0, 2.0, 2.5]), d.pick([1.25, 3.0])]
    inputs, attributes = d.pick([([x], {"scales": scales, "opset": 7}), ([x, np.float32(scales)], {"opset": 9})])
    return inputs, {"mode": mode, **attributes}

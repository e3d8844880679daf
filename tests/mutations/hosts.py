"""Small seeded models to plant faults in, and good inputs for each. Every output has its channels last."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import onnx

from tests.mutations.editing import nodes

TYPES = {"float": np.float32, "float16": np.float16}
BATCH, LENGTH, WIDTH = 3, 7, 16
MASK = np.int64([[1, 1, 1, 1, 1, 1, 1], [1, 1, 1, 1, 0, 0, 0], [0, 0, 1, 1, 1, 1, 1]])


@dataclass(frozen=True)
class Host:
    model: onnx.ModelProto
    inputs: dict[str, np.ndarray]


def dense(draw, name, rows=WIDTH, columns=WIDTH):
    return {f"{name}_w": draw.normal(0, rows**-0.5, (rows, columns)), f"{name}_b": draw.normal(0, 0.1, columns)}


def conv(draw, name, before, after, size):
    weight = draw.normal(0, (before * size * size) ** -0.5, (after, before, size, size))
    return {f"{name}_w": weight, f"{name}_b": draw.normal(0, 0.1, after)}


def norm(draw, name, width=WIDTH):
    return {f"{name}_w": draw.uniform(0.7, 1.3, width), f"{name}_b": draw.normal(0, 0.1, width)}


def statistics(draw, name, width):
    return {f"{name}_mean": draw.normal(0, 0.3, width), f"{name}_var": draw.uniform(0.1, 1.5, width)}


def transformer(draw):
    text = """(int64[batch, length] ids, int64[batch, length] mask)
        => (REAL[batch, length, 16] hidden, REAL[batch, 4] logits) {
        words = Gather(table, ids)
        sizes = Shape(ids)  length_of = Gather(sizes, i1)  end = Unsqueeze(length_of, at0)
        places = Slice(positions, at0, end, at0)  embedded = Add(words, places)
        x = LayerNormalization<epsilon = 1e-5>(embedded, ln1_w, ln1_b)
        mask3 = Unsqueeze(mask, at1)  mask4 = Unsqueeze(mask3, at2)  kept = Cast<to = CODE>(mask4)
        padded = Sub(one, kept)  penalty = Mul(padded, very_low)
        sizes_again = Shape(ids)  by_head = Concat<axis = 0>(sizes_again, heads)
        q0 = MatMul(x, q_w)  q1 = Add(q0, q_b)  q2 = Reshape(q1, by_head)  q = Transpose<perm = [0, 2, 1, 3]>(q2)
        k0 = MatMul(x, k_w)  k1 = Add(k0, k_b)  k2 = Reshape(k1, by_head)  k3 = Transpose<perm = [0, 2, 1, 3]>(k2)
        k = Transpose<perm = [0, 1, 3, 2]>(k3)
        v0 = MatMul(x, v_w)  v1 = Add(v0, v_b)  v2 = Reshape(v1, by_head)  v = Transpose<perm = [0, 2, 1, 3]>(v2)
        products = MatMul(q, k)  root = Sqrt(head_width)  scores = Div(products, root)
        masked = Add(scores, penalty)  attention = Softmax<axis = -1>(masked)
        mixed = MatMul(attention, v)  by_token = Transpose<perm = [0, 2, 1, 3]>(mixed)
        joined = Reshape(by_token, whole)
        o0 = MatMul(joined, o_w)  o1 = Add(o0, o_b)  o = Identity(o1)  residual = Add(o, x)
        mean = ReduceMean(residual, last)  centred = Sub(residual, mean)  squares = Pow(centred, two)
        variance = ReduceMean(squares, last)  safe = Add(variance, epsilon)  spread = Sqrt(safe)
        unit = Div(centred, spread)  scaled = Mul(unit, ln2_w)  y = Add(scaled, ln2_b)
        up0 = MatMul(y, up_w)  up = Add(up0, up_b)
        g0 = Div(up, root_two)  g1 = Erf(g0)  g2 = Add(g1, one)  g3 = Mul(up, g2)  gelu = Mul(g3, half)
        down0 = MatMul(gelu, down_w)  down = Add(down0, down_b)  hidden = Add(down, y)
        mask_column = Unsqueeze(mask, at2)  counted = Cast<to = CODE>(mask_column)  tokens = Mul(hidden, counted)
        pooled = ReduceMean<keepdims = 0>(tokens, at1)
        p0 = MatMul(pooled, pool_w)  p1 = Add(p0, pool_b)  p = Gelu(p1)
        class_wt = Transpose<perm = [1, 0]>(class_w)  c0 = MatMul(p, class_wt)  logits = Add(c0, class_b)
    }"""
    weights = {"table": draw.normal(0, 0.1, (200, WIDTH)), "positions": draw.normal(0, 0.05, (64, WIDTH))}
    for name in ["q", "k", "v", "o", "pool"]:
        weights |= dense(draw, name)
    weights |= dense(draw, "up", columns=32) | dense(draw, "down", rows=32) | norm(draw, "ln1") | norm(draw, "ln2")
    weights |= {"class_w": draw.normal(0, 0.25, (4, WIDTH)), "class_b": draw.normal(0, 0.1, 4)}
    weights |= {"very_low": -1e4, "head_width": 8.0, "epsilon": 1e-5, "root_two": 2**0.5}
    weights |= {"heads": [2, 8], "whole": [0, 0, WIDTH]}
    ids = draw.integers(0, 200, (BATCH, LENGTH))
    ids[0, -1] = 199  # the last row, as an end-of-text token often is
    return text, weights, {"ids": ids, "mask": MASK}


def convnet(draw):
    text = """(REAL[batch, 3, 12, 12] image) => (REAL[batch, 36, 6] detections, REAL[batch, 5] classes) {
        framed = Pad(image, frame)  c1 = Conv<kernel_shape = [3, 3]>(framed, c1_w, c1_b)
        n1 = BatchNormalization<epsilon = 1e-5>(c1, n1_w, n1_b, n1_mean, n1_var)  r1 = Relu(n1)
        fine = MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(r1)
        c2 = Conv<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(fine, c2_w)
        n2 = BatchNormalization<epsilon = 1e-3>(c2, n2_w, n2_b, n2_mean, n2_var)  r2 = Clip(n2, zero, six)
        coarse = AveragePool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(r2)
        mirrored = Pad<mode = "reflect">(coarse, frame)  c3 = Conv<kernel_shape = [3, 3]>(mirrored, c3_w, c3_b)
        gained = Mul(c3, gain)  r3 = LeakyRelu<alpha = 0.1>(gained)
        enlarged = Resize<mode = "linear">(r3, , doubling)  both = Concat<axis = 1>(enlarged, fine)
        head = Conv<kernel_shape = [1, 1]>(both, head_w, head_b)
        rows = Reshape(head, by_row)  cells = Reshape(rows, by_cell)  anchors = Transpose<perm = [0, 2, 1]>(cells)
        squashed = Sigmoid(anchors)  places = Slice(squashed, at0, at4, at2)  boxes = Mul(places, pixels)
        scores = Slice(squashed, at4, at6, at2)  detections = Concat<axis = 2>(boxes, scores)
        average = GlobalAveragePool(r3)  flat = Flatten(average)  f0 = MatMul(flat, fc_w)  f1 = Add(f0, fc_b)
        cooled = Div(f1, temperature)  classes = Softmax<axis = -1>(cooled)
    }"""
    weights = conv(draw, "c1", 3, 8, 3) | conv(draw, "c2", 8, 8, 3) | conv(draw, "c3", 8, 8, 3)
    weights |= conv(draw, "head", 16, 6, 1) | dense(draw, "fc", 8, 5)
    for name in ["n1", "n2"]:
        weights |= norm(draw, name, 8) | statistics(draw, name, 8)
    weights["head_w"] *= 0.3  # or the Sigmoid saturates
    weights |= {"frame": [0, 0, 1, 1, 0, 0, 1, 1], "by_row": [0, 6, 6, 6], "by_cell": [0, 6, 36], "at4": [4]}
    weights |= {"at6": [6], "six": 6.0, "pixels": 640.0, "temperature": 1.7}
    weights |= {"gain": draw.uniform(0.5, 1.5, (1, 8, 1, 1))}
    constants = {"doubling": onnx.numpy_helper.from_array(np.float32([1, 1, 2, 2]), "doubling")}
    return text, weights | constants, {"image": draw.normal(0, 1, (BATCH, 3, 12, 12))}


def qdq(draw):
    text = """(REAL[batch, 3, 8, 8] image) => (REAL[batch, 6] y) {
        xq = QuantizeLinear(image, x_scale, x_zero)  x = DequantizeLinear(xq, x_scale, x_zero)
        w1 = DequantizeLinear<axis = 0>(w1_q, w1_scale, w1_zero)
        c = Conv<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(x, w1, bias1)  r = Relu(c)
        rq = QuantizeLinear(r, r_scale, r_zero)  rd = DequantizeLinear(rq, r_scale, r_zero)
        p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(rd)
        pq = QuantizeLinear(p, r_scale, r_zero)  pd = DequantizeLinear(pq, r_scale, r_zero)
        same = Identity(pd)  rows = Reshape(same, by_row)  flat = Reshape(rows, by_image)
        w2 = DequantizeLinear(w2_q, w2_scale, w2_zero)  m = MatMul(flat, w2)  a = Add(m, bias2)
        yq = QuantizeLinear(a, y_scale, y_zero)  y = DequantizeLinear(yq, y_scale, y_zero)
    }"""
    weights = {"x_scale": 0.03, "x_zero": np.uint8(128), "r_scale": 0.02, "r_zero": np.uint8(0)}
    weights |= {"y_scale": 0.04, "y_zero": np.uint8(120), "w2_scale": 0.0012, "w2_zero": np.int8(0)}
    weights |= {"w1_q": draw.integers(-127, 128, (4, 3, 3, 3), np.int8), "w1_zero": np.zeros(4, np.int8)}
    weights |= {"w1_scale": draw.uniform(0.002, 0.003, 4), "w2_q": draw.integers(-127, 128, (64, 6), np.int8)}
    weights |= {"bias1": draw.normal(0, 0.2, 4), "bias2": draw.normal(0, 0.2, 6)}
    weights |= {"by_row": [0, 4, 16], "by_image": [-1, 64]}
    return text, weights, {"image": draw.normal(0, 1, (BATCH, 3, 8, 8))}


def loop(draw):
    text = """(REAL[batch, length, 16] x, int64[batch, length] mask, REAL[batch, 16] start)
        => (REAL[batch, 16] final, REAL[length, batch, 16] states) {
        mask_column = Unsqueeze(mask, at2)  counted = Cast<to = CODE>(mask_column)  tokens = Mul(x, counted)
        in_wt = Transpose<perm = [1, 0]>(in_w)  projected = MatMul(tokens, in_wt)  copied = Identity(projected)
        sizes = Shape(x)  trips = Gather(sizes, i1)
        ended, states = Loop(trips, yes, start) <body = trip (int64 i, bool going, REAL[batch, 16] h)
            => (bool still, REAL[batch, 16] next, REAL[batch, 16] shown) {
            still = Identity(going)  token = Gather<axis = 1>(copied, i)
            h0 = MatMul(h, state_w)  h1 = Add(h0, state_b)  summed = Add(h1, token)  fresh = Tanh(summed)
            change = Sub(fresh, h)  damped = Div(change, inertia)  next = Add(h, damped)
            shown = Softmax<axis = -1>(next)
        }>
        f0 = MatMul(ended, out_w)  f1 = Add(f0, out_b)  final = Relu(f1)
    }"""
    weights = dense(draw, "in") | dense(draw, "state") | dense(draw, "out") | {"yes": True, "inertia": 1.5}
    inputs = {"x": draw.normal(0, 1, (BATCH, LENGTH, WIDTH)), "start": draw.normal(0, 0.5, (BATCH, WIDTH))}
    return text, weights, inputs | {"mask": MASK}


def scan(draw):
    text = """(REAL[batch, length, 16] x, REAL[batch, 16] start) => (REAL[batch, 16] final, REAL[batch, length, 8] y) {
        normal = LayerNormalization<epsilon = 1e-5>(x, ln_w, ln_b)  by_time = Transpose<perm = [1, 0, 2]>(normal)
        final, states = Scan(start, by_time) <num_scan_inputs = 1, body = trip (REAL[batch, 16] h, REAL[batch, 16] t)
            => (REAL[batch, 16] next, REAL[batch, 16] shown) {
            z0 = MatMul(t, gate_w)  z1 = Add(z0, gate_b)  gate = Sigmoid(z1)  rest = Sub(one, gate)
            old = Mul(gate, h)  same = Identity(t)  new = Mul(rest, same)  next = Add(old, new)  shown = Gelu(next)
        }>
        by_batch = Transpose<perm = [1, 0, 2]>(states)  wide = Slice(by_batch, at2, at14, at2)
        narrow = Slice(wide, at0, at8, at2)  y0 = MatMul(narrow, out_w)  y1 = Mul(y0, gain)  y = Add(y1, out_b)
    }"""
    weights = norm(draw, "ln") | dense(draw, "gate") | dense(draw, "out", 8, 8)
    weights |= {"at8": [8], "at14": [14], "gain": 0.3}
    inputs = {"x": draw.normal(0, 0.3, (BATCH, LENGTH, WIDTH)), "start": draw.normal(0, 0.5, (BATCH, WIDTH))}
    return text, weights, inputs


def branches(draw):
    """The good inputs take the `else` of an If on a flag, and the `then` of an If on the data."""
    text = """(REAL[batch, 16] x, bool cached) => (REAL[batch, 16] y) {
        in_wt = Transpose<perm = [1, 0]>(in_w)  x0 = MatMul(x, in_wt)  x1 = Add(x0, in_b)  h = Identity(x1)
        chosen = If(cached) <
            then_branch = reuse () => (REAL[batch, 16] reused) { reused = Mul(h, half) },
            else_branch = compute () => (REAL[batch, 16] computed) {
                a0 = MatMul(h, a_w)  a1 = Add(a0, a_b)  a2 = Gelu(a1)  computed = Sub(a2, h)
            }>
        level = ReduceMean<keepdims = 0>(x)  loud = Greater(level, half)
        levelled = If(loud) <
            then_branch = tame () => (REAL[batch, 16] tamed) {
                b0 = Div(chosen, damping)  b1 = MatMul(b0, b_w)  b2 = Add(b1, b_b)  tamed = Tanh(b2)
            },
            else_branch = keep () => (REAL[batch, 16] kept) { kept = Relu(chosen) }>
        y = LayerNormalization<epsilon = 1e-5>(levelled, ln_w, ln_b)
    }"""
    weights = dense(draw, "in") | dense(draw, "a") | dense(draw, "b") | norm(draw, "ln") | {"damping": 3.0}
    return text, weights, {"x": draw.normal(1, 1, (BATCH, WIDTH)), "cached": False}


HOSTS = {each.__name__: each for each in [transformer, convnet, qdq, loop, scan, branches]}
_COMMON = {"zero": 0.0, "half": 0.5, "one": 1.0, "two": 2.0, "i1": 1, "at0": [0], "at1": [1], "at2": [2], "last": [-1]}


@cache
def host(name, type_name, seed):
    """Each node is named after its first output. Edit only a copy."""
    dtype = np.dtype(TYPES[type_name])

    def typed(value):
        array = np.asarray(value)
        return array.astype(dtype) if array.dtype.kind == "f" else array

    text, weights, inputs = HOSTS[name](np.random.default_rng(seed))
    text = text.replace("REAL", type_name).replace("CODE", str(onnx.helper.np_dtype_to_tensor_dtype(dtype)))
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 20]> {name} {text}')
    for node in nodes(model):
        node.name = f"{node.output[0]}/{node.op_type}"
    read = {tensor for node in nodes(model) for tensor in node.input}
    model.graph.initializer.extend(
        value if isinstance(value, onnx.TensorProto) else onnx.numpy_helper.from_array(typed(value), tensor)
        for tensor, value in (_COMMON | weights).items()
        if tensor in read
    )
    onnx.checker.check_model(model, full_check=True)
    return Host(model, {tensor: typed(value) for tensor, value in inputs.items()})

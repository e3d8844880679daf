"""Small language models with seeded weights, in the styles of their exporters."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

VOCABULARY, HEADS, KV_HEADS, HEAD_SIZE, POSITIONS = 96, 4, 2, 16, 128
HIDDEN, INNER, BLOCK = HEADS * HEAD_SIZE, 96, 32
INT32, INT64 = TensorProto.INT32, TensorProto.INT64
TOKENS = ["batch_size", "sequence_length"]


class _Builder:
    def __init__(self, dtype=np.float32):
        self.dtype, self.element = dtype, helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.random = np.random.default_rng(0)
        self.nodes, self.weights, self.inputs, self.outputs = [], {}, [], []

    def input(self, name, shape, element=None):
        self.inputs.append(helper.make_tensor_value_info(name, element or self.element, shape))
        return name

    def output(self, name, shape):
        self.outputs.append(helper.make_tensor_value_info(name, self.element, shape))
        return name

    def weight(self, name, values):
        values = np.asarray(values)
        self.weights.setdefault(name, values.astype(self.dtype) if values.dtype.kind == "f" else values)
        return name

    def ints(self, values):
        return self.weight(f"/model/constants/INT64/{values}", np.array(values, np.int64))

    def node(self, name, op, inputs, outputs=None, domain="", **attrs):
        outputs = outputs or [f"{name}/output_0"]
        self.nodes.append(helper.make_node(op, inputs, outputs, name, domain=domain, **attrs))
        return outputs[0]

    def model(self, opsets):
        weights = [numpy_helper.from_array(values, name) for name, values in self.weights.items()]
        graph = helper.make_graph(self.nodes, "decoder", self.inputs, self.outputs, weights)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid(*each) for each in opsets])


def quantised_decoder(layers=2, dtype=np.float32, buffer=None, takes_lengths=False):
    """As onnxruntime-genai's builder writes a 4-bit SmolLM2, with its names.

    `buffer` is the length, or the name of the length, of a cache that is written in place. With `takes_lengths`, the
    lengths are inputs, and there is no mask.
    """
    b = _Builder(dtype)
    ids = b.input("input_ids", TOKENS, INT64)
    if takes_lengths:
        lengths = [b.input("seqlens_k", ["batch_size"], INT32), b.input("total_sequence_length", [], INT32)]
    else:
        lengths = _lengths(b, b.input("attention_mask", ["batch_size", "total_sequence_length"], INT64))
    b.output("logits", [*TOKENS, VOCABULARY])
    packed, scales = _packed(b, "lm_head", HIDDEN, VOCABULARY)
    table = b.node("/model/embed_tokens/Reshape", "Reshape", [packed, b.ints([VOCABULARY, HIDDEN // 2])])
    blocks = {"bits": 4, "block_size": BLOCK, "gather_axis": 0, "quantize_axis": 1, "domain": "com.microsoft"}
    residual = b.node(
        "/model/embed_tokens/GatherBlockQuantized", "GatherBlockQuantized", [table, ids, scales], **blocks
    )
    update = None
    for layer in range(layers):
        at = f"layers.{layer}"
        x, residual = _normalised(b, f"{at}/input_layernorm", residual, update)
        update = _grouped_attention(b, layer, x, lengths, buffer)
        x, residual = _normalised(b, f"{at}/post_attention_layernorm", residual, update)
        gate, up = (_projected(b, f"{at}/mlp/{name}_proj", x, HIDDEN, INNER) for name in ("gate", "up"))
        sigmoid = b.node(f"/model/{at}/mlp/act_fn/Sigmoid", "Sigmoid", [gate])
        active = b.node(f"/model/{at}/mlp/act_fn/Mul", "Mul", [gate, sigmoid])
        update = _projected(
            b, f"{at}/mlp/down_proj", b.node(f"/model/{at}/mlp/Mul", "Mul", [active, up]), INNER, HIDDEN
        )
    x, _ = _normalised(b, f"layers.{layers}/final_norm_layernorm", residual, update, is_last=True)
    _matmul_n_bits(b, "/lm_head/MatMul_Q4", [x, packed, scales], "logits", HIDDEN, VOCABULARY)
    return b.model([("", 22), ("com.microsoft", 1)])


def _lengths(b, mask):
    at = "/model/attn_mask_reformat/attn_mask_subgraph"
    kept = b.node(f"{at}/ReduceSum", "ReduceSum", [mask, b.ints([1])], keepdims=0)
    last = b.node(f"{at}/Sub/Cast", "Cast", [b.node(f"{at}/Sub", "Sub", [kept, b.ints([1])])], to=INT32)
    total = b.node(f"{at}/Gather", "Gather", [b.node(f"{at}/Shape", "Shape", [mask]), b.ints(1)], axis=0)
    return [last, b.node(f"{at}/Gather/Cast", "Cast", [total], to=INT32)]


def _packed(b, name, k, n):
    codes = b.random.integers(0, 256, (n, k // BLOCK, BLOCK // 2), np.uint8)
    scales = b.random.uniform(0.1, 0.3, (n, k // BLOCK)) / np.sqrt(k)
    return b.weight(f"{name}.MatMul.weight_Q4", codes), b.weight(f"{name}.MatMul.weight_scales", scales)


def _matmul_n_bits(b, name, inputs, output, k, n):
    return b.node(name, "MatMulNBits", inputs, [output], "com.microsoft", K=k, N=n, bits=4, block_size=BLOCK)


def _projected(b, at, x, k, n):
    weights = _packed(b, f"model.{at.replace('/', '.')}", k, n)
    return _matmul_n_bits(b, f"/model/{at}/MatMul_Q4", [x, *weights], f"/model/{at}/MatMul/output_0", k, n)


def _normalised(b, at, residual, update, is_last=False):
    """The normalised sum of the two, and the sum."""
    scale = b.weight(f"model.{at.replace('/', '.')}.weight", b.random.uniform(0.5, 1.5, HIDDEN))
    y, total = f"/model/{at}/output_0", f"/model/{at}/output_3"
    if update is None:
        attrs = {"epsilon": 1e-5, "axis": -1, "stash_type": 1}
        return b.node(
            f"/model/{at}/LayerNorm", "SimplifiedLayerNormalization", [residual, scale], [y], **attrs
        ), residual
    op, outputs = "SkipSimplifiedLayerNormalization", [y] if is_last else [y, "", "", total]
    b.node(f"/model/{at}/SkipLayerNorm", op, [residual, update, scale], outputs, "com.microsoft", epsilon=1e-5)
    return y, total


def _grouped_attention(b, layer, x, lengths, buffer):
    at, sides = f"layers.{layer}/attn", ("key", "value")
    before, after = (
        ["batch_size", KV_HEADS, buffer or length, "kv_cache_dim"]
        for length in ("past_sequence_length", "total_sequence_length")
    )
    past = [b.input(f"past_key_values.{layer}.{side}", before) for side in sides]
    present = [b.output(f"present.{layer}.{side}", after) for side in sides]
    angles = np.outer(np.arange(POSITIONS), 1e4 ** -np.linspace(0, 1, HEAD_SIZE // 2, endpoint=False))
    rotary = [b.weight("cos_cache", np.cos(angles)), b.weight("sin_cache", np.sin(angles))]
    qkv = _projected(b, f"{at}/qkv_proj", x, HIDDEN, (HEADS + 2 * KV_HEADS) * HEAD_SIZE)
    name = f"/model/{at}/GroupQueryAttention"
    attrs = {"num_heads": HEADS, "kv_num_heads": KV_HEADS, "scale": HEAD_SIZE**-0.5, "do_rotary": 1}
    inputs, outputs = [qkv, "", "", *past, *lengths, *rotary], [f"{name}/output_0", *present]
    y = b.node(name, "GroupQueryAttention", inputs, outputs, "com.microsoft", local_window_size=-1, **attrs)
    return _projected(b, f"{at}/o_proj", y, HIDDEN, HIDDEN)


def standard_decoder(total="past_sequence_length + 1"):
    """One layer of standard operators, as Optimum writes a GPT-2. `total` names the length of its mask."""
    b = _Builder()
    _declare_standard(b, total)
    positions = b.input("position_ids", TOKENS, INT64)
    _standard_layer(b, "", positions, [each.name for each in b.outputs], has_past=True)
    return b.model([("", 18)])


def merged_decoder():
    """As Optimum merges the decoder for a prompt and that for later tokens: an If on `use_cache_branch`."""
    b = _Builder()
    _declare_standard(b, "past_sequence_length + sequence_length")
    flag, branches = b.input("use_cache_branch", [1], TensorProto.BOOL), {}
    for name, has_past in [("then_branch", True), ("else_branch", False)]:
        results = [f"/{name}/{each.name}" for each in b.outputs]
        _standard_layer(b, f"/{name}", None, results, has_past)
        declared = [helper.make_tensor_value_info(each, b.element, None) for each in results]
        branches[name], b.nodes = helper.make_graph(b.nodes, name, [], declared), []
    b.node("optimum::if", "If", [flag], [each.name for each in b.outputs], **branches)
    return b.model([("", 18)])


def _declare_standard(b, total):
    b.input("input_ids", TOKENS, INT64)
    b.input("attention_mask", ["batch_size", total], INT64)
    b.output("logits", [*TOKENS, VOCABULARY])
    for side in ("key", "value"):
        b.input(f"past_key_values.0.{side}", ["batch_size", HEADS, "past_sequence_length", HEAD_SIZE])
        b.output(f"present.0.{side}", ["batch_size", HEADS, total, HEAD_SIZE])


def _standard_layer(b, at, positions, results, has_past):
    """Without `positions`, it counts on from its cache."""

    def op(kind, *inputs, output=None, **attrs):
        return b.node(f"{at}/{kind}_{len(b.nodes)}", kind, list(inputs), output and [output], **attrs)

    def matrix(name, rows, columns):
        return b.weight(name, b.random.standard_normal((rows, columns)) / np.sqrt(HIDDEN))

    def length(tensor, axis):
        return op("Gather", op("Shape", tensor), b.ints(axis))

    def heads(side):
        split = op("Reshape", op("MatMul", x, matrix(side, HIDDEN, HIDDEN)), b.ints([0, 0, HEADS, HEAD_SIZE]))
        return op("Transpose", split, perm=[0, 2, 1, 3])

    def cached(side, output):
        if has_past:
            return op("Concat", f"past_key_values.0.{side}", heads(side), output=output, axis=-2)
        return op("Identity", heads(side), output=output)

    start = length("past_key_values.0.key", 2) if has_past else b.ints(0)
    end = op("Add", start, length("input_ids", 1))
    own = op("Range", start, end, b.ints(1))
    words = op("Gather", matrix("words", VOCABULARY, HIDDEN), "input_ids")
    x = op("Add", words, op("Gather", matrix("positions", POSITIONS, HIDDEN), positions or own))
    keys, values = cached("key", results[1]), cached("value", results[2])
    is_earlier = op("LessOrEqual", op("Range", b.ints(0), end, b.ints(1)), op("Unsqueeze", own, b.ints([1])))
    is_kept = op("Unsqueeze", op("Cast", "attention_mask", to=TensorProto.BOOL), b.ints([1, 2]))
    bias = op("Where", op("And", is_kept, is_earlier), b.weight("kept", 0.0), b.weight("hidden", -1e4))
    scores = op("Add", op("MatMul", heads("query"), op("Transpose", keys, perm=[0, 1, 3, 2])), bias)
    mixed = op("Transpose", op("MatMul", op("Softmax", scores, axis=-1), values), perm=[0, 2, 1, 3])
    y = op("Add", x, op("Reshape", mixed, b.ints([0, 0, HIDDEN])))
    op("MatMul", y, matrix("head", HIDDEN, VOCABULARY), output=results[0])


def decoder_inputs(model: onnx.ModelProto, past=0, new=5, batch=1):
    """For any of these with a cache that grows, written out apart from the generator that is under test."""
    random, total = np.random.default_rng(0), past + new
    known = {
        "input_ids": random.integers(0, VOCABULARY, (batch, new)),
        "attention_mask": np.ones((batch, total), np.int64),
        "position_ids": np.tile(np.arange(past, total), (batch, 1)),
        "seqlens_k": np.full(batch, total - 1, np.int32),
        "total_sequence_length": np.array(total, np.int32),
        "use_cache_branch": np.array([past > 0]),
    }

    def cache(declared):
        values = random.standard_normal((batch, declared.shape.dim[1].dim_value, past, HEAD_SIZE))
        return values.astype(helper.tensor_dtype_to_np_dtype(declared.elem_type))

    return {v.name: known[v.name] if v.name in known else cache(v.type.tensor_type) for v in model.graph.input}

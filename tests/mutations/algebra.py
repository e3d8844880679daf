"""Rewrites that keep a model's meaning and change its rounding. New constants are computed in double."""

import numpy as np
import onnx

from tests.mutations.editing import (
    add_constant,
    attribute,
    constant,
    inferred_types,
    new_node,
    producer,
    readers,
    replace,
    set_operand,
)
from tests.mutations.edits import at


def _only_feeder(model, node, operator):
    """The producer of the node's first input, if it is of that operator and nothing else reads it."""
    feeder = producer(model, node.input[0])
    return feeder if feeder and feeder.op_type == operator and len(readers(model, node.input[0])) == 1 else None


def _wide(model, tensor):
    return constant(model, tensor).astype(np.float64)


def _absorb(model, feeder, node):
    touched, result = {feeder.name, node.name}, node.output[0]
    replace(model, node)
    feeder.output[0] = result
    return touched


def _spell_out(model, node, text, **constants):
    """Replaces the node by ONNX text, in which `_x` is its first input and `_y` its result."""
    name, result = node.name, node.output[0]
    names = {"_x": node.input[0], "_y": result}
    for key, value in constants.items():
        names[key] = value if isinstance(value, str) else add_constant(model, f"{result}_{key}", value)
    parts = onnx.parser.parse_graph(f"parts () => () {{ {text} }}").node
    for part in parts:
        for tensors in (part.input, part.output):
            tensors[:] = [names.get(tensor, f"{result}_{tensor}") for tensor in tensors]
        part.name = f"{part.output[0]}/{part.op_type}"
    replace(model, node, *parts)
    return {name}


def _real(model, value):
    return np.asarray(value, onnx.helper.tensor_dtype_to_np_dtype(model.graph.output[0].type.tensor_type.elem_type))


@at("BatchNormalization")
def batch_normalization_folded(model, node):
    if not (conv := _only_feeder(model, node, "Conv")):
        return None
    scale, shift, mean, variance = (_wide(model, tensor) for tensor in node.input[1:])
    factor = scale / np.sqrt(variance + attribute(node, "epsilon"))
    bias = _wide(model, conv.input[2]) if len(conv.input) > 2 else 0
    set_operand(model, conv, 1, _wide(model, conv.input[1]) * factor[:, None, None, None])
    conv.input[2:] = [add_constant(model, f"{node.output[0]}_bias", _real(model, (bias - mean) * factor + shift))]
    return _absorb(model, conv, node)


@at("Add")
def gemm_fused(model, node):
    product = _only_feeder(model, node, "MatMul")
    if not product or len(inferred_types(model)[node.input[0]].shape.dim) != 2:
        return None
    name = node.name
    replace(model, node, new_node("Gemm", [*product.input, node.input[1]], node.output[0]))
    return {name}


@at("Div")
def reciprocal_multiplied(model, node):
    if constant(model, node.input[1]) is None:
        return None
    return _spell_out(model, node, "_y = Mul(_x, factor)", factor=_real(model, 1 / _wide(model, node.input[1])))


@at("Gelu")
def gelu_decomposed(model, node):
    text = "a = Div(_x, root) b = Erf(a) c = Add(b, one) d = Mul(_x, c) _y = Mul(d, half)"
    return _spell_out(model, node, text, root=_real(model, 2**0.5), one=_real(model, 1), half=_real(model, 0.5))


@at("LayerNormalization")
def layer_normalization_decomposed(model, node):
    text = """mean = ReduceMean(_x, axes) centred = Sub(_x, mean) squares = Mul(centred, centred)
        variance = ReduceMean(squares, axes) safe = Add(variance, epsilon) spread = Sqrt(safe)
        unit = Div(centred, spread) scaled = Mul(unit, scale) _y = Add(scaled, shift)"""
    epsilon = _real(model, attribute(node, "epsilon"))
    return _spell_out(model, node, text, axes=[-1], epsilon=epsilon, scale=node.input[1], shift=node.input[2])


@at("Softmax")
def softmax_decomposed(model, node):
    text = "top = ReduceMax(_x, axes) low = Sub(_x, top) e = Exp(low) sum = ReduceSum(e, axes) _y = Div(e, sum)"
    return _spell_out(model, node, text, axes=[attribute(node, "axis")])


@at("Add")
def sum_reassociated(model, node):
    if not (inner := _only_feeder(model, node, "Add")):
        return None
    text = "rest = Add(b, c) _y = Add(a, rest)"
    return _spell_out(model, node, text, a=inner.input[0], b=inner.input[1], c=node.input[1])


@at("Mul")
def scale_folded(model, node):
    feeder = _only_feeder(model, node, "MatMul") or _only_feeder(model, node, "Conv")
    if not feeder or any(constant(model, tensor) is None for tensor in [node.input[1], *feeder.input[1:]]):
        return None
    factor = _wide(model, node.input[1]).ravel()
    for slot in range(1, len(feeder.input)):
        weight = _wide(model, feeder.input[slot])
        set_operand(model, feeder, slot, (weight.T * factor).T if feeder.op_type == "Conv" else weight * factor)
    return _absorb(model, feeder, node)


REWRITES = [batch_normalization_folded, gemm_fused, reciprocal_multiplied, sum_reassociated, scale_folded]
# These are also run backwards, as fusions.
DECOMPOSITIONS = [gelu_decomposed, layer_normalization_decomposed, softmax_decomposed]

"""Kinds of fault that were written without sight of the checker, as a blind test of it."""

import numpy as np
from onnx import TensorProto

from tests.mutations.editing import (
    add_constant,
    attribute,
    bypass,
    constant,
    new_node,
    nodes,
    producer,
    readers,
    replace,
    set_attribute,
    set_operand,
)
from tests.mutations.edits import at
from tests.mutations.faults import mask_slot


def _made_by(model, tensor, op):
    maker = producer(model, tensor)
    return maker if maker is not None and maker.op_type == op else None


@at("Conv", "MaxPool", "AveragePool")
def window_dilated(model, node):
    """On the last axis only, with the padding that keeps the output's shape."""
    if attribute(node, "kernel_shape") != [3, 3]:
        return None
    top, left, bottom, right = attribute(node, "pads", [0, 0, 0, 0])
    set_attribute(node, "dilations", [1, 2])
    set_attribute(node, "pads", [top, left + 1, bottom, right + 1])
    return {node.name}


@at("Add", "LayerNormalization", "BatchNormalization")
def bias_before_scale(model, node):
    """`x * w + b` becomes `(x + b) * w`, as when a fuser moves a bias and does not rescale it."""
    if node.op_type != "Add":
        set_operand(model, node, 2, constant(model, node.input[1]) * constant(model, node.input[2]))
        return {node.name}
    scaling, bias = _made_by(model, node.input[0], "Mul"), node.input[1]
    if scaling is None or any(constant(model, tensor) is None for tensor in [scaling.input[1], bias]):
        return None
    planted, (source, scale), result = {scaling.name, node.name}, scaling.input, node.output[0]
    shifted = new_node("Add", [source, bias], f"{result}_shifted")
    replace(model, node, shifted, new_node("Mul", [shifted.output[0], scale], result))
    return planted


@at("Conv", "MatMul")
def small_weights_flushed(model, node):
    """A test for "close to zero" whose tolerance is too loose."""
    weight = constant(model, node.input[1])
    if weight is None:
        return None
    set_operand(model, node, 1, np.where(np.abs(weight) < 0.02 * np.abs(weight).max(), 0, weight))
    return {node.name}


@at("Add", "Conv", "LayerNormalization", "BatchNormalization")
def lookalike_constants_merged(model, node):
    """Deduplication that compares types and shapes but not values: the last operand becomes another layer's."""
    value = constant(model, node.input[-1])
    if value is None or value.ndim != 1:
        return None
    for other in nodes(model):
        if other.op_type == node.op_type and other.input[-1] != node.input[-1]:
            twin = constant(model, other.input[-1])
            if twin is not None and (twin.dtype, twin.shape) == (value.dtype, value.shape):
                node.input[-1] = other.input[-1]
                return {node.name}
    return None


@at("Sub", "LayerNormalization")
def centring_dropped(model, node):
    """A layer normalisation is taken for an RMS normalisation."""
    if node.op_type == "Sub":
        return bypass(model, node) if _made_by(model, node.input[1], "ReduceMean") else None
    name, (source, scale, bias), result = node.name, node.input, node.output[0]
    epsilon = np.asarray(attribute(node, "epsilon"), constant(model, scale).dtype)
    replace(
        model,
        node,
        new_node("Mul", [source, source], f"{result}_squares"),
        new_node("ReduceMean", [f"{result}_squares", add_constant(model, f"{result}_axes", [-1])], f"{result}_power"),
        new_node("Add", [f"{result}_power", add_constant(model, f"{result}_epsilon", epsilon)], f"{result}_safe"),
        new_node("Sqrt", [f"{result}_safe"], f"{result}_rms"),
        new_node("Div", [source, f"{result}_rms"], f"{result}_unit"),
        new_node("Mul", [f"{result}_unit", scale], f"{result}_scaled"),
        new_node("Add", [f"{result}_scaled", bias], result),
    )
    return {name}


@at("Reshape")
def heads_interleaved(model, node):
    """The width is split as (head width, heads), so each head gets every other channel."""
    target = _made_by(model, node.input[1], "Concat")
    heads = None if target is None else constant(model, target.input[-1])
    if heads is None:
        return None
    name, source, result = node.name, node.input[0], node.output[0]
    shape = add_constant(model, f"{result}_shape", [0, 0, *heads[::-1]])
    split = new_node("Reshape", [source, shape], f"{result}_split")
    replace(model, node, split, new_node("Transpose", split.output, result, perm=[0, 1, 3, 2]))
    return {name}


@at("Slice", "Gather")
def traced_length_baked_in(model, node):
    """Right up to a length of six. Every later position reads the sixth."""
    name, source, result = node.name, node.input[0], node.output[0]
    trips = [attribute(each, "body").input[0].name for each in nodes(model) if each.op_type == "Loop"]
    if node.op_type == "Gather" and node.input[1] in trips:
        counting, positions, axis = [], node.input[1], attribute(node, "axis", 0)
    elif node.op_type == "Slice" and (end := _made_by(model, node.input[2], "Unsqueeze")):
        start, step = add_constant(model, f"{result}_start", 0), add_constant(model, f"{result}_step", 1)
        positions, axis = f"{result}_positions", int(constant(model, node.input[3])[0])
        counting = [new_node("Range", [start, end.input[0], step], positions)]
    else:
        return None
    clamped = new_node("Min", [positions, add_constant(model, f"{result}_sixth", 5)], f"{result}_clamped")
    replace(model, node, *counting, clamped, new_node("Gather", [source, clamped.output[0]], result, axis=axis))
    return {name}


@at("Unsqueeze")
def padding_assumed_on_the_right(model, node):
    """The mask is rebuilt from each row's count of tokens, so only rows padded on the left go wrong."""
    if node.input[0] != "mask":
        return None
    name, result = node.name, node.output[0]
    axis, axes = add_constant(model, f"{result}_axis", 1), add_constant(model, f"{result}_along", [1])
    node.input[0] = f"{result}_rebuilt"
    replace(
        model,
        node,
        new_node("ReduceSum", ["mask", axes], f"{result}_count"),
        new_node("Shape", ["mask"], f"{result}_shape"),
        new_node("Expand", [axis, f"{result}_shape"], f"{result}_ones"),
        new_node("CumSum", [f"{result}_ones", axis], f"{result}_place"),
        new_node("LessOrEqual", [f"{result}_place", f"{result}_count"], f"{result}_inside"),
        new_node("Cast", [f"{result}_inside"], node.input[0], to=TensorProto.INT64),
        node,
    )
    return {name}


@at("Add")
def attention_window_imposed(model, node):
    """A fused attention keeps a sliding window: a query cannot see keys six or more places behind it."""
    slot = mask_slot(model, node)
    if slot is None:
        return None
    name, result = node.name, node.output[0]
    penalty = node.input[slot]
    very_low = producer(model, penalty).input[1]
    node.input[slot] = f"{result}_windowed"
    replace(
        model,
        node,
        new_node("Shape", [node.input[1 - slot]], f"{result}_square", start=-2),
        new_node("Expand", [very_low, f"{result}_square"], f"{result}_low"),
        new_node("Trilu", [f"{result}_low", add_constant(model, f"{result}_reach", -6)], f"{result}_far", upper=0),
        new_node("Add", [penalty, f"{result}_far"], node.input[slot]),
        node,
    )
    return {name}


@at("MatMul", "Add", "Sub", "Mul")
def carried_state_taken_for_invariant(model, node):
    """One reader in a body gets the state's initial value, so the first trip is still right."""
    for owner in nodes(model):
        if owner.op_type in ("Loop", "Scan"):
            slot = 2 if owner.op_type == "Loop" else 0
            state = attribute(owner, "body").input[slot].name
            if node in readers(model, state):
                node.input[:] = [owner.input[slot] if tensor == state else tensor for tensor in node.input]
                return {node.name}
    return None


FAMILIES = {
    "attributes": [window_dilated],
    "operands": [bias_before_scale],
    "weights": [small_weights_flushed, lookalike_constants_merged],
    "dropped nodes": [centring_dropped],
    "shapes": [heads_interleaved, traced_length_baked_in],
    "masks": [padding_assumed_on_the_right, attention_window_imposed],
    "subgraphs": [carried_state_taken_for_invariant],
}

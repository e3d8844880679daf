"""The kinds of fault that were written alongside the checker's tolerances and generated inputs."""

import numpy as np

from tests.mutations.editing import (
    add_constant,
    attribute,
    bypass,
    constant,
    graph_of,
    inferred_types,
    new_node,
    nodes,
    producer,
    replace,
    set_attribute,
    set_operand,
)
from tests.mutations.edits import at


@at("Softmax", "LayerNormalization")
def wrong_axis(model, node):
    set_attribute(node, "axis", -2)
    return {node.name}


@at("LayerNormalization", "BatchNormalization")
def wrong_epsilon(model, node):
    set_attribute(node, "epsilon", attribute(node, "epsilon") * 100)
    return {node.name}


@at("Resize", "Pad", "AveragePool", "Gelu")
def wrong_mode(model, node):
    modes = {
        "Resize": ("coordinate_transformation_mode", "asymmetric"),
        "Pad": ("mode", "edge"),
        "AveragePool": ("count_include_pad", 1),
        "Gelu": ("approximate", "tanh"),
    }
    set_attribute(node, *modes[node.op_type])
    return {node.name}


@at("Conv", "MaxPool", "AveragePool")
def lopsided_pads(model, node):
    if attribute(node, "pads") != [1, 1, 1, 1]:
        return None
    set_attribute(node, "pads", [1, 0, 1, 2])
    return {node.name}


@at("Sub", "Div", "Concat")
def swapped_operands(model, node):
    node.input[:] = node.input[::-1]
    return {node.name}


@at("Add", "Mul", "MatMul")
def wrong_operand(model, node):
    """Reads the nearest earlier tensor of the same type and shape."""
    types, siblings = inferred_types(model), list(graph_of(model, node).node)
    for earlier in reversed(siblings[: siblings.index(node)]):
        tensor = earlier.output[0]
        if tensor not in node.input and tensor in types and types[tensor] == types.get(node.input[0]):
            node.input[0] = tensor
            return {node.name}
    return None


@at("Conv", "MatMul", "LayerNormalization", "BatchNormalization")
def one_channel_scaled(model, node):
    """The last output channel, which in the detector's head is a score."""
    weight = constant(model, node.input[1])
    if weight is None:
        return None
    np.moveaxis(weight, 0 if node.op_type == "Conv" else -1, 0)[-1] *= 1.25
    set_operand(model, node, 1, weight)
    return {node.name}


@at("Mul", "Div", "DequantizeLinear")
def scalar_nudged(model, node):
    scalar = constant(model, node.input[1])
    if scalar is None or scalar.ndim:
        return None
    set_operand(model, node, 1, scalar * 1.05)
    return {node.name}


@at("Gather")
def last_row_lost(model, node):
    table = constant(model, node.input[0])
    if table is None:
        return None
    table[-1] = 0
    set_operand(model, node, 0, table)
    return {node.name}


@at("QuantizeLinear", "DequantizeLinear")
def zero_point_off_by_one(model, node):
    set_operand(model, node, 2, constant(model, node.input[2]) + 1)
    return {node.name}


@at("Relu", "LeakyRelu", "Clip", "Tanh", "Gelu")
def dropped_activation(model, node):
    return bypass(model, node)


@at("Add", "Conv", "LayerNormalization")
def dropped_bias(model, node):
    bias = constant(model, node.input[-1])
    if bias is None or bias.ndim != 1:
        return None
    if node.op_type == "Add":
        return bypass(model, node)
    del node.input[-1]
    return {node.name}


@at("Transpose")
def reshape_for_transpose(model, node):
    """The right shape, with the elements in their old order."""
    name, source, result = node.name, node.input[0], node.output[0]
    order = add_constant(model, f"{result}_order", attribute(node, "perm"))
    replace(
        model,
        node,
        new_node("Shape", [source], f"{result}_old"),
        new_node("Gather", [f"{result}_old", order], f"{result}_new"),
        new_node("Reshape", [source, f"{result}_new"], result),
    )
    return {name}


@at("Slice")
def slice_shifted(model, node):
    start, end = (constant(model, tensor) for tensor in node.input[1:3])
    if start is None or end is None:
        return None
    shift = -1 if start[0] else 1
    set_operand(model, node, 1, start + shift)
    set_operand(model, node, 2, end + shift)
    return {node.name}


def mask_slot(model, node):
    """Where the node applies a mask: one operand is made of the input `mask` alone, and the other of data."""
    sources = {each.name: {each.name} for each in model.graph.input}
    for each in nodes(model):
        sources |= dict.fromkeys(each.output, set().union(*(sources.get(tensor, ()) for tensor in each.input)))
    operands = [sources.get(tensor) for tensor in node.input]
    return operands.index({"mask"}) if all(operands) and operands.count({"mask"}) == 1 else None


@at("Add", "Mul")
def mask_ignored(model, node):
    slot = mask_slot(model, node)
    return None if slot is None else bypass(model, node, 1 - slot)


@at("Add", "Mul")
def first_mask_for_the_batch(model, node):
    slot = mask_slot(model, node)
    if slot is None:
        return None
    name, mask = node.name, node.input[slot]
    node.input[slot] = f"{mask}_first"
    first_row = new_node("Gather", [mask, add_constant(model, "row_0", [0])], node.input[slot])
    replace(model, node, first_row, node)
    return {name}


@at("Loop")
def one_trip_skipped(model, node):
    """The fifth trip hands on the state that it was given."""
    body = attribute(node, "body")
    trip, state, result = body.input[0].name, body.input[2].name, body.output[1].name
    maker = producer(model, result)
    name, maker.output[0] = maker.name, f"{result}_unused"
    is_fifth = new_node("Equal", [trip, add_constant(model, "fifth", 4)], "is_fifth")
    replace(model, maker, maker, is_fifth, new_node("Where", ["is_fifth", state, maker.output[0]], result))
    return {name}


@at("If", "Scan")
def control_reversed(model, node):
    """An If takes the other branch, and a Scan reads backwards."""
    if node.op_type == "Scan":
        set_attribute(node, "scan_input_directions", [1])
    else:
        first, second = node.attribute
        first.name, second.name = second.name, first.name
    return {node.name}


FAMILIES = {
    "attributes": [wrong_axis, wrong_epsilon, wrong_mode, lopsided_pads],
    "operands": [swapped_operands, wrong_operand],
    "weights": [one_channel_scaled, scalar_nudged, last_row_lost, zero_point_off_by_one],
    "dropped nodes": [dropped_activation, dropped_bias],
    "shapes": [reshape_for_transpose, slice_shifted],
    "masks": [mask_ignored, first_mask_for_the_batch],
    "subgraphs": [one_trip_skipped, control_reversed],
}

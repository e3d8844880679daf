"""Reading and editing a `ModelProto` in place, in any of its graphs."""

import copy

import numpy as np
import onnx


def subgraphs(node):
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def graphs(graph):
    yield graph
    for node in graph.node:
        for inner in subgraphs(node):
            yield from graphs(inner)


def nodes(model):
    return [node for graph in graphs(model.graph) for node in graph.node]


def copy_at(model, name):
    """A copy of the model, and its node of that name."""
    model = copy.deepcopy(model)
    return model, next(node for node in nodes(model) if node.name == name)


def graph_of(model, node):
    return next(graph for graph in graphs(model.graph) if node in graph.node)


def producer(model, tensor):
    return next((node for node in nodes(model) if tensor in node.output), None)


def readers(model, tensor):
    return [node for node in nodes(model) if tensor in node.input]


def attribute(node, name, default=None):
    return next((onnx.helper.get_attribute_value(each) for each in node.attribute if each.name == name), default)


def set_attribute(node, name, value):
    others = [each for each in node.attribute if each.name != name]
    del node.attribute[:]
    node.attribute.extend([*others, onnx.helper.make_attribute(name, value)])


def constant(model, tensor):
    """A copy of that initializer's value, or `None`."""
    stored = next((each for each in model.graph.initializer if each.name == tensor), None)
    return None if stored is None else onnx.numpy_helper.to_array(stored).copy()


def add_constant(model, name, value):
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return name


def set_operand(model, node, slot, value):
    """Changes the constant under its own name, unless another node reads it too."""
    name, value = node.input[slot], np.asarray(value, constant(model, node.input[slot]).dtype)
    if len(readers(model, name)) > 1:
        node.input[slot] = add_constant(model, f"{node.output[0]}_{name}", value)
    else:
        stored = next(each for each in model.graph.initializer if each.name == name)
        stored.CopyFrom(onnx.numpy_helper.from_array(value, name))


def new_node(op, inputs, output, **attributes):
    return onnx.helper.make_node(op, inputs, [output], f"{output}/{op}", **attributes)


def replace(model, node, *replacements):
    graph = graph_of(model, node)
    position, replacements = list(graph.node).index(node), copy.deepcopy(replacements)
    del graph.node[position]
    for offset, new in enumerate(replacements):
        graph.node.insert(position + offset, new)


def bypass(model, node, slot=0):
    """Drops a node in favour of one of its inputs. Gives the names of the node and of those that are rewired."""
    name, source, result = node.name, node.input[slot], node.output[0]
    if result in [output.name for output in graph_of(model, node).output]:
        replace(model, node, new_node("Identity", [source], result))
        return {name}
    rewired = readers(model, result)
    for reader in rewired:
        reader.input[:] = [source if tensor == result else tensor for tensor in reader.input]
    planted = {name, *(reader.name for reader in rewired)}
    replace(model, node)
    return planted


def prune(model):
    """Removes the nodes and initializers that nothing reads."""
    while True:
        read = {tensor for node in nodes(model) for tensor in node.input}
        read |= {output.name for graph in graphs(model.graph) for output in graph.output}
        dead = next((node for node in nodes(model) if read.isdisjoint(node.output)), None)
        if dead is None:
            break
        replace(model, dead)
    for unread in [each for each in model.graph.initializer if each.name not in read]:
        model.graph.initializer.remove(unread)
    return model


def inferred_types(model):
    inferred = onnx.shape_inference.infer_shapes(model, data_prop=True)
    values = (value for graph in graphs(inferred.graph) for value in [*graph.input, *graph.value_info, *graph.output])
    return {value.name: value.type.tensor_type for value in values}

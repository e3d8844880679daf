"""Edits of a model that may avoid a fault. Each is printed for the user as it stands, so it needs only onnx."""

import onnx


def name_nodes(model: onnx.ModelProto) -> None:
    names = [node.name for node in model.graph.node]
    taken = {*names, *(name for node in model.graph.node for name in [*node.input, *node.output])}
    for position, node in enumerate(model.graph.node):
        if not node.name or names.count(node.name) > 1:
            node.name = f"{node.op_type}_{position}"
            while node.name in taken:
                node.name += "'"


def drop_attribute(model: onnx.ModelProto, names: list[str], attribute: str) -> None:
    for node in model.graph.node:
        for each in list(node.attribute) if node.name in names else []:
            if each.name == attribute:
                node.attribute.remove(each)


def keep_tensors(model: onnx.ModelProto, types: dict[str, int]) -> None:
    """No optimiser takes an output away."""
    model.graph.output.extend(onnx.helper.make_tensor_value_info(name, kind, None) for name, kind in types.items())


def spell_out_dequantize(model: onnx.ModelProto, shapes: dict[str, list[int]]) -> None:
    """`shapes` has, for each DequantizeLinear, the shape in which its scale and zero point broadcast."""
    nodes: list[onnx.NodeProto] = []

    def add(op: str, inputs: list[str], output: str, **attributes: object) -> str:
        nodes.append(onnx.helper.make_node(op, inputs, [output], f"{output}/{op}"))
        nodes[-1].attribute.extend(onnx.helper.make_attribute(*each) for each in attributes.items())
        return output

    for node in model.graph.node:
        if node.name not in shapes:
            nodes.append(node)
            continue
        (data, scale, zero, *_), result, sizes = [*node.input, ""], node.output[0], shapes[node.name]
        shape = add("Constant", [], f"{result}/shape", value=onnx.helper.make_tensor("", 7, [len(sizes)], sizes))
        centred = add("Cast", [data], f"{result}/data", to=1)
        if zero:
            zero = add("Reshape", [add("Cast", [zero], f"{result}/zero", to=1), shape], f"{result}/zeros")
            centred = add("Sub", [centred, zero], f"{result}/centred")
        add("Mul", [centred, add("Reshape", [scale, shape], f"{result}/scales")], result)
        nodes[-1].name = node.name
    graph = onnx.GraphProto(node=nodes)
    del model.graph.node[:]
    model.graph.node.extend(graph.node)


def widen_nodes(model: onnx.ModelProto, halves: dict[str, list[str]]) -> None:
    """`halves` has the float16 tensors of each node that is to compute in float. Between those, nothing is cast."""
    wide = {name: f"{min(halves)}/{name}/float" for names in halves.values() for name in names}
    others = [node for node in model.graph.node if node.name not in halves]
    has_subgraphs = any(each.HasField("g") for node in others for each in node.attribute)
    read = {*(each.name for each in model.graph.output), *(name for node in others for name in node.input)}
    made = {name for node in model.graph.node if node.name in halves for name in node.output}
    nodes: list[onnx.NodeProto] = []
    for node in model.graph.node:
        own = halves.get(node.name, [])
        ups = [onnx.helper.make_node("Cast", [n], [wide[n]], to=1) for n in own if n in node.input and n not in made]
        narrow = [name for name in own if name in node.output and (name in read or has_subgraphs)]
        downs = [onnx.helper.make_node("Cast", [wide[name]], [name], to=10) for name in narrow]
        made.update(own)
        node.input[:], node.output[:] = ([wide[n] if n in own else n for n in ns] for ns in (node.input, node.output))
        for each in node.attribute if own else []:
            if each.name in ("to", "dtype", "output_dtype") and each.i == 10:
                each.i = 1
            if each.t.data_type == 10:
                each.t.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(each.t).astype("float32")))
        nodes += [*ups, node, *downs]
    graph = onnx.GraphProto(node=nodes)
    del model.graph.node[:]
    model.graph.node.extend(graph.node)


def widen_model(model: onnx.ModelProto) -> None:
    """Float takes the place of float16 everywhere but in the model's inputs and outputs."""

    def widen(graph: onnx.GraphProto, values: list[onnx.ValueInfoProto]) -> None:
        attributes = [each for node in graph.node for each in node.attribute]
        for tensor in [*graph.initializer, *(each.t for each in attributes)]:
            if tensor.data_type == 10:
                array = onnx.numpy_helper.to_array(tensor).astype("float32")
                tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))
        for value in [*graph.value_info, *values]:
            if value.type.tensor_type.elem_type == 10:
                value.type.tensor_type.elem_type = 1
        for each in attributes:
            if each.name in ("to", "dtype", "output_dtype") and each.i == 10:
                each.i = 1
            if each.HasField("g"):
                widen(each.g, [*each.g.input, *each.g.output])

    def rename(graph: onnx.GraphProto) -> None:
        for node in graph.node:
            node.input[:], node.output[:] = ([wide.get(n, n) for n in names] for names in (node.input, node.output))
            for each in node.attribute:
                rename(each.g)
        for value in graph.value_info:
            value.name = wide.get(value.name, value.name)

    main, weights = model.graph, {each.name for each in model.graph.initializer}
    ends = [each for each in [*main.input, *main.output] if each.name not in weights]
    wide = {each.name: f"{each.name}/float" for each in ends if each.type.tensor_type.elem_type == 10}
    widen(main, [each for each in main.input if each.name in weights])
    rename(main)
    for name in wide:
        if any(each.name == name for each in main.input):
            main.node.insert(0, onnx.helper.make_node("Cast", [name], [wide[name]], to=1))
        else:
            main.node.append(onnx.helper.make_node("Cast", [wide[name]], [name], to=10))

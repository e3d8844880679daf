"""A call of a model's own function, as a graph."""

import re
from collections.abc import Iterator
from contextlib import suppress
from weakref import WeakKeyDictionary

import onnx
from onnx import helper, inliner

from inspector.errors import CannotRunError, InspectorError
from inspector.graph.core import Graph, Model
from inspector.graph.extraction import submodel
from inspector.graph.nodes import MAIN, Node
from inspector.operators.inference import read
from inspector.placement.partition import place
from inspector.wording import quoted

_bodies: WeakKeyDictionary[Node, tuple[Model, Graph]] = WeakKeyDictionary()
_names_in_functions: WeakKeyDictionary[Graph, dict[str, str]] = WeakKeyDictionary()  # by body, then by node
_INLINERS_SUFFIX = re.compile(r"__\d+(_\d+)?$")


def is_call(graph: Graph, node: Node) -> bool:
    return (node.domain, node.op) in graph.model.functions


def body_of(graph: Graph, call: Node) -> Graph:
    """Its inputs and outputs have the call's names. Its nodes' names, and so their seeds, are the call's own."""
    if call not in _bodies or _bodies[call][0] is not graph.model:
        model = submodel(graph, [call], dict.fromkeys(graph.reads(call)))
        known = {entry.domain for entry in model.opset_import}
        needed = {entry.domain: entry.version for each in model.functions for entry in each.opset_import}
        model.opset_import.extend(helper.make_opsetid(*entry) for entry in needed.items() if entry[0] not in known)
        _fill_defaults(model)
        try:
            model = inliner.inline_local_functions(model)
        except (RuntimeError, ValueError, onnx.checker.ValidationError) as error:
            raise CannotRunError(f"Cannot expand the function of {quoted(call.name)}: {error}. Check it.") from error
        if any((node.domain, node.op_type) in graph.model.functions for node in model.graph.node):
            raise CannotRunError(
                f"The function of {quoted(call.name)} has another opset than the model. Make them one."
            )
        names = dict(_rename(model.graph, call.name))
        body = read(model).with_own_kernels(graph.model.own_kernels)
        # ORT inlines a function before it places nodes, so the body has a placement of its own.
        _bodies[call] = graph.model, place(body, graph.model.providers)
        _names_in_functions[_bodies[call][1]] = names
    return _bodies[call][1]


def every_node(graph: Graph, scope: str = MAIN) -> Iterator[tuple[Graph, Node]]:
    """Each with the graph that holds it, and followed by what lies inside it."""
    for node in graph.members(scope):
        yield graph, node
        yield from nodes_inside(graph, node)


def nodes_inside(graph: Graph, node: Node) -> Iterator[tuple[Graph, Node]]:
    """Those of its subgraphs, or of its function if that can be expanded."""
    for scope in node.subgraphs:
        yield from every_node(graph, scope)
    if is_call(graph, node):
        with suppress(InspectorError):
            yield from every_node(body_of(graph, node))


def name_in_file(graph: Graph, node: Node) -> str:
    """Unlike `node.name`, it may be empty, or that of other nodes too."""
    return _names_in_functions.get(graph, {}).get(node.name, node.written_name)


def _rename(graph: onnx.GraphProto, prefix: str) -> Iterator[tuple[str, str]]:
    """Gives each node's new name, and the one that it has in its function."""
    for position, node in enumerate(graph.node):
        written, node.name = _INLINERS_SUFFIX.sub("", node.name), f"{prefix}/{node.op_type}_{position}"
        yield node.name, written
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _rename(attribute.g, f"{node.name}/{attribute.name}")


def _fill_defaults(model: onnx.ModelProto) -> None:
    """The inliner does not."""
    defaults = {(each.domain, each.name, each.overload): each.attribute_proto for each in model.functions}
    for node in [*model.graph.node, *(node for function in model.functions for node in function.node)]:
        given = {attribute.name for attribute in node.attribute}
        known = defaults.get((node.domain, node.op_type, node.overload), ())
        node.attribute.extend(each for each in known if each.name not in given)

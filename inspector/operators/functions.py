"""A node that a function defines, as a graph of its own. The function is the model's, or that of a schema."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import onnx
from onnx import helper, inliner

from inspector.errors import CannotRunError, NoKernelError
from inspector.graph.core import Graph
from inspector.graph.extraction import submodel
from inspector.graph.flaws import schema_at
from inspector.graph.nodes import Node
from inspector.graph.writing import nested_nodes
from inspector.operators.inference import read
from inspector.progress import checkpoint
from inspector.wording import printable, quoted

_INLINERS_SUFFIX = re.compile(r"__\d+(_\d+)?$")
_DEFINITION = "inspector.definition"  # the domain in which a schema's function stands as a local one
_ONNX_ERRORS = (RuntimeError, ValueError, IndexError, onnx.checker.ValidationError, onnx.defs.SchemaError)


class Expansion(NamedTuple):
    """The body's inputs and outputs have the node's names. Its nodes' names, and so their seeds, begin with its."""

    body: Graph
    written_names: Mapping[str, str]  # of its nodes, in their functions


def is_call(graph: Graph, node: Node) -> bool:
    """Of one of the model's own functions."""
    return (node.domain, node.op) in graph.model.functions


def expanded_call(graph: Graph, call: Node) -> Expansion:
    model = submodel(graph, [call], dict.fromkeys(graph.reads(call)))
    return _expanded(model, call)


def definition_opsets(graph: Graph, node: Node) -> list[int]:
    """Those in which the specification spells the node's operator out in others. Empty if it does not."""
    if node.flaw or not (schema := _schema(graph, node)):
        return []
    return sorted([*schema.function_opset_versions, *schema.context_dependent_function_opset_versions])


def is_inlined(graph: Graph, node: Node) -> bool:
    """By ONNX Runtime, if no provider has a kernel for it."""
    opset = graph.model.opsets.get(node.domain, 0)
    return is_call(graph, node) or any(version <= opset for version in definition_opsets(graph, node))


def as_inlined(graph: Graph, node: Node) -> Graph:
    if is_call(graph, node):
        return expanded_call(graph, node).body
    known = {name: graph.type(name) for name in graph.reads(node)}
    types = {name: helper.make_tensor_type_proto(each.element or 0, each.shape) for name, each in known.items()}
    return expanded_definition(graph, node, types)


def expanded_definition(graph: Graph, node: Node, types: Mapping[str, onnx.TypeProto]) -> Graph:
    """`types` are those of all that the node reads: a definition may depend on them."""
    opset, spelt_in = graph.model.opsets[node.domain], definition_opsets(graph, node)
    version = max((each for each in spelt_in if each <= opset), default=spelt_in[0])
    model = submodel(graph, [node], dict.fromkeys(types))
    for value in model.graph.input:
        value.type.CopyFrom(types[value.name])
    for value in model.graph.output:
        value.ClearField("type")
    (call,), schema = model.graph.node, _schema(graph, node)
    try:
        if version in schema.function_opset_versions:
            serialised = schema.get_function_with_opset_version(version)
        else:
            given = [types.get(name, onnx.TypeProto()).SerializeToString() for name in node.inputs]
            serialised = schema.get_context_dependent_function_with_opset_version(
                version, call.SerializeToString(), given
            )
    except _ONNX_ERRORS as error:
        raise NoKernelError(f"onnx cannot spell out {quoted(node.name)}: {error}. Check its inputs.") from error
    function = onnx.FunctionProto.FromString(serialised)
    if not function.node:
        raise NoKernelError(f"onnx cannot spell out {quoted(node.name)} with these attributes and types.")
    function.attribute_proto.extend(
        each.default_value for each in schema.attributes.values() if each.default_value.type
    )
    function.domain = call.domain = _DEFINITION
    function.name = call.op_type
    model.functions.append(function)
    _import(model, {each.domain: each.version for each in function.opset_import} | {_DEFINITION: 1})
    return _expanded(model, node).body


def _schema(graph: Graph, node: Node) -> Any:
    """onnx's type stubs lack all that a schema says of its function."""
    return schema_at(node.domain, node.op, graph.model.opsets.get(node.domain, 0))


def _expanded(model: onnx.ModelProto, node: Node) -> Expansion:
    """One function at a time, as onnx's inliner knows no defaults, and would pass an omitted attribute on unfilled."""
    functions = {(each.domain, each.name, each.overload): _copy(each) for each in model.functions}
    needed = {entry.domain: entry.version for each in functions.values() for entry in each.opset_import}
    _import(model, needed | _opsets(model))
    while calls := [each for each in nested_nodes(model.graph) if _callee(each) in functions]:
        checkpoint()
        key = _callee(calls[0])
        for call in (each for each in calls if _callee(each) == key):
            given = {attribute.name for attribute in call.attribute}
            call.attribute.extend(each for each in functions[key].attribute_proto if each.name not in given)
        del model.functions[:]
        model.functions.append(_at_opsets_of(model, functions[key], node))
        try:
            model = inliner.inline_local_functions(model)
        except _ONNX_ERRORS as error:
            raise CannotRunError(f"Cannot expand the function of {quoted(node.name)}: {error}. Check it.") from error
    names = {(domain, name) for domain, name, _ in functions}
    if stray := next((each for each in nested_nodes(model.graph) if (each.domain, each.op_type) in names), None):
        raise CannotRunError(f"The function {quoted(stray.op_type)} has no overload {quoted(stray.overload)}. Add it.")
    written_names = dict(_rename(model.graph, node.name))
    return Expansion(read(model), written_names)


def _at_opsets_of(model: onnx.ModelProto, function: onnx.FunctionProto, node: Node) -> onnx.FunctionProto:
    """A function may import another opset than the model, if its operators are the same in both."""
    theirs, ours = _opsets(function), _opsets(model)
    for each in nested_nodes(onnx.GraphProto(node=function.node)) if theirs.items() - ours.items() else ():
        own, used = (schema_at(each.domain, each.op_type, opsets.get(each.domain, 0)) for opsets in (theirs, ours))
        if each.domain in theirs and (own and own.since_version) != (used and used.since_version):
            raise CannotRunError(
                f"The function of {quoted(node.name)} has another opset than the model, "
                f"and {printable(each.op_type)} differs between the two. Make them one."
            )
    _import(moved := _copy(function), ours)
    return moved


def _callee(node: onnx.NodeProto) -> tuple[str, str, str]:
    return node.domain, node.op_type, node.overload


def _copy(function: onnx.FunctionProto) -> onnx.FunctionProto:
    return onnx.FunctionProto.FromString(function.SerializeToString())


def _opsets(owner: onnx.ModelProto | onnx.FunctionProto) -> dict[str, int]:
    return {entry.domain: entry.version for entry in owner.opset_import}


def _import(owner: onnx.ModelProto | onnx.FunctionProto, opsets: Mapping[str, int]) -> None:
    merged = _opsets(owner) | dict(opsets)
    del owner.opset_import[:]
    owner.opset_import.extend(helper.make_opsetid(*entry) for entry in merged.items())


def _rename(graph: onnx.GraphProto, prefix: str) -> Iterator[tuple[str, str]]:
    """Gives each node's new name, and the one that it has in its function."""
    for position, node in enumerate(graph.node):
        written, node.name = _INLINERS_SUFFIX.sub("", node.name), f"{prefix}/{node.op_type}_{position}"
        yield node.name, written
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _rename(attribute.g, f"{node.name}/{attribute.name}")

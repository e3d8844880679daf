"""What a model declares of the tensors that its nodes make, against what inference finds."""

from inspector.diffing.matching import written
from inspector.graph.core import Graph
from inspector.graph.types import TensorType


def misdeclared(source: Graph, target: Graph) -> dict[str, TensorType]:
    """The target's wrong declarations, less those that it inherits."""
    inherited = _declared(source)
    free = {dim for name in target.inputs for dim in target.type(name).shape or () if isinstance(dim, str)}
    wrong = {}
    for name, declared in _declared(target).items():
        actual, old = target.type(name), inherited.get(name, TensorType())
        is_mistyped = None not in (actual.element, declared.element) and actual.element != declared.element
        if is_mistyped and (old.element, source.dtype(name)) != (declared.element, actual.element):
            wrong[name] = declared
        elif _contradicts(declared, actual, free) and old.shape != declared.shape:
            wrong[name] = TensorType(actual.element, declared.shape)
    return wrong


def redeclared_outputs(source: Graph, target: Graph) -> list[str]:
    old, new = _declared(source), _declared(target)
    return [name for name in target.outputs if old.get(name) != new.get(name)]


def _declared(graph: Graph) -> dict[str, TensorType]:
    """ONNX Runtime ignores what is declared of a constant, and an output's entry outranks any other."""
    found = {}
    for scope in graph.scopes():
        body = graph.model.bodies[scope]
        made = (name for node in graph.members(scope) if node.constant is None for name in node.outputs if name)
        keys = {written(graph, name): name for name in made}
        for value in [*body.proto.value_info, *body.proto.output]:
            if value.name in keys:
                found[keys[value.name]] = TensorType.from_proto(value.type)
    return found


def _contradicts(declared: TensorType, actual: TensorType, free: set[str]) -> bool:
    """`free` are the symbols whose sizes the caller chooses. Any other may stand for the declared size."""
    if declared.shape is None or actual.shape is None:
        return False
    sizes = ((said, size) for said, size in zip(declared.shape, actual.shape) if isinstance(said, int))
    is_other = (said != size and (isinstance(size, int) or size in free) for said, size in sizes)
    return len(declared.shape) != len(actual.shape) or any(is_other)

"""Makes a node read other tensors, at a cost that does not grow with the number of its inputs."""

from collections.abc import Mapping

from inspector.graph.lazy import lazy
from inspector.graph.nodes import Node

MOST_INPUTS_COPIED = 32


class Rewired(Node):
    """A wide node, kept as its difference from an earlier version until someone asks for its inputs.

    Merging the n inputs of a Concat takes n steps, and a tuple for each would take n² in time and memory.
    """

    earlier: Node | None = None  # `None` in a copy, which has inputs of its own
    redirect: Mapping[str, str]

    @lazy
    def inputs(self) -> tuple[str, ...]:
        node: Node = self
        final: dict[str, str] = {}
        while isinstance(node, Rewired) and node.earlier and "inputs" not in vars(node):
            final |= {old: final.get(new, new) for old, new in node.redirect.items()}
            node = node.earlier
        return tuple(map(final.get, node.inputs, node.inputs))

    def but(self, **changes: object) -> Node:
        return super().but(**{"inputs": self.inputs, **changes}, earlier=None)


def redirected(node: Node, redirect: Mapping[str, str]) -> Node:
    """The node, reading each value of `redirect` in place of its key."""
    if not is_wide(node):
        return node.but(inputs=tuple(map(redirect.get, node.inputs, node.inputs)))
    rewired = object.__new__(Rewired)
    vars(rewired).update(vars(node), earlier=node, redirect=dict(redirect))
    vars(rewired).pop("inputs", None)
    return rewired


def is_wide(node: Node) -> bool:
    return (isinstance(node, Rewired) and node.earlier is not None) or len(node.inputs) > MOST_INPUTS_COPIED


def redirect_between(old: Node | None, new: Node | None) -> Mapping[str, str] | None:
    """If `new` is a wide node that `redirected` made of `old`. Some keys may be tensors that `old` does not read."""
    return new.redirect if isinstance(new, Rewired) and old is not None and new.earlier is old else None

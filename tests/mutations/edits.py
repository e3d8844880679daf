"""An edit that is tried at every node of some operators: a kind of fault, or a sound rewrite."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.mutations.editing import copy_at, nodes, prune


@dataclass(frozen=True)
class Edit:
    """`change(model, node)` edits a copy, and gives the host's nodes that it touched, or nothing if it does not fit."""

    change: Callable
    operators: tuple[str, ...]

    @property
    def name(self):
        return self.change.__name__

    def sites(self, model):
        candidates = (node.name for node in nodes(model) if node.op_type in self.operators)
        return [name for name in candidates if self.change(*copy_at(model, name))]

    def made_at(self, model, site):
        """The edited model, and the names of the planted nodes."""
        edited, node = copy_at(model, site)
        planted = self.change(edited, node)
        return prune(edited), frozenset(planted)


def at(*operators):
    return lambda change: Edit(change, operators)

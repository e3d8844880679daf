"""The table of the nodes at one step. It is sorted and filtered here, as a model may have too many to send."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from inspector.drawing.colours import ERRORS
from inspector.drawing.measures import ERROR_BOUNDS, Measure, badness
from inspector.drawing.values import Payload
from inspector.drawing.views import is_drawn
from inspector.evaluation.functions import every_node
from inspector.evaluation.sizes import static_bytes
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.placement.providers import provider_of
from inspector.widgets.sample_view import SampleView
from inspector.widgets.search import fit
from inspector.wording import in_bytes, number, printable

NODE, OPERATOR, PROVIDER, SIZE = "node", "operator", "provider", "size"

_WITH_A_FINDING = "with a finding"
_ERROR_FILTERS = {f"{column} above {number(least)}": (column, least) for column in ERRORS for least in ERROR_BOUNDS}
_SIZE_FILTERS = {f"from {in_bytes(least)}": least for least in (10**3, 10**5, 10**6, 10**7)}

_Row = dict[str, Any]  # by column; `None` is not known


@dataclass(frozen=True)
class TableQuery:
    """An empty filter lets every node pass."""

    sort: str = NODE  # which is the model's order
    descending: bool = False
    words: str = ""
    operator: str = ""
    provider: str = ""
    error: str = ""
    size: str = ""
    rows: int = 100

    @property
    def needs_errors(self) -> bool:
        return self.sort in ERRORS or bool(self.error)


def node_table(graph: Graph, sample: SampleView, position: int, query: TableQuery, users: Measure | None) -> Payload:
    """`users` holds the numbers that the picture is coloured by, if they are the user's."""
    errors, sizes = sample.errors.get(position), sample.sizes.get(position)
    measures = {**(errors.measures if errors else {}), **({users.label: users} if users else {})}
    faults, words = errors.faults if errors else frozenset(), query.words.casefold().split()
    nodes = [each for each in every_node(graph) if is_drawn(*each)]
    rows = [_row(holder, node, sizes or {}, measures) for holder, node in nodes if fit(holder, node, words)]
    rows = _sorted([row for row in rows if _passes(row, query, faults)], query)
    columns = [NODE, OPERATOR, PROVIDER, SIZE, *ERRORS, *([users.label] if users else [])]
    spell: dict[str, Callable[[Any], str]] = dict.fromkeys([NODE, OPERATOR, PROVIDER], printable) | {SIZE: in_bytes}
    return {
        "position": position,
        "query": vars(query),
        "is_measuring": sizes is None or (query.needs_errors and errors is None),
        "conclusion": errors.conclusion if errors and query.needs_errors else "",
        "columns": columns,
        "total": len(rows),
        "of": len(nodes),
        "rows": [
            {
                "node": row[NODE],
                "fault": row[NODE] in faults,
                "cells": ["" if row.get(each) is None else spell.get(each, number)(row[each]) for each in columns],
            }
            for row in rows[: query.rows]
        ],
        "filters": {
            "operator": sorted({printable(node.op) for _, node in nodes}),
            "provider": sorted({provider_of(name).label for name in {node.provider for _, node in nodes}}),
            "error": [_WITH_A_FINDING, *_ERROR_FILTERS],
            "size": list(_SIZE_FILTERS),
        },
    }


def _row(graph: Graph, node: Node, sizes: Mapping[str, int], measures: Mapping[str, Measure]) -> _Row:
    row = {label: measure.numbers.get(node.name) for label, measure in measures.items()}
    size = sizes[node.name] if node.name in sizes else _static_size(graph, node)
    return row | {NODE: node.name, OPERATOR: printable(node.op), PROVIDER: provider_of(node.provider).label, SIZE: size}


def _static_size(graph: Graph, node: Node) -> int | None:
    sizes = [static_bytes(graph.type(name)) for name in node.outputs if name]
    return None if None in sizes else sum(filter(None, sizes))


def _passes(row: _Row, query: TableQuery, faults: frozenset[str]) -> bool:
    if query.operator not in ("", row[OPERATOR]) or query.provider not in ("", row[PROVIDER]):
        return False
    if query.size and (row[SIZE] or 0) < _SIZE_FILTERS[query.size]:
        return False
    if query.error in _ERROR_FILTERS:
        column, least = _ERROR_FILTERS[query.error]
        return bool((row.get(column) or 0) > least)
    return not query.error or row[NODE] in faults


def _sorted(rows: list[_Row], query: TableQuery) -> list[_Row]:
    """What is not known comes last, either way."""
    if query.sort == NODE:
        return rows[::-1] if query.descending else rows

    def key(row: _Row) -> Any:
        return badness(value) if isinstance(value := row[query.sort], float) else value

    known = sorted((row for row in rows if row.get(query.sort) is not None), key=key, reverse=query.descending)
    return known + [row for row in rows if row.get(query.sort) is None]

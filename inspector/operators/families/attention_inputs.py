"""What the inputs of attention and embedding operators are, by slot. Generated inputs stay valid by these."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from inspector.graph.nodes import Node
from inspector.operators.operator import MICROSOFT

# The tokens in the cache, those and the new ones, the place of the last token, and that of each new one.
Count = Literal["past", "total", "last", "positions"]


@dataclass(frozen=True)
class Cache:
    result: int  # the output that has the new tokens too
    axis: int = -2
    is_buffer: bool | None = False  # it is written in place; `None` if it may be


@dataclass(frozen=True)
class Slots:
    attends: bool = False
    caches: Mapping[int, Cache] = field(default_factory=dict)
    counts: Mapping[int, Count] = field(default_factory=dict)
    # For indices, the inputs whose rows they choose. Where positions are omitted, the tokens' own places do.
    tables: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    windows: tuple[str, ...] = ()  # the attributes that say how many keys a query sees
    mask: int | None = None  # 1 keeps a position; one of rank 1 holds lengths instead
    bias: int | None = None  # added to the scores; one of bools keeps where it is true
    continues_one_row: bool = False  # several new tokens may follow a past only in a batch of 1


_MULTI_HEAD = Slots(True, {6: Cache(1), 7: Cache(2)}, {8: "past"}, mask=4, bias=5)
_SLOTS: dict[tuple[str, str], Slots] = {
    ("", "Softmax"): Slots(attends=True),
    ("", "Attention"): Slots(
        True, {4: Cache(1), 5: Cache(2)}, {6: "total"}, windows=("left_window_size", "right_window_size"), bias=3
    ),
    ("", "Concat"): Slots(caches={0: Cache(0)}),
    ("", "TensorScatter"): Slots(caches={0: Cache(0, is_buffer=True)}, counts={2: "past"}),
    ("", "ScatterND"): Slots(caches={0: Cache(0, is_buffer=True)}),
    ("", "RotaryEmbedding"): Slots(counts={3: "positions"}, tables={3: (1, 2)}),
    (MICROSOFT, "RotaryEmbedding"): Slots(counts={1: "positions"}, tables={1: (2, 3)}),
    (MICROSOFT, "Attention"): Slots(True, {4: Cache(1)}, {6: "past"}, mask=3, bias=5),
    (MICROSOFT, "QAttention"): Slots(True, {8: Cache(1)}, mask=5),
    (MICROSOFT, "MultiHeadAttention"): _MULTI_HEAD,
    (MICROSOFT, "DecoderMaskedMultiHeadAttention"): Slots(
        True, {5: Cache(1), 6: Cache(2)}, {7: "past"}, mask=3, bias=4
    ),
    (MICROSOFT, "GroupQueryAttention"): Slots(
        attends=True,
        caches={3: Cache(1, is_buffer=None), 4: Cache(2, is_buffer=None)},
        counts={5: "last", 6: "total", 9: "positions"},
        tables={9: (7, 8)},
        windows=("local_window_size",),
        bias=10,
        continues_one_row=True,
    ),
    (MICROSOFT, "EmbedLayerNormalization"): Slots(counts={8: "positions"}, tables={0: (2,), 1: (4,), 8: (3,)}, mask=7),
    (MICROSOFT, "QEmbedLayerNormalization"): Slots(tables={0: (2,), 1: (4,)}, mask=7),
    (MICROSOFT, "GatherBlockQuantized"): Slots(tables={1: (0, 2, 3)}),
}
_NONE = Slots()


def slots_of(node: Node) -> Slots:
    return _NONE if node.flaw else _SLOTS.get((node.domain, node.op), _NONE)

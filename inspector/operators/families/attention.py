"""Attention, and the embeddings that go with it."""

from inspector.operators.operator import MICROSOFT, Operator, define

define(Operator("GroupQueryAttention", MICROSOFT))

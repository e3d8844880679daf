"""ONNX Runtime's copies of standard operators for other memory layouts, and its moves between them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from inspector.operators.operator import (
    FIRST_INPUT,
    MICROSOFT,
    NCHWC,
    NHWC,
    Operands,
    Operator,
    Room,
    define,
    operator_named,
)

WITH_CHANNELS_LAST = (
    *("Conv", "ConvTranspose", "BatchNormalization", "InstanceNormalization", "LRN", "GridSample"),
    *("AveragePool", "MaxPool", "GlobalAveragePool", "GlobalMaxPool", "DepthToSpace", "SpaceToDepth"),
)


def _copy(plain: str, domain: str, name: str | None = None) -> Operator:
    """It has the plain operator's facts, less those about onnx's schema and reference."""
    facts = operator_named("", plain) or Operator(plain)
    return replace(facts, name=name or plain, domain=domain, schema=None, why_invalid=None, reference_is_right=None)


def _with_channels_last(operator: Operator) -> Operator:
    return replace(operator, room=operator.room and _transposed(operator.room))


def _transposed(plain_room: Callable[[Operands], Room]) -> Callable[[Operands], Room]:
    def room(operands: Operands) -> Room:
        x, *others = operands.inputs
        inputs = [np.moveaxis(x, -1, 1), *others]
        plain = plain_room(
            replace(operands, inputs=inputs, on_magnitudes=lambda: np.moveaxis(operands.on_magnitudes(), -1, 1))
        )
        terms = np.asarray(plain.terms)
        return replace(plain, terms=np.moveaxis(terms, 1, -1)) if terms.ndim == x.ndim else plain

    return room


define(
    *(_with_channels_last(_copy(name, NHWC)) for name in WITH_CHANNELS_LAST),
    _with_channels_last(_copy("Conv", MICROSOFT, "NhwcFusedConv")),
    _copy("MaxPool", MICROSOFT, "NhwcMaxPool"),
    *(_copy(name, NCHWC) for name in ["Conv", "MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool"]),
    Operator("Upsample", NCHWC, sized_by="attributes"),
    *(
        Operator(name, NCHWC, moves=FIRST_INPUT, is_exact_when_widened=True)
        for name in ["ReorderInput", "ReorderOutput"]
    ),
    *(Operator(name, moves=FIRST_INPUT, is_exact=True) for name in ["MemcpyFromHost", "MemcpyToHost"]),
)

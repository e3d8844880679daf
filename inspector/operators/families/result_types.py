"""The shapes of the results of ONNX Runtime's own operators, and the element types that their schemas leave open."""

from inspector.graph.types import FLOAT, ElementType
from inspector.operators.families import attention_shapes, window_shapes
from inspector.operators.operator import MICROSOFT
from inspector.operators.shape_rules import Dims, ElementRule, Known, ShapeRule, by_onnx, divided, times

_UINT8 = ElementType.named("uint8")


def _unchanged(known: Known) -> list[Dims]:
    return [known.shape(0)]


def _like(op: str, *slots: int) -> ShapeRule:
    return lambda known: [by_onnx(op, [known.shape(slot) for slot in slots], known.attrs)]


def _normalised(known: Known) -> list[Dims]:
    x = known.shape(0)
    axis = range(len(x))[known.attrs["axis"]]
    statistics = (*x[:axis], *[1] * (len(x) - axis))
    return [x, statistics, statistics]


def _skip_normalised(known: Known) -> list[Dims | None]:
    return [known.shape(0), None, None, known.shape(0)]


def _embedded(known: Known) -> list[Dims]:
    batch, length = known.dims(0, 2)
    hidden = (batch, length, known.dims(2, 2)[1])
    return [hidden, (batch,), hidden]


def _gathered_blocks(known: Known) -> list[Dims]:
    table, axis = list(known.shape(0)), range(len(known.shape(0)))[known.attrs["gather_axis"]]
    if known.element(0) == _UINT8:  # several elements share a byte, along the last axis
        table[-1] = times(table[-1], 8 // known.attrs["bits"])
    return [(*table[:axis], *known.shape(1), *table[axis + 1 :])]


def _projected(*widths: str) -> ShapeRule:
    """An attribute gives the last dimension of each result."""
    return lambda known: [(*known.shape(0)[:-1], known.attrs[width]) for width in widths]


def _fused_product(known: Known) -> list[Dims]:
    def arranged(slot: int, side: str) -> Dims:
        shape = known.shape(slot)
        if known.attrs.get(f"transBatch{side}") and len(shape) > 2:
            shape = (*shape[1:-1], shape[0], shape[-1])
        return (*shape[:-2], shape[-1], shape[-2]) if known.attrs[f"trans{side}"] and len(shape) > 1 else shape

    return [by_onnx("MatMul", [arranged(0, "A"), arranged(1, "B")])]


def _quantised_concat(known: Known) -> list[Dims]:
    return [by_onnx("Concat", [known.shape(slot) for slot in range(2, len(known.names), 3)], known.attrs)]


def _quantised_lstm(known: Known) -> list[Dims]:
    length, batch, _ = known.dims(0, 3)
    state = (2 if known.attrs["direction"] == "bidirectional" else 1, batch, known.attrs.get("hidden_size"))
    return [(length, *state), state, state]


def _halved(known: Known) -> list[Dims]:
    return [(*known.shape(0)[:-1], divided(known.shape(0)[-1], 2))]


_OF_MICROSOFT: dict[str, ShapeRule] = {
    **dict.fromkeys(["Gelu", "FastGelu", "BiasGelu", "QuickGelu", "BiasAdd", "BiasSoftmax", "GroupNorm"], _unchanged),
    **dict.fromkeys(["RotaryEmbedding", "Trilu", "Inverse", "QuantizeLinear", "DequantizeLinear"], _unchanged),
    **dict.fromkeys(["QLinearSigmoid", "QLinearLeakyRelu", "QLinearSoftmax"], _unchanged),
    **dict.fromkeys(["SkipLayerNormalization", "SkipSimplifiedLayerNormalization"], _skip_normalised),
    **dict.fromkeys(["EmbedLayerNormalization", "QEmbedLayerNormalization"], _embedded),
    **dict.fromkeys(["FusedMatMul", "TransposeMatMul"], _fused_product),
    **dict.fromkeys(["DynamicQuantizeMatMul", "MatMulIntegerToFloat", "GemmFastGelu"], _like("MatMul", 0, 1)),
    **dict.fromkeys(["QLinearAdd", "QLinearMul"], _like("Sum", 0, 3)),
    "QLinearWhere": _like("Sum", 0, 1, 4),
    "QLinearConcat": _quantised_concat,
    "QLinearReduceMean": _like("ReduceMean", 0),
    "FusedGemm": _like("Gemm", 0, 1),
    "QGemm": _like("Gemm", 0, 3),
    "MatMulNBits": _projected("N"),
    "MatMulNBitsMlp": _projected("N", "K"),
    "MatMulNBitsQkv": _projected("Nq", "Nkv", "Nkv", "K"),
    "MatMulBnb4": lambda known: _projected("N" if known.attrs["transB"] else "K")(known),
    "GatherBlockQuantized": _gathered_blocks,
    "DynamicQuantizeLSTM": _quantised_lstm,
    "BiasSplitGelu": _halved,
}

SHAPES: dict[tuple[str, str], ShapeRule] = {
    **{("", op): _normalised for op in ["LayerNormalization", "SimplifiedLayerNormalization"]},
    **{("", op): _unchanged for op in ["MemcpyFromHost", "MemcpyToHost", "ThresholdedRelu"]},
    **{(MICROSOFT, op): rule for op, rule in (_OF_MICROSOFT | attention_shapes.SHAPES).items()},
    **window_shapes.SHAPES,
}


def _stashed(known: Known) -> dict[int, ElementType]:
    return dict.fromkeys([1, 2], ElementType(known.attrs["stash_type"]))


def _first_cache(known: Known) -> dict[int, ElementType | None]:
    is_plain = not known.has(3) and known.attrs["k_quant_type"] == known.attrs["v_quant_type"] == "NONE"
    return dict.fromkeys([1, 2], known.element(0) if is_plain else None)


# They count only for an output whose type no input sets.
ELEMENTS: dict[tuple[str, str], ElementRule] = {
    **{("", op): _stashed for op in ["LayerNormalization", "SimplifiedLayerNormalization"]},
    (MICROSOFT, "GroupQueryAttention"): _first_cache,
    (MICROSOFT, "MultiHeadAttention"): lambda known: {3: known.element(0)},
    (MICROSOFT, "GridSample"): lambda known: {0: known.element(0)},
    (MICROSOFT, "QGemm"): lambda known: {0: known.element(8) if known.has(8) else FLOAT},
    (MICROSOFT, "QuantizeLinear"): lambda known: {0: None if known.has(2) else _UINT8},
}

"""The shapes of the results of ONNX Runtime's convolutions and pools, and of its operators for other layouts."""

from inspector.operators.operator import MICROSOFT, NCHWC, NHWC
from inspector.operators.shape_rules import Dims, Known, ShapeRule, by_onnx, channels_first, channels_last, times

_POOLS = ("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool")


def _windowed(op: str, weights: int | None = None, is_channels_last: bool = False) -> ShapeRule:
    def rule(known: Known) -> list[Dims]:
        is_last = is_channels_last or known.attrs.get("channels_last")
        x = channels_first(known.shape(0)) if is_last else known.shape(0)
        # The weights alone set a convolution's channels, and a blocked layout pads those of its input.
        y = by_onnx(op, [x] if weights is None else [(x[0], None, *x[2:]), known.shape(weights)], known.attrs)
        if known.attrs.get("ceil_mode") or (known.attrs.get("auto_pad", "NOTSET") != "NOTSET" and _dilates(known)):
            y = (*y[:2], *[None] * len(y[2:]))  # onnx and runtimes disagree about the last window
        return [channels_last(y) if is_last else y]

    return rule


def _dilates(known: Known) -> bool:
    return any(step != 1 for step in known.attrs.get("dilations", ()))


def _into_blocks(known: Known) -> list[Dims]:
    """The channels are padded to a block, whose size depends on the processor."""
    x = channels_first(known.shape(0)) if known.attrs["channels_last"] else known.shape(0)
    return [(x[0], None, *x[2:])]


def _out_of_blocks(known: Known) -> list[Dims]:
    y = (known.shape(0)[0], known.attrs["channels"], *known.shape(0)[2:])
    return [channels_last(y) if known.attrs["channels_last"] else y]


def _upsampled(known: Known) -> list[Dims]:
    return [tuple(dim if by == 1 else times(dim, by) for dim, by in zip(known.shape(0), known.attrs["scales"]))]


def _sampled(known: Known) -> list[Dims]:
    return [(*known.shape(1)[:-1], known.shape(0)[-1])]


SHAPES: dict[tuple[str, str], ShapeRule] = {
    (MICROSOFT, "FusedConv"): _windowed("Conv", weights=1),
    (MICROSOFT, "NhwcFusedConv"): _windowed("Conv", weights=1, is_channels_last=True),
    (MICROSOFT, "QLinearConv"): _windowed("Conv", weights=3),
    (MICROSOFT, "NhwcMaxPool"): _windowed("MaxPool", is_channels_last=True),
    (MICROSOFT, "QLinearAveragePool"): _windowed("AveragePool"),
    (MICROSOFT, "QLinearGlobalAveragePool"): _windowed("GlobalAveragePool"),
    **{(NCHWC, op): _windowed(op) for op in _POOLS},
    (NCHWC, "Conv"): _windowed("Conv", weights=1),
    (NCHWC, "ReorderInput"): _into_blocks,
    (NCHWC, "ReorderOutput"): _out_of_blocks,
    (NCHWC, "Upsample"): _upsampled,
    **{(NHWC, op): _windowed(op, is_channels_last=True) for op in [*_POOLS, "DepthToSpace", "SpaceToDepth"]},
    **{(NHWC, op): _windowed(op, weights=1, is_channels_last=True) for op in ["Conv", "ConvTranspose"]},
    **{(NHWC, op): lambda known: [known.shape(0)] for op in ["BatchNormalization", "InstanceNormalization", "LRN"]},
    (NHWC, "QLinearConv"): _windowed("Conv", weights=3, is_channels_last=True),
    (NHWC, "QLinearAveragePool"): _windowed("AveragePool", is_channels_last=True),
    (NHWC, "GridSample"): _sampled,
    (NHWC, "Resize"): lambda known: [(None,) * len(known.shape(0))],
}

"""Detection, unpooling, Det and MelWeightMatrix, against the installed ONNX Runtime on seeded random nodes."""

import math

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto

import inspector
from inspector.errors import NodeFailedError
from inspector.kernels.registry import NUMPY
from tests.kernels.random_nodes import Draw
from tests.kernels.test_against_ort import assert_close
from tests.support import ort
from tests.support.nodes import one_node


def geometry_of(d, rank):
    return {"strides": d.numbers(rank, 1, 3), "dilations": d.numbers(rank, 1, 2), "pads": d.numbers(2 * rank, 0, 1)}


def positions_of(sizes, taps, strides, dilations, pads):
    padded = np.add(sizes, np.reshape(pads, (2, -1)).sum(0))
    return ((padded - (np.subtract(taps, 1) * dilations + 1)) // strides + 1).tolist()


def det(d):
    """Far from singular, and in need of pivoting."""
    size = d.number(1, 6)
    return [d.tensor((*d.shape(may_be_empty=True)[:2], size, size)) / 4 + 2 * np.eye(size, dtype=np.float32)[::-1]], {}


def lp_pool(d):
    rank = d.number(1, 3)
    attributes = {"kernel_shape": d.numbers(rank, 2, 3), "p": d.number(1, 3)}
    if d.number(0, 2):
        attributes |= geometry_of(d, rank) | {"ceil_mode": d.number(0, 1)}
    else:
        attributes |= {"auto_pad": d.pick(["VALID", "SAME_UPPER", "SAME_LOWER"]), "strides": d.numbers(rank, 1, 2)}
    return [d.tensor((2, 3, *d.numbers(rank, 5, 9)))], attributes


def global_lp_pool(d):
    return [d.tensor((2, 3, *d.shape(1)))], d.pick([{}, {"p": 1}, {"p": 3}])


def max_unpool(d):
    rank = d.number(1, 3)
    x, taps, strides = d.tensor((2, 3, *d.numbers(rank, 2, 4))), d.numbers(rank, 2, 3), d.numbers(rank, 1, 3)
    pads = d.numbers(2 * rank, 0, 1)
    shape = [2, 3, *(np.subtract(x.shape[2:], 1) * strides + taps - np.reshape(pads, (2, -1)).sum(0))]
    asked = d.pick([None, np.add(shape, [0, 0, *d.numbers(rank, 0, 2)])])
    indices = d.random.integers(0, math.prod(shape if asked is None else asked), x.shape)
    inputs = [x, indices] if asked is None else [x, indices, asked]
    return inputs, {"kernel_shape": taps, "strides": strides, "pads": pads}


def col2im(d, rank=2):
    image, block, geometry = d.numbers(rank, 5, 8), d.numbers(rank, 1, 3), geometry_of(d, rank)
    blocks = math.prod(positions_of(image, block, **geometry))
    return [d.tensor((2, d.number(1, 3) * math.prod(block), blocks)), image, block], geometry


def corners_of(d, count):
    """Some lie outside the image, some in the wrong order, and half of the draws on whole pixels."""
    starts = d.random.uniform(-3, 8, (count, 2))
    return np.float32(np.hstack([starts, starts + d.random.uniform(-1, 9, (count, 2))]).round(d.pick([0, 3])))


def max_roi_pool(d):
    rois = np.float32(np.column_stack([d.numbers(5, 0, 1), corners_of(d, 5)]))
    attributes = {"pooled_shape": d.numbers(2, 1, 7), "spatial_scale": d.pick([1.0, 0.5, 1.7])}
    return [d.tensor((2, 3, *d.numbers(2, 1, 11))), rois], attributes


def roi_align(d):
    attributes = {"output_height": d.number(1, 3), "output_width": d.number(1, 4), "mode": d.pick(["avg", "max"])}
    attributes |= {"sampling_ratio": d.pick([0, 0, 1, 3]), "spatial_scale": d.pick([1.0, 0.5, 1.7])}
    attributes |= d.pick([{"opset": 10}, {"opset": 16}, {"coordinate_transformation_mode": "output_half_pixel"}])
    return [d.tensor((2, 3, *d.numbers(2, 1, 11))), corners_of(d, 5), d.numbers(5, 0, 1)], attributes


def non_max_suppression(d):
    count = d.pick([0, 1, 30, 30])
    boxes, scores = corners_of(d, 2 * count).reshape(2, count, 4), d.tensor((2, 3, count)).round(d.pick([0, 3]))
    limits = [
        d.pick([None, 2, 9, 99, 99]),
        d.pick([None, *np.float32([0.2, 0.5, 1])]),
        d.pick([None, np.float32(-0.3)]),
    ]
    return [boxes, scores, *limits], {"center_point_box": d.number(0, 1)}


def deform_conv(d):
    group, offset_group, taps, geometry = d.pick([1, 2, 3]), d.pick([1, 2, 3]), d.numbers(2, 1, 3), geometry_of(d, 2)
    x, w = d.tensor((2, 6, *d.numbers(2, 5, 8))), d.tensor((group * d.number(1, 2), 6 // group, *taps))
    per_tap = (offset_group * math.prod(taps), *positions_of(x.shape[2:], taps, **geometry))
    offset = d.tensor((2, 2 * per_tap[0], *per_tap[1:])).round(d.pick([0, 3]))
    optional = [d.pick([None, d.tensor(len(w))]), d.pick([None, d.tensor((2, *per_tap))])]
    return [x, w, offset, *optional], geometry | {"group": group, "offset_group": offset_group}


def mel_weight_matrix(d):
    rate, whole = d.pick([8000, 16000, 22050]), d.pick([np.int32, np.int64])
    counts = [whole(each) for each in (d.number(1, 40), d.pick([16, 64, 400, 512]), rate)]
    edges = np.float32([d.pick([0, 20, 300.5]), rate / d.pick([2, 2.5, 4])])
    return [*counts, *edges], {"output_datatype": d.pick([TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.INT32])}


MAKERS = {
    "Det": det,
    "LpPool": lp_pool,
    "GlobalLpPool": global_lp_pool,
    "MaxUnpool": max_unpool,
    "Col2Im": col2im,
    "MaxRoiPool": max_roi_pool,
    "RoiAlign": roi_align,
    "NonMaxSuppression": non_max_suppression,
    "DeformConv": deform_conv,
    "MelWeightMatrix": mel_weight_matrix,
}
FULL_SEED = 3  # with it, no result is empty or all zeros
ON_ANY_FLOAT = [op for op in MAKERS if op not in ("NonMaxSuppression", "MelWeightMatrix")]


def with_floats(inputs, change):
    return [change(each) if getattr(each, "dtype", None) == np.float32 else each for each in inputs]


@pytest.mark.sliced(every=3)
@pytest.mark.parametrize("op", MAKERS)
def test_numpy_agrees_with_ort(op):
    for seed in range(30):
        inputs, attributes = MAKERS[op](Draw(seed))
        proto, feeds = one_node(op, inputs, **attributes)
        outputs = inspector.run(proto, feeds)
        assert outputs.notes == ()
        assert_close(outputs, ort.run(proto, feeds), f"seed {seed}: {attributes}")


@pytest.mark.parametrize("op", ON_ANY_FLOAT)
def test_other_floats_and_layouts_give_the_result_in_float_rounded_once(op):
    def result(inputs, change):
        return inspector.run(*one_node(op, with_floats(inputs, change), **attributes))["y0"]

    drawn, attributes = MAKERS[op](Draw(FULL_SEED))
    assert result(drawn, np.asfortranarray).tobytes() == result(drawn, np.ascontiguousarray).tobytes()
    for dtype in (np.float16, ml_dtypes.bfloat16, np.float64):
        held = with_floats(drawn, lambda x, dtype=dtype: x.astype(dtype).astype(np.float32))
        actual, expected = result(held, lambda x, dtype=dtype: x.astype(dtype)), result(held, np.asarray)
        assert actual.dtype == dtype and expected.any()
        np.testing.assert_allclose(np.float64(actual), np.float64(expected), float(ml_dtypes.finfo(dtype).eps), 1e-4)


@pytest.mark.sliced(every=8)
@pytest.mark.parametrize("op", ON_ANY_FLOAT)
def test_ort_is_blamed_for_a_percent_and_not_for_its_rounding(gpu, op):
    def status(x, **options):
        comparison = inspector.compare(*one_node(op, [x, *others], **attributes), ort=True, **options)
        return comparison.nodes["n"].columns["ort-cpu"].status

    (x, *others), attributes = MAKERS[op](Draw(FULL_SEED))
    cancelling = 1000 * np.sign(x) + x / 1000
    assert {status(each) for each in (x, x * 1e6, x * 1e-6, cancelling)} == {"agrees"}
    ours = NUMPY.find("", op, attributes.get("opset", 21)).function
    spoiled = inspector.kernel(op)(lambda *inputs, **keywords: ours(*inputs, **keywords) * np.float32(1.01))
    assert status(x, kernels=[spoiled]) == "differs"


def test_deform_conv_in_one_and_three_dimensions_is_a_convolution_of_the_shifted_input():
    """ONNX Runtime has it only in two. Half a pixel along the last axis is the mean of two neighbours."""
    for rank in (1, 3):
        d = Draw(rank)
        x, w = d.tensor((2, 3, *[5] * rank)), d.tensor((4, 3, *[2] * rank))
        offset = np.zeros((2, 2**rank, rank, *[4] * rank), np.float32)
        offset[:, :, -1] = 0.5
        shifted = (x + np.concatenate([x[..., 1:], 0 * x[..., :1]], -1)) / 2
        outputs = inspector.run(*one_node("DeformConv", [x, w, offset.reshape(2, -1, *[4] * rank)]))
        assert_close(outputs, ort.run(*one_node("Conv", [shifted, w])), f"rank {rank}")


def test_col2im_in_three_dimensions_is_a_transposed_convolution():
    """ONNX Runtime's Col2Im puts the elements of such a block in other places."""
    for seed in range(8):
        (x, image, block), geometry = col2im(Draw(seed), rank=3)
        columns = x.reshape(*x.shape[:2], *positions_of(image, block, **geometry))
        places = np.eye(x.shape[1], dtype=np.float32).reshape(x.shape[1], -1, *block)
        spans = np.subtract(block, 1) * geometry["dilations"] + 1
        rest = (np.add(image, np.reshape(geometry["pads"], (2, -1)).sum(0)) - spans) % geometry["strides"]
        expected = ort.run(*one_node("ConvTranspose", [columns, places], output_padding=rest.tolist(), **geometry))
        assert_close(inspector.run(*one_node("Col2Im", [x, image, block], **geometry)), expected, f"seed {seed}")


@pytest.mark.parametrize(
    ("op", "batched"),
    [
        ("LpPool", [0]),
        ("GlobalLpPool", [0]),
        ("Col2Im", [0]),
        ("MaxRoiPool", [1]),
        ("RoiAlign", [1, 2]),
        ("DeformConv", [0, 2, 4]),
    ],
)
def test_an_empty_batch_gives_an_empty_result(op, batched):
    inputs, attributes = MAKERS[op](Draw(FULL_SEED))
    whole = inspector.run(*one_node(op, inputs, **attributes))["y0"]
    emptied = [each[:0] if slot in batched and each is not None else each for slot, each in enumerate(inputs)]
    np.testing.assert_array_equal(inspector.run(*one_node(op, emptied, **attributes))["y0"], whole[:0], strict=True)


def test_a_sample_outside_the_image_is_zero_whatever_lies_at_the_edge():
    x, far = np.full((1, 1, 1, 1), np.inf, np.float32), np.float32([5, 5, 6, 6])
    assert inspector.run(*one_node("RoiAlign", [x, far[None], [0]]))["y0"].item() == 0
    assert inspector.run(*one_node("DeformConv", [x, np.ones_like(x), far[:2].reshape(1, 2, 1, 1)]))["y0"].item() == 0


def test_a_score_that_equals_the_threshold_is_kept():
    """The specification removes those that are less. ONNX Runtime removes this one too."""
    inputs = [np.float32([[[0, 0, 1, 1]]]), np.float32([[[0.5]]]), 1, None, np.float32(0.5)]
    assert inspector.run(*one_node("NonMaxSuppression", inputs))["y0"].tolist() == [[0, 0, 0]]


IMAGE = np.ones((1, 1, 2, 2), np.float32)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "why"),
    [
        ("Det", [np.ones((2, 3), np.float32)], {}, "square"),
        ("MaxUnpool", [IMAGE, np.full(IMAGE.shape, -1)], {"kernel_shape": [2, 2]}, "out of bounds"),
        ("Col2Im", [IMAGE[0], [3, 3], [1, 2]], {}, "does not hold 6 blocks"),
        ("RoiAlign", [IMAGE, np.float32([[0, 0, 1, 1]]), [-1]], {}, "out of bounds"),
        ("DeformConv", [IMAGE, IMAGE, IMAGE], {}, "offsets"),
    ],
)
def test_invalid_inputs_are_rejected(op, inputs, attributes, why):
    with pytest.raises(NodeFailedError, match=why):
        inspector.run(*one_node(op, inputs, **attributes))

"""Types narrower than a byte, in every way that a file can hold them. onnx.proto says how they are packed."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import inspector
from inspector.errors import CannotRunError
from inspector.graph.tensors import Tensor
from inspector.graph.types import ElementType

BITS = {"INT2": 2, "UINT2": 2, "INT4": 4, "UINT4": 4, "FLOAT4E2M1": 4, "FLOAT6E2M3": 6, "FLOAT6E3M2": 6}
SHAPES = [(), (0,), (2,), (3,), (4,), (3, 23)]


def codes_for(name, shape):
    return np.random.default_rng(0).integers(0, 1 << BITS[name], shape, np.uint8)


def packed(codes, bits):
    stream = sum(int(code) << (bits * place) for place, code in enumerate(codes.flat))
    return stream.to_bytes(-(-codes.size * bits // 8), "little")


def saved(folder, name, codes, storage):
    weight = TensorProto(name="w", data_type=getattr(TensorProto, name), dims=codes.shape)
    data = packed(codes, BITS[name])
    if storage == "raw_data":
        weight.raw_data = data
    elif storage == "int32_data":
        weight.int32_data.extend(codes.ravel().tolist() if BITS[name] == 6 else data)
    else:
        (folder / "w.bin").write_bytes(bytes(5) + data)
        weight.data_location = TensorProto.EXTERNAL
        for key, value in {"location": "w.bin", "offset": 5, "length": len(data)}.items():
            weight.external_data.add(key=key, value=str(value))
    node = helper.make_node("Cast", ["w"], ["y"], to=TensorProto.FLOAT)
    output = helper.make_tensor_value_info("y", TensorProto.FLOAT, codes.shape)
    model = helper.make_model(helper.make_graph([node], "g", [], [output], [weight]))
    (path := folder / "m.onnx").write_bytes(model.SerializeToString())
    return path


@pytest.mark.sliced(every=5)
@pytest.mark.parametrize("storage", ["raw_data", "int32_data", "external"])
@pytest.mark.parametrize("name", BITS)
def test_it_is_read_and_saved(tmp_path, name, storage):
    for shape in SHAPES:
        codes = codes_for(name, shape)
        expected = codes.view(ElementType.named(name).dtype).astype(np.float32)
        graph = inspector.load(saved(tmp_path, name, codes, storage))
        graph.save(tmp_path / "copy.onnx", overwrite=True)
        for source in (graph, tmp_path / "copy.onnx", onnx.load(tmp_path / "copy.onnx")):
            np.testing.assert_array_equal(inspector.run(source, {})["y"], expected, strict=True)


@pytest.mark.parametrize("name", BITS)
def test_an_array_is_packed_in_the_order_of_its_indices(name):
    codes = codes_for(name, (5, 3)).T
    assert Tensor.of(codes.view(ElementType.named(name).dtype)).proto.raw_data == packed(codes, BITS[name])


@pytest.mark.parametrize("name", BITS)
def test_external_data_that_lacks_a_byte_is_refused(tmp_path, name):
    path = saved(tmp_path, name, codes_for(name, (9,)), "external")
    (tmp_path / "w.bin").write_bytes((tmp_path / "w.bin").read_bytes()[:-1])
    with pytest.raises(CannotRunError, match="too short"):
        inspector.run(path, {})


@pytest.mark.slow
@pytest.mark.parametrize("name", ["INT4", "FLOAT6E2M3"])
def test_external_data_reaches_the_device(gpu, tmp_path, name):
    path = saved(tmp_path, name, codes_for(name, (3, 23)), "external")
    np.testing.assert_array_equal(inspector.run(path, {}, "webgpu")["y"], inspector.run(path, {})["y"])

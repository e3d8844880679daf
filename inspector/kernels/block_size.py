"""How many channels ONNX Runtime keeps together in its NCHWc layout.

The number follows from the processor and the build, and no model holds it. So the installed ONNX Runtime is asked.
"""

from functools import cache
from importlib import util
from pathlib import Path

from onnx import TensorProto, helper

from inspector.kernels.registry import UnsupportedError
from inspector.operators.operator import NCHWC
from inspector.processes import Helper, ProcessDiedError, RequestFailedError

_UNKNOWN = "its block of channels is the processor's, and only ONNX Runtime can tell its size"


def block_size() -> int:
    if util.find_spec("onnxruntime") is None:
        raise UnsupportedError(f"{_UNKNOWN}, which is not installed")
    if (size := _measured()) is None:
        raise UnsupportedError(f"{_UNKNOWN}, which has no such layout here")
    return size


@cache
def _measured() -> int | None:
    """ReorderInput pads four channels to one block."""
    node = helper.make_node("ReorderInput", ["x"], ["y"], domain=NCHWC)
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid(NCHWC, 1)]
    model = helper.make_model(helper.make_graph([node], "g", [x], [y]), opset_imports=opsets, ir_version=7)
    worker = Helper(Path(__file__).with_name("block_size_worker.py"), lambda: {"ORT_DISABLE_TELEMETRY": "1"})
    try:
        return int(worker.ask(model.SerializeToString()))
    except RequestFailedError:
        return None
    except ProcessDiedError as error:
        raise UnsupportedError(f"{_UNKNOWN}, which crashed with {error}") from error
    finally:
        worker.close()

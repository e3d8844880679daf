"""Runs in a helper process, as ONNX Runtime is never loaded into ours."""

import numpy as np
import onnxruntime as ort


def answer(model: bytes) -> int:
    """How many channels the model makes of four."""
    session = ort.InferenceSession(model, providers=["CPUExecutionProvider"])
    return int(session.run(None, {"x": np.zeros((1, 4, 1, 1), np.float32)})[0].shape[1])

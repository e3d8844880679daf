"""Which execution provider takes each node, as ONNX Runtime decides it, and why."""

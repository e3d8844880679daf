"""The installed ONNX Runtime. It runs in a worker process."""

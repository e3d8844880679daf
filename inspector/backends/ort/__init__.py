"""The installed ONNX Runtime. It runs in a worker process."""

from inspector.backends.backend import register
from inspector.backends.ort.columns import ORT_COLUMNS

register(*ORT_COLUMNS)

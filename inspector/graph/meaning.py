"""What a proto means, whichever library wrote it."""

from collections.abc import Iterator

import onnx
from google.protobuf.message import Message
from onnx import numpy_helper

_NOTES = frozenset({"doc_string", "metadata_props", "denotation", "quantization_annotation", "value_info"})


def mean_the_same(one: Message, other: Message) -> bool:
    """Notes, empty names and the way in which a tensor's values are stored do not count."""
    try:
        return one == other or list(_meaning(one)) == list(_meaning(other))
    except (ValueError, TypeError, KeyError):  # a damaged tensor
        return False


def _meaning(message: Message) -> Iterator[object]:
    if isinstance(message, onnx.TensorProto) and message.data_location != onnx.TensorProto.EXTERNAL:
        array = numpy_helper.to_array(message)
        yield message.name, message.data_type, array.shape, array.tolist() if array.dtype == object else array.tobytes()
        return
    for field, value in message.ListFields():
        if field.name in _NOTES or value == "" or (field.name, value) == ("domain", "ai.onnx"):
            continue
        if field.message_type:
            yield field.name, [list(_meaning(part)) for part in ([value] if isinstance(value, Message) else value)]
        else:
            yield field.name, repr(value)  # which tells -0.0 from 0.0, and equates NaNs

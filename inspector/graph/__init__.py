"""Immutable ONNX graphs: nodes, patches, element types, reading and writing."""

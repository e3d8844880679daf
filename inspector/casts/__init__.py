"""What a Cast means by the ONNX specification; proofs and witnesses for chains of them."""

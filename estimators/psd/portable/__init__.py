"""The outline networks in ONNX: the server writes them, and agents run them without torch."""

"""Pretrained networks as ONNX graphs, built from their publishers' weights."""

"""Run an ONNX model on one thread, or on a GPU where onnxruntime has one."""

from pathlib import Path
from typing import Any

# Importing retriever first is what switches onnxruntime's telemetry off.
from retriever import Array

GPU_PROVIDERS = ("CUDAExecutionProvider", "ROCMExecutionProvider", "DmlExecutionProvider")


def providers(available: list[str]) -> list[Any]:
    """The GPU first. TF32 is off, so that vectors agree with those from a CPU."""
    options = {"CUDAExecutionProvider": {"use_tf32": "0"}}
    found = [(name, options.get(name, {})) for name in GPU_PROVIDERS if name in available]
    return [*found, "CPUExecutionProvider"]


class Session:
    """A loaded model with one input."""

    def __init__(self, model: Path) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Workers, not threads, fill the cores.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        chosen = providers(onnxruntime.get_available_providers())
        self._session = onnxruntime.InferenceSession(model, options, chosen, enable_fallback=False)
        self.input = self._session.get_inputs()[0]

    def run(self, tensor: Array, output: str | None = None) -> Array:
        """The named output, or else the first."""
        result: Array = self._session.run(output and [output], {self.input.name: tensor})[0]
        return result

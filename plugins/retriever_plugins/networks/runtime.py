"""Run an ONNX model on one thread, or on a GPU where onnxruntime has one that works."""

import contextlib
import io
import logging
import os
import re
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

# Importing retriever first is what switches onnxruntime's telemetry off.
from retriever import Array

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
# By provider, its options. TF32 is off, so that vectors agree with those from a CPU.
GPUS = {CUDA: {"use_tf32": "0"}, "MIGraphXExecutionProvider": {}, "DmlExecutionProvider": {}}
GPU_PACKAGES = ("onnxruntime-gpu", "onnxruntime-migraphx", "onnxruntime-directml")
LONGEST_CAUSE = 160

log = logging.getLogger("retriever")


class Session:
    """A loaded model with one input. `gpu` is its provider, or None once it is on the CPU."""

    def __init__(self, model: Path, may_use_gpu: bool = True) -> None:
        self._model, self.gpu = model, working_gpu() if may_use_gpu else None
        try:
            self._session = _started(model, self.gpu)
        except Exception as error:
            if not self.gpu:
                raise
            self._leave_gpu(_started(model, None), error)
        self.input = self._session.get_inputs()[0]

    def run(self, tensor: Array, output: str | None = None) -> Array:
        """The named output, or else the first."""
        request = output and [output], {self.input.name: tensor}
        try:
            result: Array = self._session.run(*request)[0]
        except Exception as error:
            if not self.gpu:
                raise
            # If the CPU fails too, the input is to blame, and the GPU stays in use.
            on_cpu = _started(self._model, None)
            result = on_cpu.run(*request)[0]
            self._leave_gpu(on_cpu, error)
        return result

    def _leave_gpu(self, on_cpu: Any, error: Exception) -> None:
        _say_why_not(f"it failed on {self._model.name}: {_cause(error)}")
        self._session, self.gpu = on_cpu, None


@cache
def working_gpu() -> str | None:
    """The provider of a GPU that starts. If one is installed and does not, the user hears why."""
    if os.environ.get("RETRIEVER_GPU") == "0":
        return None
    import onnxruntime
    from onnxruntime.datasets import get_example

    offered = [name for name in GPUS if name in onnxruntime.get_available_providers()]
    if not offered:
        for package in (name for name in GPU_PACKAGES if any(distributions(name=name))):
            _say_why_not(f"onnxruntime has overwritten {package}; uninstall both, and install that")
        return None
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            if offered[0] == CUDA:
                onnxruntime.preload_dlls()  # Finds the CUDA libraries that pip installed.
            _started(Path(get_example("sigmoid.onnx")), offered[0])
    except Exception as error:
        _say_why_not(_cause(printed.getvalue() or error))
        return None
    return offered[0]


def _started(model: Path, gpu: str | None) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Workers, not threads, fill the cores.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    if not gpu:
        # The small network runs 4% quicker in this order.
        options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
        return onnxruntime.InferenceSession(model, options, [CPU], enable_fallback=False)
    onnxruntime.set_default_logger_severity(4)
    options.enable_mem_pattern = False  # DirectML does not allow it.
    providers = [(gpu, GPUS[gpu]), CPU]
    session = onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)
    if gpu not in session.get_providers():
        raise RuntimeError(f"{gpu} did not start; check its driver and libraries")
    return session


def _cause(error: object) -> str:
    """CUDA's own words, without the C++ signatures that onnxruntime puts around them."""
    text = str(error).strip().partition("\n")[0]
    found = re.search(r"\w+ failure \d+: [^;]+", text)
    return (found[0] if found else text[-LONGEST_CAUSE:]).rstrip(". ")


def _say_why_not(cause: str) -> None:
    log.warning("Using the CPU, not the GPU (%s). RETRIEVER_GPU=0 skips the attempt.", cause)

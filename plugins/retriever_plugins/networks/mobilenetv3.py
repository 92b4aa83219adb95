"""The graph of timm's MobileNetV3-small, pooled at every stage."""

import numpy as np

from retriever import Array
from retriever_plugins.networks.graph import IMAGENET_STD, Graph

BLOCKS_IN_STAGE = (1, 2, 3, 2, 3)
HALVING_STAGES = (0, 1, 2, 4)
FIRST_HARD_SWISH_STAGE = 2
# Inside these blocks the wide, expanded channels are pooled too.
WIDE_POOLED = ("blocks.2.2", "blocks.3.1")


def build(weights: dict[str, Array]) -> bytes:
    """Outputs each stage's mean and spread, the wide means, and last the usual 576 features."""
    g = Graph()
    stages: list[str] = []
    wide: list[str] = []

    def conv(x: str, name: str, norm: str = "", stride: int = 1) -> str:
        kernel = weights[f"{name}.weight"]
        if name == "conv_stem":
            kernel = kernel / IMAGENET_STD.reshape(3, 1, 1)
        if norm:
            gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
            bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * gain
            kernel = kernel * gain.reshape(-1, 1, 1, 1)
        else:
            bias = weights[f"{name}.bias"]
        group = len(kernel) if name.endswith("conv_dw") else 1
        pads = [kernel.shape[2] // 2] * 4
        return g("Conv", x, kernel, bias, strides=[stride, stride], pads=pads, group=group)

    def pool_stage(x: str) -> None:
        mean = g("GlobalAveragePool", x)
        variance = g("Sub", g("GlobalAveragePool", g("Mul", x, x)), g("Mul", mean, mean))
        stages.extend([mean, g("Sqrt", g("Relu", variance))])

    x = g("HardSwish", conv(g.centred_input(), "conv_stem", "bn1", 2))
    pool_stage(x)
    for stage, count in enumerate(BLOCKS_IN_STAGE):
        activation = "HardSwish" if stage >= FIRST_HARD_SWISH_STAGE else "Relu"
        for number in range(count):
            block, y = f"blocks.{stage}.{number}", x
            norms = [f"{block}.bn{n}" for n in (1, 2, 3)]
            if stage:
                y = g(activation, conv(y, f"{block}.conv_pw", norms.pop(0)))
            stride = 2 if number == 0 and stage in HALVING_STAGES else 1
            y = g(activation, conv(y, f"{block}.conv_dw", norms[0], stride))
            if f"{block}.se.conv_reduce.weight" in weights:
                squeezed = g("GlobalAveragePool", y)
                if block in WIDE_POOLED:
                    wide.append(squeezed)
                gate = g("Relu", conv(squeezed, f"{block}.se.conv_reduce"))
                gate = g("HardSigmoid", conv(gate, f"{block}.se.conv_expand"), alpha=1 / 6)
                y = g("Mul", y, gate)
            y = conv(y, f"{block}.conv_pwl" if stage else f"{block}.conv_pw", norms[1])
            x = g("Add", x, y) if number else y
        pool_stage(x)
    last = g("GlobalAveragePool", g("HardSwish", conv(x, "blocks.5.0.conv", "blocks.5.0.bn1")))
    return g.serialise([*stages, *wide, last])

"""The layers of timm's MobileNetV3, and the small one's graph, pooled at every stage."""

from dataclasses import dataclass, field

import numpy as np

from retriever_plugins.networks.graph import IMAGENET_STD, Graph, Weights


@dataclass(frozen=True)
class Layout:
    """What differs between the sizes of the network and cannot be read from their weights."""

    blocks_in_stage: tuple[int, ...]
    halving_stages: tuple[int, ...]
    first_hard_swish_stage: int


SMALL = Layout((1, 2, 3, 2, 3), halving_stages=(0, 1, 2, 4), first_hard_swish_stage=2)
# Inside these blocks the wide, expanded channels are pooled too.
WIDE_POOLED = ("blocks.2.2", "blocks.3.1")


@dataclass(frozen=True)
class Layers:
    """Adds the network's parts to its graph."""

    weights: Weights
    graph: Graph = field(default_factory=Graph)

    def conv(self, x: str, name: str, norm: str = "", stride: int = 1) -> str:
        """A convolution, with the batch norm that follows it folded in."""
        weights = self.weights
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
        return self.graph("Conv", x, kernel, bias, strides=[stride, stride], pads=pads, group=group)

    def excited(self, x: str, name: str) -> str:
        """Squeeze and excitation, in the blocks that have it."""
        if f"{name}.conv_reduce.weight" not in self.weights:
            return x
        g = self.graph
        gate = g("Relu", self.conv(g("GlobalAveragePool", x), f"{name}.conv_reduce"))
        return g("Mul", x, g("HardSigmoid", self.conv(gate, f"{name}.conv_expand"), alpha=1 / 6))

    def mean_and_spread(self, x: str) -> list[str]:
        g = self.graph
        mean = g("GlobalAveragePool", x)
        variance = g("Sub", g("GlobalAveragePool", g("Mul", x, x)), g("Mul", mean, mean))
        return [mean, g("Sqrt", g("Relu", variance))]


@dataclass(frozen=True)
class Maps:
    """The names of the feature maps that are worth pooling.

    Attributes:
        stages: the output of the stem, and then of each stage.
        wide: by block, its expanded channels after the depthwise convolution.
    """

    stages: list[str]
    wide: dict[str, str]

    @staticmethod
    def of(layers: Layers, layout: Layout) -> "Maps":
        """Adds the stem and the stages to the graph of `layers`."""
        g, wide = layers.graph, {}
        x = g("HardSwish", layers.conv(g.centred_input(), "conv_stem", "bn1", 2))
        stages = [x]
        for stage, count in enumerate(layout.blocks_in_stage):
            activation = "HardSwish" if stage >= layout.first_hard_swish_stage else "Relu"
            for number in range(count):
                block, y = f"blocks.{stage}.{number}", x
                norms = [f"{block}.bn{n}" for n in (1, 2, 3)]
                if stage:
                    y = g(activation, layers.conv(y, f"{block}.conv_pw", norms.pop(0)))
                stride = 2 if number == 0 and stage in layout.halving_stages else 1
                wide[block] = g(activation, layers.conv(y, f"{block}.conv_dw", norms[0], stride))
                y = layers.excited(wide[block], f"{block}.se")
                y = layers.conv(y, f"{block}.conv_pwl" if stage else f"{block}.conv_pw", norms[1])
                # The input is added wherever the block keeps its shape.
                x = g("Add", x, y) if number or (not stage and stride == 1) else y
            stages.append(x)
        return Maps(stages, wide)


def build(weights: Weights) -> bytes:
    """Outputs each stage's mean and spread, the wide means, and last the usual 576 features."""
    layers = Layers(weights)
    g, maps = layers.graph, Maps.of(layers, SMALL)
    stages = [part for x in maps.stages for part in layers.mean_and_spread(x)]
    last = g("HardSwish", layers.conv(maps.stages[-1], "blocks.5.0.conv", "blocks.5.0.bn1"))
    wide = [*(maps.wide[block] for block in WIDE_POOLED), last]
    return g.serialise([*stages, *(g("GlobalAveragePool", x) for x in wide)])

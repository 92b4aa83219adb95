"""The graph of timm's MobileNetV3-large, pooled where that tells fine classes apart."""

from retriever_plugins.networks.graph import Weights
from retriever_plugins.networks.mobilenetv3 import Layers, Layout, Maps

LARGE = Layout((1, 2, 3, 4, 2, 3), halving_stages=(1, 2, 3, 5), first_hard_swish_stage=3)
# The stem and the first two stages are left out: their large maps are slow to pool.
POOLED_STAGES = slice(3, None)
WIDE_POOLED = ("blocks.3.3", "blocks.4.1")
# A small defect barely moves a channel's mean, but shows in its spread and its maximum.
PEAK_POOLED = "blocks.5.1"


def build(weights: Weights) -> bytes:
    """Outputs the means and spreads of the stages and the wide blocks, then a spread and a peak."""
    layers = Layers(weights)
    g, maps = layers.graph, Maps.of(layers, LARGE)
    pooled = [*maps.stages[POOLED_STAGES], *(maps.wide[block] for block in WIDE_POOLED)]
    parts = [part for x in pooled for part in layers.mean_and_spread(x)]
    late = maps.wide[PEAK_POOLED]
    return g.serialise([*parts, layers.mean_and_spread(late)[1], g("GlobalMaxPool", late)])

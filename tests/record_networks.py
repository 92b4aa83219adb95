"""Record what timm and transformers give, in an environment that has them and torch.

record_networks.py networks     For test_networks.py.
record_networks.py siglip       For test_siglip.py. It needs sentencepiece and protobuf, not timm.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, AutoProcessor

from drawings import drawings

HERE = Path(__file__).parent
NAMES = ["raw-whole", "roasted-broken", "foreign"]


def mobilenet(pixels):
    import timm

    net = timm.create_model("mobilenetv3_small_100.lamb_in1k", pretrained=True).eval()
    wide = []
    for block in (net.blocks[2][2], net.blocks[3][1]):
        block.se.register_forward_pre_hook(lambda _, given: wide.append(given[0].mean((2, 3))))
    x, stages = net.bn1(net.conv_stem(pixels)), []
    for stage in net.blocks:
        stages += [x.mean((2, 3)), x.std((2, 3), correction=0)]
        x = stage(x)
    return torch.cat([*stages, *wide, x.mean((2, 3))], dim=1)


def mobilenet_large(pixels):
    import timm

    net = timm.create_model("mobilenetv3_large_100.ra_in1k", pretrained=True).eval()
    wide = []
    for block in (net.blocks[3][3], net.blocks[4][1], net.blocks[5][1]):
        block.se.register_forward_pre_hook(lambda _, given: wide.append(given[0]))
    x, stages = net.bn1(net.conv_stem(pixels)), []
    for stage in net.blocks[:6]:
        stages.append(x := stage(x))
    parts = []
    for x in stages[2:] + wide[:2]:
        parts += [x.mean((2, 3)), x.std((2, 3), correction=0)]
    return torch.cat([*parts, wide[2].std((2, 3), correction=0), wide[2].amax((2, 3))], dim=1)


def dinov2(pixels):
    net = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    out = net(pixels, output_hidden_states=True)
    ninth, last = net.layernorm(out.hidden_states[9])[:, 1:], out.last_hidden_state
    return torch.cat([ninth.mean(1), ninth.amax(1), last[:, 1:].amax(1), out.pooler_output], dim=1)


def record_networks():
    rgb = np.array([Image.open(HERE.parent / f"samples/queries/{name}.jpg") for name in NAMES])
    normal = (rgb / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    batch = torch.tensor(normal, dtype=torch.float32).permute(0, 3, 1, 2)
    networks = (mobilenet, mobilenet_large, dinov2)
    outputs = {net.__name__: net(batch).numpy().astype("f2") for net in networks}
    np.savez_compressed(HERE / "fixtures/networks.npz", names=NAMES, **outputs)


def record_siglip():
    name = "google/siglip-base-patch16-224"
    words, pictures = map(list, zip(*drawings().items(), strict=True))
    given = AutoProcessor.from_pretrained(name)(
        text=words, images=pictures, padding="max_length", return_tensors="pt"
    )
    out = AutoModel.from_pretrained(name).eval()(**given)
    np.savez_compressed(
        HERE / "fixtures/siglip.npz",
        tokens=given["input_ids"].numpy(),
        pictures=out.image_embeds.numpy().astype("f2"),
        words=out.text_embeds.numpy().astype("f2"),
    )


if __name__ == "__main__":
    with torch.inference_mode():
        {"networks": record_networks, "siglip": record_siglip}[sys.argv[1]]()

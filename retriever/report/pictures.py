"""Thumbnails and class colours, as pages and figures need them."""

import base64
import colorsys
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

from retriever.answering.pixels import MISSING_GREY
from retriever.arrays import Array

PALETTE = (
    *("#3b7dd8", "#e8833a", "#3aa66b", "#d1495b", "#8e6bc9", "#a9714b"),
    *("#df77bd", "#1fb2c4", "#b5b524", "#6f7d8c"),
)


def data_url(data: bytes, kind: str = "jpeg") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


NOT_FOUND = data_url(
    b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100" text-anchor="middle" '
    b'font-family="sans-serif" font-size="13"><path d="M0 0H100V100H0z" fill="#dcdcdc"/>'
    b'<text x="50" y="46">File moved</text><text x="50" y="63">or deleted</text></svg>',
    "svg+xml",
)


def square(rgb: Array | None, side: int) -> Array:
    if rgb is None:
        return np.full((side, side, 3), MISSING_GREY, np.uint8)
    return np.asarray(ImageOps.fit(Image.fromarray(rgb), (side, side)))


def class_colours(classes: Sequence[str]) -> dict[str, str]:
    if len(classes) <= len(PALETTE):
        return dict(zip(classes, PALETTE, strict=False))
    # Steps of the golden ratio keep neighbouring classes' hues apart.
    hues = (
        colorsys.hls_to_rgb(0.618 * n % 1, 0.4 + 0.1 * (n % 3), 0.65) for n in range(len(classes))
    )
    codes = ("#" + bytes(round(255 * part) for part in rgb).hex() for rgb in hues)
    return dict(zip(classes, codes, strict=True))

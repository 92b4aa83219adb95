"""A small grey copy of a photo that is slow to decode, for `query --original` to compare with."""

import cv2

from retriever.arrays import Array
from retriever.imaging.resize import shrink

SIDE, SMALLEST_SIDE, QUALITY = 384, 256, 60
# A smaller file decodes in a few milliseconds.
SLOW_FROM_BYTES = 200_000


def preview(rgb: Array, file_size: int) -> bytes | None:
    """A JPEG of the whole upright photo, from the pixels that were decoded anyway."""
    if file_size < SLOW_FROM_BYTES or max(rgb.shape[:2]) < SMALLEST_SIDE:
        return None
    grey = cv2.cvtColor(shrink(rgb, SIDE), cv2.COLOR_RGB2GRAY)
    return cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()

"""Images of more than 8 bits a channel, which Pillow would clip or refuse."""

import cv2
import numpy as np
from PIL import Image

from retriever.arrays import Array

# Cameras write 10, 12 or 14 bits into a 16-bit file without saying so.
USUAL_WHITES = (2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
# Filtering leaves floating-point images a little outside 0..1.
OVERSHOOT = 0.1


def to_eight_bits(values: Array) -> Array:
    """Map black to 0 and white to 255, for whatever range the values are in."""
    if values.dtype == np.uint8:
        return values
    finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    slack = OVERSHOOT if values.dtype.kind == "f" else 0
    whites = [white for white in (1, *USUAL_WHITES) if high <= white * (1 + slack)]
    if whites and low >= -slack * whites[0] and (whites[0] == 1 or high > 32 or not slack):
        low, high = 0, whites[0]
    scaled = (values.astype(np.float32) - low) * np.float32(255 / ((high - low) or 1))
    eight: Array = np.nan_to_num(scaled).clip(0, 255).round().astype(np.uint8)
    return eight


def image_from_array(values: Array) -> Image.Image:
    """A grey, RGB or RGBA array of any depth, as an 8-bit image."""
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    if not (values.ndim == 2 or (values.ndim == 3 and values.shape[2] in (3, 4))):
        raise ValueError(f"shape {values.shape} is not height x width, with 1, 3 or 4 channels")
    if values.ndim == 3 and values.shape[2] == 4:
        values = np.dstack([to_eight_bits(values[..., :3]), to_eight_bits(values[..., 3])])
    return Image.fromarray(to_eight_bits(values))


def decode_deep(data: bytes) -> Image.Image:
    """Decode a deep PNG or TIFF in full. OpenCV turns a TIFF upright, and leaves a PNG as it is."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise ValueError("the pixel data is cut short or damaged")
    if values.ndim == 3:
        values = values[..., [2, 1, 0, 3][: values.shape[2]]]
    return image_from_array(values)

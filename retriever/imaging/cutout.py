"""The part of a photo that is described. It remembers its size, also when saved as a PNG."""

import base64
import io
import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image, PngImagePlugin

from retriever.arrays import Array, Box
from retriever.errors import ImageError
from retriever.imaging.picture import Picture

PNG_KEY = "retriever-cutout"
# A PNG's first text chunk follows the 33 bytes of signature and header, and its own 8.
FIRST_KEY = 41
# The sharp view is saved as a JPEG, since as a PNG it would be ten times the rest.
SAVED_VIEWS = {"mask": "PNG", "photo": "PNG", "sharp": "JPEG"}
SAVING = {"PNG": {"compress_level": 3}, "JPEG": {"quality": 92, "subsampling": 0}}


@dataclass(frozen=True, eq=False)
class Cutout:
    """Everything that a `Picture` is made from.

    Attributes:
        scale: pixels of the original photo to one pixel of `rgb`.
        frame: the square root of the original photo's area, in its pixels.
        mm_per_pixel: for the original photo, if known.
        mask, photo, sharp: as for `Picture`.
        place, scene: as for `Picture`. They are not saved: a saved cut-out is its own photo.
        detail: the same view as `rgb` in more pixels, for measuring. It is not saved.
        number, box, outline: an object's, in the upright photo's pixels. 0 is the whole photo.
        flaw: `clump`, `cut`, `coin`, `ruler` or `card`; such a thing is no reference.
    """

    rgb: Array
    scale: float
    frame: float
    mm_per_pixel: float | None = None
    mask: Array | None = None
    photo: Array | None = None
    detail: Array | None = None
    number: int = 0
    box: Box | None = None
    outline: Array | None = None
    flaw: str | None = None
    sharp: Array | None = None
    place: Box | None = None
    scene: Array | None = None

    @cached_property
    def picture(self) -> Picture:
        """Sizes are relative to the frame."""
        return Picture(
            self.rgb,
            self.mask,
            unit=self.scale / self.frame,
            scale=self.scale,
            photo=self.photo,
            sharp=self.sharp,
            place=self.place,
            scene=self.scene,
        )

    def picture_in_mm(self) -> Picture:
        if self.mm_per_pixel is None:
            raise ImageError("was cut out without a scale, and this index measures in millimetres")
        return self.picture.in_unit(self.picture.scale * self.mm_per_pixel)

    def to_png(self) -> bytes:
        notes: dict[str, object] = {
            "scale": self.scale,
            "frame": self.frame,
            "mm_per_pixel": self.mm_per_pixel,
        }
        for name, kind in SAVED_VIEWS.items():
            if (pixels := getattr(self, name)) is not None:
                notes[name] = base64.b64encode(_encoded(pixels, kind)).decode()
        text = PngImagePlugin.PngInfo()
        text.add_text(PNG_KEY, json.dumps(notes))
        return _encoded(self.rgb, "PNG", pnginfo=text)

    @staticmethod
    def from_png(data: bytes) -> "Cutout | None":
        """The cut-out that `to_png` wrote, or None for any other file."""
        if not data.startswith(PNG_KEY.encode(), FIRST_KEY):
            return None
        try:
            image = Image.open(io.BytesIO(data), formats=["PNG"])
            notes = json.loads(image.info[PNG_KEY])
            for name in notes.keys() & SAVED_VIEWS:
                part = io.BytesIO(base64.b64decode(notes[name]))
                notes[name] = np.asarray(Image.open(part, formats=["PNG", "JPEG"]))
            return Cutout(np.asarray(image.convert("RGB")), **notes)
        except (OSError, ValueError, TypeError, KeyError, SyntaxError) as error:
            raise ImageError(f"cut short or damaged ({error})") from error


def _encoded(pixels: Array, kind: str, **options: object) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, kind, **SAVING[kind], **options)
    return buffer.getvalue()

"""Tell whether one version of a picture was made from another, by making it again.

Size proves nothing: an enlarged or converted copy is bigger than its original. So each file is
resized and compressed the way the other was, and what remains unexplained is measured. Errors
here are mean squares, in grey levels.
"""

from collections.abc import Callable
from functools import cached_property, partial
from itertools import islice

import cv2
import numpy as np
from PIL import Image

from retriever.arrays import Array
from retriever.imaging.geometry import blurred
from retriever.imaging.raster import Corners
from retriever.imaging.version import Version, as_jpeg

# JPEG compresses brightness in blocks of 8 pixels, and colour in blocks of up to 16.
BLOCK, COLOUR_BLOCK = 8, 16
WINDOW = 384
# Rounding to whole grey levels, a few times over.
ROUNDING = 0.3
# A block of a true copy errs by no more than a base, a multiple of its compression noise and, if
# it was resized, a share of its detail. A spot of 6 x 6 pixels, 25 levels off, errs by more.
BASE_ALLOWED, NOISE_ALLOWED, DETAIL_ALLOWED = 3.0, 1.5, 0.02
# The multiple for formats whose noise is only estimated.
ESTIMATED_NOISE_ALLOWED = 3.0
# No enlarging filter is matched more closely than this share of the finest detail.
FILTER_MISFIT = 0.02
# Originals lost about as much on the grid as off it, and their descendants far less.
MIN_GRID_SHARE = 0.6
PAST_QUALITIES = range(50, 100, 5)
MAX_EDITED_SHARE = 0.05
# Sharpening counts only if it takes the error below this share.
SHARPENED_SHARE = 0.9

OPENCV_FILTERS = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "area": cv2.INTER_AREA,
    "lanczos": cv2.INTER_LANCZOS4,
}
Filter = Image.Resampling | str
FILTERS: list[Filter] = [*Image.Resampling, *OPENCV_FILTERS, "whole steps"]
Compress = Callable[[Image.Image], Image.Image]


class Remake:
    """An attempt to make `copy` out of `source`. Each answer is worked out when first asked for."""

    def __init__(self, source: Version, copy: Version, in_srgb: bool = False) -> None:
        self._copy = copy
        images = [v.in_srgb() if in_srgb else v.image for v in (source, copy)]
        if copy.turn is not None:
            images = [image.transpose(copy.turn) for image in images]
        self._alphas = [i.getchannel("A") for i in images if i.mode == "RGBA"]
        self._source, self._target = map(_on_white, images)
        self._is_resized = self._source.size != self._target.size

    @cached_property
    def is_exact(self) -> bool:
        """Whether it comes out the same in every pixel."""
        return (
            not self._alphas
            and _error(self._copy.compress(self._tries[self._filter]), self._window) < ROUNDING
            and self._copy.compress(self._resized).tobytes() == self._target.tobytes()
        )

    @cached_property
    def is_close(self) -> bool:
        """Whether resizing and compression explain every block. A changed digit spoils one."""
        if len(self._alphas) == 1:
            return False
        if self._alphas:
            alpha = _resize(self._alphas[0], self._target.size, self._filter)
            if self._excess(alpha, alpha, self._alphas[1], BLOCK) > 1:
                return False
        remade = self._sharpened()
        images = (remade, self._copy.compress(remade), self._target)
        if self._copy.jpeg and _differ_only_in_places(*images[1:]):
            return False
        planes = zip(*(image.convert("YCbCr").split() for image in images), strict=True)
        return all(
            self._excess(plain, compressed, actual, COLOUR_BLOCK if number else BLOCK) <= 1
            for number, (plain, compressed, actual) in enumerate(planes)
        )

    @cached_property
    def surplus(self) -> float:
        """What `copy` shows and `source` does not, in units of `copy`'s own compression noise.

        It is about 1 or less if `copy` is `source` enlarged, converted or saved again.
        """
        best = self._tries[self._filter]
        plain, wanted = _grey(best), _grey(self._window)
        # Any blend of the filters, sharpened or brightened, still shows nothing new.
        terms = [*map(_grey, self._tries.values()), blurred(plain, 1), blurred(plain, 2)]
        design = np.stack([term.ravel() for term in (*terms, np.ones_like(plain))], 1, dtype=float)
        blend = design @ np.linalg.lstsq(design, wanted.ravel())[0]
        # A PNG that was once a JPEG has that JPEG's noise, which is no detail either.
        past = (partial(as_jpeg, quality=quality) for quality in PAST_QUALITIES)
        earlier = (compress for compress in past if _shows_grid(self._window, compress))
        steps: list[Compress] = [self._copy.compress, *islice(earlier, 1)]
        noise = ROUNDING + max(_error(_grey(compress(best)), plain) for compress in steps)
        if self._is_resized:
            noise += FILTER_MISFIT * _error(plain, blurred(plain, 1))
        return _error(blend, wanted.ravel()) / noise

    @cached_property
    def source_shows_grid(self) -> bool:
        """Whether `source` descends from the JPEG `copy`, as shown by traces of its blocks."""
        return bool(self._copy.jpeg) and _shows_grid(self._tries[self._filter], self._copy.compress)

    @cached_property
    def _box(self) -> Corners:
        """The busiest window on the grid of blocks. Plain ground says nothing about detail."""
        edges = cv2.convertScaleAbs(
            cv2.Laplacian(np.asarray(self._target.convert("L")), cv2.CV_16S)
        )
        width, height = self._target.size
        left, top = max(
            ((x, y) for y in range(0, height, WINDOW) for x in range(0, width, WINDOW)),
            key=lambda at: edges[at[1] : at[1] + WINDOW, at[0] : at[0] + WINDOW].sum(),
        )
        return left, top, min(left + WINDOW, width), min(top + WINDOW, height)

    @cached_property
    def _window(self) -> Image.Image:
        return self._target.crop(self._box)

    @cached_property
    def _tries(self) -> dict[Filter, Image.Image]:
        filters = FILTERS if self._is_resized else FILTERS[:1]
        return {one: _resize(self._source, self._target.size, one, self._box) for one in filters}

    @cached_property
    def _filter(self) -> Filter:
        """Chosen after compression, which would otherwise make the softest seem the nearest."""
        return min(
            self._tries, key=lambda one: _error(self._copy.compress(self._tries[one]), self._window)
        )

    @cached_property
    def _resized(self) -> Image.Image:
        return _resize(self._source, self._target.size, self._filter)

    def _sharpened(self) -> Image.Image:
        """Many programs sharpen what they shrink."""
        if not self._is_resized:
            return self._resized
        plain = self._tries[self._filter]
        detail = _grey(plain) - blurred(_grey(plain), 1)
        missing = _grey(self._window) - _grey(self._copy.compress(plain))
        amount = float(np.vdot(missing, detail) / (np.vdot(detail, detail) + 1))
        before, after = (
            _error(self._copy.compress(image), self._window)
            for image in (plain, _sharpen(plain, amount))
        )
        return (
            _sharpen(self._resized, amount) if after < SHARPENED_SHARE * before else self._resized
        )

    def _excess(
        self, plain: Image.Image, compressed: Image.Image, actual: Image.Image, block: int
    ) -> float:
        """The worst block's error in one plane, over what a true copy's could be."""
        values = _grey(plain)
        noises = NOISE_ALLOWED if self._copy.jpeg else ESTIMATED_NOISE_ALLOWED
        allowed = BASE_ALLOWED + noises * _by_block(_grey(compressed) - values, block)
        if self._is_resized:
            allowed += DETAIL_ALLOWED * _by_block(values - blurred(values, 1), block)
        return float((_by_block(_grey(actual) - values, block) / allowed).max())


def _differ_only_in_places(remade: Image.Image, actual: Image.Image) -> bool:
    """Where nearly all detail comes out exactly, the method is right and the rest is an edit."""
    values = _grey(actual)
    is_off = _by_block(values - _grey(remade), BLOCK) > ROUNDING
    has_detail = _by_block(values - blurred(values, 1), BLOCK) > BASE_ALLOWED
    return bool(0 < (is_off & has_detail).sum() < MAX_EDITED_SHARE * has_detail.sum())


def _shows_grid(image: Image.Image, compress: Compress) -> bool:
    """A picture that has been through a compression loses less to it again on the same grid."""
    if min(image.size) < 2 * BLOCK:
        return False
    grey = image.convert("L")
    shifted = grey.crop((BLOCK // 2, BLOCK // 2, *grey.size))
    on, off = (_error(compress(window), window) for window in (grey, shifted))
    return on < MIN_GRID_SHARE * off


def _resize(
    image: Image.Image, size: tuple[int, int], method: Filter, box: Corners | None = None
) -> Image.Image:
    """`image` at `size`, or only the `box` of that."""
    box = box or (0, 0, *size)
    if image.size == size:
        return image.crop(box)
    if isinstance(method, Image.Resampling):
        left, top, right, bottom = (
            at * image.size[n % 2] / size[n % 2] for n, at in enumerate(box)
        )
        return image.resize((box[2] - box[0], box[3] - box[1]), method, (left, top, right, bottom))
    if method in OPENCV_FILTERS:
        values = cv2.resize(np.asarray(image), size, interpolation=OPENCV_FILTERS[method])
        return Image.fromarray(values[box[1] : box[3], box[0] : box[2]])
    return image.reduce(max(1, round(image.width / size[0]))).crop(box)


def _sharpen(image: Image.Image, amount: float) -> Image.Image:
    values = np.asarray(image)
    return Image.fromarray(cv2.addWeighted(values, 1 + amount, blurred(values, 1), -amount, 0))


def _by_block(errors: Array, block: int) -> Array:
    padded = np.pad(np.square(errors), [(0, -length % block) for length in errors.shape], "reflect")
    return cv2.resize(padded, None, fx=1 / block, fy=1 / block, interpolation=cv2.INTER_AREA)


def _on_white(image: Image.Image) -> Image.Image:
    if image.mode != "RGBA":
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def _grey(image: Image.Image) -> Array:
    return np.asarray(image.convert("L"), np.float32)


def _error(one: Array | Image.Image, other: Array | Image.Image) -> float:
    return float(np.square(np.asarray(one, np.float32) - np.asarray(other, np.float32)).mean())

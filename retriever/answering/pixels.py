"""The pixels of references and of queried objects, for showing them."""

import hashlib
import io
import json
import os
import threading
from contextlib import suppress
from functools import lru_cache

import numpy as np
from PIL import Image

from retriever.arrays import Array, Box
from retriever.errors import ImageError
from retriever.imaging.decode import Photo, decode, read_file
from retriever.imaging.resize import shrink
from retriever.imaging.windows import MAX_DETAIL_SIDE, window_pixels
from retriever.lots.record import LotObject
from retriever.results import Match
from retriever.store import corrections, references, thumbnails
from retriever.store.database import Store
from retriever.store.identity import by_place

TRAY_SIDE = 2000
# An object that is shown larger than this is cut from its photo's own pixels.
LARGE_SIDE = 640
MISSING_GREY = 200
# A browser asks for the objects of one tray at the same time.
_decoding = [threading.Lock() for _ in range(16)]


def of_file(path: str, box: Box | None, side: int, white: float | None) -> Array | None:
    """The photo, or the object in `box`, at most `side` across. None if it cannot be read."""
    try:
        if box is None:
            return shrink(decode(read_file(path), side, white).rgb, side)
        if side > LARGE_SIDE:
            return shrink(window_pixels(decode(read_file(path), MAX_DETAIL_SIDE, white), box), side)
        return shrink(window_pixels(tray(path, white), box), side)
    except (ImageError, OSError):
        return None


def of_reference(store: Store, match: Match, side: int, white: float | None) -> Array | None:
    """From its kept copy or its file; or the thumbnail of an index that was handed over."""
    with store.reading() as db:
        if not (origin := references.origin(db, match.id, match.path)):
            return None
        path, kept, box = origin
        kept = kept or thumbnails.find(db, match.id)
    if match.path and match.path != path:  # The id has passed to another picture since.
        return of_file(match.path, None, side, white) if not match.object else None
    if kept:
        return shrink(decode(kept, side).rgb, side)
    return of_file(path, tuple(json.loads(box)) if box else None, side, white)


def of_lot_object(store: Store, one: LotObject, side: int, white: float | None) -> Array | None:
    """From its label's copy, or from its file if that is still the same photo."""
    with store.reading() as db:
        (labels,) = by_place(corrections.of_photo(db, bytes.fromhex(one.content)), [one[1:3]])
        same = [label for label in labels if bool(label.number) == bool(one.number)]
        if same and (kept := corrections.copy_of(db, same[-1])):
            return shrink(decode(kept, side).rgb, side)
    return of_file(one.path, one.box, side, white) if is_unchanged(one) else None


def is_unchanged(one: LotObject) -> bool:
    """Whether its file is still the photo that was graded."""
    with suppress(ImageError, OSError):
        status = os.stat(one.path)
        return _content(one.path, status.st_mtime_ns, status.st_ctime_ns) == one.content
    return False


@lru_cache(maxsize=256)
def _content(path: str, *times: int) -> str:
    return hashlib.sha256(read_file(path)).hexdigest()


def jpeg(rgb: Array | None) -> bytes:
    """Encoded afresh, so that nothing of the original file but its pixels is passed on."""
    buffer = io.BytesIO()
    pixels = np.full((8, 8, 3), MISSING_GREY, np.uint8) if rgb is None else rgb
    Image.fromarray(pixels).save(buffer, "JPEG", quality=82)
    return buffer.getvalue()


def tray(path: str, white: float | None) -> Photo:
    """A photo with many objects, decoded once for all of them."""
    with _decoding[hash(path) % len(_decoding)]:
        return _tray(path, os.stat(path).st_mtime_ns, white)


@lru_cache(maxsize=8)
def _tray(path: str, changed: int, white: float | None) -> Photo:
    return decode(read_file(path), TRAY_SIDE, white)

"""Tell a camera's RAW file by its bytes, and read its date. Neither needs rawpy."""

import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from PIL.TiffImagePlugin import ImageFileDirectory_v2 as Directory

from retriever.imaging.tags import DATES, Tag

TIFF_STARTS = (b"II*\0", b"MM\0*")
# Olympus and Panasonic write a TIFF under a mark of their own.
OWN_TIFF_STARTS = (b"IIRO", b"IIRS", b"MMOR", b"IIU\0")
STARTS = (*OWN_TIFF_STARTS, b"FUJIFILMCCD-RAW", b"\0MRM", b"FOVb", b"II\x1a\0\0\0HEAPCCDR")
CR3_BRAND = b"ftypcrx "
# What Canon and Phase One put after the TIFF header.
AFTER_HEADER = (b"CR\2", b"IIII", b"MMMM")
COLOUR_FILTERS, LINEAR_RAW = 32803, 34892
# Sony's, Nikon's and Pentax's. Their reduced RAW sizes have no colour filters to tell them by.
MAKERS_COMPRESSIONS = (32767, 34713, 65535)
LARGEST_THUMBNAIL, MAX_DIRECTORIES = 320, 16
# CR3 and MRW keep their tags as a small TIFF, so many bytes after a name near their start.
INNER_TIFFS, HEAD_BYTES = {b"CMT2": 4, b"\0TTW": 8}, 2**16


def is_raw(data: bytes) -> bool:
    """Most RAW files are TIFFs, whose first page a TIFF reader would take for the picture."""
    if data.startswith(STARTS) or data.startswith(CR3_BRAND, 4):
        return True
    if not data.startswith(TIFF_STARTS):
        return False
    with suppress(Exception):  # The parser raises nearly every kind.
        pages = _pages(data)
        first = next(pages)
        if Tag.Make in first or Tag.DNGVersion in first:
            every = [first, *islice(pages, MAX_DIRECTORIES)]
            sensors = {COLOUR_FILTERS, LINEAR_RAW} if Tag.DNGVersion in first else {COLOUR_FILTERS}
            return (
                data.startswith(AFTER_HEADER, 8)
                or any(page.get(Tag.PhotometricInterpretation) in sensors for page in every)
                or any(page.get(Tag.Compression) in MAKERS_COMPRESSIONS for page in every)
                or Tag.ImageWidth not in first
                or all(map(_is_thumbnail, every))
            )
    return False


def _is_thumbnail(page: Directory) -> bool:
    width = page.get(Tag.ImageWidth, 0)
    return not width or (page.get(Tag.NewSubfileType) == 1 and width <= LARGEST_THUMBNAIL)


def dates(data: bytes) -> dict[int, Any]:
    """The EXIF tags that say when it was taken. A RAF has them only in its preview."""
    for name, skip in INNER_TIFFS.items():
        if data[:2] not in (b"II", b"MM") and (at := data.find(name, 0, HEAD_BYTES)) > 0:
            data = data[at + skip : at + HEAD_BYTES]
    found: dict[int, Any] = {}
    with suppress(Exception):
        first = _directory(data)
        found |= {tag: first[tag] for tag in DATES if tag in first}
        camera = _directory(data, first[Tag.ExifOffset])
        found |= {tag: camera[tag] for tag in DATES if tag in camera}
    return found


def _pages(data: bytes) -> Iterator[Directory]:
    """Each directory, and those under it. The chain may be a loop."""
    page = _directory(data)
    while True:
        yield page
        yield from (_directory(data, offset) for offset in page.get(Tag.SubIFDs, ()))
        if not page.next:
            return
        page = _directory(data, page.next)


def _directory(data: bytes, offset: int = 0) -> Directory:
    directory = Directory(TIFF_STARTS[data.startswith(b"MM")] + data[4:8])
    file = io.BytesIO(data)
    file.seek(offset or directory.next)
    directory.load(file)
    return directory

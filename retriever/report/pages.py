"""Self-contained pages, which work offline and can be mailed."""

import os
from collections.abc import Sequence
from typing import Any

from retriever.answering import pixels
from retriever.answering.lot import Lot, by_photo, hints
from retriever.arrays import Box
from retriever.errors import ImageError
from retriever.imaging.resize import shrink
from retriever.index import Index
from retriever.report import conclusions
from retriever.report.gallery import Gallery
from retriever.report.naming import FileNames, tails
from retriever.report.pictures import class_colours, data_url
from retriever.report.templating import even_columns, filled
from retriever.results import Result, Skipped
from retriever.study.overview import Overview

TRAY_SIDE, LARGE_SIDE = 1100, 560
# A page must stay small enough to mail and to open.
MOST_RESULTS, MOST_TRAYS, MOST_MAP_IMAGES, MOST_LARGE = 500, 40, 2500, 100
# So many cells fit across the narrowest phone, at the 44 pixels that a finger needs.
PHONE_COLUMNS = 6


def results_page(
    index: Index,
    results: list[Result],
    skipped: list[Skipped],
    lots: Sequence[Lot],
    crop: Box | None = None,
    original: bool = False,
) -> bytes:
    """Each photo beside its nearest references. Graded lots have their summaries too.

    `crop` and `original` are the query's.
    """
    trays = [
        {"results": part, **photo}
        for part in list(by_photo(results).values())[:MOST_TRAYS]
        if part[0].each_object and (photo := _tray(part[0].file, index))
    ]
    to_check = {id(one): one for lot in lots if lot.record.limits for one in lot.to_check}
    shown = list((to_check | {id(one): one for one in results}).values())[:MOST_RESULTS]
    files = {one.file for one in results if one.file}
    unread = {os.path.abspath(one.path): one.cause for one in skipped}
    matched = (match.path for one in shown for match in one.matches)
    sources = {source for lot in lots for source in lot.record.sources} or files
    places = {one if os.path.isdir(one) else os.path.dirname(one) for one in sources}
    return filled(
        "originals.html" if original else "results.html",
        gallery=Gallery(index),
        lots=lots,
        skipped=unread.items(),
        count=len(results),
        photos=len(files),
        folders=sorted(tails(places).values()),
        names=FileNames(index, [*files, *unread, *matched], filter(os.path.isdir, sources)),
        has_verdicts=bool(index.classes and files),
        crop=crop,
        large_side=LARGE_SIDE if len(shown) <= MOST_LARGE else 0,
        to_check=len(to_check),
        shown=shown,
        trays=trays,
        hints=hints(results),
        colours=class_colours(index.classes),
    )


def _tray(path: str, index: Index) -> dict[str, Any] | None:
    try:
        photo = pixels.tray(path, index.framing.white)
    except (ImageError, OSError):
        return None
    url = data_url(pixels.jpeg(shrink(photo.rgb, TRAY_SIDE)))
    return {"path": path, "url": url, "width": photo.width, "height": photo.height}


def map_page(index: Index, overview: Overview) -> bytes:
    used = sum(cell.count > 0 for cell in overview.cells)
    return filled(
        "map.html",
        gallery=Gallery(index, 128 if used < 300 else 80),
        map=overview,
        conclusion=conclusions.of_map(overview),
        names=FileNames(index),
        phone_columns=even_columns(overview.side, 1, PHONE_COLUMNS),
        colours=class_colours(overview.classes),
        shown=max(2, MOST_MAP_IMAGES // used),
    )

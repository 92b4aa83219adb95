"""Self-contained pages, which work offline and can be mailed."""

import math
import os
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from retriever.answering import pixels
from retriever.answering.lot import Lot, by_photo, hints
from retriever.answering.pixels import jpeg
from retriever.arrays import Box
from retriever.errors import ImageError
from retriever.imaging.resize import shrink
from retriever.index import Index
from retriever.report import conclusions
from retriever.report.gallery import Gallery
from retriever.report.naming import FileNames, folders, tails
from retriever.report.pictures import class_colours, data_url
from retriever.report.rows import mistake_row, score_row
from retriever.results import Result, Skipped
from retriever.sheets.writing import csv_bytes
from retriever.study.evaluate import Evaluation
from retriever.study.overview import Overview
from retriever.text import counted, estimate, listed, measure_name, percent, printable, sureness

TRAY_SIDE, LARGE_SIDE = 1100, 560
# A page must stay small enough to mail and to open.
MOST_RESULTS, MOST_TRAYS, MOST_MAP_IMAGES, MOST_LARGE = 500, 40, 2500, 100
# So many cells fit across the narrowest phone, at the 44 pixels that a finger needs.
PHONE_COLUMNS = 6
# Beside a damaged nut, "accept" would read as "passed".
VERDICT_WORDS = {"accept": "sure"}


def even_columns(tiles: int, least: int, most: int) -> int:
    """How many tiles to put in a row, so that the last row is about as full as the others.

    >>> [even_columns(tiles, 3, 8) for tiles in (1, 7, 9, 16)]
    [3, 7, 5, 8]
    """
    return max(least, math.ceil(tiles / math.ceil(tiles / most))) if tiles else least


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("retriever.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "text": printable,
        "name": lambda path: printable(os.path.basename(path)),
        "percent": percent,
        "counted": counted,
        "listed": listed,
        "sureness": sureness,
        "estimate": lambda one: estimate(one.share, one.low, one.high),
        "measure": measure_name,
        "breakable": lambda path: Markup("/<wbr>").join(path.split("/")),
        "columns": even_columns,
        "verdict": lambda verdict: VERDICT_WORDS.get(verdict, verdict),
    }
    return environment


def _page(template: str, gallery: Gallery, **values: Any) -> bytes:
    return (
        templates()
        .get_template(template)
        .render(gallery=gallery, **values)
        .encode(errors="replace")
    )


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
    return _page(
        "originals.html" if original else "results.html",
        Gallery(index),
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
    url = data_url(jpeg(shrink(photo.rgb, TRAY_SIDE)))
    return {"path": path, "url": url, "width": photo.width, "height": photo.height}


def map_page(index: Index, overview: Overview) -> bytes:
    filled = sum(cell.count > 0 for cell in overview.cells)
    return _page(
        "map.html",
        Gallery(index, 128 if filled < 300 else 80),
        map=overview,
        conclusion=conclusions.of_map(overview),
        names=FileNames(index),
        phone_columns=even_columns(overview.side, 1, PHONE_COLUMNS),
        colours=class_colours(overview.classes),
        shown=max(2, MOST_MAP_IMAGES // filled),
    )


def evaluation_files(index: Index, evaluation: Evaluation) -> dict[Path, bytes]:
    """The report's page, and its figures as SVG and CSV, by file name."""
    from retriever.report import figures

    own, scores = evaluation.scores[0], evaluation.scores
    drawings = {
        "accuracy": figures.accuracies(scores),
        "accepted": figures.accepted_against_error(scores),
        **{f"confusion-{n}": figures.confusion(table) for n, table in enumerate(own.confusions)},
    }
    svgs = {name: figures.render(draw, "svg")[0] for name, draw in drawings.items()}
    tables: dict[str, Sequence[dict[str, Any]]] = {
        "accuracy": [score_row(score) for score in scores],
        "accepted": [
            {"name": s.name, "accepted": a, "wrong": w} for s in scores for a, w in s.curve
        ],
        "classes": [asdict(one) for one in own.classes],
        "mistakes": [mistake_row(one) for one in own.mistakes],
        **{
            f"confusion-{n}": [
                {"true \\ predicted": name, **dict(zip(table.names, row, strict=True))}
                for name, row in zip(table.names, table.counts, strict=True)
            ]
            for n, table in enumerate(own.confusions)
        },
    }
    page = _page(
        "evaluation.html",
        Gallery(index),
        evaluation=evaluation,
        conclusion=conclusions.of_evaluation(evaluation),
        how_tested=conclusions.how_tested(evaluation),
        taken_for=conclusions.taken_for(own),
        folder=evaluation.folder and folders([os.path.abspath(evaluation.folder)]),
        names=FileNames(index, (one.image.path for one in own.mistakes)),
        plots={name: data_url(svg, "svg+xml") for name, svg in svgs.items()},
    )
    return {
        Path("index.html"): page,
        **{Path(f"{name}.svg"): svg for name, svg in svgs.items()},
        **{Path(f"{name}.csv"): csv_bytes(rows) for name, rows in tables.items()},
    }

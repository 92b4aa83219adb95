"""One printable A4 page for each lot."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np

from retriever.answering.pixels import jpeg
from retriever.index import Index
from retriever.lots.assessment import Assessment, measured
from retriever.lots.record import LotObject, LotRecord
from retriever.lots.summary import Summary
from retriever.report.naming import tails
from retriever.report.pictures import data_url
from retriever.report.templating import filled

MOST_CLASSES, PICTURES_A_ROW = 8, 7
# Heights in millimetres, as printed in a wide font: what the page's text leaves free, and what a
# table's row, the part on sizes and a row of pictures take of that.
FREE_MM, TABLE_ROW_MM, SIZES_MM, PICTURE_ROW_MM = 130, 5.5, 37, 40
PICTURE_SIDE, BARS = 240, 24


def certificates(index: Index, lots: Sequence[LotRecord]) -> bytes:
    pages = [_page(index, lot) for lot in lots]
    return filled("certificate.html", pages=pages, today=date.today())


def _page(index: Index, lot: LotRecord) -> dict[str, Any]:
    summary = Assessment(lot).summary
    limited = [
        one for one in summary.classes if any(k.covers(one.name) for k in lot.limits if k.classes)
    ]
    classes = list(dict.fromkeys([*summary.classes[:1], *limited, *summary.classes]))[:MOST_CLASSES]
    defects = _defects(lot, summary)
    rows = min(len(summary.classes), MOST_CLASSES + 1) + len(summary.limits)
    room = FREE_MM - TABLE_ROW_MM * rows - SIZES_MM * bool(summary.sizes)
    shown = defects[: PICTURES_A_ROW * max(1, int(room / PICTURE_ROW_MM))]
    pictures = [(one, index.thumbnail(one, PICTURE_SIDE)) for one in shown]
    lengths = measured(lot.objects, "length_mm")
    bars = np.histogram(lengths, BARS)[0] if lengths else np.zeros(0)
    return {
        "summary": summary,
        "left_out": len(lot.left_out),
        "no_goods": Counter(bool(one.decision) for one in lot.objects if not one.is_goods),
        "names": tails(one.path for one in lot.objects),
        "classes": [one for one in summary.classes if one in classes],
        "bars": (bars / bars.max(initial=1)).tolist(),
        "defects": len(defects),
        "pictures": [
            (one, _beyond(lot, one), data_url(jpeg(rgb)))
            for one, rgb in pictures
            if rgb is not None
        ],
    }


def _defects(lot: LotRecord, summary: Summary) -> list[LotObject]:
    """What the limits name, or else all but the commonest class. What a person saw comes first."""
    limits = [limit for limit in lot.limits if not limit.measure]

    def is_defect(name: str | None) -> bool:
        if not name or not summary.classes:
            return False
        if lot.limits:
            return any(limit.covers(name) for limit in limits)
        return name != summary.classes[0].name

    goods = [one for one in lot.objects if one.is_goods]
    seen = [one for one in goods if is_defect(one.decision)]
    # A supplier is shown a guess only where it is an accepted one.
    guessed = [
        one
        for one in goods
        if not one.decision and one.verdict == "accept" and is_defect(one.label)
    ]
    return list(dict.fromkeys([*seen, *(one for one in goods if _beyond(lot, one)), *guessed]))


def _beyond(lot: LotRecord, one: LotObject) -> bool:
    """Whether this object counts against a limit on size."""
    sized = (limit for limit in lot.limits if limit.measure and not one.flaw)
    return any(one.size and limit.is_beyond(one.size) for limit in sized)

"""Results as flat rows, for CSV."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from retriever.answering.lot import Lot
from retriever.labelling.row_id import NO_CONTENT, row_id
from retriever.lots.limits import NOT_GOODS
from retriever.lots.record import object_key, proposal_of
from retriever.lots.summary import Summary
from retriever.results import NO_GOODS_FLAWS, Result
from retriever.sheets.writing import csv_bytes
from retriever.study.scores import Mistake, Score

SHEET_MATCHES = 3
BOX = ("x", "y", "width", "height")
MEASURES = ("length_mm", "width_mm", "area_mm2", "mm_per_pixel")


def _place(result: Result) -> dict[str, Any]:
    box = result.object.box if result.object else (None,) * 4
    size = vars(result.size) if result.size else dict.fromkeys(MEASURES)
    return dict(zip(BOX, box, strict=True)) | size


def _finding(result: Result) -> dict[str, Any]:
    spot = zip(BOX, result.spot or (None,) * 4, strict=True)
    return {"oddity": result.oddity, **{f"spot_{part}": value for part, value in spot}}


def match_rows(result: Result) -> Iterator[dict[str, Any]]:
    """A row for each match, as `query --csv` prints them."""
    answer = {
        "query": result.query,
        "object": result.number or None,
        **{key: getattr(result, key) for key in ("label", "confidence", "verdict", "reason")},
    }
    found: list[tuple[Any, ...]] = [
        (n, m.path, m.label, m.similarity) for n, m in enumerate(result.matches, 1)
    ]
    for match in found or [(None,) * 4]:
        headings = ("rank", "path", "match_label", "similarity")
        yield answer | dict(zip(headings, match, strict=True)) | _place(result) | _finding(result)


def lot_rows(lot: Lot, given: Mapping[str, str | None] = {}) -> list[dict[str, Any]]:
    """The rows to check come first. `given` has people's labels, by their object's key."""
    to_check = {id(one): one for one in lot.to_check}
    every = to_check | {id(one): one for one in lot.results}
    return [
        lot_row(one, given.get(object_key(one.content, one.number)), key in to_check)
        for key, one in every.items()
    ]


def sheet_rows(lots: Sequence[Lot], given: Mapping[str, str | None] = {}) -> list[dict[str, Any]]:
    """The lots' rows, and at the end one for each file that was not graded."""
    missing = {os.path.abspath(one.path): one.cause for lot in lots for one in lot.skipped}
    return [row for lot in lots for row in lot_rows(lot, given)] + [
        lot_row(Result(path, None, None, "review", cause, [], content=NO_CONTENT, file=path))
        for path, cause in missing.items()
    ]


def lot_row(result: Result, given: str | None = None, is_next: bool = False) -> dict[str, Any]:
    """A row of the sheet that `label --from` reads back. `given` is a person's label."""
    predicted = NOT_GOODS if result.flaw in NO_GOODS_FLAWS else result.label
    proposal = proposal_of(result.label, result.verdict, result.flaw)
    row = {
        "file": result.file,
        "object": result.number or None,
        "label": given or proposal,
        "confirmed": "yes" if given else None,
        "check": "next" if is_next else None,
        "verdict": result.verdict,
        "confidence": result.confidence,
        "reason": result.reason,
        "predicted": predicted,
        **_place(result),
        **_finding(result),
    }
    for rank in range(1, SHEET_MATCHES + 1):
        match = result.matches[rank - 1] if rank <= len(result.matches) else None
        row[f"match_{rank}"] = match and match.path
        row[f"match_{rank}_label"] = match and match.label
        row[f"match_{rank}_similarity"] = match and match.similarity
    return row | {"id": row_id(result.content, result.box, proposal, row)}


def lot_sheet(rows: list[dict[str, Any]], classes: list[str], suffix: str) -> bytes:
    """The sheet to correct, as `.csv` or `.xlsx`."""
    if suffix.lower() == ".csv":
        return csv_bytes(rows)
    from retriever.sheets.excel import workbook_bytes

    return workbook_bytes(rows, {"label": classes, "confirmed": ["yes"]}, "file")


def summary_rows(summaries: Iterable[Summary]) -> Iterator[dict[str, Any]]:
    for summary in summaries:
        for share in summary.shares:
            about = {"lot": summary.name, "result": summary.result}
            yield {"photo": summary.photo, "objects": summary.objects, **asdict(share), **about}


def score_row(score: Score) -> dict[str, Any]:
    def own(names: str) -> dict[str, Any]:
        return {name: getattr(score, name) for name in names.split()}

    row = {
        **own("name descriptors classifier images accuracy"),
        "descriptors": ",".join(score.descriptors),
        **dict(zip(("low", "high"), score.interval, strict=True)),
        "gain": score.gain,
        **dict(zip(("gain_low", "gain_high"), score.gain_interval or (None, None), strict=True)),
        "balanced_accuracy": score.balanced_accuracy,
        **{f"precision_at_{rank}": value for rank, value in score.precision_at.items()},
        **own("mean_average_precision accepted wrong_among_accepted describe_ms classify_ms"),
        "weight": score.weight,
    }
    return {key: round(one, 4) if isinstance(one, float) else one for key, one in row.items()}


def mistake_row(mistake: Mistake) -> dict[str, Any]:
    image = mistake.image
    return {
        "path": image.path,
        "object": image.object,
        "label": image.label,
        "predicted": mistake.predicted,
        "confidence": round(mistake.confidence, 4),
    }
